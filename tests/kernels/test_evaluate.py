import math
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest

from sapwood.kernels.custom import SlowOperatorWarning
from sapwood.kernels.evaluate import evaluate
from sapwood.kernels.stand_ins import with_stand_ins
from sapwood.language.formula import Formula, Variable
from sapwood.language.nodes import MAX_SIZE, fold
from sapwood.language.operators import OPERATORS, Operator

parse = Formula.parse
X = np.random.default_rng(0).uniform(-2, 2, (50, 3))


def random_nodes(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return [rng.normal() if rng.random() < 0.4 else Variable(f"x{rng.integers(4)}")]
    operator = list(OPERATORS.values())[rng.integers(4 if rng.random() < 0.5 else len(OPERATORS))]
    return [*(n for _ in range(operator.arity) for n in random_nodes(rng, depth - 1)), operator]


def node_by_node(formula, table):
    """Each operator alone on whole columns: nothing is fused, folded or reused."""

    def leaf(node):
        is_variable = isinstance(node, Variable)
        return table[:, int(node.name[1:])] if is_variable else np.full_like(table[:, 0], node)

    def apply(operator, *values):
        alone = Formula([*(Variable(f"x{k}") for k in range(len(values))), operator])
        return evaluate([alone], np.column_stack(values))[0]

    return fold(formula.nodes, leaf, apply)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 37, 1100])
def test_random_formulas_equal_their_evaluation_node_by_node(rows, dtype):
    rng = np.random.default_rng(rows)
    formulas = [Formula(random_nodes(rng, depth % 6)) for depth in range(120)]
    table = rng.uniform(-1, 2, (rows, 4)).astype(dtype)
    found = evaluate(formulas, table)
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, [node_by_node(f, table) for f in formulas])


def test_values_agree_with_numpy_across_slabs_and_layouts():
    table = np.random.default_rng(1).uniform(0.1, 2, (70_001, 3))
    a, b, c = table.T
    formulas = [parse("2/x2 - exp(x0)*sin(x1 + 1)"), parse("x1"), parse("1 + 2")]
    expected = np.array([2 / c - np.exp(a) * np.sin(b + 1), b, 3 + 0 * a])
    for layout in [table, np.asfortranarray(table), table.astype(">f8")]:
        np.testing.assert_allclose(evaluate(formulas, layout), expected, rtol=0, atol=1e-14)
    np.testing.assert_allclose(evaluate(formulas, table[::-3]), expected[:, ::-3], atol=1e-14)


def test_there_is_no_hidden_guard():
    found = evaluate([parse("1/x0"), parse("log(x0)")], [[0.0009], [0.0], [-1.0]])
    expected = [[1 / 0.0009, np.inf, -1], [math.log(0.0009), -np.inf, np.nan]]
    np.testing.assert_allclose(found, expected, rtol=1e-15)


def test_the_precision_is_that_of_x_but_a_call_is_always_float64():
    third, single = parse("x0/3"), np.ones((1, 1), np.float32)
    assert evaluate([third], single).dtype == np.float32
    assert evaluate([third], pd.DataFrame({"x0": single[0], "note": ["a"]})).dtype == np.float32
    for other in [np.int64, np.bool_, np.float16, object]:
        assert evaluate([third], single.astype(other)).tolist() == [[1 / 3]]
    assert third(single).tolist() == [1 / 3]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_frames_are_read_by_name(frame):
    table = frame({"label": ["p", "q"], "b": [10, 20], "a": [1.0, 2.0], "x1": [5.0, None]})
    formulas = [parse("a - b"), parse("b - a"), parse("a"), parse("x1"), parse("7")]
    expected = [[-9, -18], [9, 18], [1, 2], [5, np.nan], [7, 7]]
    np.testing.assert_array_equal(evaluate(formulas, table), expected)


def test_missing_cells_of_nullable_columns_are_nan():
    table = pd.DataFrame(
        {"a": pd.array([1, None], "Int64"), "b": pd.array([None, True], "boolean")}
    )
    found = evaluate([parse("a"), parse("b")], table)
    np.testing.assert_array_equal(found, [[1, np.nan], [np.nan, 1]])


def test_an_array_is_read_in_the_order_of_each_formulas_columns():
    formulas = [parse("a - b", columns=order) for order in (["a", "b"], ["b", "c", "a"])]
    assert evaluate([*formulas, parse("x2")], [[1, 10, 100]]).tolist() == [[-9], [99], [100]]


def test_no_formulas_no_rows_and_no_columns():
    assert evaluate([], X).shape == (0, 50)
    assert evaluate([parse("x0")], X[:0]).shape == (1, 0)
    assert evaluate(iter([parse("2")]), X[:2, :0]).tolist() == [[2, 2]]


def test_out_is_filled_and_returned():
    out = np.empty((1, 50))
    assert evaluate([parse("-x1")], X, out=out) is out
    np.testing.assert_array_equal(out[0], -X[:, 1])


def test_the_largest_and_deepest_formulas_run():
    x, count = Variable("x0"), MAX_SIZE // 3
    pending = Formula([x, OPERATORS["neg"]] * count + [OPERATORS["add"]] * (count - 1))
    chain = Formula([x] + [OPERATORS["neg"]] * (MAX_SIZE - 1))
    assert evaluate([pending, chain], [[1], [2]]).tolist() == [[-count, -2 * count], [-1, -2]]


