"""Between forms and formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from sapwood.kernels.forms.nodes import CALL, COLUMN, NODE, PRODUCT, SUM, Form
from sapwood.language.formula import Formula, Node, Variable
from sapwood.language.operators import OPERATORS, Operator

Postfix = list[Node]


def _chain(parts: Sequence[Postfix], name: str) -> Postfix:
    return reduce(lambda left, right: [*left, *right, OPERATORS[name]], parts)


def _raised(base: Postfix, exponent: float) -> Postfix:
    if exponent in (0.5, 2):
        return [*base, OPERATORS["square" if exponent == 2 else "sqrt"]]
    return base if exponent == 1 else [*base, exponent, OPERATORS["pow"]]


def to_formula(form: Form, column: Callable[[int], Formula], calls: Sequence[Operator]) -> Formula:
    """Write out a form, or any subtree of one, as it stands. `column` writes a column's symbol."""
    nodes = form[["kind", "symbol", "span", "value"]][: form["span"][0]].tolist()

    def children(index: int) -> Iterator[int]:
        child = index + 1
        while child < index + nodes[index][2]:
            yield child
            child += nodes[child][2]

    def base(index: int) -> Postfix:
        kind, symbol, _, value = nodes[index]
        if kind == COLUMN:
            return list(column(symbol).nodes)
        if kind == CALL:
            return [*(node for child in children(index) for node in base(child)), calls[symbol]]
        if kind == SUM:
            return _chain([base(child) for child in children(index)], "add")
        powers = [(base(child), nodes[child][3]) for child in children(index)]
        above = [_raised(factor, power) for factor, power in powers if power > 0]
        below = [_raised(factor, -power) for factor, power in powers if power < 0]
        top = _chain([[value], *above] if value != 1 or not above else above, "mul")
        return _chain([top, _chain(below, "mul")], "div") if below else top

    return Formula(base(0))


class _Tree(NamedTuple):
    kind: int
    symbol: int
    value: float
    children: tuple[_Tree, ...] = ()


def to_form(formula: Formula, columns: Sequence[str], calls: Sequence[Operator]) -> Form:
    """Read a formula as a form. Raises ValueError if it has another column or call."""

    def total(terms: Sequence[_Tree], exponent: float = 1.0) -> _Tree:
        return _Tree(SUM, 0, exponent, tuple(terms))

    def power(terms: list[_Tree], exponent: float) -> _Tree:
        if len(terms) > 1 or exponent % 1 or terms[0].value == 0:
            return _Tree(PRODUCT, 0, 1.0, (total(terms, exponent),))
        factors = tuple(f._replace(value=f.value * exponent) for f in terms[0].children)
        return _Tree(PRODUCT, 0, terms[0].value ** exponent, factors)

    def times(left: _Tree, right: _Tree) -> list[_Tree]:
        return [_Tree(PRODUCT, 0, left.value * right.value, left.children + right.children)]

    def read(part: Formula) -> list[_Tree]:
        root, arguments = part.root, [read(argument) for argument in part.arguments]
        if isinstance(root, float):
            return [_Tree(PRODUCT, 0, root)]
        if not isinstance(root, Operator):
            name = root.name if isinstance(root, Variable) else str(part)
            return [_Tree(PRODUCT, 0, 1.0, (_Tree(COLUMN, columns.index(name), 1.0),))]
        first, last = arguments[0], arguments[-1]
        negated = [term._replace(value=-term.value) for term in last]
        match root.name:
            case "add" | "sub":
                return first + (last if root.name == "add" else negated)
            case "neg":
                return negated
            case "mul" | "div":
                return times(power(first, 1), power(last, 1 if root.name == "mul" else -1))
            case "square" | "sqrt":
                return [power(first, 2 if root.name == "square" else 0.5)]
            case "pow" if isinstance(part.arguments[1].root, float):
                return [power(first, last[0].value)]
        call = _Tree(CALL, calls.index(root), 1.0, tuple(map(total, arguments)))
        return [_Tree(PRODUCT, 0, 1.0, (call,))]

    def flatten(tree: _Tree) -> list[tuple[int, int, int, float]]:
        inside = [node for child in tree.children for node in flatten(child)]
        return [(tree.kind, tree.symbol, 1 + len(inside), tree.value), *inside]

    nodes = flatten(total(read(formula)))
    form = np.zeros(len(nodes), NODE)
    form["kind"], form["symbol"], form["span"], form["value"] = zip(*nodes, strict=True)
    form["odd"] = np.rint(form["value"]) % 2 == 1
    form["free"] = np.where(
        form["kind"] == PRODUCT, abs(form["value"]) != 1, form["value"] % 0.5 != 0
    )
    return form
