"""Pairs of columns with one unit, of which the target feels only the sum or the difference.

Positions, times and potentials mostly enter laws so, and ratios to a pivot hide that. The sign of
it is that the target's slopes in the two columns are equal or opposite on every row (Udrescu and
Tegmark 2020). The slopes are those of a kernel ridge regression.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sapwood.language.units.unit import Unit
from sapwood.search.informed.views.buckingham import Array

_ROWS, _LEAST_ROWS, _MOST_COLUMNS = 256, 40, 24
_WIDTHS = (0.5, 1.5, 5.0)  # of the kernel, in typical distances between rows
_RIDGES = 10.0 ** np.arange(-9, 1)
_MOST_UNEXPLAINED = 0.1  # of the variance, by a regression whose slopes are to be believed
_MOST_MISMATCH = 0.12  # between two slopes, as a share of their size
_LEAST_EFFECT = 0.03  # of the target's spread, below which a column's slope is noise


class Pair(NamedTuple):
    """`first + sign*second`."""

    first: str
    sign: int
    second: str


def pairs_of(columns: Mapping[str, Array], units: Mapping[str, Unit], y: Array) -> list[Pair]:
    """Return pairs that share no column. The columns are in SI units."""
    names = [name for name, values in columns.items() if np.ptp(values[:_ROWS]) > 0]
    alike = [
        (a, b)
        for a, b in itertools.combinations(range(min(len(names), _MOST_COLUMNS)), 2)
        if units[names[a]].key[0] == units[names[b]].key[0]
    ]
    if not alike or len(y) < _LEAST_ROWS or len(names) > _MOST_COLUMNS or not np.ptp(y[:_ROWS]):
        return []
    X, y = np.column_stack([columns[name][:_ROWS] for name in names]), y[:_ROWS]
    slopes = _slopes(X, np.log(abs(y)) if (y * np.sign(y[0]) > 0).all() else y)
    felt = np.sqrt(np.mean(slopes**2, axis=0)) * X.std(axis=0) > _LEAST_EFFECT
    mismatches = {
        (a, sign, b): np.median(abs(slopes[:, a] - sign * slopes[:, b]))
        / np.median(abs(slopes[:, [a, b]]))
        for (a, b), sign in itertools.product(alike, (1, -1))
        if felt[a] and felt[b]
    }
    pairs, taken = [], set[int]()
    for a, sign, b in sorted(mismatches, key=mismatches.__getitem__):
        if mismatches[a, sign, b] < _MOST_MISMATCH and taken.isdisjoint((a, b)):
            taken |= {a, b}
            first, second = (b, a) if sign < 0 and np.median(X[:, a] - X[:, b]) < 0 else (a, b)
            pairs.append(Pair(names[first], sign, names[second]))
    return pairs


def _slopes(X: Array, y: Array) -> Array:
    """Those of the standardised target, or zeros if no regression predicts rows left out of it."""
    spread = X.std(axis=0)
    Z, y = (X - X.mean(axis=0)) / spread, (y - y.mean()) / y.std()
    lengths = (Z**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * Z @ Z.T
    least, slopes = _MOST_UNEXPLAINED, np.zeros_like(X)
    for width in _WIDTHS:
        rate = 1 / (2 * Z.shape[1] * width**2)
        kernel = np.exp(-rate * distances)
        values, vectors = np.linalg.eigh(kernel)
        inverses = 1 / (values[:, None] + _RIDGES)
        weights = vectors @ (inverses * (y @ vectors)[:, None])
        errors = np.mean((weights / (vectors**2 @ inverses)) ** 2, axis=0)  # leaving one out
        if errors.min() < least:
            least, pulls = errors.min(), kernel * weights[:, errors.argmin()]
            slopes = 2 * rate * (pulls @ Z - pulls.sum(axis=1)[:, None] * Z) / spread
    return slopes
