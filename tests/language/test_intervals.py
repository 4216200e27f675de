import math
import random

import numpy as np
import pytest

from sapwood.language import affine
from sapwood.language.formula import Formula, Variable
from sapwood.language.intervals import Interval, bounds, is_regular
from sapwood.language.nodes import fold
from sapwood.language.operators import OPERATORS, Operator

ENDS = [-1e200, -30, -2, -1, -0.3, 0, 0, 1e-200, 0.5, 1, 1, 2, math.pi, 7, 800]


def random_box(rng, ends=ENDS):
    box = {name: tuple(sorted(rng.choices(ends, k=2))) for name in "xyz"}
    columns = [
        [
            rng.choice([low, high, min(max(rng.randint(-3, 3), low), high), rng.uniform(low, high)])
            for _ in range(40)
        ]
        for low, high in box.values()
    ]
    return box, np.transpose(columns)


def test_bounds_hold_every_value_and_regular_formulas_have_one_everywhere(
    random_formula, reference
):
    rng = random.Random(0)
    regular = 0
    for _ in range(1500):
        formula, (box, X) = random_formula(rng, rng.randint(2, 14)), random_box(rng)
        values = reference(formula, X)
        low, high = bounds(formula, box)
        assert low <= high
        assert not ((values < low) | (values > high)).any(), (formula, box)
        if is_regular(formula, box):
            regular += 1
            namespace = {}
            exec(
                formula.to_python(), namespace
            )  # which, unlike the reference, may pass through inf
            assert np.isfinite(namespace["formula"](X)).all(), (formula, box)
    assert regular > 400


def test_affine_bounds_hold_every_value(random_formula, reference):
    rng = random.Random(1)
    operators = [*OPERATORS, *["add", "sub", "mul", "div", "square"] * 5]
    checked = 0
    for _ in range(1000):
        formula = random_formula(rng, rng.randint(3, 20), operators)
        centre = rng.uniform(-2, 2)
        box, X = random_box(rng, [centre, centre + 0.01, centre + 0.2, centre + 1])

        def leaf(node, box=box):
            if isinstance(node, Variable):
                return affine.leaf(Interval(*box[node.name]), 3, "xyz".index(node.name))
            return affine.leaf(Interval(node, node), 3)

        def apply(operator, *arguments):
            if all(arguments) and operator.is_defined(*[a.bounds for a in arguments]):
                return affine.apply(operator, *arguments)

        if result := fold(formula.nodes, leaf, apply):
            checked += 1
            values = reference(formula, X)
            assert not ((values < result.bounds.low) | (values > result.bounds.high)).any(), formula
    assert checked > 500


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("x^2", (-2, 3), (0, 9)),
        ("x^4", (-2, 1), (0, 16)),
        ("x^3", (-2, 1), (-8, 1)),
        ("x^-2", (-2, 1), (0.25, math.inf)),
        ("1/x", (0, 2), (0.5, math.inf)),
        ("1/x", (-1, 2), (-math.inf, math.inf)),
        ("sin(x)", (0, 2), (0, 1)),
        ("cos(x)", (2, 4), (-1, math.cos(2))),
        ("sqrt(x)", (-1, 4), (0, 2)),
        ("pdiv(4, x)", (0, 2), (1, math.inf)),
        ("rlog(x)", (-0.5, 0), (-math.inf, 0)),
        ("if(x > 5, 7, x)", (1, 2), (1, 2)),
        ("tanh(unlisted)", (0, 0), (-1, 1)),
    ],
)
def test_bounds_are_tight(text, x, expected):
    assert bounds(Formula.parse(text), {"x": x}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("sqrt(x) + x^1.5 + sqrt(x^2 + y^2)", (0, 1)),
        ("sqrt(1 - x^2) + asin(x) + acos(sin(y))", (-1, 1)),
        ("1/(x^2 - 2*x*y + y^2 + 1)", (1, 5)),
        ("1/(x^2 - 2*x*y + y^2 + 1)", (-10, 10)),
        ("log(x*x + 0.01)", (-3, 5)),
        ("1/(exp(x) - x)", (-5, 5)),
        ("1/(x - log(x))", (1e-6, 1e6)),
        ("asin(x/(x + y))", (1, 50)),
        ("1/(1 + exp(1000*x))", (-5, 5)),
        ("if(x > 1, log(x), 0)", (-1, 3)),
        ("6e-34*x/y", (1e-27, 3e-27)),
        ("pdiv(x, y) + rlog(-x)", (1, 3)),
    ],
)
def test_regular_formulas_are_proved_so(text, span):
    assert is_regular(Formula.parse(text), {"x": span, "y": span})


@pytest.mark.parametrize(
    "text",
    [
        "x + 1e-9/(x - 2.0001)",
        "1/(x^2 - 2*x*y + y^2)",
        "1/(x^2 - 4*x + 3.999999)",
        "1/cos(x)",
        "log(x - 1)",
        "sqrt(x - y)",
        "(x - 2)^0.5",
        "(x - 2)^-2",
        "(-x)^y",
        "asin(x/2)",
        "exp(1000*x)",
        "tanh(1/(x - 2))",
        "sin(exp(1000*x))",
        "pdiv(1, x - 2)",
        "rlog(x - 2)",
        "if(x > 2, 0, 1/(x - 1.5))",
        "1/0",
    ],
)
def test_a_pole_or_undefined_point_between_the_rows_is_found(text):
    assert not is_regular(Formula.parse(text), {"x": (1, 3), "y": (1, 3)})


def test_a_users_operator_is_unknown_unless_it_has_a_rule():
    box = {"x": (1, 4)}
    unknown = Formula.parse("sin(root(x))", [Operator("root", 1, math.sqrt)])
    assert bounds(unknown, box) == (-1, 1)
    assert not is_regular(unknown, box)
    root = Operator(
        "root", 1, math.sqrt, interval=lambda a: (0, max(a.high, 1)), domain=lambda a: a.low >= 0
    )
    assert is_regular(Formula.parse("root(x)", [root]), box)
    assert not is_regular(Formula.parse("root(x - 2)", [root]), box)


@pytest.mark.parametrize("span", [(2, 1), (0, math.nan)])
def test_a_bad_range_is_named(span):
    with pytest.raises(ValueError, match=r"ranges\['x'\]"):
        bounds(Formula.parse("x"), {"x": span})


def test_deep_formulas_are_bounded():
    formula = Formula.parse("1/(1 + " * 4000 + "x" + ")" * 4000)
    assert bounds(formula, {"x": (0, 1)}) == pytest.approx([(5**0.5 - 1) / 2] * 2)
    assert is_regular(formula, {"x": (0, 1)})
    assert not is_regular(formula, {"x": (-2, 1)})


def test_a_proof_that_cuts_the_box_reads_filled_columns():
    formula = Formula.parse("1/(x^2 - 2*x + fill(y, 2.5))")
    assert is_regular(formula, {"x": (0, 3), "y": (2, 3)})
