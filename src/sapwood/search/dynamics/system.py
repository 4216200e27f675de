"""A system of equations, each the sum of what the user knows and of terms that were found."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from sapwood.language.constants import UNNAMED, is_named
from sapwood.language.formula import Formula, Node
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.search.dynamics.terms import Terms, form_of, total


class System(NamedTuple):
    """Fitted numbers of one name, or with no name and of one magnitude, are one constant."""

    known: tuple[Terms, ...]
    found: tuple[Terms, ...]

    @property
    def equations(self) -> list[Formula]:
        """The right-hand sides."""
        return [total(known + found) for known, found in zip(*self, strict=True)]

    @property
    def terms(self) -> tuple[frozenset[Hashable], ...]:
        """The forms of each equation's found terms, whatever their factors."""
        return tuple(frozenset(map(form_of, terms)) for terms in self.found)

    @property
    def form(self) -> Hashable:
        """What systems have in common that differ only in their fitted numbers."""
        forms = (frozenset((form_of(t), is_fitted(t.nodes[0])) for t in ts) for ts in self.found)
        return len(self.constants), *forms

    @property
    def constants(self) -> dict[str, float]:
        """The value of each constant to fit by its `key`, in the order of the text."""
        nodes = (
            n for known, found in zip(*self, strict=True) for t in known + found for n in t.nodes
        )
        fitted = (node for node in nodes if isinstance(node, Parameter) and is_fitted(node))
        return {key(node): node.constant if is_named(node) else abs(node) for node in fitted}

    def with_terms(self, state: int, terms: Terms) -> System:
        """Return the system with other found terms in one equation."""
        return self._replace(found=(*self.found[:state], terms, *self.found[state + 1 :]))

    def at(self, values: Mapping[str, float]) -> System:
        """Return the system with other values for some constants."""

        def moved(node: Parameter) -> Node:
            if (value := values.get(key(node))) is None:
                return node
            return node.at(value) if is_named(node) else Parameter(math.copysign(1, node) * value)

        return self.changed(moved)

    def snapped(self, constant: str, value: float) -> System:
        """Return the system with an exact magnitude for one constant."""

        def exact(node: Parameter) -> Node:
            signed = math.copysign(value, node)
            number = signed if value == 1 else Parameter(signed, snapped=True)
            return number if key(node) == constant else node

        return self.changed(exact)

    def labelled(self) -> System:
        """Return the system with each constant's key as its name, as a `Model` needs."""
        return self.changed(lambda n: n if is_named(n) else Parameter(n, key(n), negated=n < 0))

    def changed(self, change: Callable[[Parameter], Node]) -> System:
        """Return the system with a function applied to each fitted number."""

        def each(term: Formula) -> Formula:
            return Formula(
                change(node) if isinstance(node, Parameter) and is_fitted(node) else node
                for node in term.nodes
            )

        return System(*(tuple(tuple(map(each, terms)) for terms in part) for part in self))


def key(number: Parameter) -> str:
    """Return what tells a fitted number's constant from the others."""
    return number.name if is_named(number) else f"{UNNAMED}{abs(float(number))!r}"
