"""Numbers as people and programs write them. `mark` is the decimal mark: "." or ","."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

NOT_A_NUMBER = math.inf
"""What a cell reads as unless it is empty, which is NaN, or a finite number."""
OTHER_MARK = {".": ",", ",": "."}
# So many cells that show one decimal mark are no slip, and the rest need not be counted.
ENOUGH_CELLS = 100

_CURRENCIES = "$€£¥₹"
_GROUP_MARKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_NUMBER = {
    mark: re.compile(
        rf"([-+]?)(?:[{_CURRENCIES}]\s?)?([-+]?)"
        rf"([1-9]\d{{0,2}}(?:[{_GROUP_MARKS}{thousands}]\d{{3}})+|\d*)(?:[{mark}](\d*))?"
        # Fortran's D is an exponent after a fraction or before a sign. 3D1 is a label.
        rf"(?:(?:[eE]|[dD](?=[-+])|(?(4)[dD]|(?!)))([-+]?\d{{1,4}}))?\s?([%{_CURRENCIES}]?)"
    )
    for mark, thousands in OTHER_MARK.items()
}
# Such cells are never taken for categories: <0.5, (12), 12-, 1,23,4, inf and #DIV/0!.
_NEARLY_NUMBER = re.compile(r"[<>~(]? ?[-+$€£]*\d[\d.,]* ?[-)*%]?|(?i:[-+]?inf(inity)?)|#\S+[!?]")


def number(cell: str, mark: str) -> float:
    """Return the value of a cell that is not empty. A percentage is a fraction."""
    match = _NUMBER[mark].fullmatch(cell.strip().replace("\N{MINUS SIGN}", "-"))
    if not match:
        return NOT_A_NUMBER
    sign, later_sign, whole, fraction, exponent, unit = match.groups("")
    if not (whole or fraction) or (sign and later_sign):
        return NOT_A_NUMBER
    digits = whole if whole.isdecimal() else "".join(filter(str.isdecimal, whole))
    return float(f"{sign}{later_sign}{digits}.{fraction}e{int(exponent or 0) - 2 * (unit == '%')}")


def read_numbers(cells: Sequence[str], mark: str, gaps: Collection[str]) -> NDArray[np.float64]:
    """Return the values of a column. `gaps` are the texts of empty cells, in lower case."""
    as_nan = {text: "nan" for gap in gaps for text in (gap, gap.upper(), gap.title())}
    cells = list(map(as_nan.get, cells, cells))
    whole = "".join(cells)
    if OTHER_MARK[mark] not in whole and "_" not in whole:  # Python would read 1_0 as 10.
        plain = cells if mark == "." else map(methodcaller("replace", ",", "."), cells)
        with suppress(ValueError):
            return np.fromiter(map(float, plain), np.float64, len(cells))
    values = {c: math.nan if c.strip().lower() in gaps else number(c, mark) for c in set(cells)}
    return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))


def count_marks(columns: Iterable[Iterable[str]]) -> tuple[Counter[str], Counter[str]]:
    """Count by mark the cells that are numbers only by it, like 1,5, and those like 1,234."""
    certain, unclear = Counter[str](), Counter[str]()
    for cell in chain.from_iterable(columns):
        if "," in cell or "." in cell:
            marks = [mark for mark in OTHER_MARK if math.isfinite(number(cell, mark))]
            if len(marks) == 2:
                unclear["," if "," in cell else "."] += 1
            elif marks:
                certain[marks[0]] += 1
                if certain[marks[0]] >= max(ENOUGH_CELLS, unclear.total()):
                    break
    return certain, unclear


def unit_sign(text: str) -> str:
    """Return a percent or currency sign in a text, or ""."""
    return next((sign for sign in "%" + _CURRENCIES if sign in text), "")


def is_nearly_number(cell: str) -> bool:
    """Return whether a cell that is no number was surely meant to stand for one."""
    return bool(_NEARLY_NUMBER.fullmatch(cell.strip()))


def number_text(value: float) -> str:
    """Write a number as a spreadsheet shows it: 12, not 12.0."""
    return repr(value).removesuffix(".0")
