"""Forecasting: a formula for each value of a series, from the values before it."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators import summary
from sapwood.estimators.constant_words import constant_lines
from sapwood.estimators.encoding import Input
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.frames import Frame, converted, listed
from sapwood.estimators.series import lags as lagging
from sapwood.estimators.series.backtest import Backtest
from sapwood.estimators.series.calendars import Calendar
from sapwood.estimators.series.observations import Series, carried_forward, lay_out
from sapwood.estimators.series.recurrence import Recurrence
from sapwood.estimators.series.seasons import Season
from sapwood.estimators.table import Target
from sapwood.language.checks import SettingError, is_whole
from sapwood.language.formula import Formula

Array = NDArray[np.float64]

MOST_STEPS = 10_000
_HIGHEST_LEVEL = 0.99  # A model keeps too few quantiles of its errors for more.
_PATHS = 4_000  # These place the ends of a 95% interval to about 2% of its half width.


def check_steps(steps: Any) -> None:
    """Refuse a horizon that is no count, or is past the limit."""
    if not (is_whole(steps, 1) and steps <= MOST_STEPS):
        raise SettingError("steps", steps, f"a whole number from 1 to {MOST_STEPS:,}")


def check_level(level: Any) -> None:
    """Refuse a level that the stored errors cannot give."""
    if not (isinstance(level, Real) and 0 < float(level) <= _HIGHEST_LEVEL):
        expected = f"a probability above 0 and up to {_HIGHEST_LEVEL}, such as 0.95"
        raise SettingError("level", level, expected)


@dataclass(frozen=True, kw_only=True)
class Forecast(Fitted):
    """A fitted forecaster. Its formula and its lags are of the seasonally adjusted series."""

    kind: ClassVar[str] = "forecaster"
    row_by_row: ClassVar[bool] = False

    lags: int | tuple[int, ...] | None
    season: int | str | None
    trend: str
    """These three are as the user gave them, and the next two as they were settled."""
    pattern: Season
    recurrence: Recurrence
    calendar: Calendar | None
    start: int
    end: int
    """The positions of the first value, and of the first forecast."""
    past: tuple[float, ...]
    """The last adjusted values."""
    last_regressors: dict[str, float | None]
    errors: tuple[tuple[float, ...], ...]
    """For each formula of the front, evenly spaced quantiles of its one-step errors."""
    backtest: Backtest | None = None
    date_column: dict[str, str] = field(default_factory=dict)
    """The name of a file's column of dates, if there was one, with what it held."""

    def __post_init__(self) -> None:
        """Refuse parts that do not fit together, as those of a damaged file may not."""
        formulas, lags = len(self.results[0].front), self.recurrence.lags
        if len(self.past) != max(lags) or min(lags) < 1 or len(self.errors) != formulas:
            raise ValueError("the last values or the errors do not match the formulas")
        if not self.pattern.effects or (self.backtest and not self.backtest.horizons):
            raise ValueError("the season or the backtest is empty")
        counts = (self.start, self.end, self.calendar.offset if self.calendar else 0)
        if max(map(abs, counts)) > sys.maxsize:
            raise ValueError("a position is out of range")

    @property
    def regressors(self) -> dict[str, str]:
        """The regressors that the formula reads, now or a step back, with what each holds."""
        origins = {lagging.earlier_name(name): name for name in self.last_regressors}
        own = {lagging.STEP, *map(lagging.lag_name, self.recurrence.lags)}
        used = {name: kind for name, kind in super().required.items() if name not in own}
        return {origins.get(name, name): kind for name, kind in used.items()}

    @property
    def required(self) -> dict[str, str]:
        return {self.results[0].target: "number", **self.date_column, **self.regressors}

    def ahead(self, steps: int, future: Frame | None = None) -> Array:
        """Return the next values. `future` has the regressors' values on those steps."""
        paths = list(self._paths(steps, future, 1))
        if held := [step for step, (_, held) in enumerate(paths, 1) if held[0]]:
            logging.getLogger("sapwood").warning(
                f"The formula leaves the series' bounds on {len(held):,} of the steps, "
                f"first {held[0]:,} ahead. The forecast is held within them."
            )
        return np.concatenate([values for values, _ in paths])

    def adjusted(self, steps: int, future: Frame | None = None) -> Array:
        """Return the next values as the formula gives them, before their season is put back."""
        return np.concatenate([values for values, _ in self._adjusted_paths(steps, future, 1)])

    def interval(self, steps: int, level: float, future: Frame | None = None) -> Array:
        """Return the lower and upper end on each step, from paths with resampled errors."""
        check_level(level)
        result, random = self.results[0], np.random.default_rng(self.results[0].seed)
        errors = np.resize(self.errors[result.front.index(result.selected)], _PATHS)
        paths = self._paths(steps, future, _PATHS, map(random.permutation, repeat(errors)))
        ranks, shares = np.linspace(0, 1, _PATHS), [(1 - level) / 2, (1 + level) / 2]
        # These are quantiles. `np.quantile` would take longer than the step itself.
        ends = np.array([np.interp(shares, ranks, np.sort(values)) for values, _ in paths])
        middle = np.concatenate([values for values, _ in self._paths(steps, future, 1)])
        return np.column_stack([np.minimum(ends[:, 0], middle), np.maximum(ends[:, 1], middle)])

    def rolling(self, series: Series, origins: NDArray[np.intp], steps: int) -> Iterator[Array]:
        """Yield the forecasts from some indices of a series, one step ahead, two and so on."""
        filled = carried_forward(self.pattern.removed(series.values, series.positions))
        outside = self._outside(lagging.outside_frame(series, list(self.last_regressors)))
        rows = [np.minimum(origins + step, len(filled) - 1) for step in range(steps)]
        columns = outside | {lagging.STEP: series.positions.astype(np.float64)}
        future = ({name: column[row] for name, column in columns.items()} for row in rows)
        paths = self.recurrence.run(self._formula, self.recurrence.past(filled, origins), future)
        for row, (values, _) in zip(rows, paths, strict=True):
            yield self._restored(values, series.start + row)

    def one_step(
        self, target: Target, regressors: Frame | None, dates: Any, start: int = 0
    ) -> Array:
        """Return the forecast of each row from those before it, or NaN if it lacks a lag."""
        series, places = lay_out(target, regressors, dates, self.calendar, start)
        forecasts, known = np.full(len(series.values), np.nan), ~np.isnan(series.values)
        origins = (
            np.arange(known.argmax() + len(self.past), len(known)) if known.any() else places[:0]
        )
        if len(origins):
            forecasts[origins] = next(self.rolling(series, origins, 1))
        return forecasts[places]

    def predictions(self, frame: Frame) -> dict[str, NDArray[Any]]:
        name, dates = self.results[0].target, next(map(frame.columns.get, self.date_column), None)
        return {"prediction": self.one_step(Target(name, frame.columns[name]), frame, dates)}

    def sections(self, first_row: int = 0) -> list[summary.Section]:
        [result] = self.results
        section = summary.section_of(result, first_row)
        test = self.backtest.lines() if self.backtest else ["No steps were held out for a test."]
        lines = [
            *self.pattern.lines(result.target, self.end),
            self.recurrence.line(),
            section.lines[0].replace("rows", "steps, one ahead"),
            *test,
            *constant_lines(result),
            *summary.search_lines(result)[1:],
        ]
        warnings = [*summary.no_relation_lines(result, result.target), *self._outlier_lines()]
        return [section._replace(lines=lines, warnings=warnings)]

    def report(self, first_row: int = 0) -> dict[str, Any]:
        report, test = super().report(first_row), self.backtest
        del report["test_loss"], report["test_r2"]
        return report | {
            "lags": self.recurrence.lags,
            "trend": self.recurrence.trend,
            "season": vars(self.pattern) if self.pattern.period > 1 else None,
            "test_rows": test.rows if test else 0,
            "backtest": [horizon._asdict() for horizon in test.horizons] if test else [],
        }

    def labels(self, positions: NDArray[np.intp]) -> list[str]:
        """Return the dates of some positions as text, or without dates the positions."""
        return self.calendar.labels(positions) if self.calendar else list(map(str, positions))

    @property
    def _formula(self) -> Formula:
        return self.encoding.encoded(self.results[0].selected.formula)

    def _outlier_lines(self) -> list[str]:
        if not (outliers := self.results[0].outliers):
            return []
        places = listed(self.labels(self.start + np.array(outliers, dtype=np.intp)))
        advice = "Check them, and empty the cells that are wrong."
        return [f"The formula misses these steps grossly: {places}. {advice}"]

    def _outside(self, frame: Frame) -> dict[str, Array]:
        """The formula's inputs that come from regressors, under the names that it has for them."""
        if lacking := [name for name in self.regressors if name not in frame.columns]:
            raise ValueError(
                f"The formula reads {listed(lacking)}. Give X, with a row for each step."
            )
        nodes = self.results[0].selected.formula.nodes
        leaves = [
            n
            for n in nodes
            if isinstance(n, Input) and self.encoding.variables[n].name in self.recurrence.ranges
        ]
        values = self.encoding.values([Formula([leaf]) for leaf in leaves], frame)
        return {self.encoding.variables[n].name: v for n, v in zip(leaves, values, strict=True)}

    def _paths(
        self, steps: int, future: Frame | None, count: int, noise: Iterator[Array] | None = None
    ) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
        paths = self._adjusted_paths(steps, future, count, noise)
        for position, (values, held) in enumerate(paths, self.end):
            yield self._restored(values, position), held

    def _adjusted_paths(
        self, steps: int, future: Frame | None, count: int, noise: Iterator[Array] | None = None
    ) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
        check_steps(steps)
        future = future or Frame({}, int(steps))
        if future.rows < steps:
            raise ValueError(
                f"X has {future.rows:,} rows. Give one for each of the {steps:,} steps."
            )
        earlier = {
            lagging.earlier_name(name): np.append(
                np.nan if last is None else last,
                converted(name, future.columns[name], "number")[:-1],
            )
            for name, last in self.last_regressors.items()
            if name in future.columns
        }
        positions = self.end + np.arange(int(steps))
        columns = self._outside(future._replace(columns=earlier | future.columns))
        columns[lagging.STEP] = positions.astype(np.float64)
        each = ({n: np.full(count, c[k]) for n, c in columns.items()} for k in range(int(steps)))
        past = np.broadcast_to(np.array(self.past)[:, None], (len(self.past), count))
        return self.recurrence.run(self._formula, past, each, noise)

    def _restored(self, adjusted: Array, positions: Any) -> Array:
        values, floor = self.pattern.restored(adjusted, positions), self.recurrence.floor
        return values if floor is None else np.maximum(values, floor)
