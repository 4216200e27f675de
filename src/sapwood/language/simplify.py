"""Shorter ways to write a formula."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from sapwood.language.algebra import products, sums
from sapwood.language.algebra.atoms import Sum, collect, constant, multiply, scaled
from sapwood.language.algebra.functions import IDENTITIES
from sapwood.language.algebra.terms import MAX_TERMS, Algebra
from sapwood.language.algebra.trees import Builder, Tree, cheapest
from sapwood.language.columns import stand_ins
from sapwood.language.formula import Formula
from sapwood.language.intervals import Ranges, bounds, box_of
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator, OperatorSpec, resolve_operators
from sapwood.language.signs import with_plain_signs

MAX_SIZE = 20_000
"""The most nodes in a formula to simplify, and in the result."""
_EFFORT = 3_000  # terms that the optional moves may look at; a 40-node formula needs under 200
_MAX_FACTORS = 32  # a longer product is treated as a whole, which keeps the time linear


def simplify(
    formula: Formula,
    ranges: Ranges | None = None,
    operators: OperatorSpec | None = None,
    constants: bool = True,
) -> Formula:
    """Return a formula with the same value, up to rounding, wherever this one is defined.

    >>> print(simplify(Formula.parse("0.5*m*u^2 + 0.5*m*v^2")))
    0.5*m*(u^2 + v^2)

    With `ranges` the value is only kept within them, so that `abs(x)` may become `x`. No operator
    outside `operators` is introduced, nor any constant if `constants` is false. The result is no
    larger than the input, unless that gets rid of such an operator or constant.
    """
    if formula.size > MAX_SIZE:
        raise ValueError(f"Cannot simplify {formula.size:,} nodes: the limit is {MAX_SIZE:,}.")
    if formula.readings:
        plain = stand_ins(formula.readings, formula.columns)
        spans = {plain[r].name: bounds(Formula([r]), ranges or {}) for r in plain}
        lowered = formula.replaced(plain, [*formula.columns, *spans])
        short = simplify(lowered, {**(ranges or {}), **spans}, operators, constants)
        return short.replaced({variable: r for r, variable in plain.items()}, formula.columns)
    allowed = None if operators is None else resolve_operators(operators)
    used = set(formula.variables)
    box = box_of(ranges or {}, [name for name in formula.columns if name in used])
    build = Builder(allowed, formula.nodes, constants)
    reader = _Reader(Algebra(build, box, sums.MOVES, products.MOVES, _EFFORT))
    tree = reader.settled(fold(formula.nodes, reader.leaf, reader.apply)).tree
    nodes = tree.postfix(MAX_SIZE)
    return with_plain_signs(formula if nodes is None else Formula(nodes, formula.columns), allowed)


class _Value(NamedTuple):
    """A part of the formula, both as algebra and as the best tree known for it."""

    total: Sum
    tree: Tree


class _Reader:
    """Turns a formula into algebra from the leaves up. The tree as written is always a fallback."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self.written: dict[Hashable, Tree] = {}

    def leaf(self, node: Leaf) -> _Value:
        if isinstance(node, Variable):
            atom = self.algebra.variables[node.name]
            return _Value({((atom, 1.0),): 1.0}, atom.tree)
        assert isinstance(node, float)
        return _Value(constant(node), self.algebra.layout.term((), node))

    def apply(self, operator: Operator, *arguments: _Value) -> _Value:
        total = None
        is_arithmetic = operator.name in ("add", "sub", "mul", "div", "neg")
        if not is_arithmetic:
            arguments = tuple(map(self.settled, arguments))
        totals, trees = [a.total for a in arguments], [a.tree for a in arguments]
        with suppress(OverflowError):  # of a coefficient, where the formula itself may not overflow
            if is_arithmetic:
                total = self.arithmetic(operator.name, *totals)
            elif operator.is_builtin and (identity := IDENTITIES.get(operator.name)):
                total = identity(self.algebra, *totals)
                total = None if total is None else dict(total)
        if total is None:
            total = self.algebra.call(operator, *totals, trees=trees).alone()
        key = (id(operator), *trees)
        if key not in self.written:
            self.written[key] = self.algebra.build.apply(operator, *trees)
        return _Value(total, self.written[key])

    def arithmetic(self, name: str, a: Sum, b: Sum | None = None) -> Sum | None:
        """Return the result, which may be `a` altered, or None to leave the operation whole."""
        if b is None:
            return scaled(self.bounded(a), -1.0)
        if name in ("add", "sub"):
            terms = scaled(self.bounded(b), 1.0 if name == "add" else -1.0)
            # Worked out apart, so that an overflow leaves `a` as it was.
            changed = collect({p: a[p] for p in terms if p in a}, terms.items())
            for product in terms.keys() - changed.keys():
                del a[product]
            a.update(changed)
            return a
        a, b = (self.algebra.shortest(total) if len(total) > 1 else total for total in (a, b))
        if not (a and b):
            return None if name == "div" and not b else {}
        left, right = self.algebra.bracket(a), self.algebra.bracket(b)
        if len(left.product) + len(right.product) > _MAX_FACTORS:
            return None
        return multiply((left, 1.0), (right, 1.0 if name == "mul" else -1.0)).alone()

    def bounded(self, total: Sum) -> Sum:
        """Bracket a long sum, so that it is not copied again at every level above it."""
        return self.algebra.bracket(total).alone() if len(total) > MAX_TERMS else total

    def settled(self, value: _Value) -> _Value:
        if not value.tree.arguments:
            return value
        with suppress(OverflowError):
            total = self.algebra.shortest(value.total)
            return _Value(total, cheapest(self.algebra.layout.sum(total), value.tree))
        return value
