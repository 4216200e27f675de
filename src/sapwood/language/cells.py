"""Columns of numbers, text or dates, with empty cells, and the values of readings on them.

Each `as_...` function takes a column in any form that NumPy, pandas or polars gives it, and raises
ValueError or TypeError if it holds something else.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.language.readings import Reading

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_DAY, _HOUR = np.timedelta64(1, "D"), np.timedelta64(1, "h")
_A_MONDAY = np.datetime64("1970-01-05")


def as_array(values: Any) -> NDArray[Any]:
    """Return an array in which numbers that stood beside text are still numbers."""
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind in "UT" else array


def empty(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the cells that are None, NaN, NaT, pandas' NA or the empty text."""
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype.kind in "biu":
        return np.zeros(len(values), dtype=bool)
    return np.fromiter(map(_is_empty, values.tolist()), bool, len(values))


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return numbers, with NaN for empty cells. False and True are 0 and 1."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind in "mMc":
        raise ValueError(f"its cells are {values.dtype}")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        return np.where(empty(values), None, values).astype(np.float64)  # type: ignore[call-overload]


def as_text(values: NDArray[Any]) -> NDArray[np.object_]:
    """Return Python strings, with "" for empty cells."""
    if values.dtype.kind != "O":
        values = values.astype(str).astype(object) if values.dtype.kind in "SUT" else values
    kinds = set(map(type, values)) if values.dtype.kind == "O" else set()
    if kinds == {str}:
        return values
    blank = empty(values)
    if not blank.all() and not any(issubclass(kind, str) for kind in kinds):
        raise ValueError(f"it has the cell {values[blank.argmin()]}")
    return np.array(list(map(str, np.where(blank, "", values.astype(object)))), dtype=object)


def as_dates(values: NDArray[Any]) -> NDArray[np.datetime64]:
    """Return moments, with NaT for empty cells. Text is ISO 8601, and time zones become UTC."""
    if values.dtype.kind == "M":
        return values.astype("datetime64[us]", copy=False)
    filled = ~empty(values)
    moments = np.full(len(values), np.datetime64("NaT", "us"))
    moments[filled] = np.array(list(map(_microseconds, values[filled].tolist())), "datetime64[us]")
    return moments


CONVERSIONS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "number": as_numbers,
    "text": as_text,
    "date": as_dates,
}
PLURALS = {"number": "numbers", "text": "text", "date": "dates"}


def read(reading: Reading, values: NDArray[Any]) -> NDArray[np.float64]:
    """Return a reading's value on each cell of its column."""
    if reading.needs is None:
        return empty(values).astype(np.float64)
    try:
        cells = CONVERSIONS[reading.needs](values)
    except (TypeError, ValueError) as error:
        expected = PLURALS[reading.needs]
        raise ValueError(f"Column {reading.name!r} must hold {expected}: {error}.") from None
    return read_converted(reading, cells)


def read_converted(reading: Reading, cells: NDArray[Any]) -> NDArray[np.float64]:
    """Do as `read`, on what one of `CONVERSIONS` returned."""
    if reading.kind == "missing":
        return (cells == "" if cells.dtype.kind == "O" else np.isnan(cells)).astype(np.float64)
    if reading.kind == "equals":
        return (cells == reading.argument).astype(np.float64)
    if reading.kind == "by":
        return _looked_up(reading, cells)
    numbers = cells if reading.kind == "number" else _date_part(reading, cells)
    return np.where(np.isnan(cells), np.nan if reading.fill is None else reading.fill, numbers)


def _looked_up(reading: Reading, cells: NDArray[Any]) -> NDArray[np.float64]:
    if cells.dtype.kind == "O":
        known = dict(reading.constants)
        return np.array([known.get(cell, np.nan) for cell in cells.tolist()], dtype=np.float64)
    labels, values = np.array(sorted(reading.constants)).T
    places = np.searchsorted(labels[:-1], cells)
    return np.where(labels[places] == cells, values[places], np.nan)


def _date_part(reading: Reading, moments: NDArray[np.datetime64]) -> NDArray[Any]:
    days = moments.astype("datetime64[D]")
    match reading.kind:
        case "days":
            return (moments - np.datetime64(str(reading.argument))) / _DAY
        case "month":
            return moments.astype("datetime64[M]").astype(np.int64) % 12 + 1
        case "hour":
            return (moments - days) / _HOUR
    weekday = (days - _A_MONDAY).astype(np.int64) % 7 + 1
    return weekday if reading.kind == "weekday" else weekday > 5


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str | bytes):
        return not cell
    return cell is None or (
        (cell != cell) is not False and str(cell) in ("nan", "NaT", "<NA>", "NaN")
    )


def _microseconds(cell: Any) -> int:
    if isinstance(cell, np.datetime64):
        return int(cell.astype("datetime64[us]").astype(np.int64))
    if isinstance(cell, str):
        cell = datetime.fromisoformat(cell)
    elif not isinstance(cell, date):
        raise ValueError(f"it has the cell {cell}")
    elif not isinstance(cell, datetime):
        cell = datetime(cell.year, cell.month, cell.day)
    return (cell - (_EPOCH.replace(tzinfo=UTC) if cell.tzinfo else _EPOCH)) // _MICROSECOND
