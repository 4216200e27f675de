"""Reading a table from a sheet of a workbook, through calamine."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import python_calamine as calamine
from xlsxwriter.utility import xl_col_to_name

from sapwood.cli.reading.body import Body
from sapwood.cli.reading.header import (
    MOST_LINES_ABOVE,
    Header,
    count_found,
    find_header,
    matches,
)
from sapwood.cli.reading.numbers import number_text
from sapwood.cli.reading.options import FileOptions
from sapwood.cli.reading.rows import Column, Kinds, Rows, TableFile
from sapwood.estimators.frames import listed

_NUMBER_TYPES = {float, int}


class _Content(NamedTuple):
    name: str
    header: Header
    rows: list[list[Any]]
    """From the sheet's first row, but from its first column that holds anything."""
    first_column: int


class Sheet(TableFile):
    """The sheet that the user names, or else the one that has the expected columns."""

    ROW = "row"

    def __init__(self, path: Path, expected: Collection[str], options: FileOptions) -> None:
        try:
            with path.open("rb") as file, calamine.load_workbook(file) as book:
                sheets = [_load(book, n, expected, options) for n in _offered(book, path, options)]
                has_others = len(book.sheet_names) > 1
        except calamine.CalamineError as error:
            raise ValueError(
                f"{path} cannot be read as a workbook ({error}). Save it again without a password, "
                "or give it the ending of its format."
            ) from error
        self._content = content = _choose(list(filter(None, sheets)), path, expected)
        name = f"{path} (sheet {content.name!r})" if has_others else str(path)
        super().__init__(name, content.header, options)
        if has_others and not options.sheet:
            self.notes.insert(0, f"Read the sheet {content.name!r} of {path}.")

    def place(self, line: int, position: int) -> str:
        """Say where a cell is."""
        letters = xl_col_to_name(self._content.first_column + position)
        return f"{self.name}: cell {letters}{line}, column {self.names[position]!r}"

    def pieces(self, kinds: Kinds, rows: int | None = None) -> Iterator[Rows]:
        """Yield all the data at once, as calamine has already read it."""
        above, body, cells = self.header.lines_above_data, Body(self), self._content.rows
        # Of a cell that is not text, `Body` only needs to know that it is filled.
        outlines = ([c if type(c) is str else "0" for c in row] for row in cells[above:])
        lines = [line for line, _ in body.data(enumerate(outlines, above + 1))]
        lines += [line for line, _ in body.last_rows()]
        body.add_notes()
        data = [cells[line - 1] for line in lines]
        yield Rows(lines, lambda position: _column([row[position] for row in data]))


def _offered(book: calamine.CalamineWorkbook, path: Path, options: FileOptions) -> list[str]:
    """Return the sheet that the user names, or else the visible ones that hold cells."""
    names, asked = book.sheet_names, options.sheet
    if not asked:
        kind, visible = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
        return [s.name for s in book.sheets_metadata if s.typ == kind and s.visible == visible]
    if found := matches([name.strip() for name in names], asked):
        return [names[found[0]]]
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return [names[int(asked) - 1]]
    raise ValueError(f"{path} has no sheet {asked!r}. Its sheets are {listed(names, 12)}.")


def _load(
    book: calamine.CalamineWorkbook, name: str, expected: Collection[str], options: FileOptions
) -> _Content | None:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return None
    top, left = sheet.start
    rows: list[list[Any]] = [[] for _ in range(top)] + sheet.to_python(preserve_errors=True)
    for (first, column), (last, _) in merges:  # A cell that spans rows holds for each of them.
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first + 1 : last + 1]:
                row[column - left] = rows[first][column - left]
    for lines in options.skipped:
        for row in rows[lines.start - 1 : lines.stop - 1]:
            row.clear()
    head = [(line, [*map(_text, row)]) for line, row in enumerate(rows[:MOST_LINES_ABOVE], 1)]
    header = find_header({"": head}, expected)
    return header and _Content(name, header, rows, left)


def _choose(sheets: list[_Content], path: Path, expected: Collection[str]) -> _Content:
    if not sheets:
        raise ValueError(f"{path} is empty. It needs a header, and rows below it.")
    # A lone cell, as on a sheet of notes, is less of a table than a row of names.
    likeness = [(count_found(s.header, expected), len(s.header.names) > 1) for s in sheets]
    best = [sheet for sheet, each in zip(sheets, likeness, strict=True) if each == max(likeness)]
    if len(best) > 1:
        raise ValueError(
            f"{path} has {len(best)} sheets that could hold the table: "
            f"{listed(sheet.name for sheet in best)}. Say which with --sheet NAME."
        )
    return best[0]


def _column(cells: list[Any]) -> Column:
    if set(map(type, cells)) <= _NUMBER_TYPES:
        return Column(None, np.array(cells, dtype=np.float64))
    text = ["" if type(cell) in _NUMBER_TYPES else _text(cell) for cell in cells]
    return Column(text, np.array([c if type(c) in _NUMBER_TYPES else math.nan for c in cells]))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return number_text(cell)
    if isinstance(cell, calamine.CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date) else str(cell)
