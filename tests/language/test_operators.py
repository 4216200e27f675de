import math
import pickle

import numpy as np
import pytest

from sapwood.language.derivatives import partials
from sapwood.language.formula import Formula
from sapwood.language.interval_rules import Interval
from sapwood.language.operators import DEFAULT_OPERATORS, OPERATORS, Operator, resolve_operators

SPECIAL = ["tan", "sinh", "cosh", "logistic", "erf", "gamma", "j0", "j1"]


def cube(x):
    return x * x * x


def names(spec):
    return [operator.name for operator in resolve_operators(spec)]


def test_the_default_is_the_smooth_scientific_set():
    assert resolve_operators(None) == DEFAULT_OPERATORS == tuple(OPERATORS.values())[:17]
    assert list(OPERATORS)[17:] == ["min", "max", "lt", "gt", "if", "pdiv", "rlog", *SPECIAL]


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


@pytest.mark.parametrize("name", SPECIAL)
def test_a_special_functions_name_stays_free_for_columns_and_for_users(name):
    assert str(Formula.parse(f"{name}*{name}(x)")) == f"{name}*{name}(x)"
    own = Formula.parse(f"{name}(-x) + {name}(2)", [Operator(name, 1, cube)])
    assert own != Formula.parse(str(own))
    for formula in (own, own.simplify(), pickle.loads(pickle.dumps(own))):
        assert formula([[3.0]]) == [-19]


def test_special_functions_simplify_by_their_parity():
    formula = Formula.parse("erf(-x) + erf(x) + j0(-y) + cosh(-y) - cosh(y) + gamma(4)")
    assert str(formula.simplify()) == "j0(y) + 6"


@pytest.mark.parametrize("name", SPECIAL)
def test_a_special_functions_bounds_and_slope_hold_far_and_near(name):
    operator, rng = OPERATORS[name], np.random.default_rng(0)
    call = Formula.parse(f"{name}(a)")
    centres = rng.choice([-1, 1], 400) * 10 ** rng.uniform(-3, 3, 400)
    points = centres[:, None] + 10 ** rng.uniform(-6, 1, (400, 1)) * np.linspace(-1, 1, 50)
    proved = 0
    for row, values in zip(points, call(points.reshape(-1, 1)).reshape(400, -1), strict=True):
        box = Interval(float(row[0]), float(row[-1]))
        low, high = operator.enclose(box)
        assert ((low <= values) & (values <= high)).all(), box
        proved += operator.is_defined(box) and Interval(low, high).finite
    assert proved > 250
    a = np.r_[np.arange(-9.7, 20), 0.0 if name != "gamma" else 0.5]
    slope = partials(operator)[0]({"a": a, "v": call({"a": a})})
    difference = (call({"a": a + 1e-6}) - call({"a": a - 1e-6})) / 2e-6
    np.testing.assert_allclose(slope, difference, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(("name", "pole"), [("tan", math.pi / 2), ("gamma", 0), ("gamma", -3)])
def test_a_pole_is_seen(name, pole):
    assert not OPERATORS[name].is_defined(Interval(pole - 0.01, pole + 0.01))
    assert OPERATORS[name].is_defined(Interval(pole + 0.01, pole + 0.99))
