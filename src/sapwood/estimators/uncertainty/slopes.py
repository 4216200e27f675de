"""How a formula's value changes with each of its constants, by the chain rule.

The rules are exact. The differences of `kernels/slopes.py` serve a refit, but are too rough to tell
a constant that the data barely determine from one that they do not.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sapwood.estimators.sample import Array, Columns, values_of
from sapwood.language.formula import Formula, Node, Reading, Variable
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import Operator

# For a user's operator: the relative step at which a central difference is most accurate.
_NUDGE = 6e-6

# From an operator's value and its arguments to its slope in each argument.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda v, a, b: (1, 1),
    "sub": lambda v, a, b: (1, -1),
    "mul": lambda v, a, b: (b, a),
    "div": lambda v, a, b: (1 / b, -v / b),
    "neg": lambda v, a: (-1,),
    "square": lambda v, a: (2 * a,),
    "sqrt": lambda v, a: (0.5 / v,),
    "pow": lambda v, a, b: (b * a ** (b - 1), v * np.log(abs(a))),
    "exp": lambda v, a: (v,),
    "log": lambda v, a: (1 / a,),
    "sin": lambda v, a: (np.cos(a),),
    "cos": lambda v, a: (-np.sin(a),),
    "tanh": lambda v, a: (1 - v * v,),
    "asin": lambda v, a: (1 / np.sqrt(1 - a * a),),
    "acos": lambda v, a: (-1 / np.sqrt(1 - a * a),),
    "atan": lambda v, a: (1 / (1 + a * a),),
    "abs": lambda v, a: (np.sign(a),),
    "min": lambda v, a, b: (a < b, a >= b),
    "max": lambda v, a, b: (a > b, a <= b),
    "lt": lambda v, a, b: (0, 0),
    "gt": lambda v, a, b: (0, 0),
    "if": lambda v, c, a, b: (0, c > 0, c <= 0),
    "pdiv": lambda v, a, b: (1 / b, -v / b),
    "rlog": lambda v, a: (1 / a,),
}


def constants_of(formula: Formula) -> list[float]:
    """Return the constants in the order in which they are written."""
    return [value for node in formula.nodes for value in held_by(node)]


def held_by(node: Node) -> list[float]:
    """Return a node's constants: itself, those of its groups, or none."""
    if isinstance(node, Reading):
        return [value for _, value in node.constants]
    return [node] if isinstance(node, float) else []


def values_and_slopes(formula: Formula, columns: Columns) -> tuple[Array, Array]:
    """Return the values, and a column of slopes for each constant. An undefined slope is 0."""
    parts: list[Formula] = []
    children: list[tuple[int, ...]] = []

    def visit(node: Operator | Leaf, *places: int) -> int:
        parts.append(Formula([*(n for place in places for n in parts[place].nodes), node]))
        children.append(places)
        return len(parts) - 1

    fold(formula.nodes, visit, visit)
    values = values_of(parts, columns)
    slopes = np.ones_like(values)
    with np.errstate(all="ignore"):
        for place, node in reversed(list(enumerate(formula.nodes))):
            if isinstance(node, Operator):
                arguments = [values[child] for child in children[place]]
                partials = (
                    _PARTIALS[node.name](values[place], *arguments)
                    if node.is_builtin
                    else _differences(node, arguments)
                )
                for child, partial in zip(children[place], partials, strict=True):
                    slopes[child] = slopes[place] * partial
    # A group's constant moves only the rows on which its leaf has that value.
    places = [place for place, node in enumerate(formula.nodes) for _ in held_by(node)]
    moves = values[places] == np.reshape(constants_of(formula), (-1, 1))
    return values[-1], np.where(moves & np.isfinite(slopes[places]), slopes[places], 0).T


def _differences(operator: Operator, arguments: Sequence[Array]) -> list[Array]:
    columns: Columns = {Variable(f"x{number}"): values for number, values in enumerate(arguments)}
    call = [Formula([*columns, operator])]
    partials = []
    for variable, values in columns.items():
        step = _NUDGE * np.where(values == 0, 1, abs(values))
        above, below = (values_of(call, {**columns, variable: values + s}) for s in (step, -step))
        partials.append((above[0] - below[0]) / (2 * step))
    return partials
