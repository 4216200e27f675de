"""Reading the cells of a CSV or Parquet file, through DuckDB.

Cells are read as text, but for a Parquet file's numbers, and converted as `spelling` asks. No name
or cell of the user's is ever part of a query.
"""

from __future__ import annotations

import glob
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb
import numpy as np
from numpy.typing import NDArray

from sapwood.cli.header import Header, find_header
from sapwood.cli.macros import MACROS

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_MOST_CASTS = 200  # columns, beyond which planning a query for each would cost more than it saves
_NUMERIC = re.compile("double|float|decimal|u?(tiny|small|big)int|u?integer")  # Parquet's types
_TOTAL = "^ *(grand )?totals?:? *$"
# DuckDB keeps what it has read of a file until it reaches its limit on memory.
_BUFFER_MEGABYTES, _MEGABYTES_A_COLUMN = 128, 1


def _pattern(path: Path) -> str:
    """DuckDB takes a path for a URL or a glob pattern, where it looks like one."""
    return glob.escape(str(path.absolute()))


def _listed(positions: Iterable[int]) -> str:
    return ", ".join(f"c{position}" for position in positions)


def _as_one_column(positions: Iterable[int]) -> str:
    """With an expression for each of thousands of columns, a query would take minutes to plan."""
    return f"(SELECT unnest([{_listed(positions)}]::VARCHAR[]) AS cell FROM cells)"


class Piece(NamedTuple):
    """Some of a file's rows."""

    before: int = 0
    """How many rows come before them."""
    is_last: bool = True
    rows: int | None = None
    """How many to take of a Parquet file."""
    copy: Path | None = None
    """Their text, for a CSV file."""
    has_header: bool = True


