"""A formula as the terms that it adds up."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sapwood.language.formula import Formula
from sapwood.language.nodes import SUM, operands
from sapwood.language.operators import OPERATORS, Operator


class Summand(NamedTuple):
    """A number times a shape. A constant term has no shape."""

    coefficient: float
    shape: Formula | None

    @property
    def formula(self) -> Formula:
        """The term by itself."""
        if self.shape is None:
            return Formula.constant(self.coefficient)
        is_bare = type(self.coefficient) is float and self.coefficient == 1
        nodes = (self.coefficient, *self.shape.nodes, OPERATORS["mul"])
        return self.shape if is_bare else Formula(nodes)


def summands(formula: Formula) -> list[Summand]:
    """Return the terms, from left to right. No bracket is multiplied out."""
    found = []
    for nodes, negated in operands(formula.nodes, {**SUM, "neg": (True,)}):
        coefficient, shape = _apart(Formula(nodes, formula.columns))
        found.append(Summand(-coefficient if negated else coefficient, shape))
    return found


def added(terms: Iterable[Summand]) -> Formula:
    """Undo `summands`. The sum reads its columns by name."""
    first, *others = (term.formula.nodes for term in terms)
    return Formula([*first, *(node for nodes in others for node in (*nodes, OPERATORS["add"]))])


def operator_of(formula: Formula) -> str:
    """Return the name of a formula's outermost operator, which is empty for a leaf."""
    return formula.root.name if isinstance(formula.root, Operator) else ""


def _apart(product: Formula) -> Summand:
    """Take the number off the front of a product."""
    later, first = [], product
    while (name := operator_of(first)) in ("mul", "div"):
        first, last = first.arguments
        later.append((name, last))
    if not isinstance(first.root, float):
        return Summand(1.0, product)
    shape = None
    for name, factor in reversed(later):
        is_first = shape is None and name == "mul"
        shape = factor if is_first else Formula.apply(name, shape or 1.0, factor)
    return Summand(first.root, shape)
