"""The target's mean and spread, and the loss below which nothing more can be explained."""

from __future__ import annotations

import numpy as np

from sapwood.search.losses import SQUARED
from sapwood.search.protocol import Rows

# The relative error that float64 leaves in a formula of a few dozen nodes.
ROUNDING = 1e-14


def mean(rows: Rows) -> float:
    """Return the target's weighted mean, exactly so if the target is constant."""
    return SQUARED.best_constant(rows)


def variance(rows: Rows) -> float:
    """Return the loss of the best constant."""
    return SQUARED.baseline(rows)


def rounding_floor(rows: Rows) -> float:
    """Return the loss that rounding alone can explain."""
    return ROUNDING**2 * float(np.mean(rows.weight * np.square(rows.y)))
