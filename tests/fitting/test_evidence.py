"""The price of a formula, and what the rows are worth."""

import numpy as np
import pytest

from sapwood import Formula
from sapwood.fitting import strays
from sapwood.fitting.rows import Provenance, Rows
from sapwood.fitting.snapping import exact_values, simplest, without_brackets
from sapwood.fitting.worth import effective_rows
from sapwood.language.constants import all_fitted, free_constants
from sapwood.language.nodes import Variable
from sapwood.language.operators import DEFAULT_OPERATORS
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem

X = np.linspace(1, 5, 200)
NOISE = np.random.default_rng(0).normal(size=200)


def fitter_of(x, y, weight=None):
    rows = Rows(x[:, None], y, np.ones(len(y)) if weight is None else weight / weight.mean())
    known = Provenance(position=np.arange(len(y)))
    return Problem(rows, ("x",), DEFAULT_OPERATORS, 60, provenance=known).fitter()


def free(text, **values):
    return Formula.parse(text).replaced({Variable(n): Parameter(v) for n, v in values.items()})


def price(fitter, text, **values):
    return fitter.price(fitter.fit(free(text, **values)))


@pytest.mark.parametrize(("x_unit", "y_unit"), [(39.37, 0.239), (1e-6, 1e9)])
def test_the_odds_between_two_curves_are_the_same_in_any_units(x_unit, y_unit):
    def odds(u, v):
        fitter = fitter_of(u * X, v * (3 * X / (2 + X) + 0.02 * NOISE))
        saturation = price(fitter, "a*x/(c + x)", a=3 * v, c=2 * u)
        return saturation - price(fitter, "a*(1 - exp(-x/t))", a=2 * v, t=2 * u)

    assert odds(x_unit, y_unit) == pytest.approx(odds(1, 1), abs=0.05)


def test_an_alias_is_far_dearer_than_the_wave_that_it_imitates():
    fitter, alias = fitter_of(X, np.sin(4 * X) + 0.1 * NOISE), 2 * np.pi / (X[1] - X[0])
    true = price(fitter, "a*sin(k*x + c)", a=1, k=4, c=0.01)
    assert price(fitter, "a*sin(k*x + c)", a=1, k=4 + alias, c=-alias) > true + 20


def test_a_peak_is_cheaper_than_a_power_of_a_sine_that_fits_alike():
    fitter = fitter_of(X, np.exp(-(((X - 3) / 0.2) ** 2)) + 0.02 * NOISE)
    peak = price(fitter, "a*exp(-((x - c)/w)^2)", a=1, c=3, w=0.2)
    assert price(fitter, "a*sin(k*x)^p", a=1, k=np.pi / 6, p=182) > peak + 10


def test_a_constant_that_does_nothing_is_dropped_and_an_exponent_snaps():
    fitter = fitter_of(X, 1.37 * X**1.5 + 0.02 * NOISE)
    formula = simplest(fitter.fit(free("a*x^p + b", a=1, p=1.4, b=0.1)), fitter).formula
    assert len(free_constants(formula)) == 1
    assert 1.5 in formula.nodes


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [(3.6999999, 1e-7, [3.7]), (9.8100002, 1e-6, [9.81]), (3.71, 0.02, []), (0.01, 0.01, [0])],
)
def test_a_decimal_is_exact_only_if_chance_is_no_explanation(value, error, expected):
    assert list(exact_values(value, error, False, [1.0, 2.0])) == expected


def worth(x, y, weight=None):
    fitter = fitter_of(x, y, weight)
    return effective_rows([fitter.fit(free("a*x + b", a=1, b=1))], fitter)


def test_independent_rows_count_in_full():
    assert worth(X, 2 * X + NOISE).share == 1


def test_copies_count_once():
    found = worth(X.repeat(3), (2 * X + NOISE).repeat(3))
    assert found.share == pytest.approx(1 / 3, rel=0.02)


def test_replicates_count_as_far_as_they_disagree():
    fresh = np.random.default_rng(1).normal(size=600)
    assert worth(X.repeat(3), 2 * X.repeat(3) + fresh).share > 0.85
    assert worth(X.repeat(3), (2 * X + NOISE).repeat(3) + 0.2 * fresh).share < 0.4


def test_noise_that_drifts_counts_for_little():
    found = worth(X, 2 * X + np.convolve(NOISE, np.ones(10), "same"))
    assert found.cause in ("drift", "smooth")
    assert found.share < 0.15


def test_weights_count_by_kish_unless_they_are_precisions():
    weight = np.random.default_rng(1).lognormal(0, 1.5, 200)
    kish = weight.sum() ** 2 / (weight @ weight) / 200
    assert worth(X, 2 * X + NOISE, weight).share == pytest.approx(kish)
    assert worth(X, 2 * X + NOISE / np.sqrt(weight), weight).share == 1


