"""Some of a search's rows, kept for error bars and plots. No file or pickle holds them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import SQUARED, Loss
from sapwood.language.constants import by_group, held_by
from sapwood.language.formula import Formula, Variable
from sapwood.language.readings import Reading

Array = NDArray[np.float64]
Input = Variable | Reading
Columns = Mapping[Input, Array]

# This many rows give a standard error to about 1%.
MOST_ROWS = 10_000


class Sample(NamedTuple):
    """Rows that stand for all `total` to which the constants were fitted."""

    columns: Columns
    y: Array
    weight: Array
    """In the loss."""
    total: int
    loss: Loss = SQUARED
    sigma: Array | None = None
    trust: Array | None = None
    """A factor on each weight: 0 if the row was set aside, and low if its inputs are vague."""

    @property
    def precision(self) -> Array:
        """What the user said of each row's noise: one over its variance, or else its weight."""
        return self.weight if self.sigma is None else self.sigma**-2.0

    def values(self, formula: Formula) -> Array:
        """Return a formula's value on each row."""
        return values_of([formula], self.columns)[0]

    def thinned(self, most: int) -> Sample:
        """Return at most so many of the rows, spread evenly."""
        return self.take(spread(len(self.y), most))

    def take(self, rows: Any) -> Sample:
        """Return some of the rows."""
        columns = {leaf: column[rows] for leaf, column in self.columns.items()}
        sigma, trust = (None if each is None else each[rows] for each in (self.sigma, self.trust))
        return Sample(columns, self.y[rows], self.weight[rows], self.total, self.loss, sigma, trust)


def spread(count: int, most: int) -> NDArray[np.intp]:
    """Return at most so many of the positions up to `count`, evenly spaced."""
    return np.arange(min(count, most)) * count // min(count, most)


def leaves_of(formulas: Iterable[Formula]) -> list[Input]:
    """Return the variables and readings of some formulas, and their `group_key`s, once each."""
    leaves = [node for formula in formulas for node in formula.nodes if isinstance(node, Input)]
    keys = [group_key(leaf) for leaf in leaves if isinstance(leaf, Reading) and leaf.constants]
    return list(dict.fromkeys([*leaves, *keys]))


def group_key(constant: Reading) -> Reading:
    """Return a leaf whose values tell a constant's groups apart: itself, unless two are equal."""
    values = held_by(constant)
    return constant if len(set(values)) == len(values) else by_group(constant, range(len(values)))


def values_of(formulas: Sequence[Formula], columns: Columns) -> NDArray[Any]:
    """Return a row of values for each formula, given at least one column."""
    from sapwood.kernels.evaluate import evaluate  # Loads Numba.

    plain = {leaf: Variable(f"x{position}") for position, leaf in enumerate(columns)}
    table = {plain[leaf].name: column for leaf, column in columns.items()}
    return evaluate([formula.replaced(plain) for formula in formulas], table)
