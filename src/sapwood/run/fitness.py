"""Calling a user's fitness function: in this process, or on a cluster's workers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Real
from threading import Event
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from sapwood.language.formula import Formula
from sapwood.search.programs.space import Space

if TYPE_CHECKING:
    from sapwood.run.cluster import Cluster

Fitness = Callable[[Formula], float]

# A task of this length hides what Dask adds to it, and still lets a time limit or Ctrl-C act soon.
_TASK_SECONDS = 0.2
# A task holds at most this many times the formulas of the last, which may have been quick by luck.
_MOST_GROWTH = 4


def as_fitness(value: Any) -> float:
    """Return a fitness as a float, in which NaN has become the worst of all."""
    if not isinstance(value, Real):
        array = np.asarray(value)
        if array.size != 1 or array.dtype.kind not in "biuf":
            raise TypeError(f"A fitness must be one real number, not {value!r}.")
        value = array.item()
    return math.inf if math.isnan(value) else float(value)


class Scorer:
    """Scores one formula at a time."""

    def __init__(self, fitness: Fitness) -> None:
        self._fitness = fitness

    def width(self) -> int:
        """How many formulas to hand over at once."""
        return 1

    def scores(self, formulas: list[Formula], overdue: Callable[[], bool]) -> list[float]:
        """Return the fitness of each formula, or of none if the wait was cut short."""
        return [as_fitness(self._fitness(formula)) for formula in formulas]


class _ClusterScorer(Scorer):
    """Sends programs as arrays. The fitness and the operators reach each worker only once."""

    def __init__(self, fitness: Fitness, space: Space, cluster: Cluster) -> None:
        self._space, self._cluster, self._per_task = space, cluster, 1
        cluster.install(partial(_fitness_job, fitness, space))
        cluster.prepare()

    def width(self) -> int:
        return self._per_task * self._cluster.threads()

    def scores(self, formulas: list[Formula], overdue: Callable[[], bool]) -> list[float]:
        shares, began = self._cluster.shares(len(formulas)), perf_counter()
        batches = [self._space.encode(formulas[k] for k in share) for share in shares]
        results = self._cluster.run(batches, overdue) or []
        affordable = int(len(shares[-1]) * _TASK_SECONDS / (perf_counter() - began))
        self._per_task = max(1, min(affordable, _MOST_GROWTH * self._per_task))
        return [as_fitness(score) for scores in results for score in scores]


def _fitness_job(fitness: Fitness, space: Space) -> Callable[[Any], list[Any]]:
    return lambda batch: list(map(fitness, space.formulas(batch)))


@contextmanager
def open_scorer(fitness: Fitness, space: Space, client: Any, stop: Event) -> Iterator[Scorer]:
    """Yield the scorer for a `client=` argument."""
    if client is None:
        yield Scorer(fitness)
        return
    from sapwood.run.cluster import open_cluster  # Loads Dask.

    with open_cluster(client, stop) as cluster:
        yield _ClusterScorer(fitness, space, cluster)
