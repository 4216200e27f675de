"""A formula knows which of its numbers came from data."""

import pickle

import numpy as np
import pytest

from sapwood import Formula
from sapwood.language import products
from sapwood.language.constants import all_fitted, free_constants, marked, marks_of, names_of
from sapwood.language.derivatives import partials
from sapwood.language.nodes import Variable
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.signs import with_plain_signs

x = Formula.variable("x")
POINTS = dict(zip("abcx", np.random.default_rng(0).uniform(0.2, 0.9, (4, 50)), strict=True))


def test_a_round_fitted_number_stays_fitted_and_a_long_typed_one_stays_exact():
    formula = (Parameter(2.0) * x * 3 + Formula.apply("sin", 0.123456789012 * x)).simplify()
    assert [node for node in formula.nodes if is_fitted(node)] == [6.0]


@pytest.mark.parametrize(
    "text",
    ["1.3*x + 2.7*x", "exp(0.3*x + 1.1)*2.2", "(1.7*x)^2/3.1", "log(2.3*x) - 0.4", "x^1.3*x"],
)
def test_simplifying_keeps_every_number_that_came_from_a_fitted_one_fitted(text):
    short = all_fitted(Formula.parse(text)).simplify({"x": (1, 2)})
    assert all(is_fitted(node) for node in short.nodes if isinstance(node, float))


def test_a_named_constant_keeps_its_signed_value_when_its_sign_moves():
    formula = with_plain_signs(x + Parameter(-2.5, "k"))
    assert str(formula) == "x - 2.5"
    assert (formula.nodes[1].name, formula.nodes[1].constant) == ("k", -2.5)


def test_one_name_is_one_constant_and_marks_survive_text_and_pickles():
    formula = Parameter(2, "k") * x / (Parameter(3) + Parameter(2, "k") * x) + Parameter(
        1, "", True
    )
    assert list(map(len, free_constants(formula))) == [2, 1]
    assert sorted(names_of(formula).values()) == ["c1", "c2", "k", "k"]
    copies = (
        marked(Formula.parse(str(formula)), marks_of(formula)),
        pickle.loads(pickle.dumps(formula)),
    )
    assert all(marks_of(copy) == marks_of(formula) for copy in copies)


@pytest.mark.parametrize(
    "operator", [*OPERATORS.values(), Operator("f", 2, lambda a, b: a * b * b)]
)
def test_each_partial_is_the_slope_of_its_operator(operator):
    call = Formula.apply(operator, *map(Formula.variable, "abc"[: operator.arity]))
    for name, partial in zip("abc", partials(operator), strict=False):
        low, high = (call(POINTS | {name: POINTS[name] + step}) for step in (-1e-7, 1e-7))
        slopes = partial(POINTS | {"v": call(POINTS)})
        np.testing.assert_allclose(slopes, (high - low) / 2e-7, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    "text", ["a*b/(c + x)^2 - 3", "sqrt(a*b)*sqrt(x)", "-(a - b)*exp(-x/2)^3", "(2*a)^1.7/x^b"]
)
def test_sums_of_products_keep_the_value(text):
    formula = Formula.parse(text)
    np.testing.assert_allclose(products.write(products.read(formula))(POINTS), formula(POINTS))


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("exp(-x/k)", "exp(x/920)"),
        ("exp(-((x - 3)/k)^2)", "exp(-((x - 3)/920)^2)"),
        ("x + x*k", "x - x*920"),
        ("-(k*x)", "920*x"),
    ],
)
def test_a_fitted_factor_sheds_a_needless_sign(text, plain):
    formula = Formula.parse(text).replaced({Variable("k"): Parameter(-920.0)})
    assert str(with_plain_signs(formula)) == plain
