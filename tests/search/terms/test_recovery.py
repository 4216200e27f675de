"""The default search finds laws exactly, and writes them cleanly."""

import math

import numpy as np
import pytest

from sapwood import Formula, Operator, SymbolicRegressor, Terms

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 3, (200, 3))
BEYOND = RANDOM.uniform(0.5, 6, (50, 3))
A, B, C = X.T
NOISE = RANDOM.normal(size=200)


def fit(X, y, **options):
    options = {"random_state": 0, "max_evaluations": 20_000_000, "n_jobs": 1, **options}
    return SymbolicRegressor(**options).fit(X, y)


def numbers(formula):
    return sorted(abs(node) for node in formula.nodes if isinstance(node, float))


@pytest.mark.parametrize(
    "text",
    [
        "x0/(x1^2 + 3.7*x2^2)",  # a fitted sum in a denominator
        "x0*sqrt(x1^2 + x2^2 + 1)",  # a sum under a root
        "x0*x1*(x2 + 2.6)",  # a shared factor
        "x0*x1/(1 + x0*x1)^2",  # a repeated subexpression
        "3.7*x0^1.37/x1^0.42",  # free exponents
        "log(x0 + x1*x2)",  # a function around the whole
        "x2*(1 - exp(-x0/x1))",
        "cos(x0)*cos(x1)/(2 + sin(x2))",
        "1/(1 + (x1/x0)^x2)",
    ],
)
def test_a_law_is_found_exactly_and_holds_beyond_the_data(text):
    law = Formula.parse(text)
    model = fit(X, law(X))
    assert model.stop_reason_ == "solved"
    assert model.formula_.size <= law.size + 1
    np.testing.assert_allclose(model.predict(BEYOND), law(BEYOND), rtol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_any_product_of_powers_is_found_at_any_scale(seed):
    random = np.random.default_rng(seed)
    columns = 10.0 ** (random.uniform(-15, 15, 3) + random.uniform(-3, 3, (120, 3)))
    exponents = random.choice([-2, -1, -0.5, 0, 0.5, 1, 2], 3)
    y = random.normal() * np.prod(columns**exponents, axis=1)
    model = fit(columns, y)
    assert len(model.formula_.variables) == np.count_nonzero(exponents)
    np.testing.assert_allclose(model.predict(columns), y, rtol=1e-10)


def test_a_column_may_span_sixty_orders_of_magnitude():
    columns = np.column_stack([10 ** RANDOM.uniform(-30, 30, 200), B])
    y = columns[:, 0] / (1 + B**2)
    np.testing.assert_allclose(fit(columns, y).predict(columns), y, rtol=1e-10)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (A * B / C, []),
        (np.sqrt(A * A) * B, []),
        (2 * math.pi * np.sqrt(A / B), [2 * math.pi]),
        (0.5 * A * B * B + 9.81 * A * C, [0.5, 9.81]),
        (1.001 * A * B, [1.001]),
        (1.443 * (A * B - np.log(C)), [1.443]),
    ],
    ids=["none", "no root", "pi", "a decimal", "nearly one", "shared"],
)
def test_constants_are_clean(y, expected):
    assert numbers(fit(X, y).formula_) == expected


def test_a_constant_is_snapped_only_if_the_data_cannot_tell():
    def constants(factor, **options):
        y = factor * A * B + 0.01 * NOISE
        return numbers(fit(X, y, max_evaluations=200_000, **options).formula_)

    assert constants(2) == [2]
    assert constants(2.01) == [pytest.approx(2.01, abs=1e-3)]
    (unsnapped,) = constants(2, algorithm=Terms(snap=False))
    assert unsnapped == pytest.approx(2, abs=1e-3)
    assert unsnapped != 2


def test_a_wave_gets_its_smallest_phase():
    y = 2.3 * np.sin(1.7 * A + 0.4 + 3 * math.pi)
    assert numbers(fit(X[:, :1], y).formula_) == [0.4, 1.7, 2.3]


def test_noise_adds_no_constant_to_a_law():
    y = A * np.sqrt(B * C)
    formula = fit(X, y + 0.03 * y.mean() * NOISE, max_evaluations=1_000_000).formula_
    assert numbers(formula) == []
    np.testing.assert_allclose(formula(X), y)


def test_a_noisy_plane_is_a_plane():
    model = fit(X, 2.5 * A - 1.3 * B + 0.7 + 0.1 * NOISE, max_evaluations=1_000_000)
    assert model.formula_.size == 9
    assert model.predict([[0, 0, 9], [10, 10, 9]]) == pytest.approx([0.7, 12.7], abs=0.3)


@pytest.mark.parametrize(("rows", "width"), [(12, 1), (30, 10), (100, 3), (400, 30)])
@pytest.mark.parametrize("level", [0, 5])
def test_noise_alone_gets_a_constant(rows, width, level):
    random = np.random.default_rng([rows, level])
    columns, y = random.uniform(1, 3, (rows, width)), random.normal(level, size=rows)
    assert not fit(columns, y, max_evaluations=300_000).formula_.variables


def test_a_few_rows_are_not_interpolated():
    y = 3.1 * A[:7] ** 2 * (1 + 0.01 * NOISE[:7])
    model = fit(X[:7], y, max_evaluations=1_000_000)
    assert model.formula_.variables == ("x0",)
    assert model.formula_.size == 4


def test_an_indicator_takes_no_power():
    columns = np.column_stack([A, B > 2])
    assert fit(columns, A * (1 + (B > 2))).formula_.size == 5


@pytest.mark.parametrize(
    ("operators", "y"),
    [
        ("-", A - B - C),
        ("+ *", A * A * A - 2 * B),
        ("/", A / B / C),
        ("+ sin", np.sin(A + B) + C),
        ("+ - * / min max", np.maximum(A, B) * C),
        (["+", Operator("ratio", 2, lambda a, b: a / b)], A / B + C),
    ],
    ids=["-", "+ *", "/", "+ sin", "max", "a user's"],
)
def test_few_operators_are_enough(operators, y):
    np.testing.assert_allclose(fit(X, y, operators=operators).predict(X), y, atol=1e-12)


def test_one_seed_gives_one_front_on_any_number_of_threads():
    y = A * np.sin(B) + C + 0.05 * NOISE
    one, *others = (fit(X, y, max_evaluations=700_000, n_jobs=jobs) for jobs in (1, 2, 4))
    for other in others:
        assert (other.front_, other.distribution_) == (one.front_, one.distribution_)
