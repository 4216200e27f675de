"""Finding the row that names a file's columns, and matching a name against it.

The header is found by the names that it should hold. DuckDB's sniffer has no names to go by, and
takes a title, a comment or a row of data for it.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sapwood.cli.reading.numbers import GAPS
from sapwood.estimators.frames import default_names
from sapwood.language.units.unit import read_unit, split_header

# Instruments write up to a few hundred lines about themselves above their data.
MOST_LINES_ABOVE = 500
# A header must be as wide as most of this many rows below it. One row might be ragged.
ROWS_COMPARED = 20

Row = tuple[int, list[str]]
"""The number of a line, counted from 1, and its cells."""

NUMBER_LIKE = re.compile(r"(?:[\d\s.,;:/|+\N{MINUS SIGN}-]++|(?<=\d)[eEdDT])*+")
COMMENT_MARK = re.compile(r"(?:#(?!N/A|[A-Z/0]+[!?])|%|!|//)+")  # Not #N/A or #DIV/0!.
_OPENING_HASH = re.compile(r"^#+ +(?!of )")  # As NumPy writes a header. Not as in "# of rooms".
_NAME_WITH_UNIT = re.compile(r"\S+(?: +(?:\[[^]]*\]|\([^)]*\)))?")


class Header(NamedTuple):
    """How a file's table begins."""

    names: list[str]
    """With the units of a row below them. A column with no name has an empty one."""
    typed: list[str]
    """The names alone."""
    line: int = 0
    """The number of the line that holds them, or of the first row of data if none does."""
    separator: str = ""
    """It is empty unless the file is text. A space stands for any run of spaces and tabs."""
    is_named: bool = True
    is_below_title: bool = False
    numeric: Collection[int] = ()
    """The positions of the columns that start with numbers."""
    last_line: int = 0
    """The data begin after this line."""


def find_header(splits: Mapping[str, list[Row]], expected: Collection[str]) -> Header | None:
    """Return the header, or None if there are no rows. `splits` has the first rows by separator."""
    keys = _keys(expected)
    filled = {s: [row for row in rows if any(map(str.strip, row[1]))] for s, rows in splits.items()}
    ranked = [each for s, rows in filled.items() for each in _candidates(rows, s, keys)]
    starts = (start for s, rows in filled.items() if (start := _table_start(rows, s, keys)))
    ranked = ranked or [((len(start.names) > 1,), start) for start in starts]
    if not ranked:
        return None
    header = max(ranked, key=lambda candidate: candidate[0])[1]
    last = header.line if header.is_named else header.line - 1
    below = [row for row in filled[header.separator] if row[0] > last][:ROWS_COMPARED]
    columns = zip(*(cells for _, cells in below if len(cells) == len(header.names)), strict=True)
    numeric = {position for position, cells in enumerate(columns) if holds_number(cells)}
    header = header._replace(last_line=last, numeric=numeric)
    return _with_units(header, *below[0]) if header.is_named and len(below) > 1 else header


def count_found(header: Header, expected: Collection[str]) -> int:
    """Return how many of the names a header holds."""
    return len(_keys(header.names) & _keys(expected))


def matches(names: Sequence[str], name: str, others: Collection[str] = ()) -> list[int]:
    """Return where a name stands. Failing that, where it does in another case, but for `others`."""
    exact, key = [i for i, there in enumerate(names) if there == name.strip()], _key(name)
    return exact or [i for i, n in enumerate(names) if _key(n) == key and n not in others]


def holds_number(cells: Iterable[str]) -> bool:
    """Return whether some cell is written in digits, as a number or a date is."""
    return any(NUMBER_LIKE.fullmatch(cell) and any(map(str.isdigit, cell)) for cell in cells)


def _is_comment(cells: Sequence[str], separator: str) -> bool:
    """Between commas, `#7` could be a row's first cell."""
    is_marked = bool(separator and COMMENT_MARK.match(cells[0]))
    return is_marked and (separator == " " or len(cells) == 1 or cells[0].startswith(("# ", "##")))


