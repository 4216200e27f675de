"""An .xlsx workbook whose cells compute the model, so that new inputs give new predictions."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import Any

from xlsxwriter import Workbook

from sapwood.estimators.exports.sheets import FIRST_ROW, SEASON_SHEET, Column, columns_of
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import Frame
from sapwood.language.export.expressions import MAX_EXCEL_ROWS

_WIDTHS = (14, 40)  # of a column, in characters
_RESULT_COLOUR = "#E8F1EC"


def workbook(fitted: Fitted, frame: Frame | None = None) -> bytes:
    """Return the file's content, with the frame's rows or else with an example."""
    if frame and frame.rows >= MAX_EXCEL_ROWS:
        raise ValueError(
            f"There are {frame.rows:,} rows, and a sheet holds {MAX_EXCEL_ROWS - 1:,}. Give fewer."
        )
    columns, content = columns_of(fitted, frame), io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        _fill(book, "Predictions", columns)
        if isinstance(fitted, Forecast):
            _fill(book, SEASON_SHEET, [Column("effect, from step 0 on", fitted.pattern.effects)])
        _fill(book, "About", [Column("A model found by Sapwood", list(_about(fitted)))])
    return content.getvalue()


def _about(fitted: Fitted) -> Iterator[str]:
    yield "Shaded cells are formulas. Change the others, or copy a row down for more predictions."
    for section in fitted.sections():
        yield from ("", *section.equations, *section.lines, *section.warnings)


def _fill(book: Workbook, name: str, columns: Sequence[Column]) -> None:
    """Each cell is written by its type, so that text which starts with = stays text."""
    sheet, top = book.add_worksheet(name), FIRST_ROW - 1
    header = book.add_format({"bold": True, "bottom": 1})
    result = book.add_format({"bg_color": _RESULT_COLOUR})
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm"))
    sheet.freeze_panes(top, 0)
    for place, (title, values, formula) in enumerate(columns):
        sheet.write_string(0, place, title, header)
        sheet.set_column(place, place, min(max(len(title) + 2, _WIDTHS[0]), _WIDTHS[1]))
        for row, value in enumerate(values, top):
            if formula:
                shown = value if _is_finite(value) else "#NUM!"
                sheet.write_formula(row, place, formula(row + 1), result, shown)
            elif isinstance(value, str) and value:
                sheet.write_string(row, place, value)
            elif isinstance(value, datetime):
                sheet.write_datetime(row, place, value, day if value.time() == time() else moment)
            elif value not in (None, "") and _is_finite(value):
                sheet.write_number(row, place, value)


def _is_finite(value: Any) -> bool:
    return isinstance(value, str) or math.isfinite(value)
