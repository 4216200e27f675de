"""Running code on the card.

The 32 threads of a warp run the same code on a tile of rows, so they never branch apart. Each holds
four rows in registers, a warp's width apart, which spreads the cost of decoding an instruction.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.cuda.compiling import local_array, on_card, scalar_of
from sapwood.kernels.cuda.instructions import A_COLUMN, A_CONSTANT, LOAD, NOTHING, TWO_STACKED, Code
from sapwood.language.operators import Operator

Four: TypeAlias = tuple[Any, Any, Any, Any]

WARP = 32
TILE = 4 * WARP
STACK_DEPTH = 64  # the driver reserves this for every thread that the card can hold


def whole_tiles(rows: int) -> int:
    """So many rows, rounded up. Kernels read whole tiles, so their arrays are padded to this."""
    return -(-rows // TILE) * TILE


@on_card
def load(values: NDArray[Any], at: int) -> Four:
    """A thread's four rows of a tile. Unsigned indices spare the test for a negative one."""
    return (
        values[np.uintp(at)],
        values[np.uintp(at + WARP)],
        values[np.uintp(at + 2 * WARP)],
        values[np.uintp(at + 3 * WARP)],
    )


def operator_step(operator: Operator, real: Any) -> Any:
    """A step, `(a, b, c, constant) -> Four`, that applies an operator to each row."""
    f = scalar_of(operator)

    def unary(a: Four, b: Four, c: Four, constant: float) -> Four:
        return real(f(a[0])), real(f(a[1])), real(f(a[2])), real(f(a[3]))

    def binary(a: Four, b: Four, c: Four, constant: float) -> Four:
        return real(f(a[0], b[0])), real(f(a[1], b[1])), real(f(a[2], b[2])), real(f(a[3], b[3]))

    def ternary(a: Four, b: Four, c: Four, constant: float) -> Four:
        return (
            real(f(a[0], b[0], c[0])),
            real(f(a[1], b[1], c[1])),
            real(f(a[2], b[2], c[2])),
            real(f(a[3], b[3], c[3])),
        )

    return on_card((unary, binary, ternary)[operator.arity - 1])


def _switch(steps: Sequence[Any], first: int) -> Any:
    """A function that takes one of the steps, which are numbered from `first`, by bisection."""
    if len(steps) == 1:
        only = steps[0]
        return on_card(lambda step, a, b, c, constant: only(a, b, c, constant))
    half = len(steps) // 2
    middle = first + half
    lower, upper = _switch(steps[:half], first), _switch(steps[half:], middle)

    @on_card
    def take(step: int, a: Four, b: Four, c: Four, constant: float) -> Four:
        if step < middle:
            return lower(step, a, b, c, constant)
        return upper(step, a, b, c, constant)

    return take


def interpreter(steps: Sequence[Any], real: Any) -> Any:
    """A device function that runs code with these steps, in `np.float32` or `np.float64`."""
    take, new_stack = _switch(steps, 0), local_array(real, STACK_DEPTH, 4)

    @on_card
    def popped(stack: NDArray[Any], depth: int) -> Four:
        at = np.uintp(depth)
        return stack[at, 0], stack[at, 1], stack[at, 2], stack[at, 3]

    @on_card
    def run(
        code: Code, start: int, stop: int, columns: NDArray[Any], stride: int, row: int
    ) -> Four:
        """`columns` is flat, with `stride` between columns."""
        held, stack, depth, at = (real(0), real(0), real(0), real(0)), new_stack(), 0, start
        while at < stop:  # `range` would keep two more counters
            instruction, at = code[np.uintp(at)], at + 1
            step, source, constant = instruction.step, instruction.source, instruction.constant
            a = b = held
            if source == A_COLUMN:
                b = load(columns, instruction.column * stride + row)
            elif source == A_CONSTANT:
                b = real(constant), real(constant), real(constant), real(constant)
            elif source != NOTHING:
                depth -= source
                a = popped(stack, depth)
                if source == TWO_STACKED:
                    b = popped(stack, depth + 1)
            if step != LOAD:
                held = take(step, a, b, held, constant)
                continue
            if at > start + 1:
                top = np.uintp(depth)
                stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3] = held
                depth += 1
            held = b
        return held

    return run
