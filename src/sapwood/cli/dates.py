"""Dates as people and spreadsheets write them."""

from __future__ import annotations

import re

# Four digits that could be a year, with another part beside them, or three parts ending in two.
_YEAR = r"(1[6-9]|2[01])\d\d"
_DATE_LIKE = (
    rf"{_YEAR}-\d\d|{_YEAR}[-/.]\d\d?[-/.]\d\d?([ T].*)?"
    rf"|[A-Za-z]{{3,9}}[-. ]+(\d\d?,? )?{_YEAR}( .*)?"
    rf"|\d\d?[-/. ]+(\d\d?|[A-Za-z]{{3,9}})[-/., ]+({_YEAR}|\d\d)(,? .*)?"
)
DATE_LIKE = re.compile(_DATE_LIKE)

# With a space for each separator. A year of two digits comes first, as %Y would take it literally.
_ORDERS = {"dmy": ("%d %m %y", "%d %m %Y"), "mdy": ("%m %d %y", "%m %d %Y")}
_UNAMBIGUOUS = (
    *("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
    *("%b %Y", "%B %Y"),
)
_YEAR_FIRST = ("%Y %m %d", "%Y %m")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %f")


def date_query(cell: str, order: str) -> str:
    """Return DuckDB's expression for the moment that a cell spells, or NULL."""

    def parsed(days: tuple[str, ...]) -> str:
        formats = [day + time for time in _TIMES for day in days]
        return f"try_strptime(regexp_replace({cell}, '[-/., ]+', ' ', 'g'), {formats})"

    return (
        f"CASE WHEN NOT regexp_full_match({cell}, '{_DATE_LIKE}') THEN NULL "
        f"WHEN regexp_matches({cell}, '^\\d{{4}}') THEN {parsed(_YEAR_FIRST)} "
        f"ELSE {parsed(_ORDERS[order] + _UNAMBIGUOUS)} END"
    )
