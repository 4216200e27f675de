"""The target's mean and spread, and the loss below which nothing more can be explained."""

from __future__ import annotations

from sapwood.search.losses import SQUARED
from sapwood.search.protocol import Rows


def mean(rows: Rows) -> float:
    """Return the target's weighted mean, exactly so if the target is constant."""
    return SQUARED.best_constant(rows)


def variance(rows: Rows) -> float:
    """Return the loss of the best constant."""
    return SQUARED.baseline(rows)


def rounding_floor(rows: Rows) -> float:
    """Return the loss that rounding alone can explain."""
    return SQUARED.floor(rows)
