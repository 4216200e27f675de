"""Reading a table from Parquet, through DuckDB. No name or cell of the user's enters a query."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import numpy as np

from sapwood.cli.reading.header import Header
from sapwood.cli.reading.options import FileOptions
from sapwood.cli.reading.rows import Column, Kinds, Rows, TableFile

_NUMERIC = re.compile("double|float|decimal|u?(tiny|small|big)int|u?integer")
_PANDAS_INDEX = re.compile(r"^__index_level_\d+__$")  # It stands for a column without a name.


class ParquetFile(TableFile):
    """A file whose columns have types."""

    ROW = "row"

    def __init__(self, path: Path, options: FileOptions, resources: ExitStack) -> None:
        path.stat()
        # DuckDB takes a path for a URL or a glob pattern, where it looks like one.
        self._path, self._pattern = path, glob.escape(str(path.absolute()))
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False})
        resources.enter_context(self._duckdb).execute("SET enable_progress_bar = false")
        with self._explaining():
            table, stored = self._table(), self._stored_names()
        self._is_numeric = [bool(_NUMERIC.fullmatch(kind.id)) for kind in table.types]
        names = [_PANDAS_INDEX.sub("", name.strip()) for name in stored]
        super().__init__(str(path), Header(names), options)

    def pieces(self, kinds: Kinds, rows: int | None = None) -> Iterator[Rows]:
        """Yield the data in one or more pieces of so many rows. By default, in one."""
        with self._explaining():
            total = len(self._table())
        step = rows or total or 1
        for start in range(0, total or 1, step):
            yield self._fetch(kinds, range(start + 1, min(start + step, total) + 1), step < total)

    def _fetch(self, kinds: Kinds, lines: range, is_part: bool) -> Rows:
        numeric = {p for p, kind in kinds.items() if self._is_numeric[p] and kind != "text"}
        number, text = "coalesce(#{}::DOUBLE, 'nan'::DOUBLE)", "coalesce(#{}::VARCHAR, '')"
        query = [f"{(number if p in numeric else text).format(p + 1)} AS c{p}" for p in kinds]
        with self._explaining():
            table = self._part(lines) if is_part else self._table()
            fetched = table.select(", ".join(query)).fetchnumpy() if query else {}

        def column(position: int) -> Column:
            cells = np.asarray(fetched[f"c{position}"])
            return Column(None, cells) if position in numeric else Column(cells.tolist())

        return Rows(lines, column)

    def _table(self, numbered: bool = False) -> duckdb.DuckDBPyRelation:
        return self._duckdb.read_parquet(
            self._pattern, hive_partitioning=False, file_row_number=numbered
        )

    def _part(self, lines: range) -> duckdb.DuckDBPyRelation:
        """DuckDB's row numbers let it jump to a part, unless the file has a column of that name."""
        if "file_row_number" in map(str.lower, self.names):
            return self._table().limit(len(lines), offset=lines[0] - 1)
        return self._table(True).filter(
            f"file_row_number BETWEEN {lines[0] - 1} AND {lines[-1] - 1}"
        )

    def _stored_names(self) -> list[str]:
        """DuckDB's own names ignore letter case: it would call the columns M and m `M`, `m_1`."""
        query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
        _root, *fields = self._duckdb.execute(query, [self._pattern]).fetchall()
        names, nested = [], 0
        for name, children in fields:  # Each is followed by the fields inside it.
            if not nested:
                names.append(name)
            nested = max(nested - 1, 0) + children
        return names

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise ValueError(
                f"{self._path} cannot be read as Parquet ({cause}). Export it again, or give it "
                "the ending of its format."
            ) from error
