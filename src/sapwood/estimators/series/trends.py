"""Whether a series keeps to a level, keeps to a line, or wanders, by the usual unit-root tests."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float64]
Trend = Literal["level", "line", "walk"]
TRENDS = ("level", "line", "walk")

_KPSS_LIMIT = 0.463  # rejects a constant level at 5% (Kwiatkowski et al. 1992)
_DICKEY_FULLER_LIMIT = -3.96  # rejects a random walk with drift at 1%
_DICKEY_FULLER_LAGS = 4
_LEAST_LINE_SHARE = 0.2  # of the variance. A weaker line is not worth extrapolating.
_ROWS_PER_SLOPE = 4
_ROUNDING = 1e-20  # of a variance


def unexplained(values: Array, inputs: Array) -> tuple[Array, Array]:
    """Return the residuals and slopes of a linear regression. Too many inputs explain nothing."""
    centred, spread = inputs - inputs.mean(axis=0), inputs.std(axis=0)
    scale = np.where(spread > 0, spread, 1.0)
    slopes = np.zeros(inputs.shape[1])
    if 0 < _ROWS_PER_SLOPE * len(slopes) <= len(values):
        slopes = np.linalg.lstsq(centred / scale, values - values.mean(), rcond=None)[0] / scale
    return values - values.mean() - centred @ slopes, slopes


def find_trend(values: Array, regressors: Array) -> Trend:
    """Classify a series without gaps or season, apart from what its regressors explain."""
    rest = unexplained(values, regressors)[0]
    if rest.var() <= _ROUNDING * np.mean(values**2) or _kpss(rest) < _KPSS_LIMIT:
        return "level"
    about_line = unexplained(rest, np.arange(len(rest), dtype=np.float64)[:, None])[0]
    if (
        about_line.var() <= _ROUNDING * rest.var()
        or _dickey_fuller(about_line) > _DICKEY_FULLER_LIMIT
    ):
        return "walk"
    return "line" if about_line.var() < (1 - _LEAST_LINE_SHARE) * rest.var() else "level"


def _kpss(centred: Array) -> float:
    centred, count = centred / centred.std(), len(centred)
    reach = int(3 * math.sqrt(count) / 13)  # as in Hyndman and Khandakar's automatic ARIMA
    long_run = count + 2 * sum(
        (1 - lag / (reach + 1)) * (centred[lag:] @ centred[:-lag]) for lag in range(1, reach + 1)
    )
    return float(np.square(centred.cumsum()).sum() / (count * long_run))


def _dickey_fuller(values: Array) -> float:
    """The t statistic of the pull back to zero, given the latest changes."""
    lags = min(_DICKEY_FULLER_LAGS, len(values) // 10)
    changes = sliding_window_view(np.diff(values / values.std()), lags + 1)
    change = unexplained(changes[:, -1], changes[:, :-1])[0]
    level = unexplained(values[lags:-1] / values.std(), changes[:, :-1])[0]
    correlation = change @ level / (np.linalg.norm(change) * np.linalg.norm(level) + _ROUNDING)
    spare = max(len(change) - lags - 3, 0)
    return float(correlation * math.sqrt(spare / max(1 - float(correlation) ** 2, _ROUNDING)))