def test_a_call_on_many_rows_does_not_copy_the_table():
    table, formula = np.ones((1_000_000, 3), np.float32), parse("x0 + x1*x2")
    formula(table[:1])
    tracemalloc.start()
    values = formula(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.sum() == 2_000_000
    assert peak < 1.1 * values.nbytes


def test_threads_do_not_disturb_each_other():
    table = np.tile(X, (400, 1))
    batches = [[parse(f"sin(x0*{k}) + cos(x1)*(x2 - {k})")] * 20 for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda batch: evaluate(batch, table), batches))
    np.testing.assert_array_equal(found, [evaluate(batch, table) for batch in batches])


@pytest.mark.parametrize(
    ("formulas", "table", "out", "message"),
    [
        (parse("x0"), X, None, r"Use \[formula\]"),
        (["x0"], X, None, "Formula.parse"),
        ([parse("x0")], X[0], None, r"shape is \(3,\)"),
        ([parse("x0"), parse("x3")], X, None, "'x3' is column 3.* has 3 columns"),
        ([parse("a")], {"b": [1]}, None, "one column named 'a', and has 0"),
        ([parse("a")], pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "2 columns are named 'a'"),
        ([parse("a")], {"a": ["one"]}, None, "'a' must hold 1 numbers"),
        ([parse("a")], {"b": [1, 2], "a": [1]}, None, "'a' must hold 2 numbers"),
        ([parse("a")], {"a": 2.0}, None, r"such as \[2.0\]"),
        ([parse("x0")], X * 1j, None, "complex"),
        ([parse("x0")], X, np.empty((1, 49)), r"shape \(1, 50\)"),
        ([parse("x0")], X, np.empty((1, 50), np.float32), "must be a float64"),
        ([parse("x0")], X, np.empty((1, 100))[:, ::2], "C-contiguous"),
        ([parse("x0")], X, [0.0] * 50, "not a list"),
        ([parse("x0")], X, X.reshape(3, 50)[:1], "overlaps X"),
        ([Formula.apply(Operator("mystery", 1), 1.0)], X, None, "'mystery' has no function"),
    ],
)
def test_bad_input_is_named(formulas, table, out, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(formulas, table, out)


def applied(function, arity=1):
    return Formula([*(Variable(f"x{k}") for k in range(arity)), Operator("mine", arity, function)])


def positive_only(x):
    if x < 0:
        raise ValueError("below zero")
    return 2 * x


def in_python(x):
    return positive_only(float(repr(x)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_users_operators_are_compiled_and_may_share_a_name(dtype):
    table = X.astype(dtype)
    a, b, c = table.T.astype(float)
    cases = [
        (applied(lambda p, q, r: p * q - r, 3), a * b - c),
        (applied(np.hypot, 2), np.hypot(a, b)),
        (applied(math.floor), np.floor(a)),
        (applied(numba.njit(lambda p: p > 0)), a > 0),
        (applied(positive_only) + 1, np.where(a < 0, np.nan, 2 * a + 1)),
    ]
    formulas, expected = zip(*cases, strict=True)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(evaluate(formulas, table), expected, rtol=1e-6)
        by_name = {f"x{k}": table[:, k] for k in (2, 0, 1)}
        np.testing.assert_allclose(evaluate(formulas, by_name), expected, rtol=1e-6)


def test_an_operator_that_cannot_be_compiled_runs_in_python_with_one_notice():
    formula = -applied(in_python)
    with pytest.warns(SlowOperatorWarning, match="'mine'") as notices:
        found = [evaluate([formula], X.astype(dtype))[0] for dtype in (float, np.float32, float)]
    assert len(notices) == 1
    np.testing.assert_allclose(found, [np.where(X[:, 0] < 0, np.nan, -2 * X[:, 0])] * 3, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::sapwood.kernels.custom.SlowOperatorWarning")
@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_error_in_a_python_operator_reaches_the_caller(error):
    def fragile(x):
        if repr(x).startswith("-"):
            raise error
        return in_python(x)

    with pytest.raises(error):
        applied(fragile)(X)
    assert applied(fragile)([[2.0]]).tolist() == [4]


def test_a_broken_operator_is_refused_at_once():
    with pytest.raises(ValueError, match=r"'mine' must take 1 float.*AttributeError"):
        applied(lambda x: x.no_such_thing)(X)


def test_a_users_maths_is_vectorised_and_keeps_its_values_even_at_huge_angles():
    def ripple(x):
        return (1.0 if math.sin(x) > 0 else 2.0) * np.cos(x) + math.log(x) * np.exp(-1 / x)

    assert with_stand_ins(ripple).__globals__["math"].log is not math.log
    x = np.array([0.3, 7.0, 1e15, 3e300, -1.0])
    expected = [*map(ripple, x[:-1]), math.nan]
    np.testing.assert_allclose(Formula.parse("ripple(x0)", [ripple])(x[:, None]), expected, 1e-14)


def test_a_sine_in_an_inner_function_is_defined_at_huge_angles():
    def ripple(x):
        def wave(angle):
            return math.sin(angle)

        return math.log(x) * wave(x)

    assert applied(ripple)([[1e15]])[0] == pytest.approx(ripple(1e15), rel=1e-14)
