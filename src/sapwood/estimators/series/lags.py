"""A series as a table: each value beside what was known before it."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.frames import Frame
from sapwood.estimators.series.observations import Series, carried_forward
from sapwood.language.checks import SettingError, is_whole

STEP = "step"
"""The variable that holds a value's position."""
SMOOTHED = "smoothed"
"""The variable that holds a mean of the lags, in which older ones count for less."""
USUAL_LAGS, MOST_LAGS = 12, 1000
LEAST_ROWS = 4
# Each lag costs the fit a step, so by default a series must be so many times as long as its lags,
# and as a lag of one season.
_STEPS_PER_LAG, _STEPS_PER_SEASONAL_LAG = 5, 4


def lag_name(lag: int) -> str:
    """Return the variable for the value so many steps back."""
    return f"lag{lag}"


def own_names(lags: Sequence[int]) -> set[str]:
    """Return the variables that do not come from regressors."""
    return {STEP, *map(lag_name, lags), *[SMOOTHED] * (len(lags) > 1)}


def smoothing_weights(lags: Sequence[int], smoothing: float) -> NDArray[np.float64]:
    """Return each lag's share of the smoothed level. Each step back takes off `smoothing` of it."""
    weights = (1 - smoothing) ** np.subtract(lags, lags[0], dtype=np.float64)
    return weights / weights.sum()


def earlier_name(regressor: str) -> str:
    """Return the variable for a regressor's value one step back."""
    return f"{regressor}_lag1"


def resolve_lags(given: Any, length: int, period: int) -> tuple[int, ...]:
    """Return the lags that `lags=` stands for. By default they suit the length and the season."""
    if given is None:
        near = range(1, max(min(USUAL_LAGS, length // _STEPS_PER_LAG), 1) + 1)
        seasonal = (k for k in (period, period + 1) if _STEPS_PER_SEASONAL_LAG * k <= length)
        return tuple(sorted({*near, *seasonal}))
    if isinstance(given, Real) and is_whole(given, 1) and float(given) <= MOST_LAGS:
        return tuple(range(1, int(float(given)) + 1))
    listed = list(given) if isinstance(given, Sequence | np.ndarray) else []
    if not (0 < len(listed) <= MOST_LAGS and all(is_whole(lag, 1) for lag in listed)):
        expected = f"a whole number from 1 to {MOST_LAGS}, or a list of lags such as [1, 2, 12]"
        raise SettingError("lags", given, expected)
    return tuple(sorted(set(map(int, listed))))


def shifted(values: NDArray[np.float64], lag: int) -> NDArray[np.float64]:
    """Return the values so many steps back, with NaN where there is none."""
    return np.concatenate([np.full(min(lag, len(values)), np.nan), values[:-lag]])


def outside_frame(series: Series, delayed: Sequence[str]) -> Frame:
    """Return the regressors, with the `delayed` ones also as they were a step before."""
    columns, before = series.regressors.columns, np.maximum(np.arange(len(series.values)) - 1, 0)
    earlier = {earlier_name(name): columns[name][before] for name in delayed if name in columns}
    return series.regressors._replace(columns=earlier | columns, matrix=None)


def own_columns(
    adjusted: NDArray[np.float64], start: int, lags: Sequence[int]
) -> dict[str, NDArray[np.float64]]:
    """Return the lags and the position of each value."""
    filled = carried_forward(adjusted)
    columns = {lag_name(lag): shifted(filled, lag) for lag in lags}
    return columns | {STEP: start + np.arange(len(adjusted), dtype=np.float64)}


def usable_rows(series: Series, lags: Sequence[int]) -> NDArray[np.intp]:
    """Return the steps that have a value and all their lags, the nearest of them no gap."""
    known = ~np.isnan(series.values + shifted(series.values, lags[0]))
    rows = lags[-1] + np.flatnonzero(known[lags[-1] :])
    if len(rows) < LEAST_ROWS:
        raise ValueError(
            f"The series {series.name!r} is too short for lags up to {lags[-1]}: of its "
            f"{len(series.values):,} steps, {len(rows)} can be learned from, and it takes "
            f"{LEAST_ROWS}. Give more values, or fewer lags."
        )
    return rows
