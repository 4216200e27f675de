import random

import numpy as np
import pytest

from sapwood.language.formula import Formula
from sapwood.language.operators import resolve_operators
from sapwood.language.signs import with_plain_signs, with_ratios_upright

parse = Formula.parse


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("a + -0.0007*b", "a - 0.0007*b"),
        ("a - -2*b*c/d + -3", "a + 2*b*c/d - 3"),
        ("sin(-1 + -2/x)", "sin(-1 - 2/x)"),
        ("a + (-2)^b", "a + (-2)^b"),
    ],
)
def test_a_sign_joins_the_one_before_it(text, plain):
    assert str(with_plain_signs(parse(text))) == plain


def test_a_difference_is_turned_round_to_keep_a_divisor_positive():
    assert str(parse("exp(-(x - a)/129600)").simplify()) == "exp((a - x)/129600)"


def test_only_allowed_operators_are_introduced():
    assert with_plain_signs(parse("a + -2*b"), resolve_operators("+ *")) == parse("a + -2*b")


def test_values_are_kept_to_the_bit(random_formula, reference):
    rng, X = random.Random(0), np.random.default_rng(0).normal(size=(4, 3))
    for _ in range(200):
        formula = random_formula(rng, 15, ["add", "sub", "mul", "div", "sin"], constants=(-0.3, 7))
        np.testing.assert_array_equal(
            reference(with_plain_signs(formula), X), reference(formula, X)
        )


@pytest.mark.parametrize(
    ("coefficient", "text"),
    [(1 / 3, "x/3"), (4 / 3, "1.333*x"), (-1 / 3, "-0.3333*x")],
)
def test_simplifying_divides_only_by_a_number_above_one(coefficient, text):
    assert str((coefficient * parse("x")).simplify().rounded()) == text
    root = (coefficient * parse("sqrt(x)")).simplify()
    assert str(root.rounded()) == text.replace("x", "sqrt(x)")


@pytest.mark.parametrize(
    ("text", "upright"),
    [("1/(1 + (3/a)^-1.5)", "1/(1 + (a/3)^1.5)"), ("(b/a)^-1", "a/b"), ("a^-1.5", "a^-1.5")],
)
def test_a_ratio_under_a_negative_power_is_turned_over(text, upright):
    assert with_ratios_upright(parse(text)) == parse(upright)
