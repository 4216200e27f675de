"""Writing `a + -2*b` as `a - 2*b`."""

from __future__ import annotations

from collections.abc import Collection

from sapwood.language.formula import Formula
from sapwood.language.nodes import Node, subtree_starts
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter

_OPPOSITES = {"add": OPERATORS["sub"], "sub": OPERATORS["add"]}
_PRODUCTS = ("mul", "div")


def with_plain_signs(formula: Formula, operators: Collection[Operator] | None = None) -> Formula:
    """Move the sign of a term's leading constant into the `+` or `-` before it.

    The float64 values stay the same, and so does the size, but that a parameter takes in its own
    minus sign. No operator outside `operators` is introduced.
    """
    nodes: list[Node] = []
    leading: list[int | None] = []  # for each part, the place of a constant that leads it
    for node in formula.nodes:
        if not isinstance(node, Operator):
            leading.append(len(nodes) if isinstance(node, float) else None)
        elif node.name == "neg" and isinstance(nodes[-1], Parameter):
            nodes[-1] = -nodes[-1]
            continue
        else:
            opposite, last = _OPPOSITES.get(node.name), leading[-1]
            leading[-node.arity :] = [leading[-2] if node.name in _PRODUCTS else None]
            allowed = opposite and (operators is None or opposite in operators)
            if (
                allowed
                and last is not None
                and isinstance(number := nodes[last], float)
                and number < 0
            ):
                node, nodes[last] = opposite or node, -number
        nodes.append(node)
    return formula if tuple(nodes) == formula.nodes else Formula(nodes, formula.columns)


def with_sign_as_in(model: Formula, formula: Formula) -> Formula:
    """Undo `with_plain_signs` at a formula's root, if that gives it the root of `model`."""
    if model.root is OPERATORS["neg"] and isinstance(formula.root, Parameter):
        return -Formula.constant(-formula.root)
    if not isinstance(model.root, Operator) or _OPPOSITES.get(model.root.name) is not formula.root:
        return formula
    place, starts, nodes = formula.size - 2, subtree_starts(formula.nodes), list(formula.nodes)
    while isinstance(node := nodes[place], Operator) and node.name in _PRODUCTS:
        place = starts[place - 1] - 1
    if not isinstance(node, float):
        return formula
    nodes[place], nodes[-1] = -node, model.root
    return formula.like(nodes)
