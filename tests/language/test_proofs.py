import math

import numpy as np
import pytest

from sapwood import Formula, Operator
from sapwood.language.balancing import balanced
from sapwood.language.literals import has_constants, without_constants
from sapwood.language.operators import DEFAULT_OPERATORS, OPERATORS
from sapwood.language.proofs import is_monotone, stays_within

RANGES = {"x": (0.0, 1000.0), "s": (-2.0, 3.0), "z": (1.0, 2.0)}


@pytest.mark.parametrize(
    ("text", "name", "rising"),
    [
        ("3*x/(0.5 + x)", "x", True),
        ("z*sqrt(x) + sin(9*s)", "x", True),
        ("s^3", "s", True),
        ("s*s*s", "s", True),
        ("s + 0.9*sin(s)", "s", True),
        ("1/(1 + exp(z*s))", "s", False),
        ("z*exp(-x/50)", "x", False),
        ("max(s, 0) + (s > 1)", "s", True),
        ("if(s, 2 + s, s)", "s", True),
        ("abs(z - 5)", "z", False),
        ("z^2 - 1.9*z", "z", True),
        ("sin(x)", "z", False),
    ],
)
def test_a_direction_is_proved(text, name, rising):
    assert is_monotone(Formula.parse(text), RANGES, name, rising)


@pytest.mark.parametrize(
    "text",
    [
        "s + 1.01*sin(2*s)/2",
        "-1/s",  # rises on either side of its pole
        "s - 0.001*(s > 1)",
        "if(s, s - 1, s)",
        "s + 0.01*exp(-1e8*(s - 0.123)^2)",
        "s*(z - 1.001)",
        "sqrt(s)",
    ],
)
def test_a_narrow_fall_a_pole_or_a_gap_is_not_missed(text):
    assert not is_monotone(Formula.parse(text), RANGES, "s", True)


def test_bounds_are_proved_only_where_they_hold():
    assert stays_within(Formula.parse("z*(3 - z)"), RANGES, 1.99, 2.26)
    assert stays_within(Formula.parse("1/(1 + exp(-s*z))"), RANGES, 0, 1)
    assert stays_within(Formula.parse("s^2"), RANGES, 0, math.inf)
    assert not stays_within(Formula.parse("z*(3 - z)"), RANGES, 0, 2.2499)
    assert not stays_within(Formula.parse("1/s^2"), RANGES, 0, math.inf)


def test_nothing_is_assumed_about_a_users_operator():
    plain = Operator("mine", 1, math.erf)
    ruled = Operator("mine", 1, math.erf, interval=lambda a: (-1, 1))
    assert not stays_within(Formula.parse("mine(s)", [plain]), RANGES, -1, 1)
    assert stays_within(Formula.parse("mine(s)", [ruled]), RANGES, -1, 1)
    assert not is_monotone(Formula.parse("mine(s)", [ruled]), RANGES, "s", True)
    assert is_monotone(Formula.parse("s + mine(z)", [ruled]), RANGES, "s", True)


def random_formula(random, depth):
    if depth == 0 or random.uniform() < 0.15:
        return Formula.parse(str(random.choice(["s", "s", "z", "0.5", "2", "-1"])))
    operator = list(OPERATORS.values())[random.integers(len(OPERATORS))]
    return Formula.apply(
        operator, *(random_formula(random, depth - 1) for _ in range(operator.arity))
    )


def test_whatever_is_proved_of_a_random_formula_holds_on_a_fine_grid():
    random, proved = np.random.default_rng(0), 0
    for _ in range(200):
        formula = random_formula(random, 3).with_columns(["z", "s"])
        start = random.uniform(-2, 2)
        ranges = {"s": (start, start + random.uniform(0, 3)), "z": (1.0, 2.0)}
        grid = np.meshgrid(np.linspace(1, 2, 5), np.linspace(*ranges["s"], 200), indexing="ij")
        values = formula(np.reshape(grid, (2, -1)).T).reshape(5, -1)
        for sign in (1, -1) if "s" in formula.variables else ():
            if is_monotone(formula, ranges, "s", sign > 0):
                proved += 1
                assert (sign * np.diff(values) >= -1e-12 * abs(values).max()).all(), formula
        if stays_within(formula, ranges, -0.5, 1.5):
            assert ((values >= -0.5) & (values <= 1.5)).all(), formula
    assert proved > 40


@pytest.mark.parametrize(
    ("text", "size"),
    [("z*(z + 1)", 4), ("2*z", 3), ("z^3", 4), ("(1 + x)*z/s", 7), ("1/(1 + z)", 9)],
)
def test_small_whole_numbers_are_written_without_any(text, size):
    formula = Formula.parse(text, columns=RANGES)
    plain = without_constants(formula, RANGES, DEFAULT_OPERATORS)
    assert not has_constants(plain) and plain.size <= size
    np.testing.assert_allclose(plain(np.array([[4, 2.5, 1.5]])), formula(np.array([[4, 2.5, 1.5]])))


@pytest.mark.parametrize(
    ("text", "depth"), [("2*x*s/z", 3), ("x - s - z - 1", 3), ("sin(x/s/z/3) + x + s + z", 5)]
)
def test_balancing_keeps_the_size_and_the_value(text, depth):
    formula, row = Formula.parse(text, columns=RANGES), np.array([[4, 2.5, 1.5]])
    shallow = balanced(formula)
    assert (shallow.depth, shallow.size) == (depth, formula.size)
    assert Formula.parse(str(shallow)) == shallow
    np.testing.assert_allclose(shallow(row), formula(row))


def test_a_sum_of_thousands_of_columns_is_proved_to_rise():
    formula = Formula.parse(" + ".join(f"2*x{k}" for k in range(2500)))
    assert is_monotone(formula, dict.fromkeys(formula.variables, (0, 1)), "x7", True)


def test_a_product_that_underflows_keeps_its_bounds():
    assert stays_within(Formula.parse("sin(rlog(cos(3)*5e-324))"), {}, -1, 1)
