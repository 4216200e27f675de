import math
import pickle

import numpy as np
import pytest

from sapwood.language.formula import Formula
from sapwood.language.operators import DEFAULT_OPERATORS, OPERATORS, Operator, resolve_operators


def cube(x):
    return x * x * x


def names(spec):
    return [operator.name for operator in resolve_operators(spec)]


def test_the_default_is_the_smooth_scientific_set():
    assert resolve_operators(None) == DEFAULT_OPERATORS == tuple(OPERATORS.values())[:17]
    assert list(OPERATORS)[17:] == ["min", "max", "lt", "gt", "if", "pdiv", "rlog"]


@pytest.mark.parametrize(
    "spec", ["+ ^ % log", "add,pow, pdiv,ln", ["+", "**", "%", OPERATORS["log"], "add"]]
)
def test_operators_are_chosen_by_name_or_symbol_once_each(spec):
    assert names(spec) == ["add", "pow", "pdiv", "log"]


def test_a_set_gives_one_order_in_every_process():
    assert names({"sin", "+", "exp", "cos"}) == ["add", "cos", "exp", "sin"]


def test_a_function_becomes_an_operator_of_its_required_arguments():
    def blend(a, b, weight=0.5):
        return weight * a + (1 - weight) * b

    found = resolve_operators([cube, blend, np.hypot, math.erf])
    assert [(o.name, o.arity) for o in found] == [
        ("cube", 1),
        ("blend", 2),
        ("hypot", 2),
        ("erf", 1),
    ]
    assert resolve_operators(cube) == (Operator("cube", 1, cube),)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("+ sine", "Unknown operator 'sine'. Choose from: add"),
        ([lambda x: x], "no name"),
        ([np.sin], "built-in"),
        ([math.hypot], "how many arguments|1 to 3 arguments"),
        ([3], "not 3"),
        ([cube, Operator("cube", 1, abs)], "Two different operators"),
    ],
)
def test_a_bad_choice_is_explained(spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        resolve_operators(spec)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("two words", 1, cube), {}, "identifier"),
        (("f", 4, cube), {}, "1 to 3"),
        (("f", 1, "x**3"), {}, "needs a function"),
        (("f", 1, cube), {"forms": {"fortran": "f({0})"}}, "template for one of"),
        (("f", 1, cube), {"forms": {"sympy": "x**3"}}, "Give a function"),
    ],
)
def test_a_bad_definition_is_explained(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Operator(*arguments, **options)


def test_built_in_operators_unpickle_as_themselves():
    assert all(pickle.loads(pickle.dumps(o)) is o for o in OPERATORS.values())


def test_two_operators_of_one_name_do_not_collide():
    first = Formula.parse("f(x)", [Operator("f", 1, math.erf)])
    second = Formula.parse("f(x)", [Operator("f", 1, math.erfc)])
    assert first != second
    assert pickle.loads(pickle.dumps(first)) == first
    with pytest.raises(ValueError, match="unknown operator 'f'"):
        Formula.parse("f(x)")
