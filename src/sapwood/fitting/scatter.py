"""How rows scatter about a formula, and what it takes to describe that, in nats.

The noise is normal. Its size may be even or grow with the formula's value, and is larger in rows
whose inputs are uncertain or were filled in. A few rows may stray from it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sapwood.fitting.noise_growth import GROWTH_COST, NoiseGrowth, laplace_nats, usual_growths
from sapwood.fitting.rows import Array, Rows

EXACT = 1e-24
"""A mean square, relative to the target's, below which only rounding is left to fit."""

# Of y's mean square. A formula that leaves more might only trace how large the noise is.
_GOOD_FIT = 0.1
# Residuals that follow their neighbours along a curve are no noise. Only slight ones may grow.
_SMOOTH, _CLOSE_FIT = 0.5, 1e-3
_STRAY_SHARE, _LEAST_ROWS_TO_STRAY, _STRAY_COST = 0.02, 10, 2.0
LAWFUL, FEW = 0.1, 3
"""Unless the other rows leave under this share of their variance, only so few may stray."""
_ROUNDING_STEPS = 4
_MOST_DECIMALS = 7
_VARIANCE_STEPS = 8


class Scatter(NamedTuple):
    """The likeliest noise for some residuals."""

    nats: float
    variances: Array
    """Of each row's noise, up to a common factor."""
    scale: float
    """That factor."""
    unit: float = 1.0
    """The factor at which the doubt in the inputs was counted in."""
    growth: NoiseGrowth | None = None
    """None for even noise."""


class Scatters:
    """Describes the residuals of any formula on one set of rows."""

    def __init__(self, rows: Rows, precision: float | None, may_grow: bool) -> None:
        """With error bars, `precision` times a row's weight is one over its variance."""
        y, self.weight = rows.y, rows.weight
        self.mean_square = float(np.mean(rows.weight * y**2)) or 1.0
        self.known = None if precision is None else 1 / precision
        # No formula can describe a target in fewer nats than its last written digit takes.
        self.least_square = _resolution(y) ** 2 / (2 * math.pi * math.e)
        self.least_square += input_rounding(rows)
        self.spread = float(y.clip(*np.quantile(y, (0.05, 0.95))).var())
        self.growths = usual_growths(y) if may_grow and precision is None else []
        self.along = np.argsort(rows.X[:, 0]) if rows.X.shape[1] == 1 else np.empty(0, np.intp)

    def likeliest(self, residuals: Array, fitted: Array, extra: Array | None) -> Scatter:
        """`extra` is the variance that each row has from the doubt in its inputs."""
        squares, variances = residuals**2 + self.least_square, 1 / self.weight
        floor = EXACT * self.mean_square
        even = self._widened(squares, variances, extra, floor)
        if not (self.growths and even.scale < _GOOD_FIT * self.mean_square):
            return even
        sizes = np.array([np.ones(len(fitted)), *(each.size(fitted) for each in self.growths)])
        if not (best := int(laplace_nats(np.sqrt(squares * self.weight), sizes).argmin())):
            return even
        scores = (residuals / sizes[best])[self.along]
        is_smooth = scores[1:] @ scores[:-1] > _SMOOTH * (scores @ scores)
        if is_smooth and even.scale > _CLOSE_FIT * self.mean_square:
            return even
        shares = sizes[best] ** 2
        grown = self._widened(squares, variances * shares, extra, floor / shares.mean())
        grown = grown._replace(nats=grown.nats + GROWTH_COST, growth=self.growths[best - 1])
        return grown if grown.nats < even.nats else even

    def _widened(self, squares: Array, own: Array, extra: Array | None, floor: float) -> Scatter:
        if extra is None:
            return self._coded(squares, own, floor)
        unit = self.known or _own_variance(squares, own, extra, floor)
        return self._coded(squares, own + extra / unit, floor)._replace(unit=unit)

    def _coded(self, squares: Array, variances: Array, floor: float) -> Scatter:
        """Naming a stray row is cheaper than bending a formula through it."""
        count, ordered = len(squares), np.sort(squares / variances) + floor
        most = math.ceil(_STRAY_SHARE * count) if count >= _LEAST_ROWS_TO_STRAY else 0
        strays = np.arange(most + 1)
        scales = ordered.cumsum()[count - 1 - strays] / (count - strays)
        if self.known:  # Once the error bars are met, a closer fit says nothing.
            scales = np.maximum(scales, self.known * max(1 - math.sqrt(2 / count), 0.5))
        nats = 0.5 * (count - strays) * np.log(scales)
        nats[1:] += stray_nats(ordered[::-1][:most], count).cumsum()
        best = int(nats.argmin())
        if best > FEW and not scales[-1] * np.median(variances) < LAWFUL * self.spread:
            best = int(nats[: FEW + 1].argmin())
        return Scatter(float(nats[best] + 0.5 * np.log(variances).sum()), variances, scales[best])


def stray_nats(squares: Array, count: int) -> Array:
    """Return what it takes to name each of some rows among `count`, and to give its residual."""
    return 0.5 * np.log(squares) + np.log(count / np.arange(1, len(squares) + 1)) + _STRAY_COST


def input_rounding(rows: Rows) -> float:
    """Return the square of the error that float64 leaves, if a column lies far from 0."""
    low, high = rows.X.min(axis=0), rows.X.max(axis=0)
    steps = np.spacing(np.maximum(-low, high))[low < high] / (high - low)[low < high]
    return float(_ROUNDING_STEPS * steps.max(initial=0) * np.ptp(rows.y)) ** 2


def most_information(y: Array) -> float:
    """Return the nats that the targets hold, given the digits to which they are written."""
    least = max(_resolution(y) / math.sqrt(2 * math.pi * math.e), math.sqrt(EXACT) * abs(y).max())
    return len(y) * math.log(max(y.std() or abs(y[0]), least) / least) if least else 0.0


def _own_variance(squares: Array, variances: Array, extra: Array, floor: float) -> float:
    """The likeliest scale of the target's own noise, by Fisher's scoring."""
    scale = float(np.median(squares / variances)) + floor
    for _ in range(_VARIANCE_STEPS):
        share = (scale * variances / (scale * variances + extra)) ** 2
        scale = max(
            float(share @ ((squares - extra) / variances) / share.sum()), scale / 100, floor
        )
    return scale


def _resolution(y: Array) -> float:
    """The last decimal place that any target uses, or 0 if they have many digits."""
    first = math.floor(math.log10(abs(y).max() or 1.0))
    for place in range(first, first - _MOST_DECIMALS, -1):
        scaled = y / 10.0**place
        if np.allclose(scaled, np.rint(scaled), rtol=1e-13, atol=0):
            return 10.0**place
    return 0.0
