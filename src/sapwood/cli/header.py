"""Finding a file's header, and the columns that a user or a model asks for by name."""

from __future__ import annotations

import csv
import gzip
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

# On a tie the first wins. The comma is last, as "1,5" in a file of one column is one number.
SEPARATORS = "\t;|,"
# Instruments write up to a few hundred lines about themselves above their data.
MOST_LINES_ABOVE = 500
HEAD_CHARACTERS = 1 << 22
NAMES_LISTED = 12

_NUMBER_LIKE = re.compile(r"(?:\d[eE]|[\d\s.,;|+-])*+")


class Header(NamedTuple):
    """The row of a file that names its columns."""

    names: list[str]
    """Without the spaces around them. A column with no name has an empty one."""
    separator: str = ","
    rows_above: int = 0
    """Titles and the like, not counting blank lines."""


def find_header(path: Path, expected: Collection[str]) -> Header:
    """Return the first of the rows that hold the most `expected` names, then the most words.

    DuckDB's own sniffer has no names to go by, and takes a title or a ragged row for the header.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        lines = file.readlines(HEAD_CHARACTERS)[:MOST_LINES_ABOVE]
    keys = {_key(name) for name in expected}

    def likeness(header: Header) -> tuple[int, int, int]:
        words = sum(not _NUMBER_LIKE.fullmatch(name) for name in header.names)
        found = keys.intersection(map(_key, header.names))
        return len(found), words, -header.rows_above

    header = max(_rows(lines), key=likeness, default=None)
    if header is None:
        raise ValueError(f"{path} is empty. It needs a header of column names, and rows below it.")
    return header


def locate(header: Header, name: str, path: Path, others: Collection[str] = ()) -> int:
    """Return the position of a column. Letter case counts only where it tells two apart.

    `others` are further names in play, so that a column `m` is not taken for a missing `M`.
    """
    found = [i for i, there in enumerate(header.names) if there == name.strip()] or [
        i
        for i, there in enumerate(header.names)
        if _key(there) == _key(name) and there not in others
    ]
    if len(found) > 1:
        raise ValueError(f"{path} has {len(found)} columns named {name!r}. Rename all but one.")
    if not found:
        raise ValueError(f"{path} has no column {name!r}. {_advice(header.names, name)}")
    return found[0]


def _rows(lines: Sequence[str]) -> Iterator[Header]:
    for separator in SEPARATORS:
        rows = filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True))
        try:
            for above, cells in enumerate(rows):
                if any(names := [cell.strip() for cell in cells]):
                    yield Header(names, separator, above)
        except csv.Error:  # Split at the wrong separator, a wide row is one overlong cell.
            continue


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _advice(names: Sequence[str], wanted: str) -> str:
    if all(_NUMBER_LIKE.fullmatch(name) for name in names):
        return "It starts with numbers: add a first line that names the columns."
    if len(names) == 1 and wanted in names[0].split():
        return "Separate its columns with commas, semicolons or tabs, not with spaces."
    listed = ", ".join(repr(name[:60]) for name in names[:NAMES_LISTED] if name)
    more = f" and {len(names) - NAMES_LISTED:,} more" if len(names) > NAMES_LISTED else ""
    close = get_close_matches(wanted, names, n=1)
    return f"Its columns are {listed}{more}." + (f" Did you mean {close[0]!r}?" if close else "")
