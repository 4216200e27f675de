"""Reading a series from a file, and showing its forecast."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.cli import display
from sapwood.cli.header import locate
from sapwood.cli.reader import TableFile
from sapwood.cli.spelling import Cells, Spelling
from sapwood.cli.tables import KINDS, positions_of, truth_as_numbers
from sapwood.estimators.files import write_atomically
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import Frame
from sapwood.estimators.series.calendars import PERIOD
from sapwood.estimators.series.observations import Series, known_part, lay_out
from sapwood.estimators.table import Target

_DATE_NAME = re.compile(r"(?i).*(date|time|year|month|day|week|quarter|period).*|ds")
Outlook = list[dict[str, Any]]


class SeriesFile(NamedTuple):
    """What a file holds of a series."""

    known: Series
    future: Frame
    """The regressors on the steps after the last value."""
    date_column: dict[str, str]
    notes: tuple[str, ...]


def read_series(
    path: Path, target: str, date: str | None, columns: Sequence[str], spelling: Spelling
) -> SeriesFile:
    """Read the target, its dates and its regressors."""
    file = TableFile(path, [target])
    file.rows -= file.ends_in_total
    names, output = file.header.names, locate(file.header, target, path)
    inputs = positions_of(file.header, columns, path)
    if output in inputs:
        raise ValueError(f"{names[output]!r} cannot predict itself. Take it out of --columns.")
    if not file.rows:
        raise ValueError(f"{path} has no usable rows: there is nothing below the header. Add some.")
    cells = Cells(file, spelling)
    dating = _find_dates(cells, output) if date is None else locate(file.header, date, path)
    read = cells.read({i: None for i in (*inputs, dating) if i is not None} | {output: "number"})

    regressors = Frame({names[i]: truth_as_numbers(read[i]) for i in inputs}, file.rows)
    dates = None if dating is None else read[dating]
    whole, places = lay_out(Target(names[output], read[output]), regressors, dates)
    known, notes = known_part(whole, places)
    future = whole.part(known.start - whole.start + len(known.values), None).regressors
    if file.ends_in_total:
        notes = ("Skipped the last row, which is labelled as a total.", *notes)
    if dating is None:
        note = "No dates were found, so the rows are taken as they come, oldest first. See --date."
        return SeriesFile(known, future, {}, (note, *notes))
    date_column = {names[dating]: KINDS[read[dating].dtype.kind]}
    return SeriesFile(known, future, date_column, (f"The dates are in {names[dating]!r}.", *notes))


def outlook(fitted: Forecast, steps: int, level: float, future: Frame | None) -> Outlook:
    """Return each step's date, forecast and interval."""
    values, (lower, upper) = fitted.ahead(steps, future), fitted.interval(steps, level, future).T
    when = fitted.labels(fitted.end + np.arange(steps)) if fitted.calendar else range(1, steps + 1)
    names = "date" if fitted.calendar else "ahead", "forecast", "lower", "upper"
    rows = zip(when, values.tolist(), lower.tolist(), upper.tolist(), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def print_outlook(fitted: Forecast, rows: Outlook, level: float) -> None:
    """Print the model, and its forecast as a table."""
    display.print_result(fitted)
    header = [*list(rows[0])[:2], f"lower {100 * level:g}%", f"upper {100 * level:g}%"]
    lines = [
        header,
        *([f"{v:.6g}" if isinstance(v, float) else str(v) for v in r.values()] for r in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print("  ".join(map(str.rjust, line, widths)))


def print_json(fitted: Forecast, rows: Outlook, level: float) -> None:
    """Print the model and its forecast as one JSON object."""
    print(json.dumps({"kind": fitted.kind, **fitted.report(), "level": level, "forecast": rows}))


def write_outlook(path: Path, rows: Outlook) -> None:
    """Write the forecast as CSV. No cell needs quoting."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    write_atomically(path, "".join(",".join(map(str, line)) + "\n" for line in lines))


def _find_dates(cells: Cells, target: int) -> int | None:
    """Dates in the first column or in one with a telling name, or else years that never repeat."""
    years = None
    for position, name in enumerate(cells.file.header.names):
        if position != target and (position == 0 or _DATE_NAME.fullmatch(name)):
            column: NDArray[Any] = cells.read({position: None})[position]
            if column.dtype.kind == "M" or PERIOD.fullmatch(str(column[0])):
                return position
            if (
                name.lower() == "year"
                and column.dtype.kind == "f"
                and len(set(column)) == len(column)
            ):
                years = position
    return years
