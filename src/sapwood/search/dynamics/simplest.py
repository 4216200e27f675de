"""Fewer constants in the leading systems, and the odds of those that remain."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from sapwood.fitting.snapping import exact_values
from sapwood.language.constants import UNNAMED
from sapwood.search.dynamics.shooting import Shot
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import form_of

REACH = 7.0
"""The nats by which a system may trail the best, and still be worked on."""

_POLISHED = 6
_TIE_REACH = 3.0  # standard errors
_DOUBT, _LEAST_ODDS = 1.5, 0.01  # Prices are rough, so the odds are taken to a root.


def rivals(
    ranked: Sequence[Shot],
    fit: Callable[[System], Shot],
    simple: Sequence[float],
    stop: Callable[[], bool],
) -> list[tuple[Shot, float]]:
    """Return the leading systems at their simplest, best first, with weights that add up to 1."""
    forms: dict[object, Shot] = {}
    for shot in (each for each in ranked[:_POLISHED] if each.price < ranked[0].price + REACH):
        changes = _changes(shot, simple)
        while not stop() and (system := next(changes, None)):
            if (trial := fit(system)).price < shot.price:
                shot, changes = trial, _changes(trial, simple)
        form = tuple(frozenset(map(form_of, terms)) for terms in shot.system.found)
        forms[form] = min(shot, forms.get(form, shot), key=lambda each: each.price)
    shots = sorted(forms.values(), key=lambda each: each.price)
    odds = [math.exp((shots[0].price - shot.price) / _DOUBT) for shot in shots]
    odds = [each for each in odds if each >= _LEAST_ODDS]
    return [(shot, each / sum(odds)) for shot, each in zip(shots, odds, strict=False)]


def _changes(shot: Shot, simple: Sequence[float]) -> Iterator[System]:
    """The systems with one constant fewer that the errors allow: dropped, shared or snapped."""
    system, errors = shot.system, shot.fit.errors if shot.fit else ()
    pairs = zip(system.constants.items(), errors, strict=False)
    free = [(name, value, error) for (name, value), error in pairs if name.startswith(UNNAMED)]
    exact = {name: list(exact_values(value, error, False, simple)) for name, value, error in free}
    loose = {value for name, value, _ in free if 0 in exact[name]}
    for state, terms in enumerate(system.found):
        for term in terms:
            if term.nodes[0] in loose | {-value for value in loose}:
                yield system.with_terms(state, tuple(t for t in terms if t is not term))
    for (one, a, error), (other, b, second) in itertools.combinations(free, 2):
        if abs(a - b) < _TIE_REACH * (error + second) and _may_tie(system, a, b):
            yield system.at(dict.fromkeys((one, other), a if error < second else b))
    for name, numbers in exact.items():
        yield from (system.snapped(name, number) for number in numbers if number)


def _may_tie(system: System, a: float, b: float) -> bool:
    """Whether two constants have the same place in terms of one form."""
    places = [
        {
            (form_of(term), k)
            for term in itertools.chain(*system.found)
            for k, node in enumerate(term.nodes)
            if node in (value, -value)
        }
        for value in (a, b)
    ]
    return bool(places[0] & places[1])
