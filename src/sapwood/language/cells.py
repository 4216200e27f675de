"""Columns of numbers, text or dates, with empty cells, and the values of readings on them.

Each `as_...` function takes a column in any form that `as_array` gives it, and raises
ValueError or TypeError if it holds something else.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.language.readings import Reading

EXACT_WHOLE = 2**53
"""From here on, float64 cannot tell all whole numbers apart."""

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_DAY, _HOUR, _SECOND = np.timedelta64(1, "D"), np.timedelta64(1, "h"), np.timedelta64(1, "s")
_A_MONDAY = np.datetime64("1970-01-05")


def as_frame(X: Any) -> Any:
    """Return a pandas, polars or Arrow table as a Narwhals frame, and None for anything else."""
    if not hasattr(X, "columns"):
        return None
    import narwhals as nw

    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        [(name, count)] = Counter(getattr(X, "column_names", X.columns)).most_common(1)
        raise ValueError(f"{count} columns are named {name!r}. Give each its own name.") from None
    return frame if isinstance(frame, nw.DataFrame) else None


def as_array(values: Any) -> NDArray[Any]:
    """Return an array in which masked cells are empty, and numbers beside text are numbers."""
    if np.ma.is_masked(values):
        kind = values.dtype.kind
        cells = (
            values.data if kind in "fmM" else values.data.astype(float if kind in "biu" else "O")
        )
        return np.where(values.mask, np.array(None, cells.dtype), cells)
    dtype = getattr(values, "dtype", None)
    is_plain = isinstance(dtype, np.dtype) or getattr(dtype, "is_numeric", bool)()  # It saves time.
    if hasattr(values, "to_numpy") and not is_plain:
        values = _from_series(values)
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind in "UT" else array


def _from_series(values: Any) -> Any:
    """Convert the types that NumPy lacks. A time in a zone becomes what the clock showed there."""
    import narwhals as nw

    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return values
    dtype = series.dtype
    if getattr(dtype, "time_zone", None):
        return series.dt.replace_time_zone(None).to_numpy()
    if not series.implementation.is_pandas_like():
        # Arrow's own conversion gives an empty category the label of another. That of Narwhals
        # pads every text of polars to the length of the longest.
        return np.array(series.to_list(), object) if dtype == nw.Categorical else values.to_numpy()
    if dtype == nw.Unknown and hasattr(values.array, "start_time"):  # pandas' periods
        return values.dt.start_time
    if hasattr(getattr(values.dtype, "categories", values.array), "mid"):  # pd.cut's intervals
        return values.map(str, na_action="ignore")
    return values


def empty(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the cells that are None, NaN, NaT, pandas' NA or the empty text."""
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype.kind in "biu":
        return np.zeros(len(values), dtype=bool)
    if set(map(type, values)) == {str}:
        return values == ""
    return np.fromiter(map(_is_empty, values.tolist()), bool, len(values))


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return numbers, or NaN if empty. False and True are 0 and 1, and durations seconds."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind == "m":
        return values / _SECOND
    if values.dtype.kind in "Mc":
        raise ValueError(f"its cells are {values.dtype}")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        cells = np.where(empty(values), None, values).tolist()  # type: ignore[call-overload]
        return np.array(
            [c.total_seconds() if isinstance(c, timedelta) else c for c in cells], float
        )


def as_text(values: NDArray[Any], labels: Collection[Any] = ()) -> NDArray[np.object_]:
    """Return Python strings, with "" for empty cells.

    Whole numbers count as text if they, or the `labels` to compare them with, are long codes.
    """
    if values.dtype.kind != "O":
        values = values.astype(str).astype(object) if values.dtype.kind in "SUT" else values
    kinds = set(map(type, values)) if values.dtype.kind == "O" else set()
    if kinds == {str}:
        return values
    blank = empty(values)
    has_text = blank.all() or any(issubclass(kind, str) for kind in kinds)
    if not (has_text or are_long_codes(values[~blank], labels)):
        raise ValueError(f"it has the cell {values[blank.argmin()]}")
    return np.array(list(map(str, np.where(blank, "", values.astype(object)))), dtype=object)


def are_long_codes(cells: Collection[Any], labels: Collection[Any] = ()) -> bool:
    """Return whether the cells are whole numbers, and float64 would merge some or the labels."""
    known = (int(label) for label in labels if str(label).removeprefix("-").isdecimal())
    is_whole = all(isinstance(cell, int | np.integer) for cell in cells)
    return is_whole and any(abs(int(code)) >= EXACT_WHOLE for code in (*cells, *known))


def as_dates(values: NDArray[Any]) -> NDArray[np.datetime64]:
    """Return moments, with NaT for empty cells. Text is ISO 8601. Each keeps its local time."""
    if values.dtype.kind == "M":
        return values.astype("datetime64[us]", copy=False)
    filled = ~empty(values)
    moments = np.full(len(values), np.datetime64("NaT", "us"))
    moments[filled] = np.array(list(map(_microseconds, values[filled].tolist())), "datetime64[us]")
    return moments


def convert(values: NDArray[Any], kind: str, labels: Collection[Any] = ()) -> NDArray[Any]:
    """Return a column as a "number", "text" or "date" column. `labels` are as in `as_text`."""
    if kind == "text":
        return as_text(values, labels)
    return as_numbers(values) if kind == "number" else as_dates(values)


PLURALS = {"number": "numbers", "text": "text", "date": "dates"}


def read(reading: Reading, values: NDArray[Any]) -> NDArray[np.float64]:
    """Return a reading's value on each cell of its column."""
    if reading.needs is None:
        return empty(values).astype(np.float64)
    try:
        cells = convert(values, reading.needs, reading.labels)
    except (TypeError, ValueError) as error:
        expected = PLURALS[reading.needs]
        raise ValueError(f"Column {reading.name!r} must hold {expected}: {error}.") from None
    return read_converted(reading, cells)


def read_converted(reading: Reading, cells: NDArray[Any]) -> NDArray[np.float64]:
    """Do as `read`, on what `convert` returned."""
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
    return ((cell.replace(tzinfo=None) if cell.tzinfo else cell) - _EPOCH) // _MICROSECOND
