"""Regrouping sums and products so that a formula is as shallow as it can be."""

from __future__ import annotations

from collections.abc import Iterator

from sapwood.language.formula import Formula
from sapwood.language.operators import Operator

_JOINS = {name: pair for pair in (("add", "sub"), ("mul", "div")) for name in pair}


def balanced(formula: Formula) -> Formula:
    """Return the formula with its chains regrouped: `a*b*c/d` becomes `(a*b)*(c/d)`.

    Its size stays the same, and so does its value, up to rounding.
    """
    root = formula.root
    if not isinstance(root, Operator):
        return formula
    if root.name not in _JOINS:
        return Formula.apply(root, *map(balanced, formula.arguments))
    join, undo = pair = _JOINS[root.name]
    parts = [(balanced(part), inverted) for part, inverted in _parts(formula, pair, False)]
    while len(parts) > 1:  # Huffman's way: always join the two shallowest.
        (a, a_inverted), (b, b_inverted), *parts = sorted(parts, key=lambda part: part[0].depth)
        if a_inverted == b_inverted:
            parts.append((Formula.apply(join, a, b), a_inverted))
        else:
            parts.append((Formula.apply(undo, *((b, a) if a_inverted else (a, b))), False))
    return parts[0][0]


def _parts(
    formula: Formula, pair: tuple[str, str], inverted: bool
) -> Iterator[tuple[Formula, bool]]:
    """The terms or factors of a chain, and whether each is subtracted or divided by."""
    if not (isinstance(formula.root, Operator) and formula.root.name in pair):
        yield formula, inverted
        return
    left, right = formula.arguments
    yield from _parts(left, pair, inverted)
    yield from _parts(right, pair, inverted != (formula.root.name == pair[1]))
