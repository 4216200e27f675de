"""Batches of postfix programs in flat arrays, and their making from packed formulas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.language.packed import CONSTANT

_UNSEEN = CONSTANT - 1


class Programs(NamedTuple):
    """Postfix programs laid end to end. Program `i` fills `starts[i]:starts[i + 1]`."""

    symbols: NDArray[np.int32]
    """Numbers the operators, then the columns. Any other value, such as -1, means a constant."""
    constants: NDArray[np.float64]
    """The value at each place where the symbol means a constant. Ignored elsewhere."""
    starts: NDArray[np.int64]


class Unpacked(NamedTuple):
    """A batch of formulas as programs, and what it takes to run them."""

    programs: Programs
    operators: list[int]
    """The numbers of the operators that occur."""
    columns: list[int]
    """The positions of the columns that occur. The programs number them in this order."""
    max_size: int


def unpack(packed: Sequence[bytes], operators: int, columns: int) -> Unpacked | None:
    """Join packed formulas. None if one of them goes beyond so many operators and columns."""
    words = np.frombuffer(b"".join(packed))
    programs = Programs(
        np.empty(len(words), np.int32), np.empty(len(words)), np.zeros(len(packed) + 1, np.int64)
    )
    renumbered = np.empty(1 + operators + columns, np.int32)
    occurring = np.empty(operators + columns, np.int32)
    count, max_size = _unpack(words, operators, programs, renumbered, occurring)
    if count < 0:
        return None
    symbols = occurring[:count].tolist()
    return Unpacked(
        programs,
        [symbol for symbol in symbols if symbol < operators],
        [symbol - operators for symbol in symbols if symbol >= operators],
        max_size,
    )


@kernel(allocates=False)
def _unpack(
    words: NDArray[np.float64],
    operators: int,
    programs: Programs,
    renumbered: NDArray[np.int32],
    occurring: NDArray[np.int32],
) -> tuple[int, int]:
    """Fill `programs`, and list the symbols that occur. Return their count and the largest size.

    The count is -1 if a symbol is out of range. `renumbered` is scratch, with an entry for each.
    """
    # Indices are unsigned to spare each access the test for a negative one.
    for k in range(len(renumbered)):
        renumbered[k] = _UNSEEN
    renumbered[0] = CONSTANT
    next_column, count, max_size, node, word = operators, 0, 0, 0, 0
    for program in range(len(programs.starts) - 1):
        size = int(words[word])
        first, word = word + 1, word + size
        for place in range(first, first + size):
            symbol = int(words[np.uintp(place)])
            entry = np.uintp(symbol - CONSTANT)
            if symbol - CONSTANT >= len(renumbered):
                return -1, 0
            if renumbered[entry] == _UNSEEN:
                renumbered[entry] = symbol if symbol < operators else next_column
                next_column += symbol >= operators
                occurring[count] = symbol
                count += 1
            word += symbol == CONSTANT
            programs.symbols[np.uintp(node)] = renumbered[entry]
            programs.constants[np.uintp(node)] = words[np.uintp(word)]
            node += 1
        word += 1
        programs.starts[program + 1] = node
        max_size = max(max_size, size)
    return count, max_size
