"""Running a formula forward on its own results, within bounds that keep it from exploding."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sapwood.estimators.series.lags import SMOOTHED, STEP, lag_name, smoothing_weights
from sapwood.estimators.series.trends import Trend
from sapwood.language.balancing import balanced
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter

Array = NDArray[np.float64]
Columns = Mapping[str, Array]

_LEAST_WEIGHT = 1e-20  # A lag with less adds nothing to a sum, and may be too small for float32.


@dataclass(frozen=True)
class Recurrence:
    """How a formula steps through a seasonally adjusted series.

    A value is an anchor, which carries the trend, and a departure from it, which is bounded. Under
    growth the departure is a factor.
    """

    lags: tuple[int, ...]
    trend: Trend
    slope: float
    """Of the line, if that is the trend."""
    bounds: tuple[float, float] | None
    """On the departure, while the regressors keep to their `ranges`. An exact law has none."""
    ranges: dict[str, tuple[float, float]]
    floor: float | None
    """Zero, if the series has never been below it."""
    smoothing: float = 1.0
    """As `smoothing_weights` takes it."""

    @property
    def grows(self) -> bool:
        """Whether changes are in proportion to the level."""
        return self.trend == "growth"

    @property
    def wanders(self) -> bool:
        """Whether each value goes on from those before it."""
        return self.trend in ("walk", "growth")

    @cached_property
    def anchor(self) -> Formula:
        """The value from which a departure counts."""
        if self.wanders:
            return Formula.variable(lag_name(self.lags[0]))
        line = Parameter(self.slope) * Formula.variable(STEP)
        return line if self.trend == "line" else Formula.constant(0)

    @cached_property
    def smoothed(self) -> Formula:
        """The smoothed level, in terms of the lags."""
        weights = smoothing_weights(self.lags, self.smoothing).tolist()
        terms = [
            weight * Formula.variable(lag_name(lag))
            for weight, lag in zip(weights, self.lags, strict=True)
            if weight > _LEAST_WEIGHT
        ]
        return balanced(sum(terms[1:], terms[0]))

    @property
    def origin(self) -> Formula | None:
        """The value whose departures a search explains."""
        if self.wanders and self.smoothing < 1:
            return Formula.variable(SMOOTHED)
        return None if self.trend == "level" else self.anchor

    def features(self) -> list[Formula]:
        """Return what a search may know of the past. The trend changes none of it."""
        lags = [Formula.variable(lag_name(lag)) for lag in self.lags]
        levels = [Formula.variable(SMOOTHED)] * (self.smoothing < 1)
        if self.trend == "line":
            return [lag - self.anchor for lag in (*lags, *levels)]
        if self.trend == "level" or len(lags) == 1:
            return lags + levels
        pairs = [*pairwise(lags), *((lags[0], lag) for lag in (*lags[2:], *levels))]
        return [a / b if self.grows else a - b for a, b in pairs]

    def lines(self, formula: Formula) -> list[str]:
        """Return the trend in words, and the smoothed level if a formula reads it."""
        trend = {
            "level": "The series is taken to return to a level.",
            "line": f"The series is taken to return to a line that moves {self.slope:+.4g} a step.",
            "walk": "The series is taken to wander, so that each value goes on from the last.",
            "growth": "The series is taken to change in proportion to its level.",
        }[self.trend]
        smoothed = (
            f"{SMOOTHED} is a mean of the lags up to {lag_name(self.lags[-1])}, in which each step "
            f"back has {1 - self.smoothing:.2g} of the weight."
        )
        return [trend, *[smoothed] * self.reads_smoothed(formula)]

    def reads_smoothed(self, formula: Formula) -> bool:
        """Return whether a formula has the smoothed level. With one lag there is none."""
        return len(self.lags) > 1 and SMOOTHED in formula.variables

    def past(self, values: Array, origins: NDArray[np.intp]) -> Array:
        """Return what `run` takes, to start at some indices of a series without gaps."""
        return sliding_window_view(values, self.lags[-1])[origins - self.lags[-1]].T

    @np.errstate(over="ignore", invalid="ignore")
    def step(self, formula: Formula, columns: Columns) -> tuple[Array, NDArray[np.bool_]]:
        """Return the next values, and which had to be held in. Undefined ones repeat the last."""
        raw = formula(columns)
        held = raw
        if self.bounds:
            anchor = 0.0 if self.trend == "level" else self.anchor(columns)
            middle, half = sum(self.bounds) / 2, (self.bounds[1] - self.bounds[0]) / 2
            reach = np.full(len(raw), half)
            for name in self.ranges.keys() & set(formula.variables):
                low, high = self.ranges[name]
                further = abs(2 * columns[name] - low - high) / (high - low)
                reach = np.maximum(reach, further * half)
            ends = np.array([middle - reach, middle + reach])
            held = np.clip(raw, *(anchor * ends if self.grows else anchor + ends))
        held = np.where(np.isnan(raw), columns[lag_name(self.lags[0])], held)
        return held, held != raw

    def run(
        self,
        formula: Formula,
        past: Array,
        future: Iterable[Columns],
        noise: Iterator[Array] | None = None,
    ) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
        """Yield each `step` of some paths. `past` has their latest values, a row for each step.

        `future` gives the columns other than lags at each step, and `noise` an error to add,
        which under growth is one of the logarithm.
        """
        window = deque(past, maxlen=self.lags[-1])
        smooths = self.reads_smoothed(formula)
        read = {lag_name(self.lags[0]), *formula.variables}
        used = [lag for lag in self.lags if smooths or lag_name(lag) in read]
        for given in future:
            columns = {**given, **{lag_name(k): window[-k] for k in used}}
            if smooths:
                columns[SMOOTHED] = self.smoothed(columns)
            values, held = self.step(formula, columns)
            if noise is not None:
                values = values * np.exp(next(noise)) if self.grows else values + next(noise)
            window.append(values)
            yield values, held
