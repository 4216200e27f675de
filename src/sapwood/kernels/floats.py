"""Single instructions on floats, for code that is written once for float32 and float64.

In Numba, a float32 times a Python number is a float64. `like` and `by_precision` prevent that.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from sapwood.kernels.jit import intrinsic


def in_precision(single: Any, double: Any) -> tuple[Any, Any]:
    """Pair two named tuples of constants for `by_precision`, rounding the first one's floats."""

    def narrow(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(narrow, value))
        return np.float32(value) if isinstance(value, float) else value

    return single._make(narrow(single)), double


def _integer(real: types.Float) -> ir.IntType:
    return ir.IntType(real.bitwidth)


def _instruction(builder: Any, name: str, *operands: Any) -> Any:
    real = operands[0].type
    shape = ir.FunctionType(real, [real] * len(operands))
    return builder.call(builder.module.declare_intrinsic(name, [real], shape), operands)


@intrinsic
def like(typer: Any, x: Any, value: Any) -> Any:
    """`value` in the precision of `x`."""
    return x(x, x), lambda context, builder, signature, args: args[1]


@intrinsic
def by_precision(typer: Any, x: Any, pair: Any) -> Any:
    """The first of a pair for a float32 `x`, and the second for a float64."""
    index = int(x == types.float64)
    return pair[index](x, pair), lambda _, builder, __, args: builder.extract_value(args[1], index)


@intrinsic
def where(typer: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, without a branch, in the precision of whichever is narrower."""
    real = min((t for t in (a, b) if isinstance(t, types.Float)), key=lambda t: t.bitwidth)
    return real(types.boolean, real, real), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def muladd(typer: Any, a: Any, b: Any, c: Any) -> Any:
    """`a*b + c` in the precision of `a`, rounded once or twice: whichever the CPU does faster."""
    return a(a, a, a), lambda _, builder, __, args: _instruction(builder, "llvm.fmuladd", *args)


@intrinsic
def fused(typer: Any, a: Any, b: Any, c: Any) -> Any:
    """`a*b + c` rounded once. On a CPU without FMA this is a call to the C library."""
    return a(a, a, a), lambda _, builder, __, args: _instruction(builder, "llvm.fma", *args)


@intrinsic
def floor(typer: Any, x: Any) -> Any:
    """The largest whole number that is not above `x`, as a float."""
    return x(x), lambda _, builder, __, args: _instruction(builder, "llvm.floor", *args)


@intrinsic
def polynomial(typer: Any, x: Any, coefficients: Any) -> Any:
    """`coefficients[0] + coefficients[1]*x + ...`, by Horner's rule."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, *lower = (builder.extract_value(args[1], k) for k in range(len(coefficients))[::-1])
        for coefficient in lower:
            total = _instruction(builder, "llvm.fmuladd", total, args[0], coefficient)
        return total

    return x(x, types.UniTuple(x, len(coefficients))), emit


@intrinsic
def bits(typer: Any, x: Any) -> Any:
    """The bits of `x`, as a signed integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(builder.bitcast(args[0], _integer(x)), ir.IntType(64))

    return types.int64(x), emit


@intrinsic
def from_bits(typer: Any, x: Any, word: Any) -> Any:
    """The float, in the precision of `x`, that has the low bits of `word`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.trunc(args[1], _integer(x)), args[0].type)

    return x(x, types.int64), emit
