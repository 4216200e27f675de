"""Calling a user's fitness function: in this process, in others, or on a cluster's workers."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Real
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray

from sapwood.language.program import FAILURES, raised_by_program
from sapwood.search.programs.space import Batch, Space, taken

Fitness = Callable[[Any], Any]

# A task of this length hides what Dask adds to it, and still lets a time limit or Ctrl-C act soon.
_TASK_SECONDS = 0.2
# A task holds at most this many times the formulas of the last, which may have been quick by luck.
_MOST_GROWTH = 4


class Outcome(NamedTuple):
    """What a fitness returned: one number, in which NaN has become the worst, and any others."""

    fitness: float
    errors: NDArray[Any] | None = None


FAILED = Outcome(math.inf)


def as_outcome(value: Any, objectives: int) -> Outcome:
    """The fitness is the sum of the errors of several cases, or the first of several objectives."""
    try:
        return _outcome(value, objectives)
    except OverflowError:  # Python's whole numbers may be larger than any float.
        return FAILED


def _outcome(value: Any, objectives: int) -> Outcome:
    if not isinstance(value, Real):
        array = np.asarray(value)
        if array.dtype == object and all(isinstance(each, Real) for each in array.flat):
            array = array.astype(np.float64)
        if not array.size or array.dtype.kind not in "biuf":
            raise TypeError(f"A fitness must be one real number, or one for each case: {value!r}.")
        value = array.item() if array.size == 1 else array.flatten()
    if isinstance(value, Real) and (math.isnan(value) or value == math.inf):
        return FAILED
    if objectives > 1 and np.size(value) != objectives:
        raise ValueError(f"The fitness must return {objectives} objectives, not {value!r}.")
    if isinstance(value, Real):
        return Outcome(float(value))
    if value.dtype == bool and objectives == 1:
        return Outcome(float(np.count_nonzero(value)), value)
    with np.errstate(all="ignore"):
        total = float(value.sum(dtype=np.float64))
    if not math.isfinite(total):
        return FAILED
    return Outcome(total if objectives == 1 else float(value[0]), value)


def _call(fitness: Fitness, formula: Any) -> Any:
    try:
        return fitness(formula)
    except FAILURES as error:
        if raised_by_program(error):
            return math.nan
        raise


class Scorer:
    """Scores one formula at a time."""

    def __init__(self, fitness: Fitness, space: Space) -> None:
        self._fitness, self._space = fitness, space

    def width(self) -> int:
        """How many formulas to hand over at once."""
        return 1

    def scores(self, batch: Batch, which: Sequence[int], overdue: Callable[[], bool]) -> list[Any]:
        """Return the fitness of some programs of a batch, or of none if the wait was cut short."""
        formulas = self._space.formulas(batch, list(which))
        # A copy, as a fitness may fill one array again and again.
        return [copy.copy(_call(self._fitness, formula)) for formula in formulas]


class _SharedScorer(Scorer):
    """Sends programs as arrays, to a `Cluster` or to `_Processes`."""

    def __init__(self, workers: Any) -> None:
        self._workers, self._per_task = workers, 1

    def width(self) -> int:
        return self._per_task * self._workers.threads()

    def scores(self, batch: Batch, which: Sequence[int], overdue: Callable[[], bool]) -> list[Any]:
        began, parts = perf_counter(), min(len(which), self._workers.threads())
        shares = np.array_split(which, parts)
        results = self._workers.run([taken(batch, share) for share in shares], overdue) or []
        affordable = int(len(shares[0]) * _TASK_SECONDS / (perf_counter() - began))
        self._per_task = max(1, min(affordable, _MOST_GROWTH * self._per_task))
        return [score for scores in results for score in scores]


class _Processes(NamedTuple):
    parallel: Any
    job: Callable[[Batch], list[Any]]
    processes: int
    stop: Event

    def threads(self) -> int:
        return self.processes

    def run(self, batches: list[Batch], overdue: Callable[[], bool]) -> list[Any] | None:
        try:
            return self.parallel(map(delayed(self.job), batches))
        except BaseException:
            if self.stop.is_set():  # Ctrl-C in a terminal ends the workers too.
                return None
            raise


def _job(fitness: Fitness, space: Space) -> Callable[[Batch], list[Any]]:
    """The fitness and the primitives travel together, and so go on sharing one world."""
    scorer = Scorer(fitness, space)
    return lambda batch: scorer.scores(batch, range(len(batch.starts) - 1), bool)


@contextmanager
def open_scorer(
    fitness: Fitness, space: Space, n_jobs: int, client: Any, stop: Event
) -> Iterator[Scorer]:
    """Yield the scorer for the arguments `n_jobs` and `client`."""
    if client is not None:
        from sapwood.run.cluster import open_cluster  # Loads Dask.

        with open_cluster(client, stop) as cluster:
            cluster.install(partial(_job, fitness, space))
            cluster.prepare()
            yield _SharedScorer(cluster)
    elif (count := effective_n_jobs(n_jobs)) > 1:
        with Parallel(count, batch_size=1, max_nbytes=None) as parallel:
            yield _SharedScorer(_Processes(parallel, _job(fitness, space), count, stop))
    else:
        yield Scorer(fitness, space)
