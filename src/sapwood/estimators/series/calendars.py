"""The regular steps on which a series' dates lie."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sapwood.language import cells

Unit = Literal["number", "microsecond", "weekday", "month", "month end"]

# A month or a quarter, such as 2024-01, 2024M01, 2024Q1 or Q1 2024.
_PERIOD = re.compile(
    r"(?im)^(?:(\d{4})(?:(?:-(?=\d\d)|[- ]?M)(\d\d?)|[- ]?Q([1-4]))|Q([1-4])[-/ ]?(\d{4}))$"
)
# Numbers such as 20240131 and 202401 are dates if they lie in these years.
_FIRST_YEAR, _LAST_YEAR = 1600, 2199

_HOUR = 3_600_000_000
_DAY = 24 * _HOUR
# What may come round in a series, in its unit. A year of weeks is taken for 52.
_CYCLES = {
    "microsecond": (_HOUR, _DAY, 7 * _DAY, 364 * _DAY),
    "weekday": (5,),
    "month": (12,),
    "month end": (12,),
}
_LONGEST_PERIOD = 336  # a week of half hours
# Only with this many days is it no accident that none falls on a weekend.
_LEAST_WORKING_DAYS = 10
_OFF_GRID = 0.02  # of a step: years such as 1990.083 are rounded months
_SHORTEST_MONTH = 28  # days
_A_MONDAY = np.datetime64("1970-01-05")


@dataclass(frozen=True)
class Calendar:
    """Position n is at `origin + n * step`, counted in `unit`."""

    unit: Unit
    origin: float
    step: float
    offset: int = 0
    """The microseconds from the start of each month or day."""

    @property
    def periods(self) -> list[int]:
        """The numbers of steps after which such a series commonly repeats."""
        counts = (cycle / self.step for cycle in _CYCLES.get(self.unit, ()))
        return [int(count) for count in counts if count % 1 == 0 and 1 < count <= _LONGEST_PERIOD]

    def positions(self, dates: NDArray[Any]) -> NDArray[np.intp]:
        """Return where each date lies. One between two steps is an error."""
        if (dates.dtype.kind == "M") == (self.unit == "number"):
            kind = "numbers" if self.unit == "number" else "dates"
            raise ValueError(f"The fitted series was indexed by {kind}. Give {kind} here too.")
        exact = (_count(dates, self.unit) - self.origin) / self.step
        positions = np.rint(exact).astype(np.intp)
        off = abs(exact - positions) > _OFF_GRID
        if self.unit == "weekday":
            off |= self.dates(positions) != dates
        if off.any():
            before, after = self.labels(int(np.floor(exact[off.argmax()])) + np.arange(2))
            raise ValueError(
                f"The dates are not evenly spaced: {spelled(dates[off])[0]} falls between the "
                f"steps {before} and {after}. Correct it, or resample the series to regular steps."
            )
        return positions

    def dates(self, positions: NDArray[np.intp]) -> NDArray[Any]:
        """Return the date of each position."""
        counts = self.origin + positions * self.step
        if self.unit == "number":
            return counts
        whole = counts.astype(np.int64)
        if self.unit == "microsecond":
            starts = whole.astype("M8[us]")
        elif self.unit == "weekday":
            starts = np.busday_offset(_A_MONDAY, whole)
        elif self.unit == "month":
            starts = whole.astype("M8[M]")
        else:
            starts = (whole + 1).astype("M8[M]").astype("M8[D]") - np.timedelta64(1, "D")
        return starts.astype("M8[us]") + np.timedelta64(self.offset, "us")

    def labels(self, positions: NDArray[np.intp]) -> list[str]:
        """Return the dates as text."""
        return spelled(self.dates(positions))


def spelled(dates: NDArray[Any]) -> list[str]:
    """Write dates, with a time of day only if some has one."""
    if dates.dtype.kind != "M":
        return [f"{number:.12g}" for number in dates]
    unit = next(
        unit for unit in ("D", "m", "s", "us") if (dates.astype(f"M8[{unit}]") == dates).all()
    )
    return dates.astype(f"M8[{unit}]").astype(str).tolist()


def read_dates(values: NDArray[Any], calendar: Calendar | None = None) -> NDArray[Any]:
    """Return moments, or numbers such as years. Each must be there, and only once."""
    if (gaps := cells.empty(values)).any():
        raise ValueError(f"The date is empty in {gaps.sum():,} of the rows. Give every row one.")
    try:
        if values.dtype.kind in "iuf":
            dates: Any = cells.as_numbers(values)
            dates = dates if calendar and calendar.unit == "number" else from_digits(dates)
        elif values.dtype.kind == "O":
            moments = np.array(list(map(_moment, values)), dtype=object)
            offsets = [m.utcoffset() if getattr(m, "tzinfo", None) else 0 for m in moments]
            dates = on_steady_clock(cells.as_dates(moments), np.array(offsets, "m8[us]"))
        else:
            dates = cells.as_dates(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The dates cannot be read ({error}). Write them as 2024-01-31.") from None
    if not np.isfinite(dates).all():
        raise ValueError("A date is infinite. Give every row a real one.")
    ordered = np.sort(dates)
    if (repeated := ordered[1:] == ordered[:-1]).any():
        raise ValueError(
            f"The date {spelled(ordered[1:][repeated])[0]} occurs more than once. "
            "Keep one row for each date, and fit different series one at a time."
        )
    return dates


def find_calendar(dates: NDArray[Any]) -> Calendar:
    """Return the calendar whose step is the commonest between some dates, of two or more."""
    dates = np.sort(dates)
    unit, offset = _unit_of(dates)
    counts = _count(dates, unit)
    steps, times = np.unique(np.diff(counts), return_counts=True)
    step = steps[times.argmax()]
    if unit == "number":  # Rounding in the dates must not add up.
        step = np.ptp(counts) / np.rint(np.diff(counts) / step).sum()
    return Calendar(unit, float(counts[0]), float(step), offset)


def on_steady_clock(local: NDArray[Any], offsets: NDArray[Any]) -> NDArray[Any]:
    """Return local times or UTC, whichever keeps the steps even where the clocks change."""
    both = local, local - offsets
    days = np.unique(local.astype("M8[D]"))
    local_times, utc_times = (len(np.unique(each - each.astype("M8[D]"))) for each in both)
    return both[len(days) < len(local) or utc_times < local_times]


def from_digits(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Return numbers such as 20240131 or 202401 as moments, and any others as they are."""
    digits = numbers * 100 + 1 if (numbers < 1e6).all() else numbers
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    is_date = (abs(month - 6.5) < 6) & (abs(day - 16) < 16) & (digits % 1 == 0)
    if not (is_date & (year >= _FIRST_YEAR) & (year <= _LAST_YEAR)).all():
        return numbers
    spelled = map("{:.0f}-{:02.0f}-{:02.0f}".format, year, month, day)
    return np.array(list(spelled), dtype="M8[us]")


