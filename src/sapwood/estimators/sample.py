"""Some of a search's rows, kept for error bars and plots. No file or pickle holds them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.encoding import Input
from sapwood.language.formula import Formula, Variable
from sapwood.search.losses import SQUARED, Loss

if TYPE_CHECKING:
    from sapwood.estimators.table import Table

Array = NDArray[np.float64]
Columns = Mapping[Input, Array]

# This many rows give a standard error to about 1%.
MOST_ROWS = 10_000
# A constructed feature may be a plain column that no formula of the front reads.
_SPARE_INPUTS = 16


class Sample(NamedTuple):
    """Rows that stand for all `total` to which the constants were fitted."""

    columns: Columns
    y: Array
    weight: Array
    """In the loss."""
    total: int
    loss: Loss = SQUARED
    sigma: Array | None = None

    @property
    def precision(self) -> Array:
        """What the user said of each row's noise: one over its variance, or else its weight."""
        return self.weight if self.sigma is None else self.sigma**-2.0

    def values(self, formula: Formula) -> Array:
        """Return a formula's value on each row."""
        return values_of([formula], self.columns)[0]

    def thinned(self, most: int) -> Sample:
        """Return at most so many of the rows, spread evenly."""
        rows = spread(len(self.y), most)
        columns = {leaf: column[rows] for leaf, column in self.columns.items()}
        sigma = None if self.sigma is None else self.sigma[rows]
        return Sample(columns, self.y[rows], self.weight[rows], self.total, self.loss, sigma)


def take_sample(
    table: Table, y: Array, rows: NDArray[np.intp], formulas: Iterable[Formula], loss: Loss
) -> Sample:
    """Keep some of the table's `rows`, with the inputs that a search's formulas read."""
    used = dict.fromkeys(leaves_of(map(table.encoding.decoded, formulas)))
    kept = rows[spread(len(rows), MOST_ROWS)]
    columns = {
        leaf: table.X[kept, position].astype(np.float64)
        for position, leaf in enumerate(table.encoding.inputs)
        if leaf in used or position < _SPARE_INPUTS
    }
    for leaf in [leaf for leaf in used if leaf not in columns]:  # A constant of each group.
        columns[leaf] = table.values(Formula([leaf]), kept)
    sigma = None if table.sigma is None else table.sigma[kept]
    return Sample(columns, y[kept], table.weight[kept], len(rows), loss, sigma)


def spread(count: int, most: int) -> NDArray[np.intp]:
    """Return at most so many of the positions up to `count`, evenly spaced."""
    return np.arange(min(count, most)) * count // min(count, most)


def leaves_of(formulas: Iterable[Formula]) -> list[Input]:
    """Return the variables and readings of some formulas, once each."""
    nodes = (node for formula in formulas for node in formula.nodes)
    return list(dict.fromkeys(node for node in nodes if isinstance(node, Input)))


def values_of(formulas: Sequence[Formula], columns: Columns) -> NDArray[Any]:
    """Return a row of values for each formula, given at least one column."""
    from sapwood.kernels.evaluate import evaluate  # Loads Numba.

    plain = {leaf: Variable(f"x{position}") for position, leaf in enumerate(columns)}
    table = {plain[leaf].name: column for leaf, column in columns.items()}
    return evaluate([formula.replaced(plain) for formula in formulas], table)
