"""Sums of products of powers of atoms: the form in which formulas are simplified."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sapwood.language import interval_rules as rules
from sapwood.language.algebra import numbers
from sapwood.language.algebra.trees import Tree
from sapwood.language.interval_rules import Interval


@dataclass(eq=False, slots=True)
class Atom:
    """Something that products treat as a whole. Equal atoms are one object."""

    rank: int
    """Its place in a product: variables in column order, then the rest as they appeared."""
    tree: Tree
    bounds: Interval
    kind: str
    """An operator's name, "(variable)", "(sum)", or "(product)" under a root that cannot split."""
    arguments: tuple[Sum, ...] = ()

    @property
    def inner(self) -> Sum:
        """The first argument, or what is inside the brackets."""
        return self.arguments[0]

    @property
    def is_positive(self) -> bool:
        """Whether it is above zero wherever it is defined."""
        return self.bounds.low > 0 or self.kind == "exp"


Product = tuple[tuple[Atom, float], ...]
"""Atoms with their nonzero exponents, by rank. A fractional one implies a base of 0 or more."""
Sum = dict[Product, float]
"""Products with their nonzero coefficients. The empty product holds the constant term."""


class Term(NamedTuple):
    """One item of a Sum."""

    product: Product
    coefficient: float = 1.0

    def alone(self) -> Sum:
        """Return the sum that has just this term."""
        return {self.product: self.coefficient}


def constant(value: float) -> Sum:
    """Return a number as a sum."""
    return {(): value} if value else {}


def value_of(total: Sum) -> float | None:
    """Return the number that a sum is, if it is one."""
    return total.get(()) if len(total) == 1 else None if total else 0.0


def only_term(total: Sum) -> Term | None:
    """Return the term of a sum that has exactly one."""
    return Term(*next(iter(total.items()))) if len(total) == 1 else None


def only_atom(product: Product, kind: str) -> Atom | None:
    """Return the atom of a product that is one atom of this kind and nothing more."""
    if len(product) == 1 and product[0][1] == 1 and product[0][0].kind == kind:
        return product[0][0]
    return None


def collect(total: Sum, terms: Iterable[tuple[Product, float]], scale: float = 1.0) -> Sum:
    """Add `scale` times each term to `total`, in place, and return it."""
    for product, coefficient in terms:
        value = numbers.times(coefficient, scale)
        if product in total:
            value = numbers.tidy(total[product] + value, abs(value))
        if value:
            total[product] = value
        else:
            del total[product]
    return total


def scaled(total: Sum, scale: float) -> Sum:
    """Return a sum times a nonzero number."""
    return collect({}, total.items(), scale)


def multiply(*powers: tuple[Term, float]) -> Term:
    """Multiply terms, each raised to a power that may be distributed over its factors."""
    exponents: dict[Atom, float] = {}
    coefficient = 1.0
    pending = list(powers)
    while pending:
        (product, factor), power = pending.pop()
        coefficient = numbers.times(coefficient, numbers.raised(factor, power))
        for atom, exponent in product:
            exponent = numbers.times(exponent, power)
            if atom in exponents:
                exponent = numbers.tidy(exponents.pop(atom) + exponent, abs(exponent))
            period = _PERIODS.get(atom.kind)
            if period and exponent % period == 0 and (inner := only_term(atom.inner)):
                pending += [(inner, exponent)] if exponent else []
            elif exponent:
                exponents[atom] = exponent
    return Term(tuple(sorted(exponents.items(), key=lambda item: item[0].rank)), coefficient)


_PERIODS = {"(product)": 1, "abs": 2}  # at multiples of these exponents the wrapper drops away


def bounds_of(total: Sum) -> Interval:
    """Return bounds on a sum, wherever it is defined."""
    result = rules.ZERO
    for product, coefficient in total.items():
        term = Interval(coefficient, coefficient)
        for atom, exponent in product:
            factor = atom.bounds
            if exponent == 2:
                factor = rules.square(factor)
            elif exponent != 1:
                factor = rules.power(factor, Interval(exponent, exponent))
            term = rules.mul(term, factor)
        result = rules.add(result, term)
    return result
