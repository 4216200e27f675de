"""Wraps a scalar function in a vector loop, as a C function `void(out*, a*, b*, c*, n)`.

The loop is emitted as LLVM code because it needs two hints that Python cannot carry: that `out` may
be one of the inputs, and that the last rows belong in a masked vector and not in a scalar loop.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sapwood.kernels.jit import compiled_for, intrinsic
from sapwood.kernels.pipeline import prefer_wide_vectors

VECTOR_BYTES = 64
"""The widest register, that of AVX-512. Other CPUs get vectors of half this size."""
_VECTORS_PER_TURN = 2  # hides the latency of a long polynomial and halves the loop's overhead


class Loop(NamedTuple):
    """What a routine does to each row."""

    function: Any
    arity: int
    constant: int | None = None
    """The input, if any, that points to one number and not to a block."""
    finish: tuple[Any, Any] | None = None
    """A test and a slow function, to which `function` passes on the inputs that meet the test."""
    vectorises: bool = True
    """False for a function that calls the C library, of which LLVM would complain."""


def loop_addresses(loops: tuple[Loop, ...], real: types.Float) -> Any:
    """An intrinsic that emits the loops into its caller, and returns their addresses."""

    @intrinsic
    def addresses(typer: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            functions = [_Emitter(context, builder.module, real).routine(loop) for loop in loops]
            found = [builder.ptrtoint(function, cgutils.intp_t) for function in functions]
            return context.make_tuple(builder, signature.return_type, found)

        return types.UniTuple(types.intp, len(loops))(), emit

    return addresses


@intrinsic
def call(typer: Any, address: Any, out: Any, a: Any, b: Any, c: Any, n: Any) -> Any:
    """Run the routine at `address` on n rows. It reads only as many inputs as it takes."""
    if not isinstance(out, types.CPointer):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], _shape(args[1].type).as_pointer()), args[1:])

    return types.none(types.intp, out, out, out, out, types.intp), emit


def _shape(pointer: ir.Type) -> ir.FunctionType:
    return ir.FunctionType(ir.VoidType(), [pointer] * 4 + [cgutils.intp_t])


class _Distinct(ir.MDValue):
    """Metadata that LLVM tells apart by identity. llvmlite has no such class."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, (), name=str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        text.append("distinct ")
        super().descr(text)


class _Emitter:
    def __init__(self, context: Any, module: ir.Module, real: types.Float) -> None:
        self.context, self.module, self.real = context, module, real
        *_, features = context.codegen().magic_tuple()
        self.lanes = VECTOR_BYTES * 8 // real.bitwidth // (1 if "+avx512f" in features else 2)
        shape = _shape(context.get_value_type(real).as_pointer())
        self.function = ir.Function(module, shape, module.get_unique_name("routine"))
        self.function.linkage = "internal"
        prefer_wide_vectors(self.function)
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.accesses = _Distinct(module)

    def routine(self, loop: Loop) -> ir.Function:
        builder = self.builder
        out, *inputs, n = self.function.args
        fixed = None if loop.constant is None else builder.load(inputs[loop.constant])
        unfinished = cgutils.alloca_once_value(builder, cgutils.false_bit)

        def compute(row: Any) -> None:
            values = [
                fixed if k == loop.constant else self._load(inputs[k], row)
                for k in range(loop.arity)
            ]
            store = builder.store(self._number(loop.function, values), builder.gep(out, [row]))
            store.set_metadata("llvm.access.group", self.accesses)
            if loop.finish:
                passed_on = self._call(loop.finish[0], values, types.boolean)[1]
                builder.store(builder.or_(builder.load(unfinished), passed_on), unfinished)

        if loop.vectorises:
            whole = builder.and_(n, n.type(-self.lanes * _VECTORS_PER_TURN))
            with self._vector_loop(n.type(0), whole, _VECTORS_PER_TURN, masked=False) as row:
                compute(row)
            with self._vector_loop(whole, n, 1, masked=True) as row:
                compute(row)
        else:
            with cgutils.for_range(builder, n) as rows:
                compute(rows.index)
        if loop.finish:
            with builder.if_then(builder.load(unfinished), likely=False):
                self._finish(*loop.finish)
        builder.ret_void()
        return self.function

    def _finish(self, test: Any, slow: Any) -> None:
        builder = self.builder
        out, *_, n = self.function.args
        with cgutils.for_range(builder, n) as rows:
            place = builder.gep(out, [rows.index])
            value = builder.load(place)
            with builder.if_then(self._call(test, [value], types.boolean)[1]):
                builder.store(self._number(slow, [value]), place)

    @contextmanager
    def _vector_loop(self, start: Any, stop: Any, vectors: int, masked: bool) -> Iterator[Any]:
        with cgutils.for_range(self.builder, stop, start) as rows:
            yield rows.index
            last_block = self.builder.block
        hints = {
            "parallel_accesses": self.accesses,
            "vectorize.width": cgutils.int32_t(self.lanes),
            "interleave.count": cgutils.int32_t(vectors),
            "vectorize.predicate.enable": cgutils.bool_t(masked),
        }
        nodes = [self.module.add_metadata([f"llvm.loop.{k}", v]) for k, v in hints.items()]
        identity = _Distinct(self.module)
        identity.operands = (
            identity,
            *nodes,
            self.module.add_metadata(["llvm.loop.unroll.disable"]),
        )
        last_block.terminator.set_metadata("llvm.loop", identity)

    def _load(self, start: Any, row: Any) -> Any:
        value = self.builder.load(self.builder.gep(start, [row]))
        value.set_metadata("llvm.access.group", self.accesses)
        return value

    def _number(self, function: Callable[..., Any], values: list[Any]) -> Any:
        """The function's value, or NaN where it raises."""
        raised, value = self._call(function, values, self.real)
        return self.builder.select(raised, value.type(math.nan), value)

    def _call(self, function: Any, values: list[Any], result: types.Type) -> tuple[Any, Any]:
        compiled = compiled_for(function, *[self.real] * len(values))
        self.context.add_linking_libs([compiled.library])
        status, value = self.context.call_internal_no_propagate(
            self.builder, compiled.fndesc, compiled.signature, values
        )
        returned = compiled.signature.return_type
        return status.is_error, self.context.cast(self.builder, value, returned, result)