def _candidates(
    rows: list[Row], separator: str, keys: set[str]
) -> Iterator[tuple[tuple[int, ...], Header]]:
    """Yield the rows that hold an expected name and could be the header, each with its rank."""
    data = [row for row in rows if not _is_comment(row[1], separator)]
    for line, cells in rows:
        if keys.isdisjoint(cells) and NUMBER_LIKE.fullmatch("".join(cells)):
            continue  # This only saves time, with thousands of columns.
        names, commented = _names(cells, separator), _is_comment(cells, separator)
        if not (found := len(keys & _keys(names))):
            continue
        above = [row for number, row in data if number < line]
        below = [row for number, row in data if number > line][:ROWS_COMPARED]
        if separator in (" ", "\t") and not commented and _has_row_names(names, below):
            names = ["", *names]
        fits, words = _fits(names, below) if below else not commented, _count_words(names)
        if not fits and (commented or separator == " "):
            continue  # Any comment might mention a column, and any sentence splits at spaces.
        if words < sum(map(bool, names)) and any(
            len(row) == len(names) and _count_words(row) > words for row in above
        ):
            continue  # It is a row of data, one of whose labels is an expected name.
        # Between spaces, only numbers below tell a header of three words from a title of three.
        on_numbers = separator == " " and any(map(holds_number, below[:1]))
        place = line if commented else -line  # Of comments the last wins, of other rows the first.
        rank = found, fits * min(len(names), 2), separator != " ", not commented, words, on_numbers
        yield (*rank, place), Header(names, names, line, separator, is_below_title=bool(above))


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


def _table_start(rows: list[Row], separator: str, keys: set[str]) -> Header | None:
    """Return the first row of the usual width: as the header, or as data if it is of numbers."""
    if not (data := [row for row in rows if not _is_comment(row[1], separator)]):
        return None
    [(width, _)] = Counter(len(cells) for _, cells in data).most_common(1)
    wide = [(line, [cell.strip() for cell in cells]) for line, cells in data if len(cells) == width]
    untitled = (row for row in wide if holds_number(row[1]) or sum(map(bool, row[1])) > 1)
    line, cells = next(untitled, wide[0])
    if 2 * _count_words(cells) > sum(map(bool, cells)):
        return Header(cells, cells, line, separator)
    numbered = list(default_names(width))
    for number, comment in reversed(rows) if keys.isdisjoint(numbered) else ():
        if number < data[0][0] and len(names := _names(comment, separator)) == width:
            return Header(names, names, number, separator)  # The user has mistyped a name in it.
    return Header(numbered, numbered, line, separator, False, line > data[0][0])


def _with_units(header: Header, line: int, cells: list[str]) -> Header:
    """Join the first row below the names to them, if it has units where the others have numbers."""
    units = [re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", cell.strip()) for cell in cells]
    has_numbers = holds_number(unit for unit in units if unit != "1")
    if len(units) != len(header.names) or has_numbers or units == header.names:
        return header
    stated = {p: unit for p, unit in enumerate(units) if unit.lower() not in GAPS}
    on_numbers = {p: unit for p, unit in stated.items() if p in header.numeric and unit != "1"}
    # One unit beside a label or a 1 is as likely a row of data with a slip in it.
    least = max(len(on_numbers) / 2, 1 if stated == on_numbers else 2)
    if sum(map(_is_unit, on_numbers.values())) < least and units != ["-"] * max(len(units), 2):
        return header
    names = [
        f"{n} [{units[p]}]" if n and p in on_numbers else n for p, n in enumerate(header.names)
    ]
    return header._replace(names=names, last_line=line)


def _is_unit(text: str) -> bool:
    with suppress(ValueError):
        return bool(read_unit(text))
    return False


def _names(cells: list[str], separator: str) -> list[str]:
    """Return a row's cells as names, without the mark of a comment."""
    names = [cell.strip() for cell in cells]
    if separator != " ":
        return [_OPENING_HASH.sub("", names[0]), *names[1:]] if separator else names
    if _is_comment(names, separator):
        names = COMMENT_MARK.sub("", " ".join(names), count=1).split()
        names = names[1:] if names and names[0].endswith(":") else names  # "# columns: t x"
    if any(" " in name for name in names):
        return names
    return [name.rstrip(",") for name in _NAME_WITH_UNIT.findall(" ".join(names))]


def _count_words(cells: Sequence[str]) -> int:
    return sum(not NUMBER_LIKE.fullmatch(cell) for cell in cells)


def _filled_width(cells: Sequence[str]) -> int:
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _keys(names: Iterable[str]) -> set[str]:
    return {_key(split_header(name)[0]) for name in names}


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.removeprefix("# ").strip()).casefold()
