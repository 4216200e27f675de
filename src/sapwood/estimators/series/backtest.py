"""How the whole procedure did on the end of a series, when it was given only what came before."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.series.observations import Series, carried_forward
from sapwood.fitting.rows import Array

if TYPE_CHECKING:
    from sapwood.estimators.forecasting import Forecast

_LONGEST_HORIZON = 12


class Horizon(NamedTuple):
    """Root mean squared errors so many steps ahead, from each origin in the held-out end."""

    steps: int
    error: float
    naive_error: float
    """Of repeating the last value, from the same point in the season if there is one."""
    last_error: float | None = None
    """If there is a season: of repeating the very last value."""

    def words(self) -> str:
        """Return the error beside those of the naive forecasts."""
        naive = f"{self.naive_error:.4g} for repeating the last value"
        if self.last_error is not None:
            naive = (
                f"{self.last_error:.4g} for repeating the last value and {self.naive_error:.4g} "
                "for repeating the last season"
            )
        return f"RMSE {self.error:.4g}, against {naive}"


class Backtest(NamedTuple):
    """A second fit's errors."""

    rows: int
    horizons: tuple[Horizon, ...]

    def lines(self) -> list[str]:
        """Return the errors in words."""
        return [
            f"On the last {self.rows:,} steps, for a second fit that saw nothing of them:",
            *(f"  {horizon.steps} ahead: {horizon.words()}." for horizon in self.horizons),
        ]


def backtest(earlier: Forecast, series: Series) -> Backtest:
    """Score a model of a series' first part on the rest, one step ahead and several."""
    origins = np.arange(earlier.end - series.start, len(series.values))
    furthest, period = min(_LONGEST_HORIZON, len(origins) // 2), earlier.pattern.period
    horizons = [
        scored(forecasts[: len(origins) - steps + 1], series, origins[steps - 1 :], steps, period)
        for steps, forecasts in enumerate(earlier.rolling(series, origins, furthest), 1)
        if steps in (1, furthest)
    ]
    return Backtest(len(origins), tuple(horizons))


def scored(
    forecasts: Array, series: Series, targets: NDArray[np.intp], steps: int, period: int
) -> Horizon:
    """Score the forecasts of some of a series' values, each made so many steps before."""
    filled, back = carried_forward(series.values), period * -(-steps // period)
    naive = (
        np.where(targets >= k, filled[np.maximum(targets - k, 0)], np.nan) for k in (back, steps)
    )
    errors = np.array([forecasts, *naive]) - series.values[targets]
    error, seasonal, last = np.sqrt(np.nanmean(errors**2, axis=1)).tolist()
    return Horizon(steps, error, seasonal, last if period > 1 else None)
