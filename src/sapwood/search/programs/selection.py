"""Choosing among programs by several errors each. A row is a program, and a column an error."""

from __future__ import annotations

from random import Random

import numpy as np
from numpy.typing import NDArray

MOST_CASES = 64  # Rows that are still level after so many are alike enough for chance to decide.


def lexicase(errors: NDArray[np.floating], count: int, random: Random) -> list[int]:
    """Draw rows by lexicase selection: keep the best on one random case after another.

    Where errors are not whole numbers, those within the median absolute deviation of the best
    count as equal to it (ε-lexicase).
    """
    margin = np.zeros(errors.shape[1])
    if (errors != np.floor(errors)).any():
        margin = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
    winners = []
    for _ in range(count):
        rows = np.arange(len(errors))
        for case in random.sample(range(errors.shape[1]), min(errors.shape[1], MOST_CASES)):
            column = errors[rows, case]
            if len(rows := rows[column <= column.min() + margin[case]]) == 1:
                break
        winners.append(int(random.choice(rows)))
    return winners


def nondominated(values: NDArray[np.floating]) -> list[int]:
    """Return the rows that no other equals or beats in every column and beats in one."""
    no_worse = (values[:, None] <= values[None]).all(axis=2)
    return np.flatnonzero(~(no_worse & ~no_worse.T).any(axis=0)).tolist()
