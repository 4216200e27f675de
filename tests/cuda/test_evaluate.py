"""`evaluate` on device arrays, against the CPU's."""

import math

import numpy as np
import pytest

from benchmarks.trees import COLUMNS, TRANSCENDENTAL, random_tree
from sapwood import Formula, Operator, evaluate
from sapwood.language.operators import OPERATORS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
PAIR = [Formula.parse("x0 - 2*x2"), Formula.parse("3")]
X = np.random.default_rng(0).uniform(1, 9, (5, 3))


def test_every_operator_means_what_it_does_on_the_cpu(cuda, simulated):
    edges = [0.0, -0.0, 1.0, -1.0, 0.3, -2.5, 3.0, 1e-40, 1e30, math.inf, -math.inf, math.nan]
    table = np.random.default_rng(0).choice(edges, (24 if simulated else 5000, 3))
    variables = [Formula.variable(f"x{k}") for k in range(3)]
    formulas = [Formula.apply(name, *variables[: each.arity]) for name, each in OPERATORS.items()]
    for dtype in [np.float64] if simulated else [np.float64, np.float32]:
        ours = evaluate(formulas, cuda.to_device(table.astype(dtype))).copy_to_host()
        theirs = evaluate(formulas, table.astype(dtype))
        np.testing.assert_allclose(ours, theirs, rtol=4 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-10)])
def test_random_formulas_agree_with_the_cpu(cuda, simulated, dtype, tolerance):
    rng = np.random.default_rng(1)
    count, rows = (6, 131) if simulated else (300, 3001)
    formulas = [random_tree(rng, int(n), TRANSCENDENTAL) for n in rng.integers(1, 30, count)]
    table = rng.uniform(0.1, 2, (rows, COLUMNS)).astype(dtype)
    ours, theirs = evaluate(formulas, cuda.to_device(table)), evaluate(formulas, table)
    assert ours.dtype == dtype
    assert np.isclose(ours.copy_to_host(), theirs, tolerance, 0, equal_nan=True).mean() > 0.995


@pytest.mark.parametrize("table", [np.asfortranarray(X), X.astype(np.int32), X[:0]])
def test_any_layout_and_type_is_read(cuda, table):
    values = evaluate(PAIR, cuda.to_device(table)).copy_to_host()
    np.testing.assert_array_equal(values, evaluate(PAIR, table), strict=True)


def test_out_is_filled_in_smaller_slabs_when_memory_is_short(cuda, monkeypatch):
    table, allocate = np.tile(X, (60, 1)), cuda.device_array
    on_card, out = cuda.to_device(table), cuda.device_array((2, len(table)))

    def scarce(size, dtype):
        if size > 256:
            raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")
        return allocate(size, dtype)

    monkeypatch.setattr(cuda, "device_array", scarce)
    assert evaluate(PAIR, on_card, out) is out
    np.testing.assert_array_equal(out.copy_to_host(), evaluate(PAIR, table))


def test_bad_arguments_are_named(cuda):
    table, deep = cuda.to_device(X), Formula.parse("x0")
    for _ in range(70):
        deep = Formula.apply("sub", Formula.parse("x1*x2"), deep)
    for formulas, given, out, error, words in [
        (PAIR, cuda.to_device(X[0]), None, ValueError, "rows and columns"),
        ([Formula.parse("x7")], table, None, ValueError, "x7"),
        (PAIR, table, np.empty((2, 5)), TypeError, "on the GPU, as X is"),
        (PAIR, table, cuda.device_array((2, 4)), ValueError, r"shape \(2, 5\)"),
        (PAIR[:1] * 3, (square := cuda.to_device(X[:3])), square, ValueError, "overlaps"),
        ([deep], table, None, ValueError, "may keep 64 values"),
    ]:
        with pytest.raises(error, match=words):
            evaluate(formulas, given, out)


def test_a_users_operator_is_compiled_for_the_card(real_card, cuda):
    def apply(function):
        formula = Formula.apply(Operator("mine", 2, function), *map(Formula.parse, ("x0", "x1")))
        return evaluate([formula], cuda.to_device(X)).copy_to_host()[0]

    np.testing.assert_allclose(
        apply(lambda a, b: math.hypot(a, b) / a), np.hypot(*X.T[:2]) / X.T[0]
    )
    with pytest.raises(ValueError, match="'mine' cannot be compiled for the GPU"):
        apply(lambda a, b: np.linalg.norm(np.array([a, b])))


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_other_libraries_arrays_are_used_in_place(real_card, library):
    module = pytest.importorskip(library)
    table = module.asarray(X, **({"device": "cuda"} if library == "torch" else {}))
    values = module.asarray(evaluate(PAIR, table[::2]).copy_to_host())
    np.testing.assert_array_equal(values.tolist(), evaluate(PAIR, X[::2]))
    out = table[:2, :] * 0
    assert evaluate(PAIR, table[::2], out).tolist() == values.tolist()
