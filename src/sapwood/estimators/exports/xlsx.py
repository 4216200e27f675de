"""Writing columns of values and formulas as an .xlsx file."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

FIRST_ROW = 2

_LEAST_WIDTH, _MOST_WIDTH = 14, 40  # of a column, in characters
_MOST_BYTES = 2**31 - 1  # of a sheet, in a zip file that every spreadsheet opens
_BYTES_PER_CELL = 100  # enough for its number and its tags
_DAY_ZERO = datetime(1899, 12, 30)
_FIRST_DATE = datetime(1900, 3, 1)  # Excel shows an earlier one a day off, or not at all.
# The first needs rows to be written in order. The second stores GAMMA with the prefix it must have.
_OPTIONS = {"constant_memory": True, "use_future_functions": True}
_STYLES = {
    "header": {"bold": True, "bottom": 1},
    "result": {"bg_color": "#E8F1EC"},
    "day": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm"},
}


class Column(NamedTuple):
    """A header, and the cells below it."""

    title: str
    values: Sequence[Any]
    """What was typed, or what the formula gives, for programs that do not calculate."""
    formula: Callable[[int], str] | None = None
    """From a row's number to its cell's formula."""


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


class _Sheet(Worksheet):
    """It looks for functions that need a prefix once in a column, which saves a third of the time.

    Should XlsxWriter no longer call this method, a workbook is only written more slowly.
    """

    def __init__(self) -> None:
        super().__init__()
        self._plain: set[bytes] = set()

    def _prepare_formula(self, formula: str, *options: Any) -> str:
        on_any_row, bare = formula.encode().translate(None, b"0123456789"), formula[1:]
        if on_any_row in self._plain:
            return bare
        if (prepared := super()._prepare_formula(formula, *options)) == bare:
            self._plain.add(on_any_row)
        return str(prepared)


def xlsx_file(sheets: Mapping[str, Sequence[Column]]) -> bytes:
    """Return the content of a file with these sheets."""
    for columns in sheets.values():
        _check_size(columns)
    content = io.BytesIO()
    with Workbook(content, _OPTIONS) as book:
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name, _Sheet)
            sheet.freeze_panes(1, 0)
            for place, column in enumerate(columns):
                width = min(max(len(column.title) + 2, _LEAST_WIDTH), _MOST_WIDTH)
                sheet.write_string(0, place, column.title, styles["header"])
                sheet.set_column(place, place, width)
            _write_rows(sheet, columns, styles)
    return content.getvalue()


def _check_size(columns: Sequence[Column]) -> None:
    rows = max(len(column.values) for column in columns)
    formulas = sum(len(column.formula(rows + 1)) for column in columns if column.formula)
    if rows > (most := _MOST_BYTES // (formulas + _BYTES_PER_CELL * len(columns))):
        raise ValueError(
            f"There are {rows:,} rows, and a workbook with these formulas holds {most:,}. "
            "Give fewer."
        )


def _write_rows(sheet: Any, columns: Sequence[Column], styles: Mapping[str, Any]) -> None:
    """Each cell is written by its type, so that text which starts with = stays text."""
    for row, values in enumerate(zip_longest(*(column.values for column in columns)), 1):
        for place, (column, value) in enumerate(zip(columns, values, strict=True)):
            if column.formula and value is not None:
                shown = value if isinstance(value, str) or math.isfinite(value) else "#NUM!"
                sheet.write_formula(row, place, column.formula(row + 1), styles["result"], shown)
            elif isinstance(value, float | int) and math.isfinite(value):
                sheet.write_number(row, place, _AllDigits(value))
            elif isinstance(value, str) and value:
                sheet.write_string(row, place, value)
            elif isinstance(value, datetime):
                days = _AllDigits((value - _DAY_ZERO) / timedelta(days=1))
                style = styles["day" if value.time() == time() else "moment"]
                sheet.write_number(row, place, days, style if value >= _FIRST_DATE else None)
