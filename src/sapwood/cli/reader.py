"""Reading the numbers in a CSV or Parquet file, through DuckDB.

Every cell is read as text and converted here, so that one which is not a number, or could be two
different ones, is named to the user. No name or cell of the user's is ever part of a query.
"""

from __future__ import annotations

import glob
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from sapwood.cli.header import Header, find_header

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

_SPACES = " \t\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_MINUS_SIGN = "\N{MINUS SIGN}"

# `number` gives NaN for a missing cell and infinity for one that is not a finite number.
_MACROS = f"""
CREATE MACRO bare(cell) AS trim(replace(coalesce(cell, ''), '{_MINUS_SIGN}', '-'), '{_SPACES}');
CREATE MACRO filled(cell) AS coalesce(regexp_matches(cell, '[^{_SPACES}]'), false);
CREATE MACRO group_marks(thousands) AS '[{_SPACES}' || thousands || ']';
CREATE MACRO grouped(mark, thousands) AS
    '[-+]?[1-9][0-9]?[0-9]?(' || group_marks(thousands) || '[0-9]{{3}})+([' || mark || '][0-9]*)?';
CREATE MACRO ungrouped(cell, mark, thousands) AS CASE
    WHEN regexp_full_match(cell, grouped(mark, thousands))
    THEN regexp_replace(cell, group_marks(thousands), '', 'g')
    ELSE cell END;
CREATE MACRO plain(cell, mark, thousands) AS CASE
    WHEN NOT contains(cell, thousands) AND NOT contains(cell, '_')
    THEN try_cast(replace(cell, mark, '.') AS DOUBLE) END;
CREATE MACRO number(cell, mark, thousands) AS coalesce(
    plain(cell, mark, thousands),
    CASE WHEN lower(bare(cell)) IN {MISSING} THEN 'nan'::DOUBLE END,
    plain(ungrouped(bare(cell), mark, thousands), mark, thousands),
    'inf'::DOUBLE);
"""


def _listed(positions: Iterable[int]) -> str:
    return ", ".join(f"c{position}" for position in positions)


class _Reading(NamedTuple):
    """Columns as read with one decimal mark."""

    values: NDArray[np.float64]
    mark: str
    has_commas: bool


