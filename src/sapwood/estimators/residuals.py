"""What a formula leaves unexplained: its loss, and the rows that it misses grossly."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.search.front import Entry
from sapwood.search.moments import rounding_floor, variance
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


def mean_squared_error(formula: Formula, rows: Rows) -> float:
    """Return the weighted loss in float64, not finite if the formula is undefined anywhere."""
    with np.errstate(all="ignore"):
        return float(np.mean(rows.weight * np.square(formula(rows.X) - rows.y)))


def gross_outliers(formula: Formula, rows: Rows) -> NDArray[np.intp]:
    """Return the rows that are far further from the formula than the others, worst first.

    A row must stand out by its absolute and by its relative error. Otherwise noise in proportion
    to the target would make outliers of all the largest values.
    """
    predicted = formula(rows.X)
    residual = rows.y - predicted
    error = np.abs(residual - np.median(residual)) * np.sqrt(rows.weight)
    typical = np.median(np.abs(predicted))
    with np.errstate(all="ignore"):
        relative = error / np.maximum(np.abs(predicted), typical or 1.0)
    found = np.flatnonzero(
        (error > OUTLIER_FACTOR * np.median(error))
        & (relative > OUTLIER_FACTOR * np.median(relative))
        & (np.square(error) > max(LEAST_OUTLIER_ERROR**2 * variance(rows), rounding_floor(rows)))
    )
    if len(error) < LEAST_ROWS_FOR_OUTLIERS or len(found) > MOST_OUTLIER_SHARE * len(error):
        return found[:0]
    return found[np.argsort(-error[found])]


def suspect_rows(front: list[Entry], chosen: Entry, rows: Rows) -> NDArray[np.intp]:
    """Return the chosen formula's gross outliers, with any that it has bent itself to reach."""
    X, y = rows.X[:ROWS_FOR_MEDIAN], rows.y[:ROWS_FOR_MEDIAN]

    def median_error(entry: Entry) -> float:
        return float(np.median(np.abs(entry.formula(X) - y)))

    missed = gross_outliers(chosen.formula, rows)
    allowed = SIMILAR_ERROR * median_error(chosen)
    plainest = next(entry for entry in front if median_error(entry) <= allowed)
    if plainest.size == chosen.size:
        return missed
    unbent = gross_outliers(plainest.formula, rows)
    reached = len(np.setdiff1d(unbent, missed))
    return unbent if 0 < NODES_TO_MEMORISE * reached <= chosen.size - plainest.size else missed
