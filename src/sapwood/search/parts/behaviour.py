"""What a program does, worked out without the fitness: its outputs on some rows."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.custom import raising_operator_errors
from sapwood.kernels.interpreter import Machine, machine, run
from sapwood.kernels.jit import kernel
from sapwood.language import logic
from sapwood.language.operators import Operator
from sapwood.language.primitives import from_operator
from sapwood.language.program import FAILURES
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.trees import Grammar, Path, Tree
from sapwood.search.programs.typed import TypedSpace

MOST_BIT_ROWS = 4096  # A gate on so many rows takes no longer than calling it does.
REAL_ROWS = 32
MOST_REMEMBERED = 50_000
_LOW_BITS = 12  # of a float's mantissa, in which equal formulas may differ by rounding


@dataclass(frozen=True)
class TruthTables:
    """For programs on bits. Several outputs' tables are laid end to end."""

    space: Space
    gates: dict[int, logic.Gate]
    leaves: dict[int, int]
    rows: int
    width: int
    """The bits in a whole program's table."""
    is_sample: bool
    _known: dict[int, int] = field(default_factory=dict, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _truth_tables, (self.space,)  # Gates cannot be pickled.

    def __call__(self, tree: Tree) -> int:
        if len(self._known) > MOST_REMEMBERED:
            self._known.clear()
        return self._table(tree, (1 << self.rows) - 1)

    def with_site(self, path: Path, table: int) -> int:
        """The whole program's table, were `table` that of the part at the end of the path."""
        ones = (1 << self.rows) - 1
        for parent, slot in reversed(path):
            tables = [self._known.get(each.key) or self(each) for each in parent.arguments]
            tables[slot] = table
            table = self.gates[parent.symbol](ones, *tables)
        return table

    def _table(self, tree: Tree, ones: int) -> int:
        if not tree.arguments:
            return self.leaves[tree.symbol]
        known, tables = self._known, []
        for argument in tree.arguments:
            table = known.get(argument.key)
            tables.append(self._table(argument, ones) if table is None else table)
        table = known[tree.key] = self.gates[tree.symbol](ones, *tables)
        return table


@dataclass(frozen=True)
class Outputs:
    """For other programs: a hash of the outputs on `rows`, or None if those say too little."""

    grammar: Grammar
    rows: Any

    def __call__(self, tree: Tree) -> int | None:
        space, batch = self.grammar.space, self.grammar.batch([tree])
        if isinstance(space, TypedSpace):
            function = space.formulas(batch)[0].function  # type: ignore[attr-defined]
            try:
                return _hash(repr([function(*row) for row in self.rows]).encode())
            except FAILURES:
                return None
        if (pool := space.pools[0]) and pool.values:
            batch.constants[:] = [pool.value(code) for code in batch.constants.tolist()]
        values = np.empty(self.rows.shape[1])
        with raising_operator_errors():
            scratch = _machine_of_thread(space.operators, space.max_size, threading.get_ident())
            _run(scratch, batch, self.rows, values)
        if space.inputs is None and 4 * np.isfinite(values).sum() < len(values):
            return None
        rounded = (values + 0.0).view(np.int64) + (1 << _LOW_BITS - 1) >> _LOW_BITS
        return _hash(rounded.tobytes())


def behaviour_of(grammar: Grammar) -> Callable[[Tree], int | None] | None:
    """Return how to tell programs apart, or None if they cannot safely be run on their own."""
    space, random = grammar.space, np.random.default_rng(0)
    rows = space.inputs
    if tables := _truth_tables(space):
        return tables
    if isinstance(space, TypedSpace):
        return None if rows is None else Outputs(grammar, rows)
    if rows is not None:
        return Outputs(grammar, np.ascontiguousarray(np.array(rows, float).T))
    if not all(operator.is_builtin or from_operator(operator).pure for operator in space.operators):
        return None
    # Values of many sizes. Half of the rows are positive, so that roots and logarithms are defined.
    shape = (len(space.variables), REAL_ROWS)
    signs = np.where(np.arange(REAL_ROWS) % 2, random.choice([-1, 1], shape), 1)
    return Outputs(grammar, signs * np.exp(random.normal(0, 1.5, shape)))


def _truth_tables(space: Space) -> TruthTables | None:
    """Operators on floats that keep to 0 and 1 are taken for logic, until the fitness disagrees."""
    typed, random = isinstance(space, TypedSpace), np.random.default_rng(0)
    if space.constants or (typed and len(space.columns) < len(space.variables)):  # type: ignore[attr-defined]
        return None
    if typed and not set(space.columns.values()) <= {bool}:  # type: ignore[attr-defined]
        return None
    gates, outputs, count = {}, 1, len(space.variables)
    for symbol, operator in enumerate(space.operators):
        primitive: Any = from_operator(operator) if isinstance(operator, Operator) else operator
        if isinstance(primitive.returns, tuple):
            outputs, gates[symbol] = primitive.arity, _end_to_end
        elif gate := logic.gate_of(primitive):
            gates[symbol] = gate
        else:
            return None
    if space.inputs is not None:
        if not np.isin(rows := np.asarray(space.inputs), (0, 1)).all():
            return None
        rows = np.unique(rows, axis=0)
    elif 2**count <= MOST_BIT_ROWS:
        rows = logic.all_rows(count)
    else:
        rows = np.unique(random.integers(2, size=(2 * MOST_BIT_ROWS, count)), axis=0)
    is_sample = len(rows) > MOST_BIT_ROWS
    rows = random.permutation(rows)[:MOST_BIT_ROWS]
    leaves = dict(enumerate(map(logic.to_table, rows.T), len(space.operators)))
    return TruthTables(space, gates, leaves, len(rows), outputs * len(rows), is_sample)


def _end_to_end(ones: int, *tables: int) -> int:
    return sum(table << output * ones.bit_length() for output, table in enumerate(tables))


def _hash(content: bytes) -> int:
    """Python's own hash of bytes differs between processes."""
    return int.from_bytes(blake2b(content, digest_size=8).digest())


@lru_cache(maxsize=16)
def _machine_of_thread(operators: tuple[Operator, ...], max_size: int, thread: int) -> Machine:
    return machine(operators, np.float64, max_size)


@kernel(allocates=False)
def _run(
    scratch: Machine, batch: Batch, columns: NDArray[np.float64], out: NDArray[np.float64]
) -> None:
    run(scratch, batch, 0, columns, out)
