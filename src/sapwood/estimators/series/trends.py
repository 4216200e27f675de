"""Whether a series keeps to a level or a line, wanders or grows, and how to smooth its level."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sapwood.estimators.series.lags import USUAL_LAGS, smoothing_weights

Array = NDArray[np.float64]
Trend = Literal["level", "line", "walk", "growth"]
TRENDS = ("level", "line", "walk", "growth")

_KPSS_LIMIT = 0.463  # rejects a constant level at 5% (Kwiatkowski et al. 1992)
_DICKEY_FULLER_LIMIT = -3.96  # rejects a random walk with drift at 1%
_DICKEY_FULLER_LAGS = 4
_LEAST_LINE_SHARE = 0.2  # of the variance. A weaker line is not worth extrapolating.
_ROWS_PER_SLOPE = 4
_SMOOTHINGS = np.arange(20, 0, -1) / 20
_SMOOTHING_COST, _GROWTH_COST = 1.0, 4.0  # nats that each must gain
_HORIZON = 12  # steps over which wandering must forecast better than a return to the level
_MOST_MEMORY = 0.9  # With more autocorrelation, hindsight favours the level even for a random walk.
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
    trend = _by_unit_roots(rest) if rest.var() > _ROUNDING * np.mean(values**2) else "level"
    if trend == "walk" and _returns_to_level(rest):
        return "level"
    may_grow = trend != "level" and values.min() > 0 and (trend == "walk" or _is_curved(values))
    return "growth" if may_grow and _is_proportional(values) else trend


def find_smoothing(values: Array, lagged: Array, lags: Sequence[int], grows: bool) -> float:
    """Return the smoothing whose level is nearest to the next value, but for a steady drift."""

    def nats(smoothing: float) -> float:
        level = smoothing_weights(lags, smoothing) @ lagged
        errors = values / level if grows else values - level
        variance = errors.var() + _ROUNDING * np.mean(errors**2) + sys.float_info.min
        return len(values) / 2 * math.log(variance) + _SMOOTHING_COST * (smoothing < 1)

    return min(_SMOOTHINGS.tolist(), key=nats)


def _by_unit_roots(rest: Array) -> Trend:
    if _kpss(rest) < _KPSS_LIMIT:
        return "level"
    about_line = unexplained(rest, np.arange(len(rest), dtype=np.float64)[:, None])[0]
    if (
        about_line.var() <= _ROUNDING * rest.var()
        or _dickey_fuller(about_line) > _DICKEY_FULLER_LIMIT
    ):
        return "walk"
    return "line" if about_line.var() < (1 - _LEAST_LINE_SHARE) * rest.var() else "level"


def _returns_to_level(centred: Array) -> bool:
    """Whether decay to the mean has forecast better than a smoothed level.

    The tests take a slow swing, such as a run of dry years, for wandering.
    """
    lags = range(1, USUAL_LAGS + 1)
    memory = centred[1:] @ centred[:-1] / (centred @ centred)
    if len(centred) < 2 * (USUAL_LAGS + _HORIZON) or memory > _MOST_MEMORY:
        return False
    lagged, values = sliding_window_view(centred[:-1], len(lags)).T[::-1], centred[len(lags) :]
    level = smoothing_weights(lags, find_smoothing(values, lagged, lags, False)) @ lagged
    drift, gain = np.diff(level).mean(), 0.0
    for ahead in range(_HORIZON):
        forecasts = np.array([level + (ahead + 1) * drift, memory ** (ahead + 1) * lagged[0]])
        errors = abs(forecasts[:, : len(values) - ahead] - values[ahead:]).mean(axis=1)
        gain += errors[0] - errors[1]
    return gain > 0


def _is_curved(values: Array) -> bool:
    """Whether an exponential leaves clearly less than a line does."""
    steps = np.arange(len(values), dtype=np.float64)[:, None]
    about_curve = values * (1 - np.exp(-unexplained(np.log(values), steps)[0]))
    return bool(about_curve.var() < (1 - _LEAST_LINE_SHARE) * unexplained(values, steps)[0].var())


def _is_proportional(values: Array) -> bool:
    """Whether the changes are likelier as shares of the level than as amounts."""
    amounts, shares = np.diff(values) / values.max(), np.diff(np.log(values))
    gain = math.log((amounts.var() + _ROUNDING) / (shares.var() + _ROUNDING)) / 2
    return bool(len(shares) * gain - np.log(values[1:] / values.max()).sum() > _GROWTH_COST)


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
