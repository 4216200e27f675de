"""`TruthTable`: the fitness of a Boolean program, computed bit-parallel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.bits import Bits, in_blocks, score
from sapwood.language.checks import SettingError, is_whole
from sapwood.language.logic import all_rows
from sapwood.language.program import Program

MOST_INPUTS = 24


@dataclass(init=False, eq=False)
class TruthTable:
    """The outputs that a Boolean program should give. `errors` and `wrong` are fitness functions.

    >>> table = TruthTable.of(lambda a, b, c: a + b + c > 1, 3)
    >>> evolve(table.errors, variables=3, operators="and or", target=0).best_fitness
    0.0

    `X` has a column of zeros and ones for each variable, and `y` one for each output.
    """

    X: NDArray[np.bool_]
    y: NDArray[np.bool_]

    def __init__(self, X: Any, y: Any) -> None:
        X, y = np.asarray(X), np.asarray(y)
        if X.ndim != 2 or y.ndim not in (1, 2) or len(X) != len(y) or not (X.size and y.size):
            raise ValueError(f"X and y must have the same rows, not shapes {X.shape}, {y.shape}.")
        if not all(each.dtype == bool or np.isin(each, (0, 1)).all() for each in (X, y)):
            raise ValueError("A truth table holds only 0 and 1, or False and True.")
        self.X, self.y = X.astype(bool), y.astype(bool).reshape(len(y), -1)
        true = np.ones((len(X), 1), bool)
        inputs = np.concatenate([in_blocks(each) for each in (~true, true, self.X)], axis=1)
        self._bits = Bits(inputs, in_blocks(self.y), in_blocks(true))

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: int) -> TruthTable:
        """Tabulate a function of so many bits, which returns a bit or a tuple of bits."""
        if not is_whole(inputs, 1) or inputs > MOST_INPUTS:
            raise SettingError("inputs", inputs, f"a whole number from 1 to {MOST_INPUTS}")
        rows = product((False, True), repeat=int(inputs))
        return cls(all_rows(int(inputs)), [function(*row) for row in rows])

    def errors(self, program: Program) -> NDArray[np.bool_]:
        """Return whether each output is wrong on each row, one output after the other."""
        words = self._score([program], np.zeros(1, np.int64))
        packed = words.reshape(len(words), -1).view(np.uint8)
        return (
            np.unpackbits(packed, axis=1, count=len(self.X), bitorder="little").view(bool).ravel()
        )

    def wrong(self, program: Program) -> int:
        """Return the number of wrong outputs over all rows."""
        return int(self.wrong_each([program])[0])

    def wrong_each(self, programs: Iterable[Program]) -> NDArray[np.int64]:
        """Return `wrong` for many programs in one compiled call, as for `Evolution.tell`."""
        programs = list(programs)
        self._score(programs, wrong := np.zeros(len(programs), np.int64))
        return wrong

    def _score(self, programs: list[Program], wrong: NDArray[np.int64]) -> NDArray[np.uint64]:
        shape = self.X.shape[1], self.y.shape[1]
        if {getattr(program, "logic_shape", None) for program in programs} - {shape}:
            raise ValueError(
                f"This table scores programs of {shape[0]} variables and {shape[1]} output(s), "
                "made of 'and or not xor nand nor if'. For others, compare program(X) with y."
            )
        packed = [program.bit_code for program in programs]
        symbols = np.frombuffer(b"".join(packed), np.int32)
        depth = max(map(len, packed), default=0) // symbols.itemsize
        return score(self._bits, symbols, depth, wrong)
