"""Single expressions for SQL and spreadsheets.

Neither can name a value, so a form that needs an argument twice writes it twice. The length is
known before the text is built, and is refused if it is too great.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise

from sapwood.language.export.readings import in_excel, in_sql, sql_number
from sapwood.language.export.templates import code
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator
from sapwood.language.readings import Reading
from sapwood.language.writing import Text, shortest, signed

MAX_SQL_LENGTH = 5_000_000
# Excel's own limits.
MAX_EXCEL_LENGTH = 8_192
MAX_EXCEL_NESTING = 64
MAX_EXCEL_COLUMNS = 16_384
MAX_EXCEL_ROWS = 1_048_576


def sql_name(name: str) -> str:
    """Quote a column's name."""
    return '"' + name.replace('"', '""') + '"'


def to_sql(formula: Formula, names: Mapping[str, str] | None = None) -> str:
    """Return one SQL expression. `names` gives the table's name for any column that differs."""
    renamed = dict(names or {})
    spellings = Counter(name.lower() for name in formula.columns if name not in renamed)

    def leaf(node: Leaf) -> Text:
        if isinstance(node, float):
            return signed(sql_number(node))
        name = renamed.get(node.name, node.name)
        if not name or "\0" in name or (node.name not in renamed and spellings[name.lower()] > 1):
            raise ValueError(
                f"SQL cannot refer to the column {name!r}: a name must not be empty, hold a NUL, "
                "or differ from another only in case. "
                f"Give its name in your table: to_sql(names={{{node.name!r}: ...}})."
            )
        if isinstance(node, Reading):
            return Text((in_sql(node, sql_name(name)),))
        return Text((f"CAST({sql_name(name)} AS DOUBLE PRECISION)",))

    return _expression(formula, "sql", leaf, MAX_SQL_LENGTH)


def to_excel(formula: Formula, row: int = 2) -> str:
    """Return a cell's formula, for a sheet that has `formula.columns` from column A on."""
    if not (isinstance(row, int) and 1 <= row <= MAX_EXCEL_ROWS):
        raise ValueError(f"row must be a whole number from 1 to {MAX_EXCEL_ROWS:,}, not {row!r}.")
    positions = {name: position for position, name in enumerate(formula.columns)}
    return over_cells(
        formula, {n: f"{column_letters(positions[n])}{row}" for n in formula.variables}
    )


def over_cells(formula: Formula, cells: Mapping[str, str]) -> str:
    """Return a cell's formula, given the address of the cell that holds each column."""

    def leaf(node: Leaf) -> Text:
        if isinstance(node, Variable | Reading):
            cell = cells[node.name]
            return Text((in_excel(node, cell) if isinstance(node, Reading) else cell,))
        return signed("PI()" if node == math.pi else shortest(node).upper())

    text = "=" + _expression(formula, "excel", leaf, MAX_EXCEL_LENGTH - 1)
    if (nesting := _nested_calls(text)) > MAX_EXCEL_NESTING:
        raise ValueError(
            f"The formula nests {nesting} functions, and Excel allows {MAX_EXCEL_NESTING}. "
            "Choose a smaller formula, or export to Python or C."
        )
    return text


def _expression(formula: Formula, target: str, leaf: Callable[[Leaf], Text], limit: int) -> str:
    def apply(operator: Operator, *arguments: Text) -> Text:
        text = code(operator, target, arguments)
        if text.length > limit:
            raise ValueError(
                f"The {target} export would pass its limit of {limit:,} characters. "
                "Choose a smaller formula, or export to Python or C."
            )
        return text

    return str(fold(formula.nodes, leaf, apply))


def column_letters(position: int) -> str:
    """Return the name of a sheet's column: A for 0, AA for 26."""
    if position >= MAX_EXCEL_COLUMNS:
        raise ValueError(
            f"The formula reads column {position + 1:,}, and a sheet has {MAX_EXCEL_COLUMNS:,}. "
            "Export formula.with_columns(formula.variables) instead."
        )
    leading, last = divmod(position, 26)
    return (column_letters(leading - 1) if leading else "") + chr(ord("A") + last)


def _nested_calls(text: str) -> int:
    levels, deepest = [0], 0
    for before, character in pairwise(re.sub('"[^"]*"', "", text)):
        if character == "(":
            levels.append(levels[-1] + before.isalnum())
            deepest = max(deepest, levels[-1])
        elif character == ")":
            levels.pop()
    return deepest
