"""Telling the rows of data from what else stands below a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sapwood.cli.reading.header import NUMBER_LIKE, Row, is_comment
from sapwood.cli.reading.rows import TableFile

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_RULE = re.compile(r"[-=:+]{3,}")  # Such as -----, drawn below a header.
# A whole row whose first cell does not start like this is data, and needs no closer look.
_UNUSUAL = re.compile(r"(?i)\s*(?:$|[#%!/]|-\s*$|[-=:+]{3}|total|sum|grand)")


class Body:
    """Leaves out empty rows, comments, a repeated header, and totals and notes at the end."""

    def __init__(self, file: TableFile) -> None:
        self._file, self._width = file, len(file.names)
        self._skipped = file.options.skipped
        self._held: list[Row] = []
        """Totals and notes, which are data after all if more data follows."""
        self._totals: Counter[str] = Counter()
        self._gap: list[int] = []
        """The empty lines since the last row of data."""
        self._empty: list[int] = []

    def data(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield those of the next rows that are data, each with a cell for every column."""
        width, first_name, is_unusual = self._width, self._file.header.names[0], _UNUSUAL.match
        for row in rows:
            cells = row[1]
            is_usual = len(cells) == width and cells[0] != first_name and not is_unusual(cells[0])
            if is_usual and not (self._gap or self._held):
                yield row
            elif self._is_data(row):
                yield from map(self._whole, (*self._held, row))
                self._empty += self._gap
                self._held, self._gap = [], []

    @property
    def is_after_data(self) -> bool:
        """Whether the last row so far was data, so that nothing awaits the rows that follow."""
        return not (self._gap or self._held)

    def last_rows(self) -> Iterator[Row]:
        """Yield the rows at the end that look like totals, but whose label is a category."""
        return (self._whole(row) for row in self._held if self._totals[_label(row)] > 1)

    def add_notes(self) -> None:
        """Tell the file what was left out, once all its rows are read."""
        file = self._file
        for row in self._held:
            if (totals := self._totals[_label(row)]) <= 1:
                reason = "is labelled as a total" if totals else "is a note below the table"
                file.notes.append(f"Skipped {file.ROW} {row[0]} of {file.name}, which {reason}.")
        if self._empty:
            file.notes.append(
                f"Skipped the empty rows between the data of {file.name}: {len(self._empty):,}, "
                f"the first at {file.ROW} {self._empty[0]}."
            )

    def _is_data(self, row: Row) -> bool:
        """Return whether a row is certainly data. One that might be is held back."""
        line, cells = row[0], [cell.strip() for cell in row[1]]
        header, filled = self._file.header, list(filter(None, cells))
        if not filled:
            if self._width == 1 == len(cells):  # This is how a lone column holds an empty cell.
                return True
            if not any(line in lines for lines in self._skipped):
                self._gap.append(line)
            return False
        is_rule = all(map(_RULE.fullmatch, filled))
        is_no_units = line == header.line + 1 and self._width > 1 and set(filled) == {"-"}
        if is_rule or is_no_units or cells == header.names or is_comment(cells, header.separator):
            return False
        if _TOTAL.fullmatch(filled[0]):
            self._totals[filled[0]] += 1
        elif not self._is_note(cells, filled):
            return True
        self._held.append(row)
        return False

    def _is_note(self, cells: list[str], filled: list[str]) -> bool:
        """A note is one cell of words, after an empty row or without any separator."""
        is_apart = bool(self._gap) or (len(cells) == 1 and not self._file.options.pad)
        if self._file.header.separator == " ":
            return len(cells) != self._width and not NUMBER_LIKE.fullmatch(cells[0]) and is_apart
        return is_apart and len(filled) == 1 < self._width and not NUMBER_LIKE.fullmatch(filled[0])

    def _whole(self, row: Row) -> Row:
        (line, cells), file, width = row, self._file, self._width
        if any(map(str.strip, cells[width:])):
            fix = "Name every column, put quotes around a cell that holds the separator"
        elif any(file.names[len(cells) :]) and not file.options.pad:
            fix = "Add the cells that it lacks, or pass --pad if they are the last ones"
        else:
            return line, (cells + [""] * width)[:width]
        raise ValueError(
            f"{file.name}: line {line} has {len(cells):,} cells, but the table has {width:,} "
            f"columns. {fix}, or pass --skip-lines {line}."
        )


def _label(row: Row) -> str:
    return next(filter(None, map(str.strip, row[1])))
