"""Restating the target: `y = known + factor*f(u)`, where f undoes some links."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula
from sapwood.search.links import LINKS, Link
from sapwood.search.relations.dictionary import Dictionary
from sapwood.search.relations.peeling import peeled
from sapwood.search.relations.pursuit import Kind

# The odds of some links, with a relation of each kind in turn.
_ODDS = {
    ("y",): (1.5, 5, 3),
    ("1/y",): (2, 0, 1),
    ("y^2",): (3, 4, 0.5),
    ("1/y^2",): (1, 0, 0),
    ("log(y)",): (1, 1, 0.3),
    ("exp(y)",): (3, 4, 3),
    ("y^2", "exp(y)"): (1, 0.5, 0),
    ("1/y", "exp(y)"): (1, 0.5, 0),
    ("sin(y)",): (0, 2, 0),
    ("cos(y)",): (0, 2, 0),
    ("tan(y)",): (0, 1, 0),
}
_PEEL_CHANCE = 0.7
_FACTOR_CHANCE, _POWER_LAW_CHANCE = 0.15, 0.35  # that the target is divided by either
_SPREAD = 0.3, 20.0  # A logarithm of a sum spreads over so much.


class Restatement(NamedTuple):
    """A target u, how to get y back from it, and a kind of relation to look for."""

    target: Array
    known: Formula
    factor: Formula
    links: tuple[Link, ...]
    kind: Kind
    odds: float

    def undone(self, solution: Formula) -> Iterator[Formula]:
        """Yield formulas for y from one for u. Most links lose a sign."""
        inverse = reduce(lambda inner, link: link.undone(inner), self.links[::-1], solution)
        return (self.known + sign * self.factor * inverse for sign in (1, -1))


def restatements(
    y: Array,
    leader: Formula,
    dictionary: Dictionary,
    values: Callable[[Formula], Array],
    random: np.random.Generator,
) -> Iterator[Restatement]:
    """Draw what to take off the target, and yield it under all links that can be undone."""
    known, factor = peeled(leader, random)
    known = known if random.random() < _PEEL_CHANCE else Formula.constant(0.0)
    if not np.isfinite(rest := y - values(known)).all():
        return
    if (draw := random.random()) > _FACTOR_CHANCE:
        slopes = dictionary.power_law(rest) * (draw < _FACTOR_CHANCE + _POWER_LAW_CHANCE)
        is_whole = abs(slopes - np.rint(slopes)) < random.uniform(0.05, 0.5)
        factor = dictionary.formula(np.rint(slopes) * is_whole)
    rest /= values(factor)
    for names, row in _ODDS.items():
        if (target := _linked(rest, names)) is not None:
            links = tuple(LINKS[name] for name in names)
            for kind, odds in zip(Kind, row, strict=True):
                yield Restatement(target, known, factor, links, kind, odds)


def _linked(values: Array, names: Sequence[str]) -> Array | None:
    """The values under some links in turn, unless those do not suit them."""
    for name in names:
        loses_signs = "^2" in name and values.min() < 0 < values.max()
        is_no_logarithm = name == "exp(y)" and not _SPREAD[0] < np.ptp(values) < _SPREAD[1]
        if loses_signs or is_no_logarithm or not LINKS[name].holds(values).all():
            return None
        values = LINKS[name].apply(values)
    return values if np.isfinite(values).all() and values.any() else None
