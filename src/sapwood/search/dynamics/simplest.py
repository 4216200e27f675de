"""Fewer constants in the leading systems, and the odds of those that remain."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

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
        while not stop() and shot.system.terms not in forms and (system := next(changes, None)):
            if (trial := fit(system)).price < shot.price:
                shot, changes = trial, _changes(trial, simple)
        forms.setdefault(shot.system.terms, shot)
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
    places = defaultdict[float, set[Hashable]](set)  # Constants may be tied that share one.
    for term in itertools.chain(*system.found):
        for k, node in enumerate(term.nodes):
            if isinstance(node, float):
                places[abs(node)].add((form_of(term), k))
    for (one, a, error), (other, b, second) in itertools.combinations(free, 2):
        if places[a] & places[b] and abs(a - b) < _TIE_REACH * (error + second):
            yield system.at(dict.fromkeys((one, other), a if error < second else b))
    for name, numbers in exact.items():
        yield from (system.snapped(name, number) for number in numbers if number)
