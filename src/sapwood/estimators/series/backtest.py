"""How the whole procedure did on the end of a series, when it was given only what came before."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sapwood.estimators.series.observations import Series, carried_forward

if TYPE_CHECKING:
    from sapwood.estimators.forecasting import Forecast

_LONGEST_HORIZON = 12


class Horizon(NamedTuple):
    """Root mean squared errors so many steps ahead, from each origin in the held-out end."""

    steps: int
    error: float
    naive_error: float
    """Of repeating the last value, from the same point in the season if there is one."""


class Backtest(NamedTuple):
    """A second fit's errors."""

    rows: int
    horizons: tuple[Horizon, ...]

    def lines(self) -> list[str]:
        """Return the errors in words."""
        return [
            f"On the last {self.rows:,} steps, for a second fit that saw nothing of them:",
            *(
                f"  {steps} ahead: RMSE {error:.4g}, against {naive:.4g} for the naive forecast."
                for steps, error, naive in self.horizons
            ),
        ]


def backtest(earlier: Forecast, series: Series) -> Backtest:
    """Score a model of a series' first part on the rest, one step ahead and several."""
    origins = np.arange(earlier.end - series.start, len(series.values))
    furthest, period = min(_LONGEST_HORIZON, len(origins) // 2), earlier.pattern.period
    filled, horizons = carried_forward(series.values), []
    for steps, forecasts in enumerate(earlier.rolling(series, origins, furthest), 1):
        targets = (origins + steps - 1)[: len(origins) - steps + 1]
        naive = filled[targets - period * -(-steps // period)]
        errors = np.array([forecasts[: len(targets)], naive]) - series.values[targets]
        if steps in (1, furthest):
            horizons.append(Horizon(steps, *np.sqrt(np.nanmean(errors**2, axis=1)).tolist()))
    return Backtest(len(origins), tuple(horizons))
