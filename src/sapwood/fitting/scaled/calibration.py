"""What a search must know of a loss, found by trying errors of every size on some targets."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array
from sapwood.kernels.charges import CORNER_CAP, RESOLUTION

TRIED_ROWS = 128
_RUNGS = 10.0 ** np.arange(-1, 16)  # the errors that are tried, in units of the resolution
_SMALL = 1e-3  # of the targets' spread: an error at which a loss shows its shape near zero
_MEASURABLE = 1e-5  # of the spread: an error at which even log(cosh(error)) has a clear slope
_CORNER, _ROBUST = 1.5, 1.2  # the most powers of ten that a loss may gain in one rung, near and far
_SMOOTH_CAP = 7.0  # 2.6 standard deviations
_MOST_LOPSIDED = 25.0
_ORDERLY = (0.7, 4.3)  # powers of ten in a rung. A loss that gains otherwise is lost in rounding.
_HIGHEST_FLOOR = 1e-8  # of the loss of an error as large as the spread


class Calibration(NamedTuple):
    """The fields of a `CHARGE` record that depend on the loss's shape."""

    offset: bool
    degree: float
    cap: float
    floor: float
    least_error: float


def spread_of(y: Array) -> float:
    """A typical distance between targets, which is positive and which outliers do not move."""
    distances = abs(y - np.median(y))
    return float(np.median(distances[distances > 0])) if distances.any() else abs(y[0]) or 1.0


def calibrate(losses: Callable[[Array, Array], Array], y: Array, name: str) -> Calibration:
    """Measure a function of stacked predictions and the targets. Refuses one that is no loss."""
    y = y[:TRIED_ROWS]
    spread, y = spread_of(y), y[y != 0] if y.any() else np.ones(1)
    errors = RESOLUTION * max(float(np.quantile(abs(y), 0.75)), spread) * _RUNGS
    with np.errstate(all="ignore"):
        perfect = losses(y, y)
        excess = losses(y + np.append(errors, -errors)[:, None], y) - perfect
        # Sorting puts NaN last, so a median is undefined only if most rows are.
        sides = np.sort(excess, axis=1)[:, len(y) // 2].reshape(2, -1)
        levels = sides.mean(axis=0)
        gains = np.diff(np.log10(levels))
    small = int(np.searchsorted(errors, _SMALL * spread))
    clear = small + np.flatnonzero(np.isfinite(gains[small:]))
    if not len(clear) or (sides[:, clear[0]] < -_SMALL * levels[clear[0]]).any():
        raise ValueError(
            f"The loss {name} is not least where the prediction equals the target. Give a "
            "function of (y, prediction) that grows with the error."
        )
    near = lowest = clear[0]
    while lowest and _ORDERLY[0] < gains[lowest - 1] < _ORDERLY[1]:
        lowest -= 1
    degree, cap = 1.0 if gains[near] < _CORNER else 2.0, math.inf
    if gains[clear[-1]] < _ROBUST:
        lopsided = levels[near] / max(sides[:, near].min(), levels[near] / _MOST_LOPSIDED)
        cap = lopsided * (CORNER_CAP if degree == 1 else _SMOOTH_CAP)
    floor = min(levels[lowest + 1], _HIGHEST_FLOOR * levels[near] / _SMALL**degree)
    return Calibration(bool(perfect.any()), degree, float(cap), float(floor), _MEASURABLE * spread)
