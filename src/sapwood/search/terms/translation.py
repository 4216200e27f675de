"""Between forms and formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

import numpy as np

from sapwood.kernels.forms.nodes import CALL, COLUMN, NODE, PRODUCT, SUM, Form
from sapwood.language import products
from sapwood.language.formula import Formula, Node
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter
from sapwood.language.products import Factor, Sum, Term

Postfix = list[Node]


def _chain(parts: Sequence[Postfix], name: str) -> Postfix:
    return reduce(lambda left, right: [*left, *right, OPERATORS[name]], parts)


def _raised(base: Postfix, exponent: float) -> Postfix:
    if exponent in (0.5, 2):
        return [*base, OPERATORS["square" if exponent == 2 else "sqrt"]]
    return base if exponent == 1 else [*base, exponent, OPERATORS["pow"]]


def _number(kind: int, value: float, free: bool) -> float:
    """A coefficient that is not fitted was snapped, unless it is only a sign."""
    snapped = kind == PRODUCT and abs(value) != 1
    return Parameter(value, snapped=not free) if free or snapped else value


def to_formula(form: Form, column: Callable[[int], Formula], calls: Sequence[Operator]) -> Formula:
    """Write out a form, or any subtree of one, as it stands. `column` writes a column's symbol."""
    fields = form[["kind", "symbol", "span", "value", "free"]][: form["span"][0]].tolist()
    nodes = [(kind, symbol, span, _number(kind, *rest)) for kind, symbol, span, *rest in fields]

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


Flat = list[tuple[int, int, int, float]]
"""The kind, symbol, span and value of each node."""


def to_form(formula: Formula, columns: Sequence[str], calls: Sequence[Operator]) -> Form:
    """Read a formula as a form. Raises ValueError if it has another column or call."""

    def over(kind: int, symbol: int, value: float, children: Iterable[Flat]) -> Flat:
        inside = [node for child in children for node in child]
        return [(kind, symbol, 1 + len(inside), value), *inside]

    def total(terms: Sum, exponent: float = 1.0) -> Flat:
        return over(SUM, 0, exponent, map(product, terms))

    def product(term: Term) -> Flat:
        powers = [[(COLUMN, columns.index(name), 1, p)] for name, p in term.powers.items()]
        return over(PRODUCT, 0, term.coefficient, [*powers, *map(factor, term.factors)])

    def factor(factor: Factor) -> Flat:
        if factor.operator is None:
            return total(factor.arguments[0], factor.exponent)
        return over(
            CALL, calls.index(factor.operator), factor.exponent, map(total, factor.arguments)
        )

    nodes = total(products.read(formula))
    form = np.zeros(len(nodes), NODE)
    form["kind"], form["symbol"], form["span"], form["value"] = zip(*nodes, strict=True)
    form["odd"] = np.rint(form["value"]) % 2 == 1
    form["free"] = np.where(
        form["kind"] == PRODUCT, abs(form["value"]) != 1, form["value"] % 0.5 != 0
    )
    return form
