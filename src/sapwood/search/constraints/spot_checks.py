"""Points at which a search tries a candidate against bounds and directions.

This quickly rules out most candidates that break them. The proof comes later, for the few left.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper
from sapwood.search.constraints.resolved import ResolvedConstraints

_PAIRS_EACH, _MOST_PAIRS = 96, 384  # for each direction, and in all
# Faults are worst at the edges. In turn, a point has this chance of lying at an end of each range.
_AT_AN_END = (1.0, 0.5, 0.0)
_STEPS = (1e-3, 0.3)  # of a column's range, from one point of a pair to the other
_ROUNDING = 1e-13  # of a value: a fall this small is no fall


def spot_check_rows(
    constraints: ResolvedConstraints | None, columns: Sequence[str]
) -> NDArray[np.float64]:
    """Return rows in pairs. A formula that obeys is no lower on the second than on the first."""
    if constraints is None or not constraints.limits_values:
        return np.empty((0, len(columns)))
    random, directions = np.random.default_rng(0), list(constraints.rising.items())
    count = min(_PAIRS_EACH * (1 + len(directions)), _MOST_PAIRS)
    shares, draws = random.uniform(size=(2, count, len(columns)))
    shares = np.where(draws < np.resize(_AT_AN_END, count)[:, None], shares.round(), shares)
    pairs = np.stack([shares, shares], axis=1)
    for number, pair in enumerate(pairs if directions else ()):
        name, rising = directions[number // len(_AT_AN_END) % len(directions)]
        column, step = columns.index(name), np.exp(random.uniform(*np.log(_STEPS)))
        start = pair[0, column] * (1 - step)
        pair[:, column] = (start, start + step) if rising else (start + step, start)
    low, high = np.array([constraints.ranges[name] for name in columns]).T
    return np.clip(low + pairs.reshape(-1, len(columns)) * (high - low), low, high)


@helper(allocates=False, inline=False)
def passes_spot_checks(values: Any, rows: int, low: float, high: float) -> bool:
    """Whether a candidate's values on `spot_check_rows` are in order and within the bounds."""
    for row in range(0, rows, 2):
        first, second = values[row], values[row + 1]
        if not (low <= first and second <= high and second - first >= -_ROUNDING * abs(first)):
            return False
    return True
