"""The ranges of a table's columns, and the wider ones that new rows may reach."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.rows import Array

Ranges = dict[str, tuple[float, float]]

_MARGIN = 0.1  # of a column's range, on either side
PROBES = 256  # made-up rows on which a formula should stay tame
_OUTSIDE_SHARE, _OUTSIDE_COLUMNS = 0.3, 4  # of such a row's columns, at most
_LOWEST_COUNT = 3
_FEW_ROWS, _NEAR_ZERO = 3, 3.0  # the value so many rows up is so many times the lowest


def as_ranges(columns: Sequence[str], low: Array, high: Array) -> Ranges:
    """Bounds by the name of their column."""
    return dict(zip(columns, zip(low.tolist(), high.tolist(), strict=True), strict=True))


def ranges_of(X: Array, columns: Sequence[str]) -> Ranges:
    """The lowest and highest value of each column."""
    return as_ranges(columns, X.min(axis=0), X.max(axis=0))


def two_valued(X: Array) -> NDArray[np.bool_]:
    """Which columns have nothing between their lowest and highest value."""
    return ~((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)


def widened(X: Array, share: float = _MARGIN) -> tuple[Array, Array]:
    """Bounds a little beyond each column's.

    A column keeps its sign, and one of only two values keeps to them. It reaches 0 if it counts
    from near there, or if its smallest values are further from each other than from 0.
    """
    low, high = X.min(axis=0), X.max(axis=0)
    margin = share * (high - low) * ~two_valued(X)
    below = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
    above = np.where(high <= 0, np.minimum(high + margin, high / 2), high + margin)
    counts = np.isin(low, range(1, _LOWEST_COUNT + 1))
    counts[counts] = (X[:, counts] % 1 == 0).all(axis=0)
    sparse = np.count_nonzero(_NEAR_ZERO * low >= X, axis=0) <= min(_FEW_ROWS, len(X) - 1)
    reaches_zero = (counts | ((low > 0) & sparse)) & (margin > 0)
    return np.where(reaches_zero, 0.0, below), above


def probes(X: Array, margin: float = _MARGIN) -> Array:
    """Rows that the table might have had: each is one row, moved toward another in some columns.

    In every second one, some columns are just outside their range.
    """
    random = np.random.default_rng(0)
    start, end = X[random.integers(len(X), size=(2, PROBES))]
    share = random.uniform(size=start.shape) * (random.uniform(size=start.shape) < 0.5)
    low, high = widened(X, margin)
    share = np.where(two_valued(X), share > 0, share)
    outside = random.uniform(size=start.shape) < min(_OUTSIDE_SHARE, _OUTSIDE_COLUMNS / X.shape[1])
    outside[::2] = False
    return np.where(
        outside,
        np.where(random.uniform(size=start.shape) < 0.5, low, high),
        start + share * (end - start),
    )
