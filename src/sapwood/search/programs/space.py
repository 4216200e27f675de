"""The programs that a model may propose, and the flat arrays in which it hands them over."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula, Variable
from sapwood.language.operators import Operator


class Batch(NamedTuple):
    """Postfix programs laid end to end. Program `i` fills `starts[i]:starts[i + 1]`."""

    symbols: NDArray[np.int32]
    constants: NDArray[np.float64]
    """The value at each place where the symbol is `Space.constant`. Ignored elsewhere."""
    starts: NDArray[np.int64]


@dataclass(frozen=True)
class Space:
    """The symbols of a problem, numbered: the operators, the variables, then "a constant"."""

    operators: tuple[Operator, ...]
    variables: tuple[str, ...]
    max_size: int
    """A larger program is never reported, and is given an infinite fitness."""
    constants: bool = True

    @property
    def constant(self) -> int:
        """The number of the symbol for a constant. It is a symbol only if `constants` is true."""
        return len(self.operators) + len(self.variables)

    @cached_property
    def arities(self) -> NDArray[np.int64]:
        """The number of arguments of each symbol."""
        terminals = [0] * (len(self.variables) + self.constants)
        return np.array([op.arity for op in self.operators] + terminals, dtype=np.int64)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each symbol."""
        constant = ("constant",) if self.constants else ()
        return (*(op.name for op in self.operators), *self.variables, *constant)

    @cached_property
    def _nodes(self) -> tuple[Operator | Variable, ...]:
        return (*self.operators, *map(Variable, self.variables))

    def formula(self, symbols: NDArray[np.int32], constants: NDArray[np.float64]) -> Formula:
        """Return the formula of one postfix program."""
        nodes, constant = self._nodes, self.constant
        pairs = zip(symbols.tolist(), constants.tolist(), strict=True)
        return Formula(tuple(v if s == constant else nodes[s] for s, v in pairs), self.variables)

    def formulas(self, batch: Batch) -> list[Formula]:
        """Return the formula of each program of a batch."""
        spans = map(slice, batch.starts[:-1], batch.starts[1:])
        return [self.formula(batch.symbols[span], batch.constants[span]) for span in spans]

    def batch(self, programs: Iterable[Sequence[int | float]]) -> Batch:
        """Pack postfix programs, in which an int is a symbol's number and a float a constant."""
        symbols, constants, starts = [], [], [0]
        for program in programs:
            for node in program:
                is_constant = isinstance(node, float | np.floating)
                symbols.append(self.constant if is_constant else node)
                constants.append(node if is_constant else 0.0)
            starts.append(len(symbols))
        return Batch(
            np.array(symbols, dtype=np.int32),
            np.array(constants, dtype=np.float64),
            np.array(starts, dtype=np.int64),
        )
