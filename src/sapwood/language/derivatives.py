"""Each operator's partial derivatives, as formulas. The operator table is their one source."""

from __future__ import annotations

from functools import cache

from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS, Operator

ARGUMENTS, VALUE = ("a", "b", "c"), "v"
"""The variables of a partial derivative: the operator's arguments, and its value."""

_STEP = 6e-6  # relative. A central difference is most accurate at the cube root of the precision.


def partials(operator: Operator) -> tuple[Formula, ...]:
    """Return an operator's slope in each argument: its rule, or else a central difference."""
    if operator.partials:
        return _parsed(operator.partials)
    return tuple(_difference(operator, position) for position in range(operator.arity))


@cache
def _parsed(texts: tuple[str, ...]) -> tuple[Formula, ...]:
    return tuple(Formula.parse(text, OPERATORS) for text in texts)


def _difference(operator: Operator, position: int) -> Formula:
    arguments = list(map(Formula.variable, ARGUMENTS[: operator.arity]))
    at = arguments[position]
    step = _STEP * Formula.apply("if", abs(at), abs(at), 1.0)
    above, below = (
        Formula.apply(operator, *arguments[:position], moved, *arguments[position + 1 :])
        for moved in (at + step, at - step)
    )
    return (above - below) / (2 * step)
