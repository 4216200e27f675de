"""Reading a table from text: CSV, TSV, or columns between spaces.

Lines that hold only plain numbers are parsed by `numpy.loadtxt`, and all others by `csv`.
"""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sapwood.cli.reading.body import Body
from sapwood.cli.reading.header import MOST_LINES_ABOVE, ROWS_COMPARED, Row, find_header
from sapwood.cli.reading.numbers import count_marks
from sapwood.cli.reading.options import SEPARATORS, STANDARD_INPUT, FileOptions
from sapwood.cli.reading.rows import Column, Kinds, Rows, TableFile

# The header is sought in no more than this. Only files with thousands of columns reach it.
HEAD_CHARACTERS = 2**20
# So many rows at a time are held as Python strings, which take six times the room of their text.
BATCH_ROWS = 1000

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_JOINT = "\0"  # Joins the cells of a batch. In a file it is only padding, and is dropped.
_COMMENT_AT_END = re.compile(r" #( [^\"]*)?$")


class Lines:
    """A text's lines, with the means to look ahead. A line that the user skips comes out blank."""

    def __init__(self, name: str, stream: IO[str], options: FileOptions) -> None:
        self._name, self._stream, self._options = name, stream, options
        self._ahead: list[str] = []
        self.taken = 0

    def peek(self, count: int | None) -> list[str]:
        """Return up to so many of the next lines, or all of them, and leave them to be taken."""
        wanted = None if count is None else max(count - len(self._ahead), 0)
        first = self.taken + len(self._ahead) + 1
        with self._explaining():
            new = list(islice(self._stream, wanted))
            if new and first == 1:
                new[0] = new[0].removeprefix("\N{BYTE ORDER MARK}")
                if "\0" in new[0]:  # UTF-16 without its mark, or no text at all.
                    raise UnicodeError
        for lines in self._options.skipped:
            part = slice(max(lines.start - first, 0), max(lines.stop - first, 0))
            new[part] = ["\n"] * len(new[part])
        self._ahead += new
        return self._ahead[:count]

    def take(self, count: int | None) -> list[str]:
        """Return up to so many of the next lines, or all of them."""
        lines = self.peek(count)
        del self._ahead[:count]
        self.taken += len(lines)
        return lines

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise ValueError(
                f"{self._name} is not {self._options.encoding.upper()} text. Name its encoding, as "
                "in --encoding cp1252 or --encoding utf-16, or give it the ending of its format."
            ) from error
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{self._name} cannot be read ({error}). Export it again.") from error


