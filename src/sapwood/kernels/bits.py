"""Boolean programs on truth tables, with 64 rows to a word and several words to an instruction."""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, intrinsic, kernel

# A program's symbols. The gates are in the order of `language.logic.GATES`, and the columns follow
# the constants. Several outputs are simply left on the stack.
AND, OR, NOT, XOR, NAND, NOR, IF, END, FALSE, TRUE = range(10)
BLOCK_WORDS = 32  # A block of each column and of the stack stays in the first-level cache.


class Bits(NamedTuple):
    """A truth table in blocks, as arrays of shape (blocks, columns, BLOCK_WORDS)."""

    inputs: NDArray[np.uint64]
    """The constants false and true, and then the variables."""
    answers: NDArray[np.uint64]
    used: NDArray[np.uint64]
    """One column, which is 0 where the last block is padded."""


def in_blocks(columns: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack an array of shape (rows, columns)."""
    packed = np.packbits(np.ascontiguousarray(columns.T), axis=1, bitorder="little")
    packed = np.pad(packed, ((0, 0), (0, -packed.shape[1] % (8 * BLOCK_WORDS))))
    words = packed.view(np.uint64).reshape(len(packed), -1, BLOCK_WORDS)
    return np.ascontiguousarray(words.transpose(1, 0, 2))


@intrinsic
def _count_ones(_: object, word: types.Integer) -> object:
    return types.int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel
def score(
    table: Bits, symbols: NDArray[np.int32], depth: int, wrong: NDArray[np.int64]
) -> NDArray[np.uint64]:
    """Add each program's wrong bits to `wrong`. Return which they are for the last, by output.

    Each program ends with END, and its stack holds at most `depth` values.
    """
    blocks, columns, _ = table.inputs.shape
    outputs = table.answers.shape[1]
    rows = np.empty((columns + 2 * depth, BLOCK_WORDS), np.uint64)
    stack = np.empty(depth + 2, np.uintp)
    errors = np.empty((outputs, blocks, BLOCK_WORDS), np.uint64)
    for block in range(blocks):
        for column in range(columns):
            for k in range(BLOCK_WORDS):
                rows[column, k] = table.inputs[block, column, k]
        place = 0
        for program in range(len(wrong)):
            place = _run(symbols, place, columns, rows, stack)
            for output in range(outputs):
                count = 0
                for k in range(BLOCK_WORDS):
                    differs = rows[stack[output], k] ^ table.answers[block, output, k]
                    errors[output, block, k] = differs = differs & table.used[block, 0, k]
                    count += _count_ones(differs)
                wrong[program] += count
    return errors


@helper(allocates=False)
def _run(
    symbols: NDArray[np.int32],
    place: int,
    columns: int,
    rows: NDArray[np.uint64],
    stack: NDArray[np.uintp],
) -> int:
    """Leave on the stack the rows that hold the outputs. Return where the next program starts."""
    height = 0
    while symbols[place] != END:
        symbol = symbols[place]
        place += 1
        if symbol >= FALSE:
            stack[height] = symbol - FALSE
            height += 1
            continue
        height -= 1 if symbol == NOT else 3 if symbol == IF else 2
        a, b, c = stack[height], stack[height + 1], stack[height + 2]
        # Each height has two rows, so that a result never overlaps an argument and loops vectorise.
        out = np.uintp(columns + 2 * height)
        out = stack[height] = out + np.uintp(out == a)
        height += 1
        flip = ~np.uint64(0) if symbol in (NAND, NOR) else np.uint64(0)
        if symbol in (AND, NAND):
            for k in range(BLOCK_WORDS):
                rows[out, k] = rows[a, k] & rows[b, k] ^ flip
        elif symbol in (OR, NOR):
            for k in range(BLOCK_WORDS):
                rows[out, k] = (rows[a, k] | rows[b, k]) ^ flip
        elif symbol == IF:
            for k in range(BLOCK_WORDS):
                rows[out, k] = rows[a, k] & rows[b, k] | ~rows[a, k] & rows[c, k]
        else:
            b = np.uintp(TRUE - FALSE) if symbol == NOT else b
            for k in range(BLOCK_WORDS):
                rows[out, k] = rows[a, k] ^ rows[b, k]
    return place + 1
