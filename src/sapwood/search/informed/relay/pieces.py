"""Taking pieces of a free formula that might serve as a template's parts."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.products import Sum, Term


def pieces(formula: Formula, columns: Collection[str]) -> list[Formula]:
    """Return what each sum and term in a formula is without the other columns, largest first."""
    found = []
    for terms in _sums(products.read(formula)):
        own = [_restricted(term, columns) for term in terms]
        varying = [term for term in own if term.powers or term.factors]
        whole = [a for a, b in zip(own, terms, strict=True) if a == b or a in varying]
        if varying:
            found += [products.write(tuple(whole)), *(products.write((t,)) for t in varying)]
    return sorted(dict.fromkeys(found), key=lambda piece: -piece.size)


def _sums(terms: Sum) -> Iterator[Sum]:
    yield terms
    for term in terms:
        for factor in term.factors:
            for argument in factor.arguments:
                yield from _sums(argument)


def _restricted(term: Term, columns: Collection[str]) -> Term:
    powers = {name: power for name, power in term.powers.items() if name in columns}
    factors = (f for f in term.factors if products.variables_of(f).issubset(columns))
    return Term(term.coefficient, powers, tuple(factors))
