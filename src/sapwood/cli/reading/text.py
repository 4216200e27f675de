"""Reading a table from text: CSV, TSV, or columns between spaces.

`numpy.loadtxt` reads a piece in which each line is one row, and the `csv` module any other.
DuckDB's reader is no faster at that, and cannot say which line a row came from.
"""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import re
import sys
import zlib
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from sapwood.cli.reading import body, header, numbers
from sapwood.cli.reading.header import Row
from sapwood.cli.reading.options import SEPARATORS, STANDARD_INPUT, FileOptions
from sapwood.cli.reading.rows import Kinds, Rows, TableFile

# Text is read in blocks of this size. With thousands of columns, the header is sought in the first.
BLOCK_CHARACTERS = 2**20
# About so many cells at the top of a piece say which of its columns are plain numbers.
SAMPLE_CELLS = 2000
# So many rows at a time are held as Python strings, which take six times the room of their text.
BATCH_ROWS = 1000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMMENT_AT_END = re.compile(r" #( [^\"]*)?$")
# Between tabs, a quote by itself is a ditto mark. The group is a quoted cell, which stays as it is.
_DITTO = re.compile(r'(?<![^\t])(?:"(?![^\t\n])|((?:"[^"]*+")++))')
_NO_NUMBER = frozenset(numbers.NO_LABEL)
# Not 007 or 16 digits, which may be codes.
_PLAIN = {
    mark: re.compile(rf" *[-+]?(?!0\d|\d{{16}})(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)? *")
    for mark in numbers.OTHER_MARK
}


