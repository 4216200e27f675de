"""Tables on which formula finders are known to go wrong: narrow columns, and a few wild rows."""

import numpy as np
import pytest

from sapwood import Constraints, SymbolicRegressor
from sapwood.language.intervals import is_regular

YEARS = np.arange(1990.0, 2026)[:, None]
START = 1.7e9


def fit(X, y, **options):
    options = {"random_state": 0, "max_evaluations": 1_500_000, "n_jobs": 1, **options}
    return SymbolicRegressor(**options).fit(X, y)


def stamps(span, seed=0):
    return START + np.sort(np.random.default_rng(seed).uniform(0, span, (50, 1)), axis=0)


@pytest.mark.parametrize("span", [50, 3 * 86400, 3e7])
@pytest.mark.parametrize(
    ("law", "size"),
    [
        (lambda u: 3 * u + 2, 5),
        (lambda u: 3 * np.exp(-2 * u), 8),
        (lambda u: np.sin(6 * np.pi * u), 6),
        (lambda u: 4 * (u - 0.4) ** 2 + 1, 8),
    ],
    ids=["line", "decay", "wave", "parabola"],
)
def test_a_law_in_time_stamps_is_recovered(law, size, span):
    model = fit(stamps(span), law((stamps(span)[:, 0] - START) / span))
    later = stamps(2 * span, seed=1)
    assert model.formula_.size <= size
    assert model.predict(later) == pytest.approx(law((later[:, 0] - START) / span), abs=1e-6)


def test_growth_over_years_counts_from_a_round_year():
    model = fit(YEARS, 100 * np.exp(0.4 * (YEARS[:, 0] - 1990)))
    assert str(model.formula_) == "100*exp(0.4*(x0 - 1990))"
    assert list(model.distribution_.columns) == ["x0"]


def test_a_law_in_a_narrow_column_itself_keeps_its_form():
    assert str(fit(YEARS, 1e4 / YEARS[:, 0]).formula_) == "10000/x0"


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_line_over_years_is_a_line(seed):
    y = 0.3 * (YEARS[:, 0] - 2000) + 5 + 0.1 * np.random.default_rng(seed).normal(size=36)
    model = fit(YEARS, y, max_evaluations=500_000)
    assert np.diff(model.predict([[0], [1000], [2000]]), 2) == pytest.approx(0, abs=1e-9)


def test_a_shifted_column_counts_as_its_source_for_constraints():
    X = np.column_stack([YEARS, np.random.default_rng(0).uniform(1, 3, 36)])
    y = X[:, 1] * np.exp(0.4 * (YEARS[:, 0] - 1990))
    model = fit(X, y, constraints=Constraints(required=["x0"], rising=["x0"]))
    assert model.predict(X) == pytest.approx(y)


def test_a_warm_start_may_count_from_another_origin():
    def law(X):
        return 3 * np.exp(-0.1 * (X[:, 0] - 1990))

    model = fit(YEARS, law(YEARS), warm_start=True)
    for X in (YEARS + 10, YEARS - 1980):  # another round year, and then none
        assert model.fit(X, law(X)).predict(X) == pytest.approx(law(X))


@pytest.mark.parametrize("seed", range(3))
def test_a_plane_is_found_in_the_first_round(seed):
    X = np.random.default_rng(seed).uniform([45, 150, 18], [120, 200, 80], (300, 3))
    y = X @ [10, 6.25, -5] + 5
    model = fit(X, y, max_evaluations=1, random_state=seed)
    assert model.formula_.size <= 13
    np.testing.assert_allclose(model.predict(X), y)


@pytest.mark.parametrize("seed", [300, 301])
def test_two_rows_do_not_show_a_pole(seed):
    random = np.random.default_rng(seed)
    X = np.sort(random.uniform(1, 3, (50, 1)), axis=0)
    y = X[:, 0] + 0.02 * random.normal(size=50)
    y[24:26] += [-0.3, 0.3]
    # A curve's factor carries a unit, so at this noise it does not snap to 1.
    assert str(fit(X, y, max_evaluations=2_000_000).formula_.rounded(3)) == "1*x0"


def test_an_outlier_does_not_show_a_pole():
    random = np.random.default_rng(201)
    X = random.uniform(1, 3, (100, 2))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 0]) + 0.02 * random.normal(size=100)
    y[7] += 100
    assert is_regular(fit(X, y).formula_, {"x0": (1.1, 2.9), "x1": (1.1, 2.9)})


def test_a_pole_that_many_rows_show_is_chosen():
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (50, 1))
    model = fit(X, X[:, 0] + 0.1 / (X[:, 0] - 2.01) + 0.02 * random.normal(size=50))
    assert model.predict([[1.98], [2.04]]) == pytest.approx([-1.35, 5.37], rel=0.15)


@pytest.mark.parametrize(("seed", "shape"), [(5, (50, 5)), (7, (200, 3))])
def test_noise_with_heavy_tails_gets_a_constant(seed, shape):
    random = np.random.default_rng(100 + seed)
    X, y = random.uniform(1, 3, shape), random.standard_t(2, shape[0])
    assert not fit(X, y, random_state=seed).formula_.variables
