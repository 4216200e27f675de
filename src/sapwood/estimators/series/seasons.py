"""A pattern that repeats after a fixed number of steps, by classical decomposition."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.series.trends import unexplained

Array = NDArray[np.float64]

USUAL_PERIODS = (4, 7, 12, 24, 52)
"""Those that are tried on a series without dates."""
LEAST_CYCLES = 2
# The F statistic from which a pattern in the changes from step to step is believed.
_LEAST_F = 4.0
# A cycle of varying length, seen for long enough, passes that test at any period near its own.
# So a period that no dates suggest must also explain this share of the changes.
_LEAST_SHARE_UNDATED = 0.3
_ROUNDING = 1e-12  # of the largest value
_EFFECTS_LISTED = 12


@dataclass(frozen=True)
class Season:
    """An effect for each step of the period, from position 0 on. One of 0 means no season."""

    effects: tuple[float, ...] = (0.0,)
    multiplies: bool = False
    """Whether the effects are factors, rather than amounts to add."""

    @property
    def period(self) -> int:
        """The number of steps after which the pattern repeats."""
        return len(self.effects)

    def lines(self, name: str, position: int) -> list[str]:
        """Return the season in words, with its effects from a position on."""
        effects = np.roll(self.effects, -position)[:_EFFECTS_LISTED]
        listed = ", ".join(f"{effect:.4g}" for effect in effects)
        if self.period > len(effects):
            listed += ", ..."
        line = (
            f"Here {name} and its lags are without a season of {self.period} steps. The forecasts "
            f"are {'multiplied by' if self.multiplies else 'raised by'} {listed}, in turn."
        )
        return [line] if self.period > 1 else []

    def removed(self, values: Array, positions: Any) -> Array:
        """Return the seasonally adjusted values."""
        effects = np.array(self.effects)[positions % self.period]
        return values / effects if self.multiplies else values - effects

    def restored(self, adjusted: Array, positions: Any) -> Array:
        """Undo `removed`."""
        effects = np.array(self.effects)[positions % self.period]
        return adjusted * effects if self.multiplies else adjusted + effects


def estimate_season(values: Array, regressors: Array, start: int, period: int) -> Season:
    """Return the season of a series without gaps, apart from what its regressors explain."""
    values = _own_part(values, regressors, period)
    window = np.ones(period + 1 - period % 2) / period
    window[[0, -1]] /= 2 - period % 2
    level = np.convolve(values, window, "valid")
    middle = len(window) // 2 + np.arange(len(level))
    values, phases = values[middle], (start + middle) % period

    amounts = _phase_means(values - level, phases)
    seasons = [Season(tuple((amounts - amounts.mean()).tolist()))]
    if min(values.min(), level.min()) > 0:
        factors = _phase_means(values / level, phases)
        seasons.append(Season(tuple((factors / factors.mean()).tolist()), multiplies=True))
    return min(seasons, key=lambda s: np.square(values - s.restored(level, phases)).sum())


def find_period(values: Array, regressors: Array, periods: Sequence[int], dated: bool) -> int:
    """Return the period that explains the changes best, or 1 if none is convincing."""
    best, most = 1, 0.0
    for period in periods:
        if len(values) <= (LEAST_CYCLES + (not dated)) * period:
            continue
        changes = np.diff(_own_part(values, regressors, period))
        phases, count = np.arange(len(changes)) % period, len(changes)
        rounding = np.square(_ROUNDING * abs(values).max()) + sys.float_info.min
        left = (np.var(changes - _phase_means(changes, phases)[phases]) + rounding) / (
            np.var(changes) + rounding
        )
        f_statistic = (1 / left - 1) * (count - period) / (period - 1)
        gain = -count * math.log(left) - (period - 1) * math.log(count)  # in the BIC
        convincing = f_statistic > _LEAST_F and (dated or 1 - left > _LEAST_SHARE_UNDATED)
        if convincing and (best == 1 or gain > most):
            best, most = period, gain
    return best


def _own_part(values: Array, regressors: Array, period: int) -> Array:
    """Take out the regressors' effect, as it shows from cycle to cycle, but keep the mean."""
    slopes = unexplained(
        values[period:] - values[:-period], regressors[period:] - regressors[:-period]
    )[1]
    return values - (regressors - regressors.mean(axis=0)) @ slopes


def _phase_means(values: Array, phases: NDArray[np.intp]) -> Array:
    return np.bincount(phases, values) / np.bincount(phases)
