"""Raw pointers for compiled code: unlike array views, they cost nothing to make or to pass.

A pointer keeps nothing alive, and Numba frees an array after its last use. So point only into
arrays that the caller holds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sapwood.kernels.jit import intrinsic


@intrinsic
def pointer(typer: Any, array: Any) -> Any:
    """A pointer to the first element of an array, or of an array field of a record."""
    if not isinstance(array, types.Array):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def address(typer: Any, start: Any) -> Any:
    """A pointer as an integer, which an array can hold."""
    if not isinstance(start, types.CPointer):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], context.get_value_type(types.intp))

    return types.intp(start), emit


def _from_integer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.inttoptr(args[0], context.get_value_type(signature.return_type))


@intrinsic
def doubles(typer: Any, location: Any) -> Any:
    """An address as a pointer to float64."""
    return types.CPointer(types.float64)(types.intp), _from_integer


@intrinsic
def pointer_like(typer: Any, location: Any, model: Any) -> Any:
    """An address as a pointer of the same type as `model`."""
    return model(types.intp, model), _from_integer


@intrinsic
def advance(typer: Any, start: Any, count: Any) -> Any:
    """The pointer `count` elements after `start`."""
    if not isinstance(start, types.CPointer):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]])

    return start(start, types.intp), emit


@intrinsic
def prefetch(typer: Any, location: Any) -> Any:
    """Start to fetch the cache line at an address, which is about to be written."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        writing, level, data = map(cgutils.int32_t, (1, 2, 1))
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), writing, level, data])

    return types.none(types.intp), emit
