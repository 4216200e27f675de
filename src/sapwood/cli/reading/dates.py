"""Dates as people and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.frames import ISO_DATE
from sapwood.language.cells import as_dates

# Four digits that could be a year, with another part beside them, or three parts ending in two.
_YEAR = r"(?:1[6-9]|2[01])\d\d"
DATE_LIKE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?P<day>{_YEAR}-\d\d|\d\d?[-/]{_YEAR}|{_YEAR}[-/.](?:\d\d?|[A-Za-z]{{3}})[-/.]\d\d?"
    rf"|[A-Za-z]{{3,9}}[-. ]+(?:\d\d?(?:st|nd|rd|th)?,? )?{_YEAR}"
    rf"|\d\d?(?:st|nd|rd|th)?[-/. ]+(?:\d\d?|[A-Za-z]{{3,9}})[-/., ]+(?:{_YEAR}|\d\d))"
    rf"(?:(?:T|,? +)(?P<time>\d.*))?"
)
_PUNCTUATION = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/., ]+")

# The formats have a space for each run of punctuation.
_BY_ORDER = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_IN_ONE_ORDER = ("%Y %m %d", "%Y %m", "%m %Y", "%Y %b %d")
_NAMED_MONTH = ("%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y")
_TIMES = ("%H:%M:%S", "%H:%M", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%H:%M:%S.%f")
_NO_DAY = np.datetime64("1900-01-01")  # What `strptime` gives a time that has no date.


def read_dates(cells: Sequence[str]) -> dict[str, NDArray[np.datetime64]]:
    """Return for each order the moment that each cell spells, or NaT. Zones become UTC."""
    iso = as_dates(np.array(list(map(_iso, cells)), dtype=object))
    others = np.flatnonzero(np.isnat(iso))
    matches = [DATE_LIKE.fullmatch(cells[index]) for index in others.tolist()]
    times = _each_once([m and (m["time"] or "0:00") for m in matches], _TIMES) - _NO_DAY
    days = [
        match and _PUNCTUATION.sub(" ", match["day"]).replace("Sept ", "Sep ") for match in matches
    ]
    readings = {order: iso.copy() for order in _BY_ORDER}
    for order, formats in _BY_ORDER.items():
        readings[order][others] = (
            _each_once(days, (*formats, *_IN_ONE_ORDER, *_NAMED_MONTH)) + times
        )
    return readings


def _iso(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell.replace(" UTC", "Z")) if ISO_DATE.match(cell) else None
    except ValueError:
        return None


def _each_once(texts: Sequence[str | None], formats: Sequence[str]) -> NDArray[np.datetime64]:
    """`strptime` is slow, but even a million time stamps have few different days and times."""
    parsed = {text: np.datetime64(text and _parse(text, formats), "us") for text in set(texts)}
    return np.array(list(map(parsed.__getitem__, texts)), dtype="datetime64[us]")


def _parse(text: str, formats: Iterable[str]) -> datetime | None:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, format)
    return None
