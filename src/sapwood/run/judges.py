"""Where `evolve` calls a user's fitness: in this process, or on a cluster's workers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event
from time import perf_counter
from typing import TYPE_CHECKING, Any

from sapwood.language.formula import Formula
from sapwood.search.programs.space import Space

if TYPE_CHECKING:
    from sapwood.run.cluster import Cluster

Fitness = Callable[[Formula], float]

# A task of this length hides what Dask adds to it, and still lets a time limit or Ctrl-C act soon.
_TASK_SECONDS = 0.2


class Judge:
    """Scores one formula at a time."""

    def __init__(self, fitness: Fitness) -> None:
        self._fitness = fitness

    def width(self) -> int:
        """How many formulas to hand over at once."""
        return 1

    def scores(self, formulas: list[Formula], overdue: Callable[[], bool]) -> list[Any]:
        """Return the fitness of each formula, or of none if the wait was cut short."""
        return list(map(self._fitness, formulas))


class _ClusterJudge(Judge):
    """Sends programs as arrays. The fitness and the operators reach each worker only once."""

    def __init__(self, fitness: Fitness, space: Space, cluster: Cluster) -> None:
        self._space, self._cluster, self._each = space, cluster, 1
        cluster.install(partial(_fitness_job, fitness, space))
        cluster.prepare()

    def width(self) -> int:
        return self._each * self._cluster.threads()

    def scores(self, formulas: list[Formula], overdue: Callable[[], bool]) -> list[Any]:
        shares, began = self._cluster.shares(len(formulas)), perf_counter()
        batches = [self._space.encode(formulas[k] for k in share) for share in shares]
        results = self._cluster.run(batches, overdue) or []
        affordable = int(len(shares[-1]) * _TASK_SECONDS / (perf_counter() - began))
        self._each = max(1, min(affordable, 4 * self._each))
        return [score for scores in results for score in scores]


def _fitness_job(fitness: Fitness, space: Space) -> Callable[[Any], list[Any]]:
    return lambda batch: list(map(fitness, space.formulas(batch)))


@contextmanager
def judging(fitness: Fitness, space: Space, client: Any, stop: Event) -> Iterator[Judge]:
    """Yield the judge for a `client=` argument."""
    if client is None:
        yield Judge(fitness)
        return
    from sapwood.run.cluster import open_cluster  # Loads Dask.

    with open_cluster(client, stop) as cluster:
        yield _ClusterJudge(fitness, space, cluster)
