import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sapwood.language.formula import Formula, Variable
from sapwood.language.operators import OPERATORS

parse = Formula.parse


def test_formulas_are_built_with_python_arithmetic():
    x, y = Formula.variable("x"), Formula.variable("y")
    assert (1 - x**2) / -y + 2**x * abs(y) ** 3 == parse("(1 - x^2)/-y + 2^x*abs(y)^3")
    assert np.float64(2) * x + np.int64(1) == parse("2*x + 1")
    assert Formula.apply("<", x, 2) == parse("x < 2")


def test_formulas_are_walked_from_the_root():
    formula = parse("if(x + 1, sin(y), -2)")
    assert (formula.size, formula.depth, formula.variables) == (7, 3, ("x", "y"))
    assert formula.root is OPERATORS["if"]
    assert formula.arguments == (parse("x + 1"), parse("sin(y)"), parse("-2"))
    assert formula.arguments[1].columns == ("x", "y")
    assert parse("x").arguments == ()
    assert Formula.apply(formula.root, *formula.arguments) == formula


def test_columns_are_no_part_of_equality_but_survive_copying():
    formula = parse("b + 1", columns=["a", "b"])
    assert {formula} == {parse("b + 1")}
    for other in (pickle.loads(pickle.dumps(formula)), copy.deepcopy(formula), formula.rounded()):
        assert (other, other.columns) == (formula, ("a", "b"))
    assert (formula * Formula.variable("c")).columns == ("a", "b", "c")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x2 + x0", ("x0", "x1", "x2")),
        ("b*a", ("b", "a")),
        ("a + x1", ("x0", "x1", "a")),
        ("x01 + x99999999999", ("x01", "x99999999999")),
        ("1", ()),
    ],
)
def test_xk_is_column_k_and_other_names_follow(text, columns):
    assert parse(text).columns == columns


def test_a_formula_cannot_be_changed():
    formula = parse("x")
    with pytest.raises(AttributeError, match="immutable"):
        formula.nodes = ()
    with pytest.raises(AttributeError, match="immutable"):
        del formula.nodes


@pytest.mark.parametrize(
    ("nodes", "columns", "message"),
    [
        ([], None, "make 0"),
        ([1, 2], None, "make 2"),
        ([1, OPERATORS["add"]], None, "add takes 2 arguments, not 1"),
        ([float("nan")], None, "finite"),
        (["x"], None, "not 'x'"),
        ("x + 1", None, "Formula.parse"),
        ([Variable("x")], ["y"], "uses 'x'"),
        ([Variable("x")], ["x", "x"], "more than once"),
        ([Variable("x")], "xy", "sequence of names"),
        ([1.0] + [OPERATORS["neg"]] * 100_000, None, "limit is 100,000"),
    ],
)
def test_bad_nodes_and_columns_are_explained(nodes, columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Formula(nodes, columns)


def test_rounding_keeps_significant_digits_and_pi():
    formula = parse("6.62607015e-34*x + 1234.5678*pi")
    assert str(formula.rounded(3)) == "6.63e-34*x + 1230*pi"
    assert formula._repr_latex_() == r"$6.626 \times 10^{-34} \, x + 1235 \, \pi$"


def test_a_frame_is_read_by_name_and_an_array_by_position():
    formula = parse("a - b", columns=["b", "unused", "a"])
    frame = pd.DataFrame({"a": [5, 7], "label": ["p", "q"], "b": [1, 2]})
    assert formula(frame).tolist() == [4, 5]
    assert formula(np.float32([[1, 0, 5]])).dtype == np.float64
    assert formula([[1, 0, 5]]).tolist() == [4]
    assert parse("7")(frame).tolist() == [7, 7]
    with pytest.raises(ValueError, match="'b'"):
        formula(frame[["a"]])


def test_the_language_loads_no_numerical_library():
    script = (
        "import sys; from sapwood.language.formula import Formula\n"
        "f = Formula.parse('sqrt(x^2) + 1').simplify()\n"
        "f.to_python(), f.to_c(), f.to_sql(), f.to_excel(), f.to_latex()\n"
        "assert not {'numba', 'numpy', 'sympy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
