"""Choosing parents: in proportion to fitness, with Koza's greedy over-selection.

Section 4.1 of the PIPE paper only names it. The shares follow the documentation of JGProg.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

TOP_GROUP_CHANCE = 0.8


def top_share(population_size: int) -> float:
    """The share of all fitness that the top group holds: 32%, and halved as populations double."""
    return 0.32 / 2 ** sum(population_size >= size for size in (2000, 4000, 8000))


def selection_probabilities(
    fitness: NDArray[np.float64], over_selection: bool
) -> NDArray[np.float64]:
    """Return each program's probability of being drawn as a parent."""
    # Koza's adjusted fitness, 1 / (1 + error). His errors are never negative; ours are shifted.
    with np.errstate(over="ignore"):
        adjusted = 1 / (1 + (fitness - min(fitness.min(), 0)))
    if not adjusted.any():
        return np.full(len(fitness), 1 / len(fitness))
    probabilities = adjusted / adjusted.sum()
    if over_selection:
        order = np.argsort(-probabilities, kind="stable")
        cumulative = np.cumsum(probabilities[order])
        top, rest = np.split(order, [np.searchsorted(cumulative, top_share(len(fitness))) + 1])
        if probabilities[rest].any():
            probabilities[top] *= TOP_GROUP_CHANCE / probabilities[top].sum()
            probabilities[rest] /= probabilities[rest].sum()
            probabilities[rest] *= 1 - TOP_GROUP_CHANCE
    return probabilities
