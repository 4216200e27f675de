"""The one-step errors to expect after a series' end, from which its intervals are simulated."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.series.design import Design
from sapwood.language.formula import Formula

Array = NDArray[np.float64]

_QUANTILES = 200  # The outermost then lie beyond the ends of a 99% interval.
_MOST_ERRORS = 10_000  # The latest so many give those as well as all would.
# Errors grow and shrink over the years, so intervals take the later half, or at least this many.
_LEAST_ERRORS = 80
# This share of the errors' spread is added to each, so that one near 0 has a usable logarithm.
_LOG_OFFSET = 0.1


def error_quantiles(formula: Formula, design: Design) -> tuple[float, ...]:
    """Return evenly spaced quantiles of the recent errors, widened to what new steps will bring.

    They grow by Akaike's factor for what fitting has absorbed, and with the level of the series.
    """
    count, rows = len(design.rows), design.rows[-_MOST_ERRORS:]
    levels = design.encoding.encoded(formula)(design.at(rows))
    errors, recent = design.adjusted[rows] - levels, max(len(rows) // 2, _LEAST_ERRORS)
    errors -= errors[-recent:].mean()
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    quantiles = np.quantile(errors[-recent:], shares, method="weibull")
    if not (spread := float(quantiles.std())):
        return tuple(quantiles.tolist())
    constants = min(formula.size / 2, count / 2)  # about as many as were fitted
    factor = math.sqrt((count + constants) / (count - constants))
    factor *= _growth_with_level(abs(errors) + _LOG_OFFSET * spread, levels, recent)
    return tuple((factor * quantiles).tolist())


def _growth_with_level(sizes: Array, levels: Array, recent: int) -> float:
    """How many times the `recent` errors one at the last level is, and at least 1.

    Errors are taken to grow with a power of the level, between 0 and 1, as those of prices do.
    """
    if not levels.min() > 0:
        return 1.0
    logs = np.log(levels / levels[-1])
    centred = logs - logs.mean()
    power = np.clip(centred @ np.log(sizes) / (centred @ centred or 1.0), 0, 1)
    return max(1.0, 1 / math.sqrt(np.exp(2 * power * logs[-recent:]).mean()))
