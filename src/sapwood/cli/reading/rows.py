"""What every reader gives: a header, and columns whose cells are not yet interpreted."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import count
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sapwood.cli.reading.header import Header, matches
from sapwood.cli.reading.options import FileOptions
from sapwood.estimators.frames import listed
from sapwood.estimators.units import short_names
from sapwood.language.units.unit import split_header
from sapwood.language.writing import shortest

NAMES_LISTED = 12

Kinds = Mapping[int, str | None]
"""For the columns to read, by position: "number", "text", "date", "steps", "labels" or None.

"steps" are a series' dates. "labels" are text, unless numbers spell them alike. None is any kind.
"""


class Rows(NamedTuple):
    """Some consecutive rows of data."""

    lines: Sequence[int]
    """Where each stands in the file, counted from 1."""
    columns: dict[int, NDArray[Any]]
    """By position: floats, strings, or objects that are either."""

    def text(self, position: int) -> list[str]:
        """Return a column's cells as text."""
        column = self.columns[position]
        cells = column.tolist()
        if column.dtype.kind == "T" or set(map(type, cells)) <= {str}:
            return cells
        return [c if isinstance(c, str) else "" if math.isnan(c) else shortest(c) for c in cells]


class TableFile(ABC):
    """An open file with named columns. Its rows can be read once."""

    ROW = "line"
    HAS_NULLS = False
    """Whether the format marks its empty cells, so that a label such as NA stands for none."""

    def __init__(self, name: str, header: Header, options: FileOptions) -> None:
        self.name, self.header, self.options = name, header, options
        self.names = _without_repeats(header.names) if options.rename_repeats else header.names
        self.mark = {"point": ".", "comma": ",", None: None}[options.decimal]
        """The decimal mark, once the user or the cells read so far have settled it."""
        self.keeps_empty_rows = False
        self.notes: list[str] = []
        """What was skipped or assumed. It is complete once all rows are read."""
        if not header.is_named:
            self.note(f"{name} has no header, so its columns are called x0, x1 and so on.")
        if header.is_below_title:
            self.note(f"Skipped what stands above {self.ROW} {header.line} of {name}.")

    @abstractmethod
    def pieces(self, kinds: Kinds, rows: int | None = None) -> Iterator[Rows]:
        """Yield the data in one or more pieces of about so many rows. By default, in one."""

    def note(self, line: str) -> None:
        """Add to the notes, once."""
        if line not in self.notes:
            self.notes.append(line)

    def place(self, line: int, position: int) -> str:
        """Say where a cell is."""
        return f"{self.name}: {self.ROW} {line}, column {self.names[position]!r}"

    def locate(self, name: str, others: Collection[str] = ()) -> int:
        """Return the position of a column. Letter case counts only where it tells two apart.

        `others` are further names in play, so that a column `m` is not taken for a missing `M`.
        Either the name or the file may lack the unit of `speed [m/s]`.
        """
        found = (
            matches(self.names, name, others)
            or matches([*map(short_names(self.names).__getitem__, self.names)], name, others)
            or [
                p for p in matches(self.names, split_header(name)[0]) if self.names[p] not in others
            ]
        )
        if not found:
            raise ValueError(f"{self.name} has no column {name!r}. {self._advice(name)}")
        if len(found) > 1:
            self.refuse_repeats(found)
            raise ValueError(
                f"{name!r} could be {listed(self.names[p] for p in found)} of {self.name}. "
                "Write it as the file does."
            )
        return found[0]

    def locate_listed(self, given: Sequence[str]) -> list[int]:
        """Locate an option's names. Commas separate them, unless the whole text names a column."""
        lists = ([text] if matches(self.names, text) else text.split(",") for text in given)
        return list(dict.fromkeys(self.locate(name) for names in lists for name in names))

    def refuse_repeats(self, positions: Sequence[int]) -> None:
        """Refuse columns of which two have one name."""
        [(name, repeats)] = Counter(self.names[p] for p in positions).most_common(1)
        if repeats > 1:
            places = " and ".join(str(p + 1) for p in positions if self.names[p] == name)
            raise ValueError(
                f"{self.name} has {repeats} columns named {name!r}: columns {places}. Rename all "
                f"but one, or pass --rename-repeats to call the second {name + '.1'!r}."
            )

    def _advice(self, wanted: str) -> str:
        names = listed((name[:60] for name in self.names if name), NAMES_LISTED)
        if not self.header.is_named:
            quotes = ", with quotes around a name that holds a space" * (
                self.header.separator == " "
            )
            return (
                f"No {self.ROW} above its rows names each of its {len(self.names):,} columns, so "
                f"they are called {names}. Use those, or add a header{quotes}."
            )
        close = get_close_matches(wanted, self.names, n=1)
        return f"Its columns are {names}." + (f" Did you mean {close[0]!r}?" if close else "")


def _without_repeats(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name as pandas does: a, a.1, a.2."""
    taken, result = set(names), list[str]()
    for name in names:
        if name and name in result:
            name = next(new for k in count(1) if (new := f"{name}.{k}") not in taken)
            taken.add(name)
        result.append(name)
    return result