class TableFile:
    """A file with named columns. Its rows are counted from 1 below the header."""

    def __init__(self, path: Path, expected: Collection[str]) -> None:
        """Open the file. `expected` are names that its header should hold."""
        path.stat()
        if not path.is_file():
            raise ValueError(f"{path} is a folder or a pipe. Give the path of a file.")
        if path.suffix.lower() in SPREADSHEETS:
            raise ValueError(f"{path} is a spreadsheet. Save it as CSV (UTF-8), and give that.")
        self.path = path
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._duckdb.execute("SET enable_progress_bar = false;" + _MACROS)
        with self._explaining():
            is_parquet = path.suffix.lower() == ".parquet"
            self.header = self._open_parquet() if is_parquet else self._open_csv(expected)
            self.rows = self._count_rows()

    def numbers(
        self, positions: Sequence[int], decimal: str | None = None, optional: Collection[int] = ()
    ) -> NDArray[np.float64]:
        """Return the columns at these positions, with NaN for missing cells.

        Without a `decimal` mark, it is the one that makes numbers of all cells. `optional` are the
        positions that the user could leave out.
        """
        with self._explaining():
            reading = self._read(positions, decimal or ".")
            # Where fields end in semicolons, even a bare 1.234 may mean a thousand and more.
            if decimal is None and (reading.has_commas or self.header.separator == ";"):
                reading = self._settle(positions, reading, self._read(positions, ","))
            if (bad := np.isinf(reading.values)).any():
                position = positions[int(bad.argmax()) % len(positions)]
                mark = " with a decimal comma, as elsewhere" if reading.mark == "," else ""
                ignore = f", or pass --ignore {self.header.names[position]!r}"
                raise ValueError(
                    f"{self._cell(positions, bad)} is not a finite number{mark}. "
                    f"Correct or empty the cell{ignore if position in optional else ''}."
                )
        return reading.values

    def is_empty(self, position: int) -> bool:
        """Return whether a column holds nothing at all."""
        with self._explaining():
            return not self._duckdb.sql(
                f"SELECT 1 FROM cells WHERE filled(c{position}) LIMIT 1"
            ).fetchall()

    def _open_parquet(self) -> Header:
        table = self._duckdb.read_parquet(self._pattern(), hive_partitioning=False)
        cells = ", ".join(f"#{i + 1}::VARCHAR AS c{i}" for i in range(len(table.columns)))
        table.select(f"{cells}, '' AS surplus").create_view("cells")
        return Header([name.strip() for name in table.columns])

    def _open_csv(self, expected: Collection[str]) -> Header:
        header = find_header(self.path, expected)
        names = [f"c{i}" for i in range(len(header.names))] + ["surplus"]
        table = self._duckdb.read_csv(
            self._pattern(),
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
            compression="gzip" if self.path.suffix.lower() == ".gz" else "none",
            hive_partitioning=False,
        )
        only_spaces = f"{names[1]} IS NULL AND c0 <> '' AND NOT filled(c0)"
        table.create_view("file")
        self._duckdb.execute(
            f"CREATE VIEW cells AS FROM (FROM file OFFSET {header.rows_above + 1}) "
            f"WHERE NOT ({only_spaces})"
        )
        return header

    def _pattern(self) -> str:
        """DuckDB takes a path for a URL or a glob pattern, where it looks like one."""
        return glob.escape(str(self.path.absolute()))

    def _count_rows(self) -> int:
        """Check the shape of each row, and count them, less the empty ones at the end."""
        width, separator = len(self.header.names), re.escape(self.header.separator)
        a_row_in_a_cell = rf"[\r\n]([^\r\n{separator}]*{separator}){{{min(width - 1, 100)}}}"
        rows = self._duckdb.sql(
            f"SELECT filled(whole) AS filled, filled(surplus) AS too_long, "
            f"regexp_matches(whole, '{a_row_in_a_cell}') AS open_quote "
            f"FROM (SELECT concat({_listed(range(width))}) AS whole, surplus FROM cells)"
        ).fetchnumpy()
        problems = {
            "open_quote": "opens a quote that it does not close. Close or remove the quote",
            "too_long": f"has more cells than the header's {width}. Name every column, and put "
            f"quotes around a cell that holds {self.header.separator!r}",
        }
        for flag, problem in problems.items():
            if rows[flag].any():
                raise ValueError(f"{self._row(rows[flag].argmax())} {problem}.")
        return len(np.trim_zeros(np.asarray(rows["filled"]), "b"))

    def _read(self, positions: Sequence[int], mark: str) -> _Reading:
        # The cells are converted as one long column. With an expression for each of thousands of
        # columns, the query would take minutes to plan.
        thousands = "," if mark == "." else "."
        cells = self._duckdb.sql(
            f"SELECT number(cell, '{mark}', '{thousands}') AS value, "
            f"coalesce(contains(cell, ','), false) AS comma "
            f"FROM (SELECT unnest([{_listed(positions)}]::VARCHAR[]) AS cell FROM cells)"
        ).fetchnumpy()
        values = np.asarray(cells["value"])[: self.rows * len(positions)]
        return _Reading(values.reshape(self.rows, len(positions)), mark, bool(cells["comma"].any()))

    def _settle(self, positions: Sequence[int], point: _Reading, comma: _Reading) -> _Reading:
        """Return the reading with fewer bad cells, unless both are flawless and they differ."""
        bad_by_point, bad_by_comma = np.isinf(point.values).sum(), np.isinf(comma.values).sum()
        differing = (point.values != comma.values) & ~np.isnan(point.values)
        if not bad_by_point and not bad_by_comma and differing.any():
            one, other = point.values[differing][0], comma.values[differing][0]
            raise ValueError(
                f"{self._cell(positions, differing)} could be {one:.15g} or {other:.15g}. "
                "Say which with --decimal point or --decimal comma."
            )
        return comma if bad_by_comma < bad_by_point else point

    def _row(self, index: int) -> str:
        return f"{self.path}: row {index + 1} below the header"

    def _cell(self, positions: Sequence[int], marked: NDArray[np.bool_]) -> str:
        """Describe the first of the marked cells."""
        row, column = divmod(int(marked.argmax()), len(positions))
        position = positions[column]
        query = f"SELECT left(c{position}, 40) FROM cells LIMIT 1 OFFSET {row}"
        [(text,)] = self._duckdb.sql(query).fetchall()
        return f"{self._row(row)}, column {self.header.names[position]!r}: {text!r}"

    @contextmanager
    def _explaining(self) -> Iterator[None]:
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
