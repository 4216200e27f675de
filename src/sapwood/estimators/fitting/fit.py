"""A fit from end to end: for each of its targets, prepare a problem, run rounds and conclude."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.continuation import Continuation
from sapwood.estimators.fitting.finish import conclude
from sapwood.estimators.fitting.problem import Prepared, prepare
from sapwood.estimators.fitting.split import Holdout, hold_out
from sapwood.estimators.result import Result
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table
from sapwood.fitting.losses import SQUARED, Loss
from sapwood.run.blas import one_blas_thread
from sapwood.run.budget import LEAST_SEARCH_SHARE, Budget
from sapwood.run.clock import Clock, start_clock
from sapwood.run.interrupt import stop_on_interrupt, stop_on_termination
from sapwood.run.rounds import Progress, Snapshot, Watcher, run_rounds
from sapwood.run.sampling import Sampled, State
from sapwood.run.seeds import derive
from sapwood.run.workers import Threads, Workers
from sapwood.search.informed.views.features import Features
from sapwood.search.rules.deadline import deadline

# What is left to share out once earlier searches have overrun the limit: one round each.
LEAST_SECONDS = 1e-6
_LEAST_ROUNDS_SHARE = 0.25  # of a search's time, however long its finish would take


@contextmanager
def start_fit(
    settings: Settings, searches: int = 1, watcher: Watcher | None = None
) -> Iterator[Fit]:
    """Start the clock for a fit of so many searches. Inside, Ctrl-C keeps the best so far."""
    with ExitStack() as signals, one_blas_thread(), start_clock() as clock:
        yield Fit(settings, searches, watcher, clock, signals)


class Fit:
    """The searches of one fit, which share a seed, a time limit and Ctrl-C."""

    def __init__(
        self,
        settings: Settings,
        searches: int,
        watcher: Watcher | None,
        clock: Clock,
        signals: ExitStack,
    ) -> None:
        self.settings, self._signals, self._stop = settings, signals, Event()
        if settings.checkpoint is not None:
            signals.enter_context(stop_on_termination(self._stop))
        self._continuation = Continuation(settings, searches)
        self.seed = self._continuation.seed
        self.interrupted = False
        self._evaluations = settings.evaluations_of(searches)
        self._watcher, self._clock = watcher, clock
        self._done, self._started = 0, 0.0  # the searches that have ended, and their seconds
        self._unclocked = 0.0  # what to add to the clock, for the time that counts
        self._max_time = settings.max_time  # of the searches

    def charge(self, seconds: float) -> None:
        """Count work that was done before the clock started toward the time limit."""
        self._unclocked += seconds

    def seconds_left(self) -> float:
        """Return what is left of the whole time limit."""
        return (self.settings.max_time or math.inf) - self._clock() - self._unclocked

    def reserve(self, seconds: float) -> None:
        """Keep some of the time limit for work that follows the searches."""
        if self._max_time is not None:
            self._max_time = max(self._max_time - seconds, LEAST_SEARCH_SHARE * self._max_time)

    def hold_out(self, table: Table, strata: NDArray[Any] | None = None) -> Holdout:
        """Divide the table's rows as the user asked. `strata` has a class for each row."""
        return hold_out(table, derive(self.seed, "split"), self.settings.is_ordered, strata)

    def search(
        self,
        table: Table,
        y: NDArray[np.float64],
        target: str,
        *,
        holdout: Holdout | None = None,
        loss: Loss = SQUARED,
        features: Features | None = None,
        finish_seconds: float | None = None,
    ) -> Result:
        """Find formulas for `y`, which has a value for each of the table's rows.

        Without a `holdout`, the rows where `y` is NaN are dropped, and the others are divided.
        With `finish_seconds` the rounds leave that much more time, and the finish has a deadline.
        """
        prepared = prepare(table, y, target, self.settings, self.seed, loss, holdout, features)
        start, inherited = self._continuation.begin(prepared)
        self._unclocked += start.seconds - inherited.seconds
        if not self._done:
            self.charge(table.seconds)
            # Up to here there was nothing to keep, and Ctrl-C had to be able to end compiling.
            self._signals.enter_context(stop_on_interrupt(self._stop))
        self._note_stop()
        share, due = self._share(), math.inf
        if share and finish_seconds is not None:
            share, due = max(share - finish_seconds, _LEAST_ROUNDS_SHARE * share), share
        with deadline(lambda: due - self._seconds()):
            end = self._run(prepared, start, inherited, share)
            if self.interrupted:
                end = end._replace(stop_reason="interrupted")
            result = conclude(prepared, end, self.seed)
        self._note_stop()
        seconds = self._seconds()
        self._done, self._started = self._done + 1, self._started + seconds
        return replace(result, seconds=inherited.seconds + seconds)

    def _seconds(self) -> float:
        """The time that the present search has had of this fit's."""
        return self._clock() + self._unclocked - self._started

    def _note_stop(self) -> None:
        if self._stop.is_set():
            self.interrupted = True
            self._stop.clear()

    def _share(self) -> float | None:
        """The present search's equal share of the time that is left."""
        if self._max_time is None:
            return None
        waiting = len(self._evaluations) - self._done
        return max(self._max_time - self._started, LEAST_SECONDS) / waiting

    def _run(
        self, prepared: Prepared, start: Snapshot, inherited: Snapshot, seconds: float | None
    ) -> Snapshot:
        """Run one search for so long, or after Ctrl-C one round."""
        searches, watcher = len(self._evaluations), self._watcher
        evaluations = 1 if self.interrupted else self._evaluations[self._done]
        search, rows = prepared.search, len(prepared.holdout.all)
        budget = Budget.plan(evaluations, seconds, search.default_evaluations, rows)
        budget = budget.after(inherited.evaluations, inherited.seconds)

        def clock() -> float:
            return inherited.seconds + self._seconds()

        def watch(progress: Progress) -> None:
            share = (self._done + progress.share) / searches
            assert watcher
            watcher(
                progress._replace(share=share, best=prepared.table.encoding.decoded(progress.best))
            )

        with self._workers(search, start.state, lambda: clock() > budget.seconds) as workers:
            end = run_rounds(
                search,
                start,
                seed=self.seed,
                budget=budget,
                workers=workers,
                clock=clock,
                stop=self._stop,
                watcher=watch if watcher else None,
                keep=self._continuation.keep,
            )
            self._continuation.keep(end, last=True)
        return end

    @contextmanager
    def _workers(
        self, search: Sampled, state: State, overdue: Callable[[], bool]
    ) -> Iterator[Workers]:
        """The time that a cluster takes to get ready is mostly compiling, and does not count."""
        if self.settings.client is None or self.interrupted:
            with Threads(search, self.settings.n_jobs) as threads:
                yield threads
            return
        before = self._clock()
        from sapwood.run.cluster import ClusterWorkers, open_cluster  # Loads Dask.

        with open_cluster(self.settings.client, self._stop) as cluster:
            workers = ClusterWorkers(cluster, search, state, overdue)
            self._unclocked -= self._clock() - before
            yield workers
