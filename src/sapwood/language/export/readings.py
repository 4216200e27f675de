"""Readings in each target language. Each function takes the code that gives the column's cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date

from sapwood.language.readings import Reading
from sapwood.language.writing import shortest

_UNIX_EPOCH = date(1970, 1, 1).toordinal()
_EXCEL_EPOCH = date(1899, 12, 30)
_EXCEL_TEXT_LENGTH = 255  # the most characters between one pair of quotes
_CALENDAR_DAYS = 146_097  # in 400 years, after which months and weekdays repeat

PYTHON_HELPERS = {
    "_empty": """def _empty(cells):
    if cells.dtype.kind in "fM":
        return np.isnan(cells)
    if cells.dtype.kind in "biu":
        return np.zeros(len(cells), bool)
    gaps = ("None", "nan", "NaT", "<NA>")
    return np.array([c == "" if isinstance(c, str) else str(c) in gaps for c in cells], bool)
""",
    "_numbers": """def _numbers(cells):
    return np.where(_empty(cells), np.nan, cells).astype(np.float64)
""",
    "_dates": """def _dates(cells):
    from datetime import datetime

    moments = np.full(len(cells), np.datetime64("NaT", "us"))
    for row in np.flatnonzero(~_empty(cells)):
        moments[row] = datetime.fromisoformat(str(cells[row])).replace(tzinfo=None)
    return moments
""",
}

C_MONTH = """static double month_of(double days)
{
    const double era = fmod(floor(days) + 719468, 146097);
    const double leaps = floor(era / 1460) - floor(era / 36524) + floor(era / 146096);
    const double year = floor((era - leaps) / 365);
    const double since_march = era - 365 * year - floor(year / 4) + floor(year / 100);
    return fmod(floor((5 * since_march + 2) / 153) + 2, 12) + 1;
}
"""


def in_python(reading: Reading, cells: str) -> str:
    """Return an array expression, which may call `PYTHON_HELPERS`."""
    if reading.kind == "missing":
        return f"_empty({cells}).astype(np.float64)"
    known = f"{cells}.astype(str)" if reading.needs == "text" else f"_numbers({cells})"
    if reading.kind == "equals":
        return f"np.where(~_empty({cells}) & ({known} == {reading.argument!r}), 1.0, 0.0)"
    if reading.kind == "by":
        found = f"[{dict(reading.constants)!r}.get(c, np.nan) for c in {known}.tolist()]"
        return f"np.where(_empty({cells}), np.nan, {found})"
    moments = f"_dates({cells})"
    weekday = f'({moments}.astype("datetime64[D]").astype(np.int64) + 3) % 7 + 1'
    value = {
        "number": f"_numbers({cells})",
        "days": f'({moments} - np.datetime64("{reading.argument}")) / np.timedelta64(1, "D")',
        "month": f'{moments}.astype("datetime64[M]").astype(np.int64) % 12 + 1',
        "weekday": weekday,
        "weekend": f"({weekday}) // 6",
        "hour": f"{moments}.astype(np.int64) % 86_400_000_000 / 3.6e9",
    }[reading.kind]
    fill = "np.nan" if reading.fill is None else repr(reading.fill)
    return f"np.where(_empty({cells}), {fill}, {value})"


def in_c(reading: Reading, cell: str, labels: Sequence[str]) -> str:
    """Return an expression. A label is its place in `labels`, and a date its days since 1970."""
    if reading.kind == "missing":
        return f"isnan({cell}) ? 1.0 : 0.0"
    tests = [f"{cell} == {labels.index(k) if isinstance(k, str) else k!r}" for k in reading.labels]
    if reading.kind == "equals":
        return f"{tests[0]} ? 1.0 : 0.0"
    if reading.kind == "by":
        cases = zip(tests, reading.constants, strict=True)
        return "".join(f"{test} ? {value!r} : " for test, (_, value) in cases) + "NAN"
    weekday = f"fmod(floor({cell}) + {_UNIX_EPOCH - 1}, 7) + 1"
    value = {
        "number": cell,
        "days": f"{cell} - {_origin(reading).toordinal() - _UNIX_EPOCH}",
        "month": f"month_of({cell})",
        "weekday": weekday,
        "weekend": f"floor(({weekday}) / 6)",
        "hour": f"24 * ({cell} - floor({cell}))",
    }[reading.kind]
    return value if reading.fill is None else f"isnan({cell}) ? {reading.fill!r} : {value}"


def sql_number(value: float) -> str:
    """Write a double. Without an exponent it would be an integer or a decimal."""
    number = shortest(value)
    return number if "e" in number else number + "e0"


def sql_name(name: str) -> str:
    """Quote a column's name."""
    return '"' + name.replace('"', '""') + '"'


def sql_refusal(name: str, needs: str | None) -> str:
    """Return a WHEN that gives a message for a column which only SQLite would not refuse.

    It reads any text as a number, and takes the name of a column that it lacks for text. Unlike a
    name, that changes with its case.
    """
    cell, why = sql_name(name), f"Column {name} is missing"
    text = f"CAST({cell} AS VARCHAR)"
    recased = sql_name(re.sub("[A-Za-z]+", lambda letters: letters[0].swapcase(), name))
    test = f"{cell} <> {recased}" if cell != recased else f"{text} = {sql_literal(name)}"
    if needs == "number":
        test = f"({test} OR CAST({cell} AS DOUBLE PRECISION) <> {cell})"
        why += ", or has a cell that is neither a number nor NULL"
    test = f"TYPEOF({cell}) = 'text' AND {test}"
    if needs == "date":
        test += f" OR {text} <> '' AND {text} NOT LIKE '____-__-__%'"
        why += ", or has a cell that is not an ISO date"
    return f"WHEN {test} THEN {sql_literal(why)}"


