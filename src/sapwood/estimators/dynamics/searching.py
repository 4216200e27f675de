"""What the two fits share: their limits, the search for formulas, and describing the result."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from sapwood.estimators.dynamics.models import Rival
from sapwood.estimators.fitting.fit import LEAST_SECONDS, start_fit
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table
from sapwood.fitting.rows import Array
from sapwood.language.constants import UNNAMED
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.run.blas import one_blas_thread
from sapwood.run.clock import Clock, start_clock
from sapwood.run.interrupt import stop_on_interrupt
from sapwood.run.seeds import fresh_seed
from sapwood.search.dynamics.shooting import Shot
from sapwood.search.dynamics.system import key
from sapwood.search.dynamics.terms import Terms, terms_of, tidied

SEARCH_SHARE = 0.65
"""Of a time limit. The rest is for refitting the leaders and making them simple."""

_EVALUATIONS, _MOST_NODES = 2_000_000, 32  # of all the searches for proposals, and of one of those


class Limit(NamedTuple):
    """The settings of a fit with its seed, and when it must end."""

    settings: Settings
    clock: Clock
    interrupted: Event

    def stop(self, share: float = 1.0) -> bool:
        """Return whether to end work that may take this share of the time."""
        return self.interrupted.is_set() or self.seconds_left(share) < 0

    def seconds_left(self, share: float) -> float:
        """Return those of a share of the time."""
        return share * (self.settings.max_time or math.inf) - self.clock()

    @property
    def asks_for_search(self) -> bool:
        """Whether the user has said how to search for formulas, which is else done only at need."""
        given = self.settings
        chosen = given.operators, given.max_evaluations, given.client
        is_usual = given.algorithm == "terms" and given.device == "cpu"
        return not is_usual or any(each is not None for each in chosen)

    def proposals(self, table: Table, y: Array, share: float, **changes: Any) -> list[Terms]:
        """Return the terms of each formula on the front of a search, on a share of the effort."""
        if self.stop(SEARCH_SHARE):
            return []
        given = self.settings
        seconds = max(share * self.seconds_left(SEARCH_SHARE) / 2, LEAST_SECONDS)
        settings = replace(
            given,
            prior=None,
            loss="squared",
            trails=[],
            max_size=min(given.max_size, _MOST_NODES),
            max_evaluations=given.max_evaluations or int(share * _EVALUATIONS),
            max_time=given.max_time and seconds,
            **changes,
        )
        with start_fit(settings) as fit:
            front = fit.search(table, y, table.targets[0].name).front
        return [terms_of(Formula(entry.formula.nodes)) for entry in front]


@contextmanager
def limited(settings: Settings) -> Iterator[Limit]:
    seed = fresh_seed() if settings.random_state is None else int(settings.random_state)
    with (
        one_blas_thread(),
        start_clock() as clock,
        stop_on_interrupt() as interrupted,
        np.errstate(all="ignore"),
    ):
        yield Limit(replace(settings, random_state=seed), clock, interrupted)


def findings(
    found: Sequence[tuple[Shot, float]],
    covariance: Callable[[Shot], Array],
    rows: float,
    columns: Sequence[str],
    count: int,
) -> dict[str, Any]:
    """The fields of a `Law` that describe the rivals, and the constants of the first."""
    if not found:
        return {"rivals": (), "numbers": {}, "covariances": (), "freedom": 1}

    def written(shot: Shot) -> tuple[Formula, ...]:
        return tuple(tidied(each).with_columns(columns) for each in shot.system.equations[-count:])

    best, signs, values = found[0][0], dict[str, float](), {}
    for node in (node for formula in best.system.equations for node in formula.nodes):
        if isinstance(node, Parameter) and is_fitted(node):
            signs.setdefault(key(node), 1.0 if node.name else math.copysign(1, node))
    fresh = (name for k in itertools.count(1) if (name := f"c{k}") not in (*columns, *signs))
    for name, value in best.system.constants.items():
        values[next(fresh) if name.startswith(UNNAMED) else name] = signs[name] * float(value)
    matrix = covariance(best) * np.outer(list(signs.values()), list(signs.values()))
    return {
        "rivals": tuple(Rival(written(shot), weight) for shot, weight in found),
        "numbers": values,
        "covariances": tuple(
            tuple(c if c < math.inf else None for c in row) for row in matrix.tolist()
        ),
        "freedom": max(round(rows) - (best.fit.constants if best.fit else 0), 1),
    }
