"""Drafts: a template's parts, with constants that are named so that they can be fitted together."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sapwood.language import products
from sapwood.language.formula import Formula, Node, Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.products import Factor, Sum, Term
from sapwood.search.informed.drafts.least_squares import Array, Values
from sapwood.search.informed.templates import CONSTANT, constants_of

_CLEARLY_BETTER = 1.0  # nats


class Draft(NamedTuple):
    """One way to fill a template."""

    parts: tuple[Formula, ...]
    values: Values
    own: frozenset[str] = frozenset()
    """The constants that differ by group."""
    loss: float = np.inf
    score: float = np.inf
    """The description length of the formula and of what it leaves out, in nats."""
    tempered_loss: float = np.inf
    """What the score counts: `loss`, in which a robust loss discounts gross outliers."""

    def unless_beaten_by(self, other: Draft) -> Draft:
        """Return this draft, or another if that is clearly better."""
        return other if other.score < self.score - _CLEARLY_BETTER else self

    def in_group(self, formula: Formula, group: int) -> Formula:
        """Return a formula with the numbers that its constants have in one group."""
        return formula.replaced({Variable(n): float(v[group]) for n, v in self.values.items()})


class Namer:
    """Turns numbers into named constants, and keeps their values."""

    def __init__(self, known: Mapping[str, Array], groups: int) -> None:
        self.values, self.groups = dict(known), groups
        self._names = (name for k in itertools.count() if (name := f"{CONSTANT}{k}") not in known)

    def named(self, value: Array | float) -> str:
        """Return the name of a new constant."""
        name = next(self._names)
        self.values[name] = np.broadcast_to(value, self.groups).astype(np.float64)
        return name

    def as_written(self, formula: Formula) -> Formula:
        """Name a formula's numbers, except for exponents such as 3 and 1/2."""
        nodes: list[Node] = []
        for node, after in itertools.pairwise([*formula.nodes, None]):
            if isinstance(node, float) and (after != OPERATORS["pow"] or 2 * node % 1):
                node = Variable(self.named(node))
            nodes += [] if node is None else [node]
        return Formula(nodes)

    def loosened(self, formula: Formula, offset: bool) -> Formula:
        """Give each term one constant, in place of all in it that reads no column.

        One group's rows may hide a constant by making it 1, so with several groups every term gets
        one. `offset` adds a constant term, if there is none.
        """
        terms = products.read(formula)
        if offset and not any(map(_is_constant, terms)):
            terms += (Term(0.0, {}),)
        return products.write(self._sum(terms, named=True))

    def _sum(self, terms: Sum, named: bool, bracket: bool = False) -> Sum:
        """A coefficient of 1 is given a name only if `named`.

        Even then a `bracket` keeps one such 1, since the term around it has a constant already.
        """
        summands = [
            (self._varying(term), self._constant_part(term))
            for term in itertools.filterfalse(_is_constant, terms)
        ]
        if constant := [self._constant_part(term) for term in filter(_is_constant, terms)]:
            summands.append((Term(1.0, {}), np.sum(constant, axis=0)))
        result = []
        for rest, value in summands:
            if np.ptp(value) == 0 and abs(value[0]) == 1 and (bracket or not named):
                result.append(rest._replace(coefficient=float(value[0])))
                bracket = False
            else:
                result.append(rest._replace(powers={self.named(value): 1.0, **rest.powers}))
        return tuple(result)

    def _constant_part(self, term: Term) -> Array:
        powers = {name: power for name, power in term.powers.items() if name.startswith(CONSTANT)}
        formula = products.write(
            (Term(term.coefficient, powers, tuple(filter(_is_fixed, term.factors))),)
        )
        if not formula.variables and formula.size == 1:
            return np.full(self.groups, term.coefficient)
        return formula(self.values or np.empty((self.groups, 0)))

    def _varying(self, term: Term) -> Term:
        powers, factors = {}, list(self._factors(term))
        for name, power in term.powers.items():
            if not name.startswith(CONSTANT) and 2 * power % 1:
                factors.append(self._fitted_power((Term(1.0, {name: 1.0}),), power))
            elif not name.startswith(CONSTANT):
                powers[name] = power
        return Term(1.0, powers, tuple(factors))

    def _factors(self, term: Term) -> Iterator[Factor]:
        for factor in itertools.filterfalse(_is_fixed, term.factors):
            bracket = factor.operator in (None, OPERATORS["pow"])
            arguments = tuple(
                self._sum(terms, self.groups > 1, bracket and not place)
                for place, terms in enumerate(factor.arguments)
            )
            if 2 * factor.exponent % 1:
                base = Term(1.0, {}, (Factor(factor.operator, arguments, 1.0),))
                yield self._fitted_power((base,), factor.exponent)
            else:
                yield factor._replace(arguments=arguments)

    def _fitted_power(self, base: Sum, exponent: float) -> Factor:
        return Factor(OPERATORS["pow"], (base, (Term(1.0, {self.named(exponent): 1.0}),)), 1.0)

    def draft(self, parts: tuple[Formula, ...], outer: Formula) -> Draft:
        """Return the draft of these parts, in which each group has all constants to itself."""
        values = {n: self.values[n] for each in (outer, *parts) for n in constants_of(each)}
        return Draft(parts, values, frozenset(values if self.groups > 1 else ()))


def _is_fixed(factor: Factor) -> bool:
    return all(name.startswith(CONSTANT) for name in products.variables_of(factor))


def _is_constant(term: Term) -> bool:
    return _is_fixed(Factor(None, ((term,),), 1.0))
