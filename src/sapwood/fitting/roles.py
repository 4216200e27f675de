"""What each constant does in its formula, which says what values it is likely to have."""

from __future__ import annotations

from typing import NamedTuple

from sapwood.language.constants import is_by_group
from sapwood.language.formula import Formula
from sapwood.language.nodes import subtree_starts
from sapwood.language.operators import Operator

SUMS = frozenset({"add", "sub"})
CORNERS = frozenset({"min", "max"})
STEPS = frozenset({"lt", "gt"})
WAVES = frozenset({"sin", "cos"})
ROOT = -1
"""The parent of the outermost node."""


class Tree(NamedTuple):
    """A formula's nodes, by their places."""

    names: list[str]
    """Of the operators. A leaf has none."""
    parents: list[int]
    starts: list[int]
    reads_column: list[bool]

    @classmethod
    def of(cls, formula: Formula) -> Tree:
        """Lay a formula out."""
        tree = cls([], [ROOT] * formula.size, subtree_starts(formula.nodes), [])
        stack: list[int] = []
        for place, node in enumerate(formula.nodes):
            reads = not (isinstance(node, float | Operator) or is_by_group(node))
            for _ in range(node.arity if isinstance(node, Operator) else 0):
                tree.parents[child := stack.pop()] = place
                reads |= tree.reads_column[child]
            tree.names.append(node.name if isinstance(node, Operator) else "")
            tree.reads_column.append(reads)
            stack.append(place)
        return tree

    def around(self, place: int) -> str:
        """Return the operator that takes a node, which is empty for the outermost."""
        return "" if self.parents[place] == ROOT else self.names[self.parents[place]]

    def is_last(self, place: int) -> bool:
        """Return whether a node is its operator's last argument."""
        return self.parents[place] == place + 1

    def sibling(self, place: int) -> int:
        """Return the other argument of an operator that takes two."""
        return self.starts[place] - 1 if self.is_last(place) else self.parents[place] - 1

    def holds(self, place: int, other: int) -> bool:
        """Return whether a node's subtree holds another node."""
        return self.starts[place] <= other <= place

    def whole_sum(self, place: int) -> int:
        """Return the outermost sum of which a node is a term, or else the node itself."""
        while self.around(place) in SUMS or self.around(place) == "neg":
            place = self.parents[place]
        return place

    def outermost_term(self, place: int) -> int:
        """Return the term of the whole formula that holds a node."""
        term = place
        while (place := self.parents[place]) != ROOT:
            term = term if self.names[place] in SUMS else place
        return term

    def function_around(self, place: int) -> str:
        """Return the nearest operator around a node that is not a sum, a product or a sign."""
        while self.around(place) in (*SUMS, "mul", "div", "neg"):
            place = self.parents[place]
        return self.around(place)
