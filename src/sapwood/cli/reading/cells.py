"""What the cells of a file mean: numbers, truth values, dates or labels.

A cell that is not what its column holds, or that could be two things, is named to the user.
"""

from __future__ import annotations

import math
import shlex
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sapwood.cli.reading import dates, numbers
from sapwood.cli.reading.rows import Column, Kinds, Rows, TableFile
from sapwood.estimators.frames import FEW_WORDS, are_strays

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?", "\\n"))
# These are labels where a column holds text.
MISSING_NUMBERS = frozenset(("none", "nat", "n.a.", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"))
TRUTH = {"false": 0.0, "true": 1.0, "": math.nan}

# So many filled cells at the top of a column say whether to try it as dates first.
CELLS_TO_TELL_DATES = 20
# About so many cells at the top of a table are asked for the decimal mark, before all are.
CELLS_TO_TELL_MARK = 10_000
# 1.234 is a thousand and more only with a cell like 1,5 for each so many. Fewer may be slips.
UNCLEAR_PER_CERTAIN = 10


def truth_values(text: NDArray[Any]) -> NDArray[np.float64] | None:
    """Return 0 and 1 for a column of "false" and "true" in any letter case, and otherwise None."""
    if text.dtype.kind != "O" or not all(cell.lower() in TRUTH for cell in set(text)):
        return None
    return np.array([TRUTH[cell.lower()] for cell in text.tolist()], dtype=np.float64)


class Cells:
    """Reads a file's columns as float64 numbers, as moments, or as strings.

    A decimal mark or an order of dates that some rows settle holds for those read later.
    """

    def __init__(self, file: TableFile, optional: Collection[int] = ()) -> None:
        """`optional` are the positions of the columns that the user could leave out."""
        self._file, self._optional = file, optional
        self._orders: dict[int, str] = {}
        self._stated_gaps = [text.strip() for text in file.options.missing or ()]
        self._label_gaps = MISSING.union(map(str.lower, self._stated_gaps))
        self._gaps = self._label_gaps | MISSING_NUMBERS

    def read(self, rows: Rows, kinds: Kinds) -> dict[int, NDArray[Any]]:
        """Return the columns at these positions, each of its kind."""
        self._rows = rows
        numeric = [position for position, kind in kinds.items() if kind in ("number", None)]
        if numeric and not self._file.mark:
            self._file.mark = self._find_mark(numeric)
        mark = self._file.mark or "."
        return {position: self._column(position, kind, mark) for position, kind in kinds.items()}

    def _column(self, position: int, kind: str | None, mark: str) -> NDArray[Any]:
        column = self._rows.column(position)
        if kind == "text":
            return self._labels(column)
        if kind == "date" or (kind is None and self.starts_with_dates(column)):
            return self._dates(position, self._labels(column), required=kind == "date")
        values = self._numbers(column, mark)
        has_signs = bool(numbers.unit_sign("".join(column.text or ())))
        if kind == "labels" and has_signs:
            return self._labels(column)
        if not (bad := np.isinf(values)).any():
            if has_signs:
                self._check_signs(position, column.text or (), values)
            return values
        text = self._labels(column)
        if kind == "number" and (truth := truth_values(text)) is not None:
            return truth
        if kind == "labels" or (kind is None and not _are_slips(text[bad], values, mark)):
            return text
        by_comma = mark == "," and math.isfinite(numbers.number(text[bad.argmax()], "."))
        self._refuse(position, bad, "a finite number" + " with a decimal comma" * by_comma)

    def _labels(self, column: Column) -> NDArray[np.object_]:
        """Return cells without the spaces around them, and with "" for missing ones."""
        text = _all_text(column)
        labels = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in set(text)}
        labels |= {cell: "" for cell, label in labels.items() if label.lower() in self._label_gaps}
        if all(label.lower() in TRUTH for label in labels.values()):  # TRUE and true are one.
            spelling = {label.lower(): label for label in sorted(labels.values())}
            labels = {cell: spelling[label.lower()] for cell, label in labels.items()}
        return np.array(list(map(labels.__getitem__, text)), dtype=object)

    def _numbers(self, column: Column, mark: str) -> NDArray[np.float64]:
        text, values = column
        if text is not None:
            read = numbers.read_numbers(text, mark, self._gaps)
            values = read if values is None else np.where(np.isnan(values), read, values)
        assert values is not None
        for gap in self._stated_gaps:  # By value too, so that -999 also stands for -999.0.
            if math.isfinite(value := numbers.number(gap, mark)):
                values = np.where(values == value, np.nan, values)
            elif text is None and gap in ("inf", "-inf"):  # As Parquet can store it.
                values = np.where(values == float(gap), np.nan, values)
        return values

    def _check_signs(self, position: int, text: Sequence[str], values: NDArray[np.float64]) -> None:
        """Refuse a column that mixes 5% with 5, or dollars with euros."""
        signs = np.array(list(map(numbers.unit_sign, text)))
        counted = (np.abs(values) > 0) & np.array(list(map(bool, text)))
        for usual, _ in Counter(signs[counted].tolist()).most_common(1):
            if (odd := counted & (signs != usual)).any():
                wanted = f"with {usual}" if usual else "without a sign"
                self._refuse(position, odd, f"written {wanted}, like the rest of its column")
            note = f"Read the percentages in {self._file.names[position]!r} as fractions of 1."
            if usual == "%" and note not in self._file.notes:
                self._file.notes.append(note)

    def _find_mark(self, positions: Sequence[int]) -> str | None:
        """Return the decimal mark, or None if it is still open and makes no difference so far."""
        top = 1 + CELLS_TO_TELL_MARK // (1 + len(positions))
        if mark := _shown_mark(*numbers.count_marks(text[:top] for text in self._texts(positions))):
            return mark
        usual = self._file.usual_mark
        doubted = [mark for mark in numbers.OTHER_MARK if mark != usual]
        if any(mark in text for text in map("".join, self._texts(positions)) for mark in doubted):
            certain, unclear = numbers.count_marks(self._texts(positions))
            if mark := _shown_mark(certain, unclear):
                return mark
            if certain or any(map(unclear.get, doubted)):
                self._refuse_unclear(positions)
        return usual

    def _texts(self, positions: Sequence[int]) -> Iterator[Sequence[str]]:
        return (self._rows.column(position).text or () for position in positions)

    def _refuse_unclear(self, positions: Sequence[int]) -> None:
        for position in positions:
            for row, cell in enumerate(self._rows.column(position).text or ()):
                point, comma = numbers.number(cell, "."), numbers.number(cell, ",")
                if point != comma and math.isfinite(point + comma):
                    raise ValueError(
                        f"{self._describe(position, row)} could be {point:.15g} or {comma:.15g}. "
                        "Say which with --decimal point or --decimal comma."
                    )

    def starts_with_dates(self, column: Column) -> bool:
        """Return whether most of a column's first cells look like dates."""
        cells = (
            cell for cell in map(str.strip, column.text or ()) if cell.lower() not in self._gaps
        )
        top = list(islice(cells, CELLS_TO_TELL_DATES))
        dated = sum(bool(dates.DATE_LIKE.fullmatch(cell)) for cell in top)
        is_mostly_numbers = column.numbers is not None and np.isnan(column.numbers).mean() < 0.5
        return 2 * dated > len(top) and not is_mostly_numbers

    def _dates(self, position: int, text: NDArray[np.object_], required: bool) -> NDArray[Any]:
        """Return the column as moments. Unless those are `required`, it may turn out to be text."""
        indices = {cell: index for index, cell in enumerate(dict.fromkeys(text))}
        rows = np.fromiter(map(indices.__getitem__, text), np.intp, len(text))
        filled = np.array([cell.lower() not in self._gaps for cell in indices], dtype=bool)[rows]
        readings = {order: each[rows] for order, each in dates.read_dates(list(indices)).items()}
        bad = {order: np.isnat(moments) & filled for order, moments in readings.items()}
        if not required and (words := bad["dmy"] & bad["mdy"]).any():
            counts = int(words.sum()), int(filled.sum())
            if not are_strays(*counts, len(set(text[words])), len(indices)):
                return text
        stated = self._file.options.dates or self._orders.get(position)
        order = stated or min(bad, key=lambda order: bad[order].sum())
        if bad[order].any():
            in_no_order = all(each[bad[order].argmax()] for each in bad.values())
            expected = "a date" if in_no_order else f"a date in {order} order"
            self._refuse(position, bad[order], expected)
        if any(map(np.any, bad.values())):
            self._orders[position] = order
        elif not stated and (differing := filled & (readings["dmy"] != readings["mdy"])).any():
            row = int(differing.argmax())
            one, other = (moments[row].astype("datetime64[D]") for moments in readings.values())
            raise ValueError(
                f"{self._describe(position, row)} could be {one} or {other}. "
                "Say which with --dates dmy or --dates mdy."
            )
        return readings[order]

    def _refuse(self, position: int, bad: NDArray[np.bool_], expected: str) -> NoReturn:
        row, name = int(bad.argmax()), shlex.quote(self._file.names[position])
        cell = self._cell(position, row)
        flags = [f"--missing {shlex.quote(cell)} to take it for empty"]
        if self._file.header.line:
            flags.append(f"--skip-lines {self._rows.lines[row]}")
        if position in self._optional:
            flags += [f"--ignore {name}", f"--categorical {name}"]
        raise ValueError(
            f"{self._describe(position, row)} is not {expected}. "
            f"Correct the cell, or pass {', or '.join(flags)}."
        )

    def _describe(self, position: int, row: int) -> str:
        return f"{self._file.place(self._rows.lines[row], position)}: {self._cell(position, row)!r}"

    def _cell(self, position: int, row: int) -> str:
        return _all_text(self._rows.column(position))[row].strip()[:80]


def _shown_mark(certain: Counter[str], unclear: Counter[str]) -> str | None:
    """Return the decimal mark of most cells, if they are enough to go by."""
    for mark, count in certain.most_common(1):
        if unclear[numbers.OTHER_MARK[mark]] <= UNCLEAR_PER_CERTAIN * count:
            return mark
    return None


def _all_text(column: Column) -> Sequence[str]:
    if column.numbers is None:
        return column.text or []
    text = column.text or [""] * len(column.numbers)
    pairs = zip(text, column.numbers.tolist(), strict=True)
    return [cell if math.isnan(value) else numbers.number_text(value) for cell, value in pairs]


def _are_slips(bad: Iterable[str], values: NDArray[np.float64], mark: str) -> bool:
    """Return whether a column is of numbers, although these of its cells are not."""
    other = numbers.OTHER_MARK[mark]
    cells = Counter(bad)
    good = values[np.isfinite(values)]
    words = [
        cell
        for cell in cells
        if not (math.isfinite(numbers.number(cell, other)) or numbers.is_nearly_number(cell))
    ]
    if not words:
        return bool(len(good)) or any(math.isfinite(numbers.number(c, other)) for c in cells)
    in_words, different = sum(map(cells.__getitem__, words)), len(np.unique(good))
    filled = len(good) + cells.total()
    # Numbers that hardly repeat would make no categories, however short the table is.
    hardly_repeat = len(words) <= FEW_WORDS and 2 * different > filled
    return hardly_repeat or are_strays(in_words, filled, len(words), different + len(cells))
