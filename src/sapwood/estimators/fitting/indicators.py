"""Plainer formulas where a column is only ever 0 or 1.

Any function of such a column is a line through two points, so `sqrt(t)` is `t`, and
`(1 + 0.414*t)^2` is `1 + t`. A search does not know that, and cannot tell such forms apart.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.language.literals import has_constants
from sapwood.language.nodes import fold
from sapwood.language.operators import Operator
from sapwood.language.parameters import derived
from sapwood.search.problem import Problem

# What rounding leaves in a few operations. Values that agree to this many digits are the same.
DIGITS = 13
# Most columns show within so many rows that they are not indicators.
FIRST_ROWS = 16


def plainer(
    formulas: Sequence[Formula], problem: Problem, X: NDArray[np.floating[Any]]
) -> list[Formula]:
    """Rewrite some formulas, keeping their values on the rows `X`."""
    if problem.template:  # Its outer form would be simplified away.
        return list(formulas)
    used = {name for formula in formulas for name in formula.variables}
    indicators = {
        name
        for name, column in zip(problem.columns, X.T, strict=True)
        if name in used and all(np.isin(v, (0, 1)).all() for v in (column[:FIRST_ROWS], column))
    }

    def rewritten(formula: Formula) -> Formula:
        plain = with_lines(formula, indicators, problem.operators)
        return plain if plain is formula or problem.admits(plain) else formula

    return list(map(rewritten, formulas))


def with_lines(
    formula: Formula, indicators: Collection[str], operators: Sequence[Operator]
) -> Formula:
    """Write each part that reads only one indicator as a line, if that is no longer."""
    if not any(name in indicators for name in formula.variables):
        return formula

    def apply(operator: Operator, *arguments: Formula) -> Formula:
        part = Formula.apply(operator, *arguments)
        if len(part.variables) == 1 and part.variables[0] in indicators:
            line = _line(part)
            if (
                line
                and line.size < part.size + _is_curved(part)
                and _may_replace(line, part, operators)
            ):
                return line
        return part

    result = fold(formula.nodes, lambda leaf: Formula([leaf]), apply)
    if result == formula:
        return formula
    return result.simplify(None, operators, has_constants(formula)).with_columns(formula.columns)


def _line(part: Formula) -> Formula | None:
    [name] = part.variables
    start, end = part({name: [0.0, 1.0]}).tolist()
    if not (
        math.isfinite(end - start) and math.isclose(start + (end - start), end, rel_tol=10**-DIGITS)
    ):
        return None
    start, slope = (
        derived(float(f"{v:.{DIGITS + 2}g}"), *part.nodes) for v in (start, end - start)
    )
    column = Formula.variable(name)
    if not start:
        return column if slope == 1 else slope * column
    step = column if abs(slope) == 1 else abs(slope) * column
    return start + step if slope > 0 else start - step


def _is_curved(part: Formula) -> bool:
    """Whether a line of the same size would be easier to read."""
    return getattr(part.root, "name", "") not in ("add", "sub", "neg", "mul", "div")


def _may_replace(line: Formula, part: Formula, operators: Sequence[Operator]) -> bool:
    allowed = all(node in operators for node in line.nodes if isinstance(node, Operator))
    return allowed and (has_constants(part) or not has_constants(line))
