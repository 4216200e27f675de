"""The rows that a formula misses grossly."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.language.nodes import subtree_starts
from sapwood.search.front import Entry
from sapwood.search.large.all_rows import AllRows, Positions
from sapwood.search.losses import SQUARED
from sapwood.search.protocol import Rows

# A gross outlier is off by this many times the median error. For normal noise that is eight
# standard deviations, which no table is long enough to reach by chance.
OUTLIER_FACTOR = 12
# An error below this share of the target's spread is never gross, however exact the other rows.
LEAST_OUTLIER_ERROR = 1e-3
# If more rows than this stand out, the formula is at fault rather than they.
MOST_OUTLIER_SHARE = 0.1
# The median error of fewer rows says too little.
LEAST_ROWS_FOR_OUTLIERS = 20
# A smaller formula whose median error is within this factor fits the ordinary rows just as well.
SIMILAR_ERROR = 1.5
# This many rows give a median error to a few percent.
ROWS_FOR_MEDIAN = 2_000
# A formula that spends this many nodes on each further row has memorised it, not explained it.
NODES_TO_MEMORISE = 4


class _ErrorLimits:
    """Tells gross errors from the usual ones of a formula on some rows.

    A row must stand out by its absolute and by its relative error. Otherwise noise in proportion
    to the target would make outliers of all the largest values.
    """

    def __init__(self, predicted: NDArray[np.float64], rows: Rows) -> None:
        self.centre = np.median(rows.y - predicted)
        self.typical = np.median(np.abs(predicted)) or 1.0
        error = self._error(predicted, rows)
        floor = max(LEAST_OUTLIER_ERROR**2 * SQUARED.baseline(rows), SQUARED.floor(rows))
        self.limit = max(OUTLIER_FACTOR * np.median(error), math.sqrt(floor))
        self.relative_limit = OUTLIER_FACTOR * np.median(self._relative(error, predicted))

    def gross(self, predicted: NDArray[np.float64], rows: Rows) -> tuple[Any, Any]:
        """Return the places of the gross errors among any rows, and those errors."""
        error = self._error(predicted, rows)
        found = np.flatnonzero(error > self.limit)
        found = found[self._relative(error[found], predicted[found]) > self.relative_limit]
        return found, error[found]

    def _error(self, predicted: NDArray[np.float64], rows: Rows) -> NDArray[np.float64]:
        return np.abs(rows.y - predicted - self.centre) * np.sqrt(rows.weight)

    def _relative(self, error: Any, predicted: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            return error / np.maximum(np.abs(predicted), self.typical)


def _worst_first(found: NDArray[np.intp], errors: Any, rows: int) -> NDArray[np.intp]:
    if rows < LEAST_ROWS_FOR_OUTLIERS or len(found) > MOST_OUTLIER_SHARE * rows:
        return found[:0]
    return found[np.argsort(-errors)]


def gross_outliers(formula: Formula, rows: Rows) -> NDArray[np.intp]:
    """Return the rows that are far further from the formula than the others, worst first."""
    predicted = formula(rows.X)
    return _worst_first(*_ErrorLimits(predicted, rows).gross(predicted, rows), len(predicted))


def outliers_among_all(formula: Formula, all_rows: AllRows, order: Positions) -> Positions:
    """Do as `gross_outliers` for a large table, of whose rows `order` is a shuffle."""
    first = order[:ROWS_FOR_MEDIAN]
    usual = all_rows.gather(first)._replace(weight=all_rows.weight[first])
    limits, found, errors = _ErrorLimits(formula(usual.X), usual), [], []
    for place, rows, predicted in all_rows.values(formula):
        gross, error = limits.gross(predicted, rows)
        found.append(place.start + gross if isinstance(place, slice) else place[gross])
        errors.append(error)
    return _worst_first(np.concatenate(found), np.concatenate(errors), len(order))


def suspect_rows(front: list[Entry], chosen: Entry, rows: Rows) -> NDArray[np.intp]:
    """Return the chosen formula's gross outliers, with any that it fits only by memorising them.

    Those show in a smaller formula that is as good on the ordinary rows: one from the front, or the
    chosen one with a spike taken out.
    """
    X, y = rows.X[:ROWS_FOR_MEDIAN], rows.y[:ROWS_FOR_MEDIAN]

    def median_error(formula: Formula) -> float:
        return float(np.median(np.abs(formula(X) - y)))

    allowed = SIMILAR_ERROR * median_error(chosen.formula)
    plainest = next(entry.formula for entry in front if median_error(entry.formula) <= allowed)
    formula, missed = chosen.formula, gross_outliers(chosen.formula, rows)
    rivals = [*_with_a_part_constant(formula, X), plainest]
    while rivals:
        rival = rivals.pop()
        if rival.size < formula.size and median_error(rival) <= allowed:
            gross = gross_outliers(rival, rows)
            memorised = len(np.setdiff1d(gross, missed))
            if 0 < NODES_TO_MEMORISE * memorised <= formula.size - rival.size:
                formula, missed, rivals = rival, gross, list(_with_a_part_constant(rival, X))
    return missed


def _with_a_part_constant(formula: Formula, X: NDArray[np.float64]) -> Iterator[Formula]:
    """Yield the formula with one part at a time replaced by its median, the outermost last."""
    nodes, columns = formula.nodes, formula.columns
    for end, start in enumerate(subtree_starts(nodes)):
        if end - start >= NODES_TO_MEMORISE:
            with np.errstate(all="ignore"):
                median = float(np.median(Formula(nodes[start : end + 1], columns)(X)))
            if math.isfinite(median):
                yield Formula([*nodes[:start], median, *nodes[end + 1 :]], columns)
