"""The programs that a model may propose, and the flat arrays in which it hands them over."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.programs import Programs
from sapwood.language.columns import checked_columns
from sapwood.language.formula import Formula, Node, Variable
from sapwood.language.operators import Operator
from sapwood.search.programs.pools import ANY_REAL, Pool

# A full binary tree of depth 10, the largest that the papers' GP can make. Keeping the best program
# of every size takes memory in proportion to its square.
LARGEST_SIZE = 2047


Batch = Programs
"""Postfix programs laid end to end, as `symbols`, `constants` and `starts`."""


def taken(batch: Batch, which: Any) -> Batch:
    """Return a batch of some of the programs of another."""
    which = np.asarray(which, np.int64)
    sizes = batch.starts[which + 1] - batch.starts[which]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    places = np.arange(starts[-1]) + np.repeat(batch.starts[which] - starts[:-1], sizes)
    return Batch(batch.symbols[places], batch.constants[places], starts)


def joined(first: Batch, second: Batch) -> Batch:
    """Return the programs of one batch, and then those of another."""
    end = first.starts[-1]
    return Batch(
        np.concatenate([first.symbols[:end], second.symbols]),
        np.concatenate([first.constants[:end], second.constants]),
        np.concatenate([first.starts, end + second.starts[1:]]),
    )


@dataclass(frozen=True)
class Space:
    """The symbols of a problem, numbered: the operators, the variables, then "a constant"."""

    operators: tuple[Operator, ...]
    variables: tuple[str, ...]
    max_size: int
    """A larger program is never reported, and is given an infinite fitness."""
    constants: bool = True
    pools: tuple[Pool | None, ...] = field(default=(ANY_REAL,), compare=False)
    """For each type, the values that a model's constants stand for."""
    inputs: Any = field(default=None, compare=False)
    """The rows on which the fitness runs a program, if they are known."""

    def __post_init__(self) -> None:
        if not self.operators:
            raise ValueError("operators is empty. Give at least one, such as '+'.")
        if not (self.variables or self.constants):
            raise ValueError("A formula needs leaves. Give variables, or allow constants.")
        if not 1 <= self.max_size <= LARGEST_SIZE:
            raise ValueError(f"max_size={self.max_size} is not valid. Use 1 to {LARGEST_SIZE}.")
        checked_columns(self.variables, [Variable(name).name for name in self.variables])

    def __deepcopy__(self, memo: object) -> Space:
        return self  # It is immutable, and a user's operator need not be copyable.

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
    def signatures(self) -> tuple[tuple[tuple[int, ...], int], ...]:
        """The types that each symbol but the constant takes and returns. A program returns 0."""
        return tuple(((0,) * arity, 0) for arity in self.arities[: self.constant].tolist())

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each symbol."""
        constant = ("constant",) if self.constants else ()
        return (*(op.name for op in self.operators), *self.variables, *constant)

    @cached_property
    def _nodes(self) -> tuple[Operator | Variable, ...]:
        return (*self.operators, *map(Variable, self.variables))

    @cached_property
    def _numbers(self) -> dict[Node, int]:
        return {node: number for number, node in enumerate(self._nodes)}

    def formula(self, symbols: NDArray[np.int32], constants: NDArray[np.float64]) -> Formula:
        """Return the formula of one postfix program."""
        nodes, constant, value = self._nodes, self.constant, (self.pools[0] or ANY_REAL).value
        pairs = zip(symbols.tolist(), constants.tolist(), strict=True)
        return Formula([value(v) if s == constant else nodes[s] for s, v in pairs], self.variables)

    def parse(self, text: str) -> Formula:
        """Read a formula over these symbols."""
        return Formula.parse(text, self.operators, self.variables)

    def formulas(self, batch: Batch, which: Any = slice(None)) -> list[Formula]:
        """Return the formula of each program of a batch, or of those that `which` indexes."""
        spans = map(slice, batch.starts[:-1][which].tolist(), batch.starts[1:][which].tolist())
        return [self.formula(batch.symbols[span], batch.constants[span]) for span in spans]

    def encode(self, formulas: Iterable[Formula]) -> Batch:
        """Undo `formulas`."""
        numbers, code = self._numbers, (self.pools[0] or ANY_REAL).code
        return self.batch(
            [code(node) if isinstance(node, float) else numbers[node] for node in formula.nodes]
            for formula in formulas
        )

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
