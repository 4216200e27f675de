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

from sapwood.estimators.series.lags import STEP, lag_name
from sapwood.estimators.series.trends import Trend
from sapwood.language.formula import Formula

Array = NDArray[np.float64]
Columns = Mapping[str, Array]


@dataclass(frozen=True)
class Recurrence:
    """How a formula steps through a seasonally adjusted series.

    A value is an anchor, which carries the trend, and a departure from it, which is bounded.
    """

    lags: tuple[int, ...]
    trend: Trend
    slope: float
    """Of the line, if that is the trend."""
    bounds: tuple[float, float]
    """On the departure, while the regressors keep to their `ranges`."""
    ranges: dict[str, tuple[float, float]]
    floor: float | None
    """Zero, if the series has never been below it."""

    @cached_property
    def anchor(self) -> Formula:
        """The value from which a departure counts."""
        if self.trend == "walk":
            return Formula.variable(lag_name(self.lags[0]))
        return self.slope * Formula.variable(STEP) if self.trend == "line" else Formula.constant(0)

    def features(self) -> list[Formula]:
        """Return what a search may know of the past. The trend changes none of it."""
        lags = [Formula.variable(lag_name(lag)) for lag in self.lags]
        if self.trend == "line":
            return [lag - self.anchor for lag in lags]
        if self.trend == "level" or len(lags) == 1:
            return lags
        return [*(a - b for a, b in pairwise(lags)), *(lags[0] - lag for lag in lags[2:])]

    def line(self) -> str:
        """Return the trend in words."""
        return {
            "level": "The series is taken to return to a level.",
            "line": f"The series is taken to return to a line that moves {self.slope:+.4g} a step.",
            "walk": "The series is taken to wander, so that each value goes on from the last.",
        }[self.trend]

    def past(self, values: Array, origins: NDArray[np.intp]) -> Array:
        """Return what `run` takes, to start at some indices of a series without gaps."""
        return sliding_window_view(values, self.lags[-1])[origins - self.lags[-1]].T

    def step(self, formula: Formula, columns: Columns) -> tuple[Array, NDArray[np.bool_]]:
        """Return the next values, and which had to be held in. Undefined ones repeat the last."""
        raw = formula(columns)
        anchor = 0.0 if self.trend == "level" else self.anchor(columns)
        middle, half = (self.bounds[0] + self.bounds[1]) / 2, (self.bounds[1] - self.bounds[0]) / 2
        reach = np.full(len(raw), half)
        for name in self.ranges.keys() & set(formula.variables):
            low, high = self.ranges[name]
            further = abs(2 * columns[name] - low - high) / (high - low)
            reach = np.maximum(reach, further * half)
        held = np.clip(raw, anchor + middle - reach, anchor + middle + reach)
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

        `future` gives the columns other than lags at each step, and `noise` an error to add.
        """
        window = deque(past, maxlen=self.lags[-1])
        used = [
            lag for lag in self.lags if lag == self.lags[0] or lag_name(lag) in formula.variables
        ]
        for columns in future:
            values, held = self.step(
                formula, {**columns, **{lag_name(k): window[-k] for k in used}}
            )
            window.append(values if noise is None else values + next(noise))
            yield window[-1], held