def in_sql(reading: Reading, cell: str) -> str:
    """Return an expression that needs no brackets. An empty cell is NULL, or NaN in DuckDB."""
    text = f"CAST({cell} AS VARCHAR)"
    if reading.kind == "missing":
        is_nan = f"TYPEOF({cell}) IN ('FLOAT', 'DOUBLE') AND {text} LIKE '%nan'"
        return f"CASE WHEN COALESCE({text}, '') = '' OR {is_nan} THEN 1e0 ELSE 0e0 END"
    number = f"NULLIF(CAST({cell} AS DOUBLE PRECISION), 'NaN')"
    value = number if reading.needs == "number" else text
    if reading.kind == "equals":
        return f"CASE {value} WHEN {sql_literal(reading.argument)} THEN 1e0 ELSE 0e0 END"
    if reading.kind == "by":
        cases = (f"WHEN {sql_literal(k)} THEN {sql_number(v)}" for k, v in reading.constants)
        return f"CASE {value} {' '.join(cases)} END"
    if reading.needs == "date":
        value = f"({_sql_date_part(reading, text)})"
    return value if reading.fill is None else f"COALESCE({value}, {sql_number(reading.fill)})"


def in_excel(reading: Reading, cell: str) -> str:
    """Return an expression that needs no brackets."""
    if reading.kind == "missing":
        return f'IF({cell}="",1,0)'
    if reading.kind == "by":  # Nested IFs would stop at 64 labels.
        tests = [in_excel(Reading(reading.name, "equals", k), cell) for k in reading.labels]
        cases = zip(tests, reading.constants, strict=True)
        total = "+".join(f"{test}*{shortest(value).upper()}" for test, (_, value) in cases)
        return f"IF({'+'.join(tests)}=0,NA(),{total})"
    if isinstance(label := reading.argument, float):
        return f'IF({cell}="",0,IF({cell}={shortest(label).upper()},1,0))'
    if reading.kind == "equals":
        return f"IF(EXACT({cell},{excel_literal(str(label))}),1,0)"
    day = f"MOD({cell},{_CALENDAR_DAYS})+{_CALENDAR_DAYS}"  # Excel knows no date before 1900.
    value = {
        "number": cell,
        "days": f"{cell}-{_excel_day(_origin(reading))}",
        "month": f"MONTH({day})",
        "weekday": f"WEEKDAY({day},2)",
        "weekend": f"INT(WEEKDAY({day},2)/6)",
        "hour": f"24*MOD({cell},1)",
    }[reading.kind]
    fill = "NA()" if reading.fill is None else shortest(reading.fill).upper()
    return f'IF({cell}="",{fill},{value})'


def _excel_day(day: date) -> str:
    """DATE adds 1900 to a year below that, and counts a 29 February 1900."""
    if day.year > 1900:
        return f"DATE({day.year},{day.month},{day.day})"
    return f"({(day - _EXCEL_EPOCH).days})"


def _origin(reading: Reading) -> date:
    return date.fromisoformat(str(reading.argument)) if reading.kind == "days" else date.min


def excel_literal(value: str | float) -> str:
    """Write a label."""
    if not isinstance(value, str):
        return shortest(value).upper()
    starts = range(0, len(value), _EXCEL_TEXT_LENGTH)
    joined = '"&"'.join(value[k : k + _EXCEL_TEXT_LENGTH].replace('"', '""') for k in starts)
    return f'"{joined}"'


def sql_literal(value: str | float | None) -> str:
    """Write a label."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return sql_number(value)
    if "\0" in str(value):
        raise ValueError(f"SQL cannot hold the label {value!r}. Export to Python or C.")
    return "'" + str(value).replace("'", "''") + "'"


def _sql_date_part(reading: Reading, text: str) -> str:
    """Databases share no date functions, but all write a date as ISO text. So count from that."""

    def field(start: int, length: int) -> str:
        return f"CAST(NULLIF(SUBSTR({text}, {start}, {length}), '') AS DOUBLE PRECISION)"

    month = field(6, 2)
    # A year that starts in March has its leap day last. Day 1 is 1 January of the year 1, a Monday.
    year = f"({field(1, 4)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    day = (
        f"FLOOR(365.25e0 * {year}) - FLOOR({year} / 100) + FLOOR({year} / 400)"
        f" + FLOOR((153 * (({month} + 9) % 12) + 2) / 5e0) + {field(9, 2)} - 306"
    )
    hour = (
        f"COALESCE({field(12, 2)}, 0 * {month}) + COALESCE({field(15, 2)}, 0) / 60e0"
        f" + COALESCE({field(18, 9)}, 0) / 3600e0"
    )
    weekday = f"({day} - 1) % 7 + 1e0"
    return {
        "days": f"{day} - {_origin(reading).toordinal()} + ({hour}) / 24",
        "month": month,
        "weekday": weekday,
        "weekend": f"FLOOR(({weekday}) / 6)",
        "hour": hour,
    }[reading.kind]