@pytest.mark.parametrize("draw", ["normal", "lognormal", "standard_t", "exponential"])
def test_a_heavy_tail_is_seldom_taken_for_gross_errors(draw):
    shape = [3] * (draw == "standard_t")
    samples = abs(getattr(np.random.default_rng(0), draw)(*shape, size=(200, 100)))
    assert np.mean([len(strays.beyond_a_gap(sizes)) > 0 for sizes in samples]) < 0.04


@pytest.mark.parametrize("rows", [12, 200])
def test_gross_errors_are_named_worst_first(rows):
    sizes = abs(NOISE[:rows])
    sizes[[3, 7]] = 500, 900
    assert strays.beyond_a_gap(sizes).tolist() == [7, 3]


def test_rows_that_lie_together_are_a_regime_and_scattered_ones_are_not():
    table = np.random.default_rng(0).uniform(size=(2000, 3))
    assert strays.is_regime(table, np.argsort(table[:, 1])[-10:])
    assert not strays.is_regime(table, np.arange(10))


def test_a_constant_that_does_nothing_never_lowers_the_price():
    x = np.append(X[:12], 5)  # The last row has much leverage.
    fitter = fitter_of(x, 2 * x + 1 + 0.1 * NOISE[:13] + 3 * (x == 5))
    plain = fitter.fit(free("a*x + b", a=2, b=1))
    idle = fitter.fit(free("a*x + b + exp(k*x)", a=2, b=1, k=-1e4))
    prices = [fitter.price(fit) - fitter.form_cost(fit.formula) for fit in (plain, idle)]
    assert prices[0] < prices[1]


def test_a_heavy_row_does_not_make_the_constant_dearer():
    heavy = np.append(np.ones(29), 100)
    costs = [fitter_of(X[:30], NOISE[:30], w).fit(free("c", c=1)).cost for w in (heavy, None)]
    assert costs[0] == pytest.approx(costs[1])


def test_a_bracket_opens_and_other_terms_keep_their_parameters():
    fitter = fitter_of(X, 3 * np.exp(-X) + np.exp(-(((X - 3) / 0.2) ** 2)) + 0.01 * NOISE)
    text = "h*exp(-((x - c)/w)^2) + a*(1 - exp(-x/t)) + b"
    fit = fitter.fit(free(text, h=1, c=3, w=0.2, a=-3, t=1, b=3))
    short = simplest(fitter.fit(without_brackets(fit.formula, fitter)), fitter)
    assert (fit.constants, short.constants) == (6, 5)
    assert "exp(-((x - 3)/0.2)^2)" in str(short.formula.rounded(1))


def test_terms_that_cancel_do_not_hide_a_smooth_error():
    u = X - 3
    fitter = fitter_of(u, u + 0.05 * np.sin(3 * u) + 0.002 * NOISE)
    odd = dict(zip("abcdef", np.polyfit(u, fitter.rows.y, 11)[-2::-2], strict=True))
    text = " + ".join(f"{name}*x^{2 * k + 1}" for k, name in enumerate(odd))
    series, line = fitter.fit(free(text, **odd)), fitter.fit(free("a*x", a=1))
    assert effective_rows([series], fitter).share == 1
    assert effective_rows([series, line], fitter).cause in ("drift", "smooth")


def test_a_constant_in_an_exponential_is_priced_as_the_factor_that_it_is():
    fitter = fitter_of(X, 40 * np.exp(-0.7 * X) + 0.02 * NOISE)
    fits = [
        fitter.fit(free("a*exp(k*x)", a=40, k=-0.7)),
        fitter.fit(free("exp(k*x + c)", c=3.7, k=-0.7)),
    ]
    factor, offset = (fitter.price(fit) - fitter.form_cost(fit.formula) for fit in fits)
    assert offset == pytest.approx(factor, abs=0.05)


def test_a_groups_value_near_zero_is_no_cheaper_than_the_others():
    def price_with(first):
        slopes, runs = np.array([first, 1.0, 2.0]), np.arange(200) % 3
        noise = 0.01 * NOISE
        noise[runs == 0] -= X[runs == 0] * (X * noise)[runs == 0].sum() / (X**2)[runs == 0].sum()
        rows = Rows(np.c_[X, runs + 1], slopes[runs] * X + noise, np.ones(200))
        fitter = Problem(rows, ("x", "run"), DEFAULT_OPERATORS, 60).fitter()
        formula = all_fitted(Formula.parse(f'by(run, "p": {first}, "q": 1, "r": 2)*x'))
        return fitter.price(fitter.fit(formula))

    assert price_with(1e-3) == pytest.approx(price_with(0.5), abs=1)
