"""What each row says about the value of a formula there, under the loss of the fit."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sapwood.fitting.sample import Array, Sample

# A loss with a corner has no curvature but on average. This is the half width of that average, in
# median residuals, times the fifth root of the rows: the usual rate for a density.
_BANDWIDTH = 3.0
_NUDGE = 1e-4  # of the bandwidth, for the slope of a loss
# A row's scatter is a blend of what a model of the noise expects and of its own residual, which
# is right whatever the noise but erratic. At this many rows they count equally.
_ROWS_TO_TRUST = 200
_UNLIKELY = 3.0  # standard deviations


class Terms(NamedTuple):
    """For each row, the terms of a sandwich estimate (Huber 1967, White 1980)."""

    pull: Array
    """The slope of the loss, downhill."""
    curvature: Array
    scatter: Array
    """The variance of the pull."""


def of_squares(residuals: Array, deviations: Array) -> Terms:
    """Least squares, with each row weighted by the standard deviation of its noise."""
    pull, curvature = residuals / deviations / deviations, deviations**-2
    return Terms(pull, curvature, _blended(curvature, pull))


def of_labels(log_odds: Array, sample: Sample) -> Terms:
    """The logistic loss. Class weights change the fit, but are no further rows."""
    weight = sample.weight / sample.weight.mean()
    chance, other = (np.exp(-np.logaddexp(0, odds)) for odds in (-log_odds, log_odds))
    pull, curvature = weight * (sample.y - chance), weight * chance * other
    return Terms(pull, curvature, _blended(weight * curvature, pull))


def of_any_loss(values: Array, sample: Sample, deviations: Array) -> Terms:
    """Any other loss, by differences. `deviations` is the median size of each row's residual."""
    weight = sample.weight / sample.weight.mean()
    width = _BANDWIDTH * deviations * len(values) ** -0.2

    def differences(step: Array) -> tuple[Array, Array]:
        below, at, above = sample.loss.of_rows(values + np.outer([-1, 0, 1], step), sample.y)
        return (below - above) / (2 * step), (below + above - 2 * at) / step / step

    (pull, near), (_, far) = differences(_NUDGE * width), differences(width)
    curvature = np.maximum(np.where(np.isfinite(far), far, near), 0)
    return Terms(weight * pull, weight * curvature, np.square(weight * pull))


def _blended(expected: Array, pull: Array) -> Array:
    trust = len(pull) / (len(pull) + _ROWS_TO_TRUST)
    return (1 - trust) * expected + np.square(math.sqrt(trust) * pull)


def agrees(slopes: Array, rows: Terms) -> bool:
    """Return whether the residuals scatter as the noise's model expects, along each of `slopes`."""
    shares = slopes**2 * rows.curvature[:, None]
    found = (rows.pull**2 / rows.curvature) @ shares
    return bool((abs(found - 1) < _UNLIKELY * np.sqrt(2 * (shares**2).sum(axis=0))).all())
