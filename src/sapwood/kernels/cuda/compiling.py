"""Compiling for the card. numba-cuda compiles any `@helper` that a kernel calls from its source."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import numba.cuda
import numpy as np
from numba.core import event
from numpy.typing import DTypeLike

from sapwood.kernels.cache import KernelFiles
from sapwood.kernels.cuda.card import GpuError
from sapwood.kernels.custom import compiled_scalar
from sapwood.kernels.jit import intrinsic
from sapwood.kernels.operators import SCALARS
from sapwood.language.operators import Operator

cuda: Any = numba.cuda
"""The module, without its annotations, which make callers pass the typing context."""

# numba-cuda warns of a launch with fewer blocks. The extra ones end at once.
LEAST_BLOCKS = 128

on_card: Any = cuda.jit(device=True)
"""A function that only the card runs."""


def blocks_for(count: int, each: int) -> int:
    """How many blocks of threads to launch, if one does `each` of `count` things."""
    return max(-(-count // each), LEAST_BLOCKS)


def local_array(dtype: DTypeLike, *shape: int) -> Any:
    """A device function that gives its caller an array in the thread's own memory.

    Unlike `cuda.local.array` it does not fill it with zeros, which takes longer than most formulas.
    """
    model = np.empty(shape, dtype)
    kind = numba.typeof(model)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(kind.dtype), model.size)
        data.align = 16  # so that four float32 move at once
        whole = partial(context.get_constant, numba.intp)
        array = context.make_array(kind)(context, builder)
        sizes, strides = ([whole(n) for n in each] for each in (shape, model.strides))
        layout = {"shape": sizes, "strides": strides, "itemsize": whole(model.itemsize)}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    def allocate(typer: Any) -> Any:
        return kind(), emit

    return intrinsic(allocate)


def card_kernel(operators: Sequence[Operator] = (), variant: str = "") -> Callable[[Any], Any]:
    """Compile a kernel on first use, and cache it on disk unless it holds a user's operator.

    The operators and the variant must tell apart the kernels that one factory makes.
    """

    def decorate(function: Any) -> Any:
        compiled = cuda.jit(function)
        if all(operator.is_builtin for operator in operators):
            keep_on_disk(compiled, variant, *(operator.name for operator in operators))
        return compiled

    return decorate


def keep_on_disk(compiled: Any, *names: str) -> None:
    """Cache a kernel as `SourceCache` does for the CPU, in a file of its own for these names."""
    from numba.cuda.dispatcher import CUDACache

    class Cache(CUDACache):
        def _index_key(self, sig: Any, codegen: Any) -> Any:
            return sig, codegen.magic_tuple(), version("numba-cuda"), names

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            if (loaded := super().load_overload(sig, target_context)) is None:
                details = {"dispatcher": compiled, "args": sig, "return_type": None}
                with event.trigger_event("numba:compile", details):  # for `on_compile`
                    pass
            return loaded

        def save_overload(self, sig: Any, data: Any) -> None:
            with suppress(OSError):  # a full disk costs only the next process time
                super().save_overload(sig, data)

    with suppress(RuntimeError):  # no folder at all is writable, so each process compiles
        cache = compiled._cache = Cache(compiled.py_func)
        cache._cache_file = KernelFiles(compiled.py_func, cache._cache_file._dump)


def scalar_of(operator: Operator) -> Any:
    """The function of plain numbers that the CPU runs for an operator."""
    if operator.is_builtin:
        return SCALARS[operator.name]
    scalar = compiled_scalar(operator)
    try:
        require_compilable(scalar, operator.arity)
    except Exception as error:  # Numba's refusals have no common class
        raise GpuError(
            f"The operator {operator.name!r} cannot be compiled for the GPU. Write it with only "
            "arithmetic and the math module, or stay on the CPU."
        ) from error
    return scalar


def require_compilable(scalar: Any, arity: int) -> None:
    """Raise whatever the compiler has against a scalar function."""
    signature = f"({'float64, ' * arity})"
    cuda.compile_ptx_for_current_device(scalar.py_func, signature, device=True, abi="numba")
