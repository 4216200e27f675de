"""The one split of rows: those that the search sees, and those held out to test its result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.search.protocol import Rows

TEST_SHARE = 1 / 8
# This many rows measure an error to about 1%. Any more serve the search better.
MOST_TEST_ROWS = 5_000
# Below this, the test would have under ten rows, and the search would miss each of them.
LEAST_ROWS_TO_TEST = 80


class Split(NamedTuple):
    """Shuffled rows. `search` is the head of `all`, and `test` its tail."""

    all: Rows
    search: Rows
    test: Rows | None
    origin: NDArray[np.intp]
    """Where each row of `all` stands in the user's table."""


def split_rows(
    X: NDArray[np.float64], y: NDArray[np.float64], weight: NDArray[np.float64], seed: int
) -> Split:
    """Drop the rows of zero weight, shuffle the others and hold some out."""
    origin = np.random.default_rng(seed).permutation(np.flatnonzero(weight))
    X, y, weight = X.take(origin, axis=0), y[origin], weight[origin] / weight.max()

    def part(rows: slice) -> Rows:
        return Rows(X[rows], y[rows], weight[rows] / weight[rows].mean())

    everything = part(slice(None))
    if len(y) < LEAST_ROWS_TO_TEST:
        return Split(everything, everything, None, origin)
    held_out = min(int(TEST_SHARE * len(y)), MOST_TEST_ROWS)
    return Split(everything, part(slice(-held_out)), part(slice(-held_out, None)), origin)
