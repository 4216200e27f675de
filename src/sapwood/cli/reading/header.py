"""Finding the row that names a file's columns, and matching a name against it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from sapwood.estimators.frames import default_names
from sapwood.language.units.unit import split_header

# Instruments write up to a few hundred lines about themselves above their data.
MOST_LINES_ABOVE = 500
# A header must be as wide as most of this many rows below it. One row might be ragged.
ROWS_COMPARED = 20

Row = tuple[int, list[str]]
"""The number of a line, counted from 1, and its cells."""

NUMBER_LIKE = re.compile(r"(?:[\d\s.,;:/|+\N{MINUS SIGN}-]++|(?<=\d)[eEdDT])*+")
_COMMENT_MARK = re.compile(r"(?:#(?!N/A|[A-Z/0]+[!?])|%|!|//)+")  # Not #N/A or #DIV/0!.
_OPENING_HASH = re.compile(r"#+ +(?!of )")  # As NumPy writes a header. Not as in "# of rooms".
_NAME_WITH_UNIT = re.compile(r"\S+(?: +(?:\[[^]]*\]|\([^)]*\)))?")


class Header(NamedTuple):
    """How a file's table begins."""

    names: list[str]
    """Without the spaces around them. A column with no name has an empty one."""
    line: int = 0
    """The number of the line that holds them, or of the first row of data if none does."""
    separator: str = ""
    """It is empty unless the file is text. A space stands for any run of spaces and tabs."""
    is_named: bool = True
    is_below_title: bool = False

    @property
    def lines_above_data(self) -> int:
        """How many of the file's lines hold no data."""
        return self.line if self.is_named else self.line - 1


class _Likeness(NamedTuple):
    """How much a row looks like the header. An earlier field outweighs all later ones."""

    found: int
    """How many of the expected names it holds."""
    fitting_columns: int
    """0 unless it is as wide as the rows below. Then 1 for one column, and 2 for more."""
    has_separator: bool
    is_no_comment: bool
    words: int
    is_above_numbers: bool
    """Between spaces, only this tells a title of three words from a header of three."""
    place: int
    """Of comments the last wins, and of other rows the first."""


def find_header(splits: Mapping[str, list[Row]], expected: Collection[str]) -> Header | None:
    """Return the header, or None if there are no rows. `splits` has the first rows by separator.

    The header is found by the names that it should hold. Sniffers such as DuckDB's have no names
    to go by, and take a title or a ragged row for it.
    """
    keys = set(map(_key, expected))
    filled = {s: [row for row in rows if any(map(str.strip, row[1]))] for s, rows in splits.items()}
    candidates = [each for s, rows in filled.items() for each in _candidates(rows, s, keys)]
    if candidates:
        return max(candidates, key=lambda candidate: candidate[0])[1]
    starts = [start for s, rows in filled.items() if (start := _table_start(rows, s, keys))]
    return max(starts, key=lambda header: len(header.names) > 1, default=None)


def count_found(header: Header, expected: Collection[str]) -> int:
    """Return how many of the names a header holds."""
    return len(_keys(header.names).intersection(map(_key, expected)))


def matches(names: Sequence[str], name: str, others: Collection[str] = ()) -> list[int]:
    """Return where a name stands. Failing that, where it does in another case, but for `others`."""
    exact = [i for i, there in enumerate(names) if there == name.strip()]
    key = _key(name)
    return exact or [i for i, n in enumerate(names) if _key(n) == key and n not in others]


def is_comment(cells: Sequence[str], separator: str) -> bool:
    """Return whether a row is a comment. Between commas, `#7` could be a row's first cell."""
    mark = _COMMENT_MARK.match(cells[0])
    if not (mark and separator):
        return False
    is_alone = len(cells) == 1
    return separator == " " or is_alone or cells[0].startswith(("# ", "##"))