class TextFile(TableFile):
    """A file of text, a pipe, or standard input."""

    def __init__(
        self, path: Path, expected: Collection[str], options: FileOptions, resources: ExitStack
    ) -> None:
        self.name, self.options = "Standard input" if path == STANDARD_INPUT else str(path), options
        self._lines: list[str] = []
        """Those that are read and not yet taken, without those that the user skips."""
        self._numbers: list[int] = []
        self._count, self._source = 0, _blocks(self.name, path, options.encoding, resources)
        most = header.MOST_LINES_ABOVE + header.ROWS_COMPARED
        self._read_ahead(header.ROWS_COMPARED)  # One block holds as much as is worth searching.
        self._head = self._lines[:most]
        tried = [SEPARATORS[options.separator]] if options.separator else SEPARATORS.values()
        splits = {s: [(self._numbers[i], row) for i, row in _rows(self._head, s)] for s in tried}
        found = header.find_header(splits, expected)
        if found is None:
            raise ValueError(f"{self.name} is empty. It needs a header, and rows below it.")
        super().__init__(self.name, found, options)
        self._take(bisect_left(self._numbers, found.last_line + 1))

    def pieces(self, kinds: Kinds, rows: int | None = None) -> Iterator[Rows]:
        """Yield the data in one or more pieces of about so many rows. By default, in one."""
        is_last = False
        while not is_last:
            # The last piece must hold all that stands below the table.
            is_last = not self._read_ahead(rows + header.ROWS_COMPARED if rows else sys.maxsize)
            if is_last:
                del self._lines[len(self._lines) - self._count_below() :]
            places, lines = self._take(len(self._lines) if is_last else rows)
            yield self._by_numpy(places, lines, kinds) or self._by_csv(places, lines, kinds)

    def _read_ahead(self, count: int) -> bool:
        """Read until so many lines are waiting, and return whether the file has that many."""
        while len(self._lines) < count and (lines := next(self._source, None)):
            places = list(range(self._count + 1, self._count + len(lines) + 1))
            self._count += len(lines)
            for skipped in self.options.skipped:
                part = slice(bisect_left(places, skipped.start), bisect_left(places, skipped.stop))
                del lines[part], places[part]
            self._lines += lines
            self._numbers += places
        return len(self._lines) >= count

    def _take(self, count: int | None) -> tuple[list[int], list[str]]:
        taken = self._numbers[:count], self._lines[:count]
        del self._numbers[:count], self._lines[:count]
        return taken

    def _count_below(self) -> int:
        pairs = zip(reversed(self._numbers), reversed(self._lines), strict=True)
        # A line with an odd quote may end a cell of several lines.
        whole = takewhile(lambda pair: not pair[1].count('"') % 2, pairs)
        upwards = ((n, row) for n, line in whole for _, row in _rows([line], self.header.separator))

        def repeats(label: str) -> bool:
            lines = {line for line in chain(self._head, self._lines) if label in line}
            cells = (row for _, row in _rows(list(lines), self.header.separator))
            return sum(label in row and row != self.header.typed for row in cells) > 1

        return body.count_below(self, upwards, repeats)

    def _by_numpy(self, places: list[int], lines: list[str], kinds: Kinds) -> Rows | None:
        """Return None unless each line is one row of data."""
        separator, width = self.header.separator, len(self.names)
        top = [cells for _, cells in _rows(lines[: 2 + SAMPLE_CELLS // width], separator)]
        # NumPy takes a quote that the last line leaves open for closed.
        if len(sample := [*zip(*top, strict=False)]) < width or lines[-1].count('"') % 2:
            return None
        numeric = [p for p, kind in kinds.items() if kind in ("number", None)]
        # A few rows cannot tell whether the points of 1.234 group thousands, where they might.
        wary = separator if separator in (",", " ") else ";"
        mark = self.mark or numbers.find_mark((sample[p] for p in numeric), wary)
        is_clear = mark or not any("." in line or "," in line for line in lines)
        filled = {p: [cell for cell in sample[p] if cell not in _NO_NUMBER] for p in numeric}
        is_plain = _PLAIN[mark or "."].fullmatch
        plain = [p for p in numeric if is_clear and filled[p] and all(map(is_plain, filled[p]))]
        # One character of each cell is enough of a column that nobody wants.
        types = dict.fromkeys(range(width), "U1") | dict.fromkeys((0, *kinds), "O")
        load = partial(_load, lines, separator, mark, types | dict.fromkeys(plain, "f8"))
        # Allowing for gaps is slower, so at first only the columns that start with some do.
        if not (columns := load([p for p in plain if len(filled[p]) < len(top)]) or load(plain)):
            return None
        self.mark = mark if plain else self.mark
        doubted = body.unusual(self, columns[0])
        split = _rows([lines[index] for index in doubted], separator)
        data = list(body.data_rows(self, ((places[doubted[k]], cells) for k, cells in split)))
        return Rows(places, columns) if len(data) == len(doubted) else None

    def _by_csv(self, places: list[int], lines: list[str], kinds: Kinds) -> Rows:
        data, wanted = body.data_rows(self, self._split(places, lines)), list(kinds)
        kept: list[int] = []
        blocks = [np.empty((0, len(wanted)), "T")]
        while batch := list(islice(data, BATCH_ROWS)):
            kept += [line for line, _ in batch]
            blocks.append(np.array([cells for _, cells in batch], object)[:, wanted].astype("T"))
        return Rows(kept, dict(zip(wanted, np.concatenate(blocks).T, strict=True)))

    def _split(self, places: list[int], lines: list[str]) -> Iterator[Row]:
        """Split the lines, and as many more as it takes to close a quoted cell."""

        def source() -> Iterator[str]:
            for index, line in enumerate(lines):
                if separator == "\t" and index == start and '"' in line:
                    following = lines[index + 1 : index + 2] or self._lines[:1] or [line]
                    if line.count("\t") == following[0].count("\t"):  # So each is a row.
                        line = _DITTO.sub(lambda match: match[1] or '""""', line)
                yield line
            while self._read_ahead(1):
                lines.extend(self._take(1)[1])
                yield lines[-1]

        separator, start = self.header.separator, 0
        reader = _reader(source(), separator)
        try:
            for cells in reader if lines else ():
                if len(spanned := lines[start : reader.line_num]) > 1:
                    # Strictness refuses a space after a quote too, so it is kept for this case.
                    next(_reader(spanned, separator, strict=True))
                    parts = [line.split(separator) for line in spanned]
                    if all(len(p) == len(self.names) and header.holds_number(p) for p in parts):
                        raise csv.Error  # These are rows, with a stray quote in two of them.
                yield places[start], cells
                if (start := reader.line_num) == len(lines):
                    return
        except csv.Error as error:
            raise ValueError(
                f"{self.name}: line {places[start]} opens a quote that it does not close, or has a "
                f"cell of over {csv.field_size_limit():,} characters. Correct it, or pass "
                f"--skip-lines {places[start]}."
            ) from error


def _blocks(name: str, path: Path, encoding: str | None, files: ExitStack) -> Iterator[list[str]]:
    """Yield the file's lines, many at a time."""
    if path != STANDARD_INPUT:
        source = files.enter_context(_OPENERS.get(path.suffix.lower(), open)(path, "rb"))
    elif sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe a table in, or name its file.")
    else:
        source = sys.stdin.buffer
    try:
        stream: IO[str] = io.TextIOWrapper(source, encoding or json.detect_encoding(source.peek(4)))
        files.callback(stream.detach)  # type: ignore[attr-defined]
        lines = [stream.readline().removeprefix("\N{BYTE ORDER MARK}")]
        if "\0" in lines[0]:  # It is no text at all. Further down, it is only padding.
            raise UnicodeError
        while any(lines := lines + stream.readlines(BLOCK_CHARACTERS)):
            yield [line.replace("\0", "") for line in lines] if "\0" in "".join(lines) else lines
            lines = []
    except LookupError:
        raise ValueError(
            f"--encoding {encoding} is not known. Use a name such as cp1252."
        ) from None
    except UnicodeError as error:
        raise ValueError(
            f"{name} is not {(encoding or 'UTF-8').upper()} text. Name its encoding, as in "
            "--encoding cp1252, or give it the ending of its format."
        ) from error
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{name} cannot be read ({error}). Export it again.") from error


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (_COMMENT_AT_END.sub("", " ".join(line.split())) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    """Split some lines, as far as that works. Each row has the index of its last line."""
    reader = _reader(lines, separator)
    with suppress(csv.Error):  # Split at the wrong separator, a wide row is one overlong cell.
        for cells in reader:
            yield reader.line_num - 1, cells


def _load(
    lines: list[str], separator: str, mark: str | None, types: dict[int, str], with_gaps: list[int]
) -> Any:
    """Return the columns by position, or None unless each line is a row of these types."""
    # NumPy knows only the decimal point, so the marks change places, and back again in text.
    swap = str.maketrans(",.", ".,") if mark == "," else {}
    try:
        table = np.loadtxt(
            "".join(lines).translate(swap).split("\n") if swap else lines,
            dtype=[(str(position), dtype) for position, dtype in types.items()],
            delimiter=separator.translate(swap).strip(" ") or None,
            converters=dict.fromkeys(with_gaps, _number_or_gap),
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    except ValueError:
        return None
    columns = {p: table[str(p)] for p, dtype in types.items() if dtype != "U1"}
    for position in (p for p, dtype in types.items() if dtype == "O"):
        text = "\0".join(columns[position].tolist()).translate(swap)
        if ' "' in text:  # To NumPy, a quote after a space opens no cell.
            return None
        columns[position] = np.array(text.split("\0"), object)
    return columns if len(table) == len(lines) else None


def _number_or_gap(cell: str) -> float:
    return math.nan if cell in _NO_NUMBER else float(cell.replace("_", "?"))  # 1_0 is not 10.
