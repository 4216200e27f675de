"""Exact cut points, from sorted columns and running sums of the loss's gradient."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions
from sapwood.kernels.steps import scan_steps, step_gain

_TOLERANCE = 0.5  # nats that a cut point may give up in order to be a rounder number
_LEAST_SLOPED = 10  # rows on the sloping side of a hinge


class Gradient(NamedTuple):
    """The loss on each row, to second order in a number that is added to the formula's value."""

    pull: Array
    """The downward slope."""
    curvature: Array
    ridge: float = 0.0
    """The curvature that the prior gives an effect."""

    def gain(self, holds: Array) -> float:
        """Return the nats that a level of their own gains, for the rows at which `holds` is 1."""
        return float(step_gain(self.pull @ holds, self.curvature @ holds, self.whole))

    @property
    def whole(self) -> tuple[float, float, float]:
        """The sums over all rows, and the prior's curvature. A step's effect is half its height."""
        curvature = self.curvature.sum()
        return self.pull.sum(), curvature, self.ridge / 4 + 1e-12 * curvature


class Condition(NamedTuple):
    """That a column lies above a cut point, or below it."""

    column: int
    above: bool
    cut: float
    opposite_cut: float
    """The roundest cut point that divides the rows alike, under the opposite comparison."""

    def holds(self, X: Array) -> Array:
        """Return 1 for each row that meets the condition, and 0 for the others."""
        cells = X[:, self.column]
        return (cells > self.cut if self.above else cells < self.cut).astype(np.float64)

    def negated(self) -> Condition:
        """Return the condition that the other rows meet."""
        return Condition(self.column, not self.above, self.opposite_cut, self.cut)


class SortedColumns:
    """Some columns of a table, each with its rows in order."""

    def __init__(self, X: Array, columns: Positions) -> None:
        self.columns = columns
        self.order = np.argsort(X.T[columns], axis=1)
        self.cells = np.take_along_axis(X.T[columns], self.order, axis=1)
        self.owners, self.ranks = np.nonzero(np.diff(self.cells, axis=1))
        """For each gap between two values, its column's place and the rank of the row below it."""
        self._gaps = self.owners * len(X) + self.ranks

    def gains(self, gradient: Gradient, sure: Array, open_: Array) -> Array:
        """Return the gain of each gap, for a condition below it and for one above it.

        The rule holds on the `sure` rows, and on those `open_` rows that meet the condition.
        """
        rows, gains = np.array(gradient[:2]), np.empty((2, len(self._gaps)))
        sums = tuple(rows @ sure)
        scan_steps(self.order.ravel(), self._gaps, rows * open_, sums, gradient.whole, gains)
        return gains

    def best(self, gains: Array) -> Condition:
        """Return the condition with the highest gain, at the roundest number that does as well."""
        above, best = np.unravel_index(gains.argmax(), gains.shape)
        owner = self.owners[best]
        start, stop = np.searchsorted(self.owners, [owner, owner + 1])
        first, last = start + _plateau(gains[above, start:stop], best - start)
        cells = self.cells[owner]
        cut = roundest(cells[self.ranks[first]], cells[self.ranks[last] + 1], bool(above))
        rank = np.searchsorted(cells, cut, "right" if above else "left")
        opposite = roundest(cells[rank - 1], cells[rank], not above)
        return Condition(int(self.columns[owner]), bool(above), cut, opposite)


@np.errstate(all="ignore")
def best_knot(cells: Array, above: bool, gradient: Gradient, basis: Array) -> float:
    """Return where a hinge that slopes above the knot, or below it, gains most.

    `basis` spans the formula's other terms. A hinge gains only by what lies outside that span.
    """
    sign = -1.0 if above else 1.0
    order = np.argsort(sign * cells)
    x = (cells[order] - cells.mean()) * sign
    vectors = np.vstack([gradient.pull, gradient.curvature, basis])[:, order]
    sums, moments = vectors.cumsum(axis=1), (vectors * x).cumsum(axis=1)
    products = x * sums - moments  # with the hinge whose knot is at each row
    squares = x * (products[1] - moments[1]) + (vectors[1] * x * x).cumsum()
    information = squares - np.square(products[2:]).sum(axis=0)
    information += (gradient.ridge / gradient.curvature.sum() + 1e-9) * squares
    gains = np.where((x > x[0]) & (x < x[-1]), products[0] ** 2 / information / 2, 0.0)
    gains[:_LEAST_SLOPED] = 0
    gains = np.where(gains > 0, gains, -math.inf)
    low, high = np.sort(cells[order[_plateau(gains, gains.argmax())]])
    return roundest(low, np.nextafter(high, math.inf), True)


def _plateau(gains: Array, best: np.intp) -> Positions:
    """The first and the last of the places around the best one that gain nearly as much."""
    worse = np.flatnonzero(gains < gains[best] - _TOLERANCE)
    ends = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains)) - 1
    return np.array(ends)


def roundest(low: float, high: float, may_be_low: bool | None = None) -> float:
    """Return the roundest number in (low, high).

    If `may_be_low` is True the interval is [low, high), and if it is False (low, high].
    """
    middle, end = low / 2 + high / 2, {True: low, False: high, None: None}[may_be_low]
    # The gap holds at most one multiple of a wider unit, so rounder numbers are found among those.
    half = max(high / 2 - low / 2, 1e-16 * abs(middle), 1e-290)
    widest = 10.0 ** min(math.ceil(math.log10(half) + math.log10(2)), 308)
    for unit in (widest, widest / 2, widest / 10, widest / 20):
        counts = math.floor(middle / unit), math.ceil(middle / unit)
        for count in sorted(counts, key=lambda count: abs(count * unit - middle)):
            number = float(f"{count * unit:.15g}")
            if low < number < high or number == end:
                return number
    return float(middle if end is None else end)
