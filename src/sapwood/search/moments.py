"""The target's mean and spread, and the loss below which nothing more can be explained."""

from __future__ import annotations

import numpy as np

from sapwood.search.protocol import Rows

# The relative error that float64 leaves in a formula of a few dozen nodes.
ROUNDING = 1e-14


def mean(rows: Rows) -> float:
    """Return the target's weighted mean, exactly so if the target is constant."""
    return float(rows.y[0] + np.mean(rows.weight * (rows.y - rows.y[0])))


def variance(rows: Rows) -> float:
    """Return the loss of the best constant."""
    return float(np.mean(rows.weight * np.square(rows.y - mean(rows))))


def rounding_floor(rows: Rows) -> float:
    """Return the loss that rounding alone can explain."""
    return ROUNDING**2 * float(np.mean(rows.weight * np.square(rows.y)))