class TextFile(TableFile):
    """A file of text, a pipe, or standard input."""

    def __init__(
        self, path: Path, expected: Collection[str], options: FileOptions, resources: ExitStack
    ) -> None:
        name = "Standard input" if path == STANDARD_INPUT else str(path)
        self._lines = Lines(name, _open(path, options.encoding, resources), options)
        head = self._lines.peek(ROWS_COMPARED)
        for count in range(2 * ROWS_COMPARED, MOST_LINES_ABOVE + 2 * ROWS_COMPARED, ROWS_COMPARED):
            if sum(map(len, head)) < HEAD_CHARACTERS:
                head = self._lines.peek(count)
        tried = [SEPARATORS[options.separator]] if options.separator else SEPARATORS.values()
        header = find_header({s: _head_rows(head, s) for s in tried}, expected)
        if header is None:
            raise ValueError(f"{name} is empty. It needs a header, and rows below it.")
        super().__init__(name, header, options)
        self._lines.take(header.lines_above_data)
        self._body = Body(self)

    def pieces(self, kinds: Kinds, rows: int | None = None) -> Iterator[Rows]:
        """Yield the data in one or more pieces of about so many rows. By default, in one."""
        wants_text = not {"text", "date"}.isdisjoint(kinds.values())
        while True:
            first, lines = self._lines.taken + 1, self._lines.take(rows)
            plain = not wants_text and self._body.is_after_data
            if plain and (matrix := self._plain_numbers(lines)) is not None:
                yield _of_numbers(first, matrix)
            else:
                yield self._split(first, lines, kinds)
            if not self._lines.peek(1):
                self._body.add_notes()
                return

    def _plain_numbers(self, lines: list[str]) -> NDArray[np.float64] | None:
        """Return the lines as a matrix, if each holds a plain, finite number for every column."""
        if not (lines and lines[0].strip()):
            return None
        separator = self.header.separator.strip(" ") or None
        mark = self.mark or self._evident_mark(lines[0].split(separator))
        if not mark or (mark == "," and (separator == "," or any("." in line for line in lines))):
            return None
        pointed = lines if mark == "." else (line.replace(",", ".") for line in lines)
        try:
            matrix = np.loadtxt(pointed, delimiter=separator, comments=None, ndmin=2)
        except ValueError:
            return None
        has_gaps = any(map(str.strip, lines[len(matrix) :]))  # Blank lines make no rows.
        if has_gaps or matrix.shape[1] != len(self.names) or np.isinf(matrix).any():
            return None
        self.mark = mark
        return matrix

    def _evident_mark(self, cells: list[str]) -> str | None:
        certain, _ = count_marks([cells])
        return next(iter(certain), self.usual_mark)

    def _split(self, first: int, lines: list[str], kinds: Kinds) -> Rows:
        data = chain(self._body.data(self._rows(first, lines)), self._at_end())
        numbers: list[int] = []
        packed: dict[int, list[str]] = {position: [] for position in kinds}
        while batch := list(islice(data, BATCH_ROWS)):
            batch_numbers, rows = zip(*batch, strict=True)
            numbers += batch_numbers
            for position, cells in enumerate(zip(*rows, strict=True)):
                if position in packed:
                    packed[position].append(_JOINT.join(cells))

        def column(position: int) -> Column:
            return Column(_JOINT.join(packed[position]).split(_JOINT) if numbers else [])

        return Rows(numbers, column)

    def _at_end(self) -> Iterator[Row]:
        if not self._lines.peek(1):
            yield from self._body.last_rows()

    def _rows(self, first: int, lines: list[str]) -> Iterator[Row]:
        """Split the lines, and as many more as it takes to close a quoted cell."""

        def further() -> Iterator[str]:
            while line := self._lines.take(1):
                lines.extend(line)
                yield from line

        separator, start = self.header.separator, 0
        reader = _reader(chain(lines, further()), separator)
        try:
            for cells in reader if lines else ():
                end = reader.line_num
                # Strictness refuses a space after a quote too, so it is kept for this case.
                if end > start + 1:
                    next(_reader(lines[start:end], separator, strict=True))
                yield first + start, cells
                if (start := end) == len(lines):
                    return
        except csv.Error as error:
            raise ValueError(
                f"{self.name}: line {first + start} opens a quote that it does not close, or has a "
                f"cell of over {csv.field_size_limit():,} characters. Correct it, or pass "
                f"--skip-lines {first + start}."
            ) from error


def _open(path: Path, encoding: str, resources: ExitStack) -> IO[str]:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(
            f"--encoding {encoding} is not known. Use a name such as cp1252 or utf-16."
        ) from None
    if path != STANDARD_INPUT:
        opener = _DECOMPRESSORS.get(path.suffix.lower(), open)
        return resources.enter_context(opener(path, "rt", encoding=encoding))
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe a table in, or name its file.")
    stream = io.TextIOWrapper(sys.stdin.buffer, encoding)
    resources.callback(stream.detach)
    return stream


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    lines = (line.replace(_JOINT, "") for line in lines)
    if separator == " ":
        lines = (_COMMENT_AT_END.sub("", " ".join(line.split())) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head_rows(lines: Sequence[str], separator: str) -> list[Row]:
    """Split the first lines. Each row has the number of its last line."""
    reader, rows = _reader(lines, separator), []
    with suppress(csv.Error):  # Split at the wrong separator, a wide row is one overlong cell.
        for cells in reader:
            rows.append((reader.line_num, cells))
    return rows


def _of_numbers(first: int, matrix: NDArray[np.float64]) -> Rows:
    return Rows(range(first, first + len(matrix)), lambda p: Column(None, matrix[:, p]))
