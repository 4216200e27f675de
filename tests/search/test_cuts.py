"""Running sums find what trying every cut point would."""

import numpy as np
import pytest

from sapwood.language.formula import Formula
from sapwood.language.summands import added, summands
from sapwood.search.rules.cuts import Gradient, SortedColumns, best_knot, roundest


@pytest.mark.parametrize("seed", range(10))
def test_the_best_condition_is_within_half_a_nat_of_any(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(60, 3)) * [1e-6, 1, 1e4]).round(seed % 2 + 6)
    X[:, 1] = X[:, 1].round()
    gradient = Gradient(3 * rng.normal(size=60), rng.uniform(0.5, 2, 60))
    open_, columns = 1.0 * (rng.random(60) < 0.7), SortedColumns(X, np.arange(3))

    def gain(holds):
        sides = np.array([holds * open_, 1 - holds * open_])
        pulls, curvatures = sides @ gradient.pull, sides @ gradient.curvature
        apart = (pulls**2 / np.maximum(curvatures, 1e-9)).sum()
        nats = (apart - pulls.sum() ** 2 / curvatures.sum()) / 2
        assert gradient.gain(holds * open_) == pytest.approx(nats, abs=1e-6)
        return nats

    most = max(gain(side) for x in X.T for c in np.unique(x)[1:] for side in (x < c, x >= c))
    found = columns.best(columns.gains(gradient, np.zeros(60), open_))
    assert most - 0.5 <= gain(found.holds(X)) <= most + 1e-9
    assert (found.holds(X) + found.negated().holds(X) == 1).all()


@pytest.mark.parametrize(("above", "hinge"), [(True, np.maximum), (False, np.minimum)])
def test_a_knot_is_found_beside_a_line(above, hinge):
    x = np.random.default_rng(0).uniform(1000, 1010, 300)
    basis = np.linalg.qr(np.column_stack([np.ones(300), x]))[0].T
    y = 5 * hinge(x, 1004.2) + x
    gradient = Gradient(y - basis.T @ (basis @ y), np.ones(300))
    assert best_knot(x, above, gradient, basis) == pytest.approx(1004.2, abs=0.21)


@pytest.mark.parametrize(
    ("low", "high", "may_be_low", "number"),
    [
        (59.7, 60.4, True, 60),
        (64, 65, True, 64),
        (64, 65, False, 65),
        (-0.3, 2, True, 0),
        (64, 65, None, 64.5),
    ],
)
def test_the_roundest_number(low, high, may_be_low, number):
    assert roundest(low, high, may_be_low) == number


@pytest.mark.parametrize("text", ["2 - (3*a/b - -b)", "-(a + 1)*b - 2/a/b", "a", "-2*(a + b)"])
def test_summands_add_up_to_their_formula(text):
    formula, rows = Formula.parse(text), {"a": np.array([1.5, -2]), "b": np.array([0.3, 7])}
    np.testing.assert_allclose(added(summands(formula))(rows), formula(rows))
