"""A formula laid out for fitting: its free constants as an array, and its rows in segments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions, Rows
from sapwood.kernels.tape import Tape
from sapwood.language.constants import by_group, free_constants, held_by, name_of, with_nodes
from sapwood.language.formula import Formula
from sapwood.language.nodes import Node, Variable
from sapwood.language.operators import Operator
from sapwood.language.parameters import Parameter
from sapwood.language.readings import Reading

Limits = Mapping[str, tuple[float, float]]
"""The least and the greatest value of some named constants."""


class Batch(NamedTuple):
    """Rows in segments. Each segment has its own values: it is a group, or one of many starts."""

    data: Array
    """A contiguous row for each of a model's columns."""
    y: Array
    weight: Array
    edges: Positions
    """Where each segment starts, and where the last one ends."""

    def repeated(self, times: int) -> Batch:
        """Return so many copies of the segments."""
        starts = (np.arange(times)[:, None] * len(self.y) + self.edges[:-1]).ravel()
        data, y, weight = (np.tile(array, times) for array in self[:3])
        return Batch(data, y, weight, np.append(starts, len(y)))

    def thinned(self, most: int) -> Batch:
        """Return the first rows of each segment."""
        sizes = np.diff(self.edges)
        if sizes.max() <= most:
            return self
        kept = np.flatnonzero(np.arange(len(self.y)) - np.repeat(self.edges[:-1], sizes) < most)
        edges = np.append(0, np.minimum(sizes, most).cumsum())
        return Batch(self.data.take(kept, axis=1), self.y[kept], self.weight[kept], edges)


class Ridge(NamedTuple):
    """A normal prior around 0 on some constants, in the units of a likelihood."""

    precisions: Array
    """For each constant. It is 0 for one that is left free."""
    cost: float
    """The nats of the prior's own width."""


class Model:
    """A formula as a function of `values`, which have a row for each group and segment."""

    def __init__(self, formula: Formula, limits: Limits | None = None) -> None:
        self.formula, self.places = formula, free_constants(formula)
        self.leaves = [formula.nodes[places[0]] for places in self.places]
        self.columns = list(dict.fromkeys(n.name for n in formula.nodes if isinstance(n, Variable)))
        self.tape = Tape(formula, self.columns, self.places)
        self.grouping = next((leaf for leaf in self.leaves if isinstance(leaf, Reading)), None)
        self.own = np.array([isinstance(leaf, Reading) for leaf in self.leaves], dtype=bool)
        """Which constants differ by group."""
        self.values = np.empty(
            (len(self.grouping.labels) if self.grouping else 1, len(self.leaves))
        )
        for number, leaf in enumerate(self.leaves):
            self.values[:, number] = leaf.constant if isinstance(leaf, Parameter) else held_by(leaf)
        ends = limits and [limits.get(name_of(leaf), (-np.inf, np.inf)) for leaf in self.leaves]
        self.limits = np.array(ends).T if ends and np.isfinite(ends).any() else None
        self.ridge: Ridge | None = None

    @property
    def count(self) -> int:
        """How many numbers are fitted, over all groups."""
        return len(self.own) + (len(self.values) - 1) * int(self.own.sum())

    @cached_property
    def linear(self) -> Positions:
        """The constants of which the formula is a linear function, all together."""
        numbers = {place: 1 << k for k, places in enumerate(self.places) for place in places}
        stack: list[int] = []  # for each part, a bit for each constant that it may be linear in
        curved = 0
        for place, node in enumerate(self.formula.nodes):
            if not isinstance(node, Operator):
                stack.append(numbers.get(place, 0))
                continue
            arguments, stack[-node.arity :] = stack[-node.arity :], []
            if node.name == "mul":
                arguments.sort(key=lambda bits: -(bits & ~curved).bit_count())
            kept = {"add": 2, "sub": 2, "neg": 1, "mul": 1, "div": 1}.get(node.name, 0)
            for bits in arguments[kept:]:
                curved |= bits
            stack.append(arguments[0] | arguments[-1])
        return np.array([k for k in range(len(self.places)) if not curved >> k & 1], np.intp)

    def batch(self, rows: Rows, columns: Sequence[str]) -> tuple[Batch, Positions | slice]:
        """Lay rows out, and say in which order. Groups are numbered from 1 in their column."""
        order: Positions | slice = slice(None)
        edges = np.array([0, len(rows.y)])
        if self.grouping:
            groups = rows.X[:, columns.index(self.grouping.name)]
            order = np.argsort(groups, kind="stable")
            edges = np.searchsorted(groups[order], np.arange(len(self.values) + 1) + 0.5)
        data = rows.X.T[[columns.index(name) for name in self.columns]][:, order]
        return Batch(np.ascontiguousarray(data), rows.y[order], rows.weight[order], edges), order

    def __call__(self, batch: Batch, values: Array) -> Array:
        """Return the formula's value on each row."""
        return self.tape.values(batch.data, values, batch.edges)[0]

    def written(self, values: Array, digits: Sequence[int] | None = None) -> Formula:
        """Return the formula with these values, and with the digits that each needs."""
        changes: dict[int, Node] = {}
        for number, (places, column) in enumerate(zip(self.places, values.T.tolist(), strict=True)):
            for place in places:
                if isinstance(node := self.formula.nodes[place], Reading):
                    changes[place] = by_group(node, column, name_of(node))
                elif isinstance(node, Parameter):
                    changes[place] = node.at(column[0], digits[number] if digits else 0)
        return with_nodes(self.formula, changes)
