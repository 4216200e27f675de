"""A formula for a cell of a spreadsheet.

A cell cannot name a value, so a form that needs an argument twice writes it twice. The length is
known before the text is built, and is refused if it is too great.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from sapwood.language.export.readings import in_excel
from sapwood.language.export.templates import code, stand_in
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Node, Variable, fold
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.readings import Reading
from sapwood.language.writing import Text, shortest, signed

# Excel's own limits.
MAX_EXCEL_LENGTH = 8_192
MAX_EXCEL_NESTING = 64
MAX_EXCEL_COLUMNS = 16_384
MAX_EXCEL_ROWS = 1_048_576

# Excel takes odd roots of negative numbers, and has no infinity for 1/(1 + EXP(800)) to divide by.
_ROOT = stand_in("pow", excel="IF({0}<0,SQRT(-1),POWER({0},{1}))")
_POWER = stand_in("pow", excel="IF(AND({0}<0,{1}<>INT({1})),SQRT(-1),POWER({0},{1}))")
_EXP = stand_in("exp", excel="EXP(MIN({0},700))")
_EXP_OF_CELL = stand_in("exp", excel="EXP(MIN(0+{0},700))")  # MIN would skip a blank, or text.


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
            return _if_short(Text((in_excel(node, cell) if isinstance(node, Reading) else cell,)))
        return signed("PI()" if node == math.pi else shortest(node).upper())

    def apply(operator: Operator, *arguments: Text) -> Text:
        return _if_short(code(operator, "excel", arguments))

    text = f"={fold(_guarded(formula), leaf, apply)}"
    if (nesting := _nested_calls(text)) > MAX_EXCEL_NESTING:
        raise ValueError(
            f"The formula nests {nesting} functions, and Excel allows {MAX_EXCEL_NESTING}. "
            "Choose a smaller formula, or export to Python or C."
        )
    return text


def _guarded(formula: Formula) -> Iterator[Node]:
    """The nodes, with other forms for the operators on which Excel and NumPy differ."""
    for place, node in enumerate(formula.nodes):
        last = formula.nodes[place - 1]
        if node == OPERATORS["pow"] and isinstance(last, float):
            yield node if (2 * last).is_integer() else _ROOT
        elif node == OPERATORS["pow"]:
            yield _POWER
        elif node == OPERATORS["exp"]:
            yield _EXP if isinstance(last, Operator) else _EXP_OF_CELL
        else:
            yield node


def _if_short(text: Text) -> Text:
    if len("=") + text.length > MAX_EXCEL_LENGTH:
        raise ValueError(
            f"The formula takes more than the {MAX_EXCEL_LENGTH:,} characters that Excel allows. "
            "Choose a smaller formula, or export to Python, C or SQL."
        )
    return text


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
