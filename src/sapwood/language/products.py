"""A formula as nested sums of products of powers, in which factors are easy to move about."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import add, mul
from typing import NamedTuple

from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator
from sapwood.language.parameters import is_fitted


class Term(NamedTuple):
    """A coefficient, times powers of variables, times other factors."""

    coefficient: float
    powers: dict[str, float]
    factors: tuple[Factor, ...] = ()

    @property
    def is_constant(self) -> bool:
        """Whether it is only a number."""
        return not (self.powers or self.factors)


Sum = tuple[Term, ...]


class Factor(NamedTuple):
    """A power of a call, or with no operator a power of one sum in brackets."""

    operator: Operator | None
    arguments: tuple[Sum, ...]
    exponent: float


def read(formula: Formula) -> Sum:
    """Return the terms of a formula. Raises ArithmeticError if a coefficient overflows."""
    return fold(formula.nodes, _leaf, _applied)


def _leaf(node: Leaf) -> Sum:
    if isinstance(node, float):
        return (Term(node, {}),)
    return (Term(1.0, {node.name if isinstance(node, Variable) else str(Formula([node])): 1.0}),)


def _applied(operator: Operator, *arguments: Sum) -> Sum:
    first, last = arguments[0], arguments[-1]
    match operator.name:
        case "add":
            return first + last
        case "sub" | "neg":
            negated = tuple(Term(-term.coefficient, term.powers, term.factors) for term in last)
            return first + negated if operator.name == "sub" else negated
        case "mul" | "div":
            a, b = _power(first, 1.0), _power(last, 1.0 if operator.name == "mul" else -1.0)
            powers = combined(a.powers, b.powers) if a.powers and b.powers else a.powers or b.powers
            return (Term(a.coefficient * b.coefficient, powers, a.factors + b.factors),)
        case "square" | "sqrt":
            return (_power(first, 2.0 if operator.name == "square" else 0.5),)
        case "pow" if len(last) == 1 and last[0].is_constant:
            return (_power(first, last[0].coefficient),)
    return (Term(1.0, {}, (Factor(operator, arguments, 1.0),)),)


def _power(terms: Sum, exponent: float) -> Term:
    """A power of a product is taken factor by factor where that holds for any signs."""
    term, whole = terms[0], exponent % 1 == 0 and not is_fitted(exponent)
    if len(terms) == 1 and whole and exponent == 1:
        return term
    own = [*term.powers.values(), *(factor.exponent for factor in term.factors)]
    lone = own == [1] and term.coefficient == 1 and not is_fitted(term.coefficient)
    if len(terms) > 1 or not (whole or lone) or (term.coefficient == 0 and exponent < 0):
        return Term(1.0, {}, (Factor(None, (terms,), exponent),))
    return Term(
        1.0 if lone else term.coefficient**exponent,
        {name: power * exponent for name, power in term.powers.items()},
        tuple(factor._replace(exponent=factor.exponent * exponent) for factor in term.factors),
    )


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
    if term.coefficient != 1 or is_fitted(term.coefficient) or not above:
        above.insert(0, Formula.constant(term.coefficient))
    return reduce(mul, above) / reduce(mul, below) if below else reduce(mul, above)


def _raised(base: Formula, power: float) -> Formula:
    if is_fitted(power):
        return Formula.apply("pow", base, power)
    return base if power == 1 else Formula.apply("sqrt", base) if power == 0.5 else base**power


def combined(
    powers: Mapping[str, float], others: Mapping[str, float], times: float = 1.0
) -> dict[str, float]:
    """Return the powers of one product, multiplied by a power of another."""
    totals = {n: powers.get(n, 0.0) + times * others.get(n, 0.0) for n in {**powers, **others}}
    rounded = {name: round(power, 13) for name, power in totals.items()}  # as 1/3 + 2/3 is 1
    return {
        n: totals[n] if 2 * p % 1 or is_fitted(totals[n]) else p for n, p in rounded.items() if p
    }


def variables_of(factor: Factor) -> set[str]:
    """Return the names that a factor reads."""
    terms = [term for argument in factor.arguments for term in argument]
    inside = (variables_of(inner) for term in terms for inner in term.factors)
    return {name for term in terms for name in term.powers}.union(*inside)
