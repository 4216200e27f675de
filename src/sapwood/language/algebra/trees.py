"""Priced expression trees, built from the operators that are allowed."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from operator import attrgetter

from sapwood.language.algebra.numbers import is_short
from sapwood.language.nodes import Node
from sapwood.language.operators import OPERATORS, Operator

UNWANTED = 1_000.0
"""The price of a node that the input has but should not: worth this many others to be rid of."""
_LONG_CONSTANT = 2.0**-20  # a surcharge that only ever breaks ties
_MAX_REPEATS = 16  # of a base, when a power is written out as a product


class Tree:
    """A node over its arguments. It costs 1 a node, or infinity if one is forbidden."""

    __slots__ = ("arguments", "cost", "node")

    def __init__(self, cost: float, node: Node, arguments: tuple[Tree, ...] = ()) -> None:
        self.cost = cost
        self.node = node
        self.arguments = arguments

    def postfix(self, limit: int) -> list[Node] | None:
        """Return the nodes as a Formula holds them, unless there are more than `limit`."""
        nodes: list[Node] = []
        pending = [self]
        while pending:
            if len(nodes) == limit:
                return None
            tree = pending.pop()
            nodes.append(tree.node)
            pending += tree.arguments
        return nodes[::-1]


def cheapest(*trees: Tree) -> Tree:
    """Return the first of the cheapest trees."""
    return min(trees, key=attrgetter("cost"))


class Builder:
    """Builds trees, and spells an operator that is not allowed in terms of those that are."""

    def __init__(
        self, allowed: Collection[Operator] | None, nodes: Collection[Node], constants: bool
    ) -> None:
        present = {node.name for node in nodes if isinstance(node, Operator)}
        self.prices = dict.fromkeys([*OPERATORS, *present], 1.0)
        if allowed is not None:
            for name in self.prices.keys() - {operator.name for operator in allowed}:
                self.prices[name] = UNWANTED if name in present else math.inf
        has_constants = any(isinstance(node, float) for node in nodes)
        self.constant_price = 1.0 if constants else UNWANTED if has_constants else math.inf

    def allows(self, name: str) -> bool:
        """Return whether an operator may be introduced."""
        return self.prices[name] == 1

    def number(self, value: float) -> Tree:
        """Return a constant. Parameters that cancel leave an exact 0 or 1."""
        value = float(value) if abs(value) in (0, 1) else value
        return Tree(self.constant_price + (0 if is_short(value) else _LONG_CONSTANT), value)

    def literal(self, operator: Operator, *arguments: Tree) -> Tree:
        """Apply this very operator, at whatever price."""
        cost = self.prices[operator.name]
        for argument in arguments:
            cost += argument.cost
        return Tree(cost, operator, arguments)

    def __call__(self, name: str, *arguments: Tree) -> Tree:
        """Apply a built-in operator, or its cheapest substitute if it is not allowed."""
        tree = self.literal(OPERATORS[name], *arguments)
        if self.prices[name] == 1 or name not in _SUBSTITUTES:
            return tree
        return cheapest(tree, *_SUBSTITUTES[name](self._plain, self._negative, *arguments))

    def apply(self, operator: Operator, *arguments: Tree) -> Tree:
        """Apply any operator, as calling the builder does for a built-in one."""
        if operator.name in _SUBSTITUTES:
            return self(operator.name, *arguments)
        return self.literal(operator, *arguments)

    def _plain(self, name: str, *arguments: Tree | float) -> Tree:
        trees = [a if isinstance(a, Tree) else self.number(a) for a in arguments]
        return self.literal(OPERATORS[name], *trees)

    def _negative(self, tree: Tree) -> Tree:
        return self.number(-tree.node) if isinstance(tree.node, float) else self("neg", tree)

    def power(self, base: Tree, exponent: float) -> Tree:
        """Raise to a positive constant power."""
        if exponent == 1:
            return base
        if exponent in (2, 0.5):
            tree = self._plain("square" if exponent == 2 else "sqrt", base)
            if self.allows("square" if exponent == 2 else "sqrt"):
                return tree
            options = [tree, self._plain("pow", base, exponent)]
            return cheapest(*options, *([self("mul", base, base)] if exponent == 2 else []))
        options = [self._plain("pow", base, exponent)]
        if (
            exponent <= _MAX_REPEATS
            and (4 * exponent).is_integer()
            and (not self.allows("pow") or self.constant_price > 1)
        ):
            if exponent < 1:
                options.append(self.power(self.power(base, 2 * exponent), 0.5))
            else:
                last = exponent % 1 or 1.0
                options.append(
                    self("mul", self.power(base, exponent - last), self.power(base, last))
                )
            if exponent % 2 == 0:
                options.append(self.power(self.power(base, exponent / 2), 2))
        return cheapest(*options)


# Each takes `op` to apply an operator literally, `minus` to negate, and then the arguments.
_SUBSTITUTES: dict[str, Callable[..., list[Tree]]] = {
    "neg": lambda op, minus, a: [
        op("mul", -1.0, a),
        op("sub", 0.0, a),
        op("div", a, -1.0),
        op("sub", op("sub", a, a), a),
    ],
    "add": lambda op, minus, a, b: [op("sub", a, minus(b))],
    "sub": lambda op, minus, a, b: [op("add", a, minus(b))],
    "div": lambda op, minus, a, b: [op("pdiv", a, b), op("mul", a, op("pow", b, -1.0))],
    "log": lambda op, minus, a: [op("rlog", a)],
    "cos": lambda op, minus, a: [op("sin", op("add", a, math.pi / 2))],
    "abs": lambda op, minus, a: [
        op("sqrt", op("square", a)),
        op("max", a, minus(a)),
        op("sqrt", op("mul", a, a)),
    ],
    "min": lambda op, minus, a, b: [minus(op("max", minus(a), minus(b)))],
    "max": lambda op, minus, a, b: [minus(op("min", minus(a), minus(b)))],
    "lt": lambda op, minus, a, b: [op("gt", b, a)],
    "gt": lambda op, minus, a, b: [op("lt", b, a)],
}