class TableFile:
    """A file with named columns. Its rows are counted from 1 below the header."""

    def __init__(self, path: Path, expected: Collection[str], count: bool = True) -> None:
        """Open the file. `expected` are names that its header should hold.

        Without `count`, no row is read until `turn_to` says which.
        """
        path.stat()
        if not path.is_file():
            raise ValueError(f"{path} is a folder or a pipe. Give the path of a file.")
        if path.suffix.lower() in SPREADSHEETS:
            raise ValueError(f"{path} is a spreadsheet. Save it as CSV (UTF-8), and give that.")
        self.path = path
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._duckdb.execute("SET enable_progress_bar = false;" + MACROS)
        self.is_parquet = path.suffix.lower() == ".parquet"
        self._typed: set[int] = set()
        with self.explaining():
            if self.is_parquet:
                table = self._parquet()
                self.header = Header([name.strip() for name in table.columns])
                self._typed = {
                    i for i, kind in enumerate(table.types) if _NUMERIC.fullmatch(kind.id)
                }
            else:
                self.header = find_header(path, expected)
                limit = _BUFFER_MEGABYTES + _MEGABYTES_A_COLUMN * len(self.header.names)
                self._duckdb.execute(f"SET memory_limit = '{limit}MB'; SET temp_directory = ''")
        if count:
            self.turn_to(Piece())

    def turn_to(self, piece: Piece) -> Self:
        """Read only these rows from now on."""
        self.piece = piece
        with self.explaining():
            if self.is_parquet:
                self._view_parquet(piece)
                self.rows, self.ends_in_total = len(self._duckdb.view("cells")), False
            else:
                self._view_csv(piece)
                self.rows, self.ends_in_total = self._count_rows()
        return self

    def stored_rows(self) -> int:
        """Return how many rows a Parquet file says that it has."""
        with self.explaining():
            return len(self._parquet())

    def numbers(self, positions: Sequence[int], mark: str) -> tuple[NDArray[np.float64], bool]:
        """Return columns as read with a decimal mark, and whether any cell has a comma.

        A missing cell is NaN, and one that is not a finite number is infinite.
        """
        values = np.empty((self.rows, len(positions)), order="F")
        plain = self._plain_numbers(positions, mark)
        rest = [index for index, position in enumerate(positions) if position not in plain]
        for index, position in enumerate(positions):
            if position in plain:
                values[:, index] = plain.pop(position)
        if not rest:
            return values, False
        values[:, rest], has_commas = self._any_numbers([positions[k] for k in rest], mark)
        return values, has_commas

    def _plain_numbers(self, positions: Sequence[int], mark: str) -> dict[int, NDArray[Any]]:
        """Return the columns that need no rule but a cast. That is several times faster."""
        casts = {p: f"coalesce(n{p}, 'nan'::DOUBLE)" for p in positions if p in self._typed}
        if mark == "." and len(positions) <= _MOST_CASTS:
            casts = {p: casts.get(p, f"as_it_stands(c{p})") for p in positions}
        if not casts:
            return {}
        query = ", ".join(f"{cast} AS v{position}" for position, cast in casts.items())
        with self.explaining():
            columns = self._duckdb.execute(f"SELECT {query} FROM cells").fetchnumpy()
        read = {position: columns[f"v{position}"][: self.rows] for position in casts}
        return {p: np.asarray(cells) for p, cells in read.items() if not np.ma.is_masked(cells)}

    def _any_numbers(self, positions: Sequence[int], mark: str) -> tuple[NDArray[np.float64], bool]:
        thousands = "," if mark == "." else "."
        cells = self._fetch(
            f"SELECT number(cell, '{mark}', '{thousands}') AS value, "
            f"coalesce(contains(cell, ','), false) AS comma "
            f"FROM {_as_one_column(positions)}"
        )
        return self._shaped(cells["value"], positions), bool(cells["comma"].any())

    def text(self, positions: Sequence[int]) -> NDArray[np.object_]:
        """Return columns without the spaces around their cells, and with "" for missing ones."""
        cells = self._fetch(f"SELECT label(cell) AS label FROM {_as_one_column(positions)}")
        return self._shaped(cells["label"], positions)

    def moments(self, position: int, expression: str) -> NDArray[np.datetime64]:
        """Return a time stamp that is worked out from each `cell`, with NaT for NULL."""
        ticks = self._fetch(
            f"SELECT coalesce(epoch_us({expression}), -9223372036854775807 - 1) AS ticks "
            f"FROM (SELECT label(c{position}) AS cell FROM cells)"
        )["ticks"]
        return ticks[: self.rows].view("datetime64[us]")

    def cell(self, positions: Sequence[int], marked: NDArray[np.bool_]) -> str:
        """Describe the first of the marked cells."""
        row, column = divmod(int(marked.argmax()), len(positions))
        position = positions[column]
        query = (
            f"SELECT left(coalesce(c{position}, ''), 40) AS text FROM cells LIMIT 1 OFFSET {row}"
        )
        [text] = self._fetch(query)["text"]
        return f"{self._row(row)}, column {self.header.names[position]!r}: {text!r}"

    def is_empty(self, position: int) -> bool:
        """Return whether a column holds nothing at all."""
        with self.explaining():
            return not self._duckdb.sql(
                f"SELECT 1 FROM cells WHERE filled(c{position}) LIMIT 1"
            ).fetchall()

    def _parquet(self, numbered: bool = False) -> duckdb.DuckDBPyRelation:
        pattern = _pattern(self.path)
        return self._duckdb.read_parquet(pattern, hive_partitioning=False, file_row_number=numbered)

    def _view_parquet(self, piece: Piece) -> None:
        table = self._parquet(numbered=piece.rows is not None)
        if piece.rows is not None:
            last = piece.before + piece.rows - 1
            table = table.filter(f"file_row_number BETWEEN {piece.before} AND {last}")
        cells = [f"#{i + 1}::VARCHAR AS c{i}" for i in range(len(self.header.names))]
        numbers = [f"#{i + 1}::DOUBLE AS n{i}" for i in self._typed]
        table.select(", ".join(cells + numbers)).create_view("cells")

    def _view_csv(self, piece: Piece) -> None:
        header, source = self.header, piece.copy or self.path
        names = [f"c{i}" for i in range(len(header.names))] + ["surplus"]
        table = self._duckdb.read_csv(
            _pattern(source),
            auto_detect=False,
            header=False,
            columns=dict.fromkeys(names, "VARCHAR"),
            sep=header.separator,
            quotechar='"',
            escapechar='"',
            na_values="\x01",  # So that only a cell past the end of its row is NULL.
            null_padding=True,
            parallel=False,  # Padding needs it wherever a quoted cell has a line break.
            strict_mode=False,  # Allows mixed line ends. `_count_rows` bars the rest.
            compression="gzip" if source.suffix.lower() == ".gz" else "none",
            hive_partitioning=False,
        )
        only_spaces = f"{names[1]} IS NULL AND c0 <> '' AND NOT filled(c0)"
        table.create_view("file")
        above = header.rows_above + 1 if piece.has_header else 0
        self._duckdb.execute(
            f"CREATE OR REPLACE VIEW cells AS FROM (FROM file OFFSET {above}) "
            f"WHERE NOT ({only_spaces})"
        )

    def _count_rows(self) -> tuple[int, bool]:
        """Check the shape of each row, and count them, less the empty ones at the end.

        Also return whether the last row, and no other, is labelled as a total.
        """
        width, separator = len(self.header.names), re.escape(self.header.separator)
        a_row_in_a_cell = rf"[\r\n]([^\r\n{separator}]*{separator}){{{min(width - 1, 100)}}}"
        rows = self._duckdb.sql(
            f"SELECT filled(whole) AS filled, filled(surplus) AS too_long, "
            f"regexp_matches(coalesce(c0, ''), '{_TOTAL}', 'i') AS total, "
            f"regexp_matches(whole, '{a_row_in_a_cell}') AS open_quote "
            f"FROM (SELECT concat({_listed(range(width))}) AS whole, c0, surplus FROM cells)"
        ).fetchnumpy()
        problems = {
            "open_quote": "opens a quote that it does not close. Close or remove the quote",
            "too_long": f"has more cells than the header's {width}. Name every column, and put "
            f"quotes around a cell that holds {self.header.separator!r}",
        }
        for flag, problem in problems.items():
            if rows[flag].any():
                raise ValueError(f"{self._row(rows[flag].argmax())} {problem}.")
        filled = np.asarray(rows["filled"])
        count = len(np.trim_zeros(filled, "b") if self.piece.is_last else filled)
        return count, np.flatnonzero(rows["total"]).tolist() == [count - 1]

    def _fetch(self, query: str) -> dict[str, NDArray[Any]]:
        with self.explaining():
            columns = self._duckdb.sql(query).fetchnumpy()
        return {name: np.asarray(values) for name, values in columns.items()}

    def _shaped(self, cells: NDArray[Any], positions: Sequence[int]) -> NDArray[Any]:
        return cells[: self.rows * len(positions)].reshape(self.rows, len(positions))

    def _row(self, index: int) -> str:
        return f"{self.path}: row {self.piece.before + index + 1} below the header"

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the libraries' errors about the file into one line."""
        try:
            yield
        except (UnicodeError, duckdb.Error, EOFError, BadGzipFile, zlib.error) as error:
            if isinstance(error, UnicodeError) or "Invalid unicode" in str(error):
                problem = "is not UTF-8 text. Save it as CSV with the encoding UTF-8"
            else:
                cause = str(error).splitlines()[0].rstrip(".")
                problem = f"cannot be read ({cause}). Export it again, as CSV or Parquet"
            raise ValueError(f"{self.path} {problem}.") from error
