"""A formula as nested sums of products of powers, in which factors are easy to move about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import add, mul
from typing import NamedTuple

from sapwood.kernels.forms.nodes import CALL, COLUMN
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.search.terms.translation import to_form


class Term(NamedTuple):
    """A coefficient, times powers of variables, times other factors."""

    coefficient: float
    powers: dict[str, float]
    factors: tuple[Factor, ...] = ()


Sum = tuple[Term, ...]


class Factor(NamedTuple):
    """A power of a call, or with no operator a power of one sum in brackets."""

    operator: Operator | None
    arguments: tuple[Sum, ...]
    exponent: float


def read(formula: Formula) -> Sum:
    """Return the terms of a formula. Raises ArithmeticError if a coefficient overflows."""
    names = formula.variables
    calls = list(dict.fromkeys(node for node in formula.nodes if isinstance(node, Operator)))
    nodes = to_form(formula, names, calls)[["kind", "symbol", "span", "value"]].tolist()

    def children(index: int) -> Iterator[int]:
        child = index + 1
        while child < index + nodes[index][2]:
            yield child
            child += nodes[child][2]

    def term(index: int) -> Term:
        powers: dict[str, float] = {}
        factors = []
        for child in children(index):
            kind, symbol, _, exponent = nodes[child]
            if kind == COLUMN:
                powers = combined(powers, {names[symbol]: exponent})
            elif kind == CALL:
                factors.append(Factor(calls[symbol], tuple(map(total, children(child))), exponent))
            else:
                factors.append(Factor(None, (total(child),), exponent))
        return Term(nodes[index][3], powers, tuple(factors))

    def total(index: int) -> Sum:
        return tuple(map(term, children(index)))

    return total(0)


def write(terms: Sum) -> Formula:
    """Undo `read`, with no attempt at brevity."""
    return reduce(add, map(_write_term, terms))


def _write_term(term: Term) -> Formula:
    bases = [(Formula.variable(name), power) for name, power in term.powers.items()]
    for operator, arguments, exponent in term.factors:
        inside = list(map(write, arguments))
        bases.append((Formula.apply(operator, *inside) if operator else inside[0], exponent))
    above = [_raised(base, power) for base, power in bases if power > 0]
    below = [_raised(base, -power) for base, power in bases if power < 0]
    if term.coefficient != 1 or not above:
        above.insert(0, Formula.constant(term.coefficient))
    return reduce(mul, above) / reduce(mul, below) if below else reduce(mul, above)


def _raised(base: Formula, power: float) -> Formula:
    return base if power == 1 else Formula.apply("sqrt", base) if power == 0.5 else base**power


def combined(
    powers: Mapping[str, float], others: Mapping[str, float], times: float = 1.0
) -> dict[str, float]:
    """Return the powers of one product, multiplied by a power of another."""
    totals = {n: powers.get(n, 0.0) + times * others.get(n, 0.0) for n in {**powers, **others}}
    rounded = {name: round(power, 13) for name, power in totals.items()}  # as 1/3 + 2/3 is 1
    return {n: p if 2 * p % 1 == 0 else totals[n] for n, p in rounded.items() if p}


def variables_of(factor: Factor) -> set[str]:
    """Return the names that a factor reads."""
    terms = [term for argument in factor.arguments for term in argument]
    inside = (variables_of(inner) for term in terms for inner in term.factors)
    return {name for term in terms for name in term.powers}.union(*inside)