def _candidates(
    rows: list[Row], separator: str, keys: set[str]
) -> Iterator[tuple[_Likeness, Header]]:
    """Yield the rows that hold an expected name and could be the header."""
    data = [row for row in rows if not is_comment(row[1], separator)]
    for line, cells in rows:
        if keys.isdisjoint(cells) and NUMBER_LIKE.fullmatch("".join(cells)):
            continue  # This only saves time, with thousands of columns.
        names, commented = _names(cells, separator), is_comment(cells, separator)
        if not (found := len(keys & _keys(names))):
            continue
        above = [row for number, row in data if number < line]
        below = [row for number, row in data if number > line][:ROWS_COMPARED]
        if separator in (" ", "\t") and not commented and _has_row_names(names, below):
            names = ["", *names]
        fits = _fits(names, below) if below else not commented
        words = _count_words(names)
        if not fits and (commented or separator == " "):
            continue  # Any comment might mention a column, and any sentence splits at spaces.
        if words < sum(map(bool, names)) and any(
            len(row) == len(names) and _count_words(row) > words for row in above
        ):
            continue  # It is a row of data, one of whose labels is an expected name.
        likeness = _Likeness(
            found=found,
            fitting_columns=min(len(names), 2) if fits else 0,
            has_separator=separator != " ",
            is_no_comment=not commented,
            words=words,
            is_above_numbers=separator == " "
            and any(map(NUMBER_LIKE.fullmatch, chain(*below[:1]))),
            place=line if commented else -line,
        )
        yield likeness, Header(names, line, separator, is_below_title=bool(above))


def _has_row_names(names: list[str], below: list[list[str]]) -> bool:
    """Return whether each row starts with its number or its own label, as R writes a table."""
    if len(below) < 2 or any(_filled_width(row) != len(names) + 1 for row in below):
        return False
    first = [row[0].strip() for row in below]
    is_counted = first == [str(number) for number in range(1, len(first) + 1)]
    return is_counted or _count_words(first) == len(set(first)) == len(first)


def _fits(names: list[str], below: list[list[str]]) -> bool:
    """Return whether most of the rows have a cell for each name, and no more."""
    named = _filled_width(names)
    fitting = sum(len(row) >= named and _filled_width(row) <= len(names) for row in below)
    return 2 * fitting > len(below)


def _count_words(cells: Sequence[str]) -> int:
    return sum(not NUMBER_LIKE.fullmatch(cell) for cell in cells)


def _table_start(rows: list[Row], separator: str, keys: set[str]) -> Header | None:
    """Return the first row of the usual width: as the header, or as data if it is of numbers."""
    data = [row for row in rows if not is_comment(row[1], separator)]
    if not data:
        return None
    [(width, _)] = Counter(len(cells) for _, cells in data).most_common(1)
    wide = [(line, [cell.strip() for cell in cells]) for line, cells in data if len(cells) == width]
    line, cells = next((row for row in wide if not _is_title(row[1])), wide[0])
    if 2 * _count_words(cells) > sum(map(bool, cells)):
        return Header(cells, line, separator)
    if keys.isdisjoint(default_names(width)):  # The user may have mistyped a name in a comment.
        for number, comment in reversed(rows):
            if number < data[0][0] and len(names := _names(comment, separator)) == width:
                return Header(names, number, separator)
    titled = line > data[0][0]
    return Header(list(default_names(width)), line, separator, False, titled)


def _is_title(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) == 1 < len(cells) and not NUMBER_LIKE.fullmatch(filled[0])


def _names(cells: list[str], separator: str) -> list[str]:
    """Return a row's cells as names, without the mark of a comment."""
    names = [cell.strip() for cell in cells]
    if separator == " ":
        if is_comment(names, separator):
            names = _COMMENT_MARK.sub("", " ".join(names), count=1).split()
            names = names[1:] if names and names[0].endswith(":") else names  # "# columns: t x"
        if not any(" " in name for name in names):
            names = [name.rstrip(",") for name in _NAME_WITH_UNIT.findall(" ".join(names))]
    elif separator and (mark := _OPENING_HASH.match(names[0])):
        names[0] = names[0][mark.end() :]
    return names


def _filled_width(cells: Sequence[str]) -> int:
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _keys(names: Sequence[str]) -> set[str]:
    return {_key(form) for name in names for form in {name, split_header(name)[0]}}


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.removeprefix("# ").strip()).casefold()
