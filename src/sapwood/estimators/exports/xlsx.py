"""Writing columns of values and formulas as an .xlsx file.

XlsxWriter makes the file, with its styles and headers. The rows below them are written here, as
text, because its call for each cell takes several times as long on a large table.
"""

from __future__ import annotations

import html
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter import Workbook

from sapwood.language.export.excel import column_letters

FIRST_ROW = 2

_LEAST_WIDTH, _MOST_WIDTH = 14, 40  # of a column, in characters
_MOST_LETTERS = 32_767  # in a cell: Excel's limit
_MOST_BYTES = 2**31 - 1  # of a sheet, in a zip file that every spreadsheet opens
_BYTES_PER_CELL = 100  # enough for its number and its tags
_DAY_ZERO = datetime(1899, 12, 30)
_STYLES = {
    "result": {"bg_color": "#E8F1EC"},
    "day": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm"},
}
# The format spells a character that XML lacks as _xHHHH_, and so also the _ of text like that.
_SPELLED_IN_HEX = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Column(NamedTuple):
    """A header, and the cells below it."""

    title: str
    values: Sequence[Any]
    """What was typed, or what the formula gives, for programs that do not calculate."""
    formula: Callable[[int], str] | None = None
    """From a row's number to its cell's formula."""


def xlsx_file(sheets: Mapping[str, Sequence[Column]]) -> bytes:
    """Return the content of a file with these sheets."""
    for columns in sheets.values():
        _check_size(columns)
    outline, styles = _outline(sheets)
    parts = {f"xl/worksheets/sheet{k}.xml": each for k, each in enumerate(sheets.values(), 1)}
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name in outline.namelist():
            xml = outline.read(name).decode()
            with io.TextIOWrapper(archive.open(name, "w"), "utf-8", newline="") as file:
                file.writelines(_with_rows(xml, parts[name], styles) if name in parts else [xml])
    return content.getvalue()


def _check_size(columns: Sequence[Column]) -> None:
    rows = max(len(column.values) for column in columns)
    formulas = sum(len(column.formula(rows + 1)) for column in columns if column.formula)
    if rows > (most := _MOST_BYTES // (formulas + _BYTES_PER_CELL * len(columns))):
        raise ValueError(
            f"There are {rows:,} rows, and a workbook with these formulas holds {most:,}. "
            "Give fewer."
        )


def _outline(sheets: Mapping[str, Sequence[Column]]) -> tuple[ZipFile, dict[str, int]]:
    """The file with only its headers, and the number that it gives to each of `_STYLES`."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        header = book.add_format({"bold": True, "bottom": 1})
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for place, column in enumerate(columns):
                width = min(max(len(column.title) + 2, _LEAST_WIDTH), _MOST_WIDTH)
                sheet.write_string(0, place, column.title, header)
                sheet.set_column(place, place, width)
            for row, style in enumerate(styles.values(), 1):  # Only a style in use is numbered.
                sheet.write_blank(row, 0, None, style)
    return ZipFile(content), {name: style.xf_index for name, style in styles.items()}


def _with_rows(xml: str, columns: Sequence[Column], styles: Mapping[str, int]) -> Iterator[str]:
    """A sheet of the outline, with the columns' cells in place of whatever follows its header."""
    corner = f"{column_letters(len(columns) - 1)}{1 + max(len(c.values) for c in columns)}"
    head = xml.partition("</row>")[0]
    yield re.sub('<dimension ref="[^"]*"', f'<dimension ref="A1:{corner}"', head) + "</row>"
    cells = (_cells(column, column_letters(k), styles) for k, column in enumerate(columns))
    for row, parts in enumerate(zip_longest(*cells, fillvalue=""), FIRST_ROW):
        yield f'<row r="{row}">{"".join(parts)}</row>'
    yield xml[xml.index("</sheetData>") :]


def _cells(column: Column, letter: str, styles: Mapping[str, int]) -> Iterator[str]:
    """Each cell is written by its type, so that text which starts with = stays text."""
    for row, value in enumerate(column.values, FIRST_ROW):
        start = f'<c r="{letter}{row}"'
        if column.formula:
            kind, shown = _result(value)
            formula = _escaped(column.formula(row).removeprefix("="))
            yield f'{start} s="{styles["result"]}" t="{kind}"><f>{formula}</f><v>{shown}</v></c>'
        elif isinstance(value, float | int) and math.isfinite(value):
            yield f"{start}><v>{value}</v></c>"
        elif isinstance(value, str) and value:
            yield f'{start} t="inlineStr"><is><t xml:space="preserve">{_text(value)}</t></is></c>'
        elif isinstance(value, datetime):
            style = styles["day" if value.time() == time() else "moment"]
            yield f'{start} s="{style}"><v>{(value - _DAY_ZERO) / timedelta(days=1)}</v></c>'
        else:
            yield ""


def _result(value: str | float) -> tuple[str, str | float]:
    """The type and the content of what a formula gives."""
    if isinstance(value, str):
        return "str", _text(value)
    return ("n", value) if math.isfinite(value) else ("e", "#NUM!")


def _text(text: str) -> str:
    spelled = _SPELLED_IN_HEX.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:_MOST_LETTERS])
    return _escaped(spelled)


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
