"""Opening a table with the reader that its file name calls for.

Each reader is a `TableFile`: it finds the header (`header.py`) and the rows of data (`body.py`).
`cells.py` then decides what the cells mean, in the same way for all of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sapwood.cli.reading.options import FileOptions
from sapwood.cli.reading.rows import TableFile

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


@contextmanager
def open_table(path: Path, expected: Collection[str], options: FileOptions) -> Iterator[TableFile]:
    """Yield the file, with its header read. `expected` are names that the header should hold."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the path of a file.")
    if options.sheet and suffix not in WORKBOOKS:
        raise ValueError(f"{path} is not a workbook, so it has no sheet {options.sheet!r}.")
    with ExitStack() as resources:
        if suffix in WORKBOOKS:
            from sapwood.cli.reading.workbook import Sheet

            yield Sheet(path, expected, options)
        elif suffix in PARQUET:
            from sapwood.cli.reading.parquet import ParquetFile

            yield ParquetFile(path, options, resources)
        else:
            from sapwood.cli.reading.text import TextFile

            yield TextFile(path, expected, options, resources)
