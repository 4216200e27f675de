"""`evaluate` for a table that is on the GPU."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.cuda.card import as_large_as_fits, is_on_card
from sapwood.kernels.cuda.compiling import blocks_for, card_kernel, cuda
from sapwood.kernels.cuda.instructions import INSTRUCTION, Code, encode_programs
from sapwood.kernels.cuda.interpreter import (
    STACK_DEPTH,
    TILE,
    WARP,
    interpreter,
    operator_step,
    whole_tiles,
)
from sapwood.kernels.programs import Unpacked
from sapwood.language.operators import Operator

_WARPS = 4  # in a block of threads
_SLAB_ROWS = 2**20  # copied to columns at a time: enough to fill the card with a single formula


def as_device_array(array: Any, name: str) -> Any:
    """A view of another library's array, once the work that is queued on it has been done."""
    view = cuda.as_cuda_array(array)
    if view.ndim != 2 or view.dtype.kind not in "biuf" or view.dtype == np.float16:
        raise ValueError(
            f"On the GPU, {name} must have rows and columns of float32, float64 or integers, "
            f"not {view.dtype} in shape {view.shape}."
        )
    cuda.synchronize()
    return view


def evaluate_on_card(batch: Unpacked, operators: Sequence[Operator], X: Any, out: Any) -> Any:
    """Run the programs on a device array. Returns when the result, also on the card, is there."""
    dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)
    count, rows = shape = len(batch.programs.starts) - 1, X.shape[0]
    code, starts = _encoded(batch, operators)
    if out is None:
        out = as_large_as_fits(lambda _: cuda.device_array(shape, dtype), 1, 1)
    results = _checked_out(out, shape, dtype, X)
    if not count or not rows:
        return out
    run_all = _runner(tuple(operators), dtype)

    def run_in_slabs(slab_rows: int) -> None:
        stride, width = whole_tiles(slab_rows), len(batch.columns)
        program = cuda.to_device(code), cuda.to_device(starts)
        used = cuda.to_device(np.array([*batch.columns, 0]))
        slab = cuda.device_array(max(width, 1) * stride, dtype)
        for first in range(0, rows, stride):
            tiles = -(-min(stride, rows - first) // TILE)
            _gather[blocks_for(tiles, 1), TILE](X, used, width, first, slab, stride)
            grid = blocks_for(count, 1), -(-tiles // _WARPS)
            run_all[grid, _WARPS * WARP](*program, slab, stride, first, results)
        cuda.synchronize()

    as_large_as_fits(run_in_slabs, min(rows, _SLAB_ROWS), TILE)
    return out


def _encoded(batch: Unpacked, operators: Sequence[Operator]) -> tuple[Code, NDArray[np.int64]]:
    programs = batch.programs
    code, starts = np.empty(programs.starts[-1], INSTRUCTION), np.zeros_like(programs.starts)
    arity = np.array([operator.arity for operator in operators])
    depth = encode_programs(programs, arity, len(batch.columns), code, starts)
    if depth > STACK_DEPTH:
        raise ValueError(
            f"On the GPU a formula may keep {STACK_DEPTH} values waiting at once, and one of these "
            f"keeps {depth}. Nest it to the left, as in (a + b) + c, or evaluate it on the CPU."
        )
    return code[: starts[-1]], starts


def _checked_out(out: Any, shape: tuple[int, int], dtype: np.dtype[Any], X: Any) -> Any:
    wanted = f"out must be a {dtype} array of shape {shape} on the GPU"
    if not is_on_card(out):
        raise TypeError(f"{wanted}, as X is, not a {type(out).__name__}.")
    view = as_device_array(out, "out")
    if view.shape != shape or view.dtype != dtype:
        raise ValueError(f"{wanted}, not {view.dtype} of shape {view.shape}.")
    (low, high), (table_low, table_high) = _bounds(view), _bounds(X)
    if view.size and X.size and low < table_high and table_low < high:
        raise ValueError("out overlaps X, which it would overwrite. Pass a separate array.")
    return view


def _bounds(array: Any) -> tuple[int, int]:
    """The addresses between which an array lies."""
    start = array.__cuda_array_interface__["data"][0]
    reaches = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
    low, high = (start + sum(side(0, reach) for reach in reaches) for side in (min, max))
    return low, high + array.dtype.itemsize


@card_kernel()
def _gather(X: Any, used: Any, width: int, first: int, slab: Any, stride: int) -> None:
    """Copy the used columns of some rows, whatever the layout and the type of X."""
    row = cuda.grid(1)
    if row < stride:
        for column in range(width):
            slab[column * stride + row] = X[min(first + row, len(X) - 1), used[column]]


@cache
def _runner(operators: tuple[Operator, ...], dtype: np.dtype[Any]) -> Any:
    """The kernel in which a warp runs one program on one tile."""
    run = interpreter([operator_step(each, dtype.type) for each in operators], dtype.type)

    @card_kernel(operators, dtype.name)
    def run_all(code: Code, starts: Any, slab: Any, stride: int, first: int, out: Any) -> None:
        program, thread = cuda.blockIdx.x, cuda.threadIdx.x
        row = (cuda.blockIdx.y * _WARPS + thread // WARP) * TILE + thread % WARP
        if program < len(out) and row < stride and first + row < out.shape[1]:
            values = run(code, starts[program], starts[program + 1], slab, stride, row)
            for value in values:
                if first + row < out.shape[1]:
                    out[program, np.uintp(first + row)] = value
                row += WARP

    return run_all