def first_days(lines: str) -> str:
    """Write each line that is a month or a quarter as its first day."""

    def first_day(period: re.Match[str]) -> str:
        year, month, quarter, quarter_before, year_after = period.groups()
        month = month or 3 * int(quarter or quarter_before) - 2
        return f"{year or year_after}-{int(month):02}-01"

    return _PERIOD.sub(first_day, lines)


def _moment(cell: Any) -> Any:
    return datetime.fromisoformat(first_days(cell)) if isinstance(cell, str) else cell


def _unit_of(dates: NDArray[Any]) -> tuple[Unit, int]:
    if dates.dtype.kind != "M":
        return "number", 0
    days, months = dates.astype("M8[D]"), dates.astype("M8[M]")
    in_day, in_month = (dates - days).astype(np.int64), (dates - months).astype(np.int64)
    if not np.ptp(in_day):
        if ((days + np.timedelta64(1, "D")).astype("M8[M]") > months).all():
            return "month end", int(in_day[0])
        if not np.ptp(in_month):
            return "month", int(in_month[0])
        daily = np.median(np.diff(days).astype(np.int64)) == 1
        if daily and len(days) >= _LEAST_WORKING_DAYS and np.is_busday(days).all():
            return "weekday", int(in_day[0])
    # One date in each month, such as its first working day, unless the steps are even in days.
    gaps = np.diff(days).astype(np.int64)
    if np.diff(months).all() and np.median(gaps) >= _SHORTEST_MONTH and (gaps % gaps.min()).any():
        return "month", min(int(np.median(in_month)) // _DAY, _SHORTEST_MONTH - 1) * _DAY
    return "microsecond", 0


def _count(dates: NDArray[Any], unit: Unit) -> NDArray[np.float64]:
    if unit == "weekday":
        return np.busday_count(_A_MONDAY, dates.astype("M8[D]")).astype(np.float64)
    return (dates.astype("M8[M]") if unit.startswith("month") else dates).astype(np.float64)
