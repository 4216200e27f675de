"""Writing `a + -2*b` as `a - 2*b`."""

from __future__ import annotations

from collections.abc import Collection

from sapwood.language.formula import Formula
from sapwood.language.nodes import Node
from sapwood.language.operators import OPERATORS, Operator

_OPPOSITES = {"add": OPERATORS["sub"], "sub": OPERATORS["add"]}


def with_plain_signs(formula: Formula, operators: Collection[Operator] | None = None) -> Formula:
    """Move the sign of a term's leading constant into the `+` or `-` before it.

    The size and the float64 values stay the same. No operator outside `operators` is introduced.
    """
    nodes: list[Node] = list(formula.nodes)
    leading: list[int | None] = []  # for each part, the place of a negative constant that leads it
    for place, node in enumerate(formula.nodes):
        if not isinstance(node, Operator):
            leading.append(place if isinstance(node, float) and node < 0 else None)
            continue
        opposite, last = _OPPOSITES.get(node.name), leading[-1]
        if opposite and last is not None and (operators is None or opposite in operators):
            nodes[place], nodes[last] = opposite, -nodes[last]  # type: ignore[operator]
        leading[-node.arity :] = [leading[-2] if node.name in ("mul", "div") else None]
    return formula if tuple(nodes) == formula.nodes else Formula(nodes, formula.columns)
