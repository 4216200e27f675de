"""A user's series and its regressors, laid out in order on regular steps."""

from __future__ import annotations

from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.frames import Frame
from sapwood.estimators.series.calendars import Calendar, find_calendar, read_dates
from sapwood.estimators.table import Target

# With more steps than this for each row, the dates are not of one regular series.
MOST_STEPS_PER_ROW = 3


class Series(NamedTuple):
    """A value for every step, NaN where there is none."""

    name: str
    values: NDArray[np.float64]
    regressors: Frame
    """A step that had no row repeats the one before."""
    calendar: Calendar | None
    start: int
    """The position of the first value, counted from the first date of the fit."""

    @property
    def positions(self) -> NDArray[np.intp]:
        """The position of each value."""
        return self.start + np.arange(len(self.values))

    def part(self, first: int, stop: int | None) -> Series:
        """Return the values from one index up to another."""
        rows = np.arange(len(self.values))[first:stop]
        return self._replace(
            values=self.values[rows],
            regressors=taken(self.regressors, rows),
            start=self.start + first,
        )


def taken(frame: Frame, rows: NDArray[np.intp]) -> Frame:
    """Return some rows of a frame."""
    columns = {name: column[rows] for name, column in frame.columns.items()}
    return frame._replace(columns=columns, rows=len(rows), matrix=None)


def matched(
    frame: Frame, dates: NDArray[Any], calendar: Calendar, positions: NDArray[np.intp], least: int
) -> Frame:
    """Return a dated frame's rows for some steps, up to the first that it lacks after `least`."""
    dates = read_dates(dates, calendar)
    if (dates.dtype.kind == "M") == (calendar.unit == "number"):  # They cannot be compared.
        return frame
    rows = dict(zip(calendar.positions(dates).tolist(), range(frame.rows), strict=True))
    found = list(map(rows.get, takewhile(rows.__contains__, positions.tolist())))
    if len(found) < least:
        [date] = calendar.labels(positions[len(found) :][:1])
        raise ValueError(f"X has no row for {date}. Give one for each date, or give X no dates.")
    return taken(frame, np.array(found, np.intp))


def lay_out(
    target: Target,
    regressors: Frame | None,
    dates: NDArray[Any] | None,
    calendar: Calendar | None = None,
    start: int = 0,
) -> tuple[Series, NDArray[np.intp]]:
    """Return the series, and the index in it of each given row. Undated rows begin at `start`."""
    values = target.numbers()
    regressors = regressors or Frame({}, len(values))
    for name, count in (("X", regressors.rows), ("dates", len(values if dates is None else dates))):
        if count != len(values):
            raise ValueError(
                f"{name} has {count:,} rows. Give one for each of the {len(values):,} values."
            )
    if dates is None or len(values) < (1 if calendar else 2):
        return Series(target.name, values, regressors, None, start), np.arange(len(values))

    dates = read_dates(dates, calendar)
    calendar = calendar or find_calendar(dates)
    positions = calendar.positions(dates)
    start, steps = int(positions.min()), int(np.ptp(positions)) + 1
    if steps > MOST_STEPS_PER_ROW * len(values):
        ordered = np.sort(positions)
        before, after = calendar.labels(ordered[np.diff(ordered).argmax() + np.arange(2)])
        raise ValueError(
            f"The {len(values):,} dates span {steps:,} steps, with the longest gap from {before} "
            f"to {after}. Correct the dates, or resample the series to longer steps."
        )
    places = positions - start
    order = np.argsort(places)
    latest = order[np.searchsorted(places[order], np.arange(steps), side="right") - 1]
    spread = np.full(steps, np.nan)
    spread[places] = values
    return Series(target.name, spread, taken(regressors, latest), calendar, start), places


def known_part(series: Series, places: NDArray[np.intp]) -> tuple[Series, tuple[str, ...]]:
    """Return the series from its first value to its last, and lines on what was irregular."""
    known = np.flatnonzero(~np.isnan(series.values))
    if not len(known):
        raise ValueError(f"The series {series.name!r} has no values. Give it some.")
    notes = []
    if (np.diff(places) < 0).any():
        notes.append("The dates were out of order, and have been sorted.")
    if after := len(series.values) - 1 - known[-1]:
        notes.append(f"The last {after:,} steps have no value, so forecasts start with them.")
    series = series.part(int(known[0]), int(known[-1]) + 1)
    if len(gaps := series.positions[np.isnan(series.values)]):
        first = series.calendar.labels(gaps[:1])[0] if series.calendar else f"position {gaps[0]}"
        notes.append(
            f"{len(gaps):,} of {len(series.values):,} steps have no value, the first at {first}. "
            "As a lag, such a step stands for the last value before it."
        )
    return series, tuple(notes)


def carried_forward(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fill each gap with the last value before it, which unlike interpolating reads no future."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
