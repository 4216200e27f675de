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
# The F statistic from which a pattern in the changes from step to step is believed, if dates
# suggest its period and if none do.
_LEAST_F_DATED, _LEAST_F = 2.5, 4.0
# A cycle of varying length, seen for long enough, passes that test at any period near its own.
# So a period that no dates suggest must also explain this share of the changes.
_LEAST_SHARE_UNDATED = 0.3
_MEMORIES = (1.0, 0.9, 0.7)  # the weight of a cycle, against that of the next
_MOST_CYCLES_TRIED = 40
_LEAST_KEPT = 0.2  # of the effects of a season that was found or given
_ROUNDING = 1e-12  # of the largest value
_EFFECTS_LISTED = 12


@dataclass(frozen=True)
class Season:
    """An effect for each step of the period, from position 0 on. One of 0 means no season."""

    effects: tuple[float, ...] = (0.0,)
    multiplies: bool = False
    """Whether the effects are factors, rather than amounts to add."""
    error: float = 0.0
    """The standard error of an effect."""

    @property
    def period(self) -> int:
        """The number of steps after which the pattern repeats."""
        return len(self.effects)

    def lines(self, name: str, position: int) -> list[str]:
        """Return the season in words, with its effects from a position on."""
        effects = np.roll(self.effects, -position)[:_EFFECTS_LISTED]
        effects = np.where(abs(effects) > _ROUNDING * abs(effects).max(), effects, 0.0)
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

    def restored(self, adjusted: Array, positions: Any, shift: Any = 0.0) -> Array:
        """Undo `removed`, with effects that are higher by `shift`."""
        effects = np.array(self.effects)[positions % self.period] + shift
        return adjusted * effects if self.multiplies else adjusted + effects


def estimate_season(values: Array, regressors: Array, start: int, period: int) -> Season:
    """Return the season of a series without gaps, apart from what its regressors explain."""
    values = _own_part(values, regressors, period)
    window = np.ones(period + 1 - period % 2) / period
    window[[0, -1]] /= 2 - period % 2
    level = np.convolve(values, window, "valid")
    middle = len(window) // 2 + np.arange(len(level))
    values, phases = values[middle], (start + middle) % period

    seasons = [_pattern(values - level, phases, False)]
    if min(values.min(), level.min()) > 0:
        seasons.append(_pattern(values / level, phases, True))
    return min(seasons, key=lambda s: np.square(values - s.restored(level, phases)).sum())


def _pattern(departures: Array, phases: NDArray[np.intp], multiplies: bool) -> Season:
    """Each phase's mean, drawn toward no effect as far as it is in doubt (James and Stein).

    Older cycles count for less if that would have foretold the later ones better.
    """
    period, count = int(phases.max()) + 1, len(departures)
    cycles = departures[count % period :].reshape(-1, period)[-_MOST_CYCLES_TRIED:]

    def missed(memory: float) -> float:
        ages = np.subtract.outer(np.arange(len(cycles)), np.arange(len(cycles)))[1:]
        weights = np.where(ages > 0, memory ** abs(ages), 0.0)
        return float(abs(cycles[1:] - weights @ cycles / weights.sum(axis=1)[:, None]).sum())

    weight = min(_MEMORIES, key=missed) ** (np.arange(count)[::-1] // period)
    totals = np.bincount(phases, weight)
    effects = np.bincount(phases, weight * departures) / totals
    share = float(np.mean(np.bincount(phases, weight**2) / totals**2))  # of one value's variance
    scatter = np.average((departures - effects[phases]) ** 2, weights=weight)
    doubt = float(scatter * share / (1 - share)) if share < 1 else 0.0
    effects = effects / effects.mean() - 1 if multiplies else effects - effects.mean()
    kept = max(1 - doubt / (effects.var(ddof=1) or 1.0), _LEAST_KEPT)
    return Season(
        tuple((multiplies + kept * effects).tolist()), multiplies, math.sqrt(kept * doubt)
    )


def find_period(values: Array, regressors: Array, periods: Sequence[int], dated: bool) -> int:
    """Return the period that explains the changes best, or 1 if none is convincing."""
    best, most = 1, 0.0
    for period in periods:
        if len(values) <= (LEAST_CYCLES + (not dated)) * period:
            continue
        changes = np.diff(_own_part(values, regressors, period))
        phases, count = np.arange(len(changes)) % period, len(changes)
        rounding = np.square(_ROUNDING * abs(values).max()) + sys.float_info.min
        means = np.bincount(phases, changes) / np.bincount(phases)
        left = (np.var(changes - means[phases]) + rounding) / (np.var(changes) + rounding)
        f_statistic = (1 / left - 1) * (count - period) / (period - 1)
        gain = -count * math.log(left) - (period - 1) * math.log(count)  # in the BIC
        convincing = f_statistic > (_LEAST_F_DATED if dated else _LEAST_F) and (
            dated or 1 - left > _LEAST_SHARE_UNDATED
        )
        if convincing and (best == 1 or gain > most):
            best, most = period, gain
    return best


def _own_part(values: Array, regressors: Array, period: int) -> Array:
    """Take out the regressors' effect, as it shows from cycle to cycle, but keep the mean."""
    slopes = unexplained(
        values[period:] - values[:-period], regressors[period:] - regressors[:-period]
    )[1]
    return values - (regressors - regressors.mean(axis=0)) @ slopes
