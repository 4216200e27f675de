"""What the cells of a file mean: numbers, truth values, dates or labels.

A cell that is not what its column holds, or that could be two things, is named to the user.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from sapwood.cli.dates import DATE_LIKE, date_query
from sapwood.cli.macros import MISSING_NUMBERS
from sapwood.cli.reader import TableFile
from sapwood.estimators.frames import ISO_DATE, are_strays
from sapwood.language.cells import as_dates

# So many filled cells are looked at before a whole column is tried as dates.
CELLS_TO_SNIFF = 20
_TRUTH = {"false": 0.0, "true": 1.0, "": np.nan}


class Spelling(NamedTuple):
    """What the user has said about a file's conventions."""

    decimal: str | None = None
    """The decimal mark. By default, the one that makes numbers of all cells."""
    dates: str | None = None
    """"dmy" or "mdy". By default, the order that makes dates of all cells."""


AS_FOUND = Spelling()


def truth_values(text: NDArray[Any]) -> NDArray[np.float64] | None:
    """Return 0 and 1 for a column of "false" and "true" in any letter case, and otherwise None."""
    if text.dtype.kind != "O" or not {cell.lower() for cell in set(text)} <= _TRUTH.keys():
        return None
    return np.array([_TRUTH[cell.lower()] for cell in text.tolist()], dtype=np.float64)


class Cells:
    """Reads a file's columns as float64 numbers, as moments, or as strings."""

    def __init__(self, file: TableFile, spelling: Spelling, optional: Collection[int] = ()) -> None:
        """`optional` are the positions of the columns that the user could leave out."""
        self.file, self.spelling, self.optional = file, spelling, optional
        self.settled = spelling
        """The spelling, with whatever the cells read so far have left no doubt about."""

    def read(self, kinds: Mapping[int, str | None]) -> dict[int, NDArray[Any]]:
        """Return the columns at these positions.

        Each must be of its kind: "number", "text" or "date". None means whatever it holds, and
        "labels" means numbers if all its cells are, and otherwise text.
        """
        maybe = [position for position, kind in kinds.items() if kind not in ("text", "date")]
        point, has_commas = self.file.numbers(maybe, self.spelling.decimal or ".")
        comma = point
        # Where fields end in semicolons, even a bare 1.234 may mean a thousand and more.
        if not self.spelling.decimal and (has_commas or self.file.header.separator == ";"):
            comma = self.file.numbers(maybe, ",")[0]

        words = dict(zip(maybe, (np.isinf(point) & np.isinf(comma)).T, strict=True))
        wordy = [position for position in kinds if position not in words or words[position].any()]
        columns = {}
        for position, text in zip(wordy, self.file.text(wordy).T if wordy else (), strict=True):
            column = self._unless_numbers(position, kinds[position], text, words.get(position))
            if column is not None:
                columns[position] = column
        numeric = [index for index, position in enumerate(maybe) if position not in columns]
        if len(numeric) < len(maybe):
            maybe, point, comma = [maybe[i] for i in numeric], point[:, numeric], comma[:, numeric]
        columns.update(zip(maybe, self._settle_numbers(maybe, point, comma).T, strict=True))
        return {position: columns[position] for position in kinds}

    def _unless_numbers(
        self, position: int, kind: str | None, text: NDArray[np.object_], words: Any
    ) -> NDArray[Any] | None:
        """Return a column, or None if the cells that `words` marks are slips among numbers."""
        if kind in ("labels", "text"):
            return text
        if kind == "date":
            return self._dates(position, text, True)
        if kind == "number":
            return truth_values(text)
        filled = text[text != ""]
        counts = int(words.sum()), int(_filled(text).sum())
        if are_strays(*counts, len(set(text[words])), len(set(filled))):
            return None
        if any(map(DATE_LIKE.fullmatch, filled[:CELLS_TO_SNIFF])):
            return self._dates(position, text, False)
        return text

    def _settle_numbers(
        self, positions: Sequence[int], point: NDArray[np.float64], comma: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return the reading with fewer bad cells, if it has none and the other does not differ."""
        bad_by_point, bad_by_comma = np.isinf(point).sum(), np.isinf(comma).sum()
        differing = (point != comma) & ~np.isnan(point)
        if not bad_by_point and not bad_by_comma and differing.any():
            raise ValueError(
                f"{self.file.cell(positions, differing)} could be {point[differing][0]:.15g} or "
                f"{comma[differing][0]:.15g}. Say which with --decimal point or --decimal comma."
            )
        values = comma if bad_by_comma < bad_by_point else point
        if min(bad_by_point, bad_by_comma):
            by_comma = bad_by_comma < bad_by_point or self.spelling.decimal == ","
            mark = " with a decimal comma, as elsewhere" if by_comma else ""
            self._refuse(positions, np.isinf(values), f"a finite number{mark}")
        if bad_by_point != bad_by_comma:
            self.settled = self.settled._replace(decimal="," if bad_by_point else ".")
        return values

    def _dates(self, position: int, text: NDArray[np.object_], required: bool) -> NDArray[Any]:
        """Return the column as moments. Unless those are `required`, it may turn out to be text."""
        filled = _filled(text)
        if all(map(ISO_DATE.match, text[filled])):
            with suppress(ValueError):
                return as_dates(np.where(filled, text, ""))
        orders = [self.spelling.dates] if self.spelling.dates else ["dmy", "mdy"]
        readings = [self.file.moments(position, date_query("cell", order)) for order in orders]
        best = min(readings, key=lambda moments: np.isnat(moments).sum())
        if (bad := np.isnat(best) & filled).any():
            counts = int(bad.sum()), int(filled.sum())
            if required or are_strays(*counts, len(set(text[bad])), len(set(text))):
                self._refuse([position], bad, "a date like the others")
            return text
        first, last = readings[0], readings[-1]
        if (np.isnat(first) == np.isnat(last)).all() and (
            differing := filled & (first != last)
        ).any():
            one, other = (moments[differing][0].astype("datetime64[D]") for moments in readings)
            raise ValueError(
                f"{self.file.cell([position], differing)} could be {one} or {other}. "
                "Say which with --dates dmy or --dates mdy."
            )
        if (np.isnat(first) != np.isnat(last)).any():
            self.settled = self.settled._replace(dates=orders[best is last])
        return best

    def _refuse(self, positions: Sequence[int], bad: NDArray[np.bool_], expected: str) -> NoReturn:
        position = positions[int(bad.argmax()) % len(positions)]
        name = self.file.header.names[position]
        flags = f", or pass --ignore {name!r} or --categorical {name!r}"
        raise ValueError(
            f"{self.file.cell(positions, bad)} is not {expected}. "
            f"Correct or empty the cell{flags if position in self.optional else ''}."
        )


def _filled(text: NDArray[np.object_]) -> NDArray[np.bool_]:
    """Mark the cells that are not missing, if the column is of numbers or dates."""
    gaps = {cell for cell in set(text) if cell.lower() in MISSING_NUMBERS}
    return ~np.fromiter(map(gaps.__contains__, text), bool, len(text))
