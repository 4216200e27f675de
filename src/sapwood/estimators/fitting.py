"""A fit from end to end: for each of its targets, split the rows, search, choose and test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators import large, residuals
from sapwood.estimators.constraining import check_reach, constrain
from sapwood.estimators.continuation import Beginning, Continuation
from sapwood.estimators.delivery import deliver
from sapwood.estimators.encoding import Encoding
from sapwood.estimators.indicators import plainer
from sapwood.estimators.informing import informed, learned, takes_all_rows
from sapwood.estimators.result import Result
from sapwood.estimators.sample import take_sample
from sapwood.estimators.settings import Settings
from sapwood.estimators.split import Holdout, hold_out, sampled, split_rows
from sapwood.estimators.table import Table, precision_of, weighted_by_sigma
from sapwood.language.operators import resolve_operators
from sapwood.run.budget import Budget
from sapwood.run.clock import Clock, start_clock
from sapwood.run.interrupt import stop_on_interrupt, stop_on_termination
from sapwood.run.rounds import Outcome, Progress, Watcher, run_rounds
from sapwood.run.sampling import FIRST_ROWS, Sampled, State
from sapwood.run.seeds import derive
from sapwood.run.workers import Threads, Workers
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.losses import SQUARED, Likelihood, Loss
from sapwood.search.protocol import Problem
from sapwood.search.scaled import Scaled

# Outside this range of magnitudes the squared errors of a target overflow or vanish in float64.
TARGET_RANGE = (1e-130, 1e130)
# What is left to share out once earlier searches have overrun the limit: one round each.
LEAST_SECONDS = 1e-6


@contextmanager
def start_fit(
    settings: Settings, searches: int = 1, watcher: Watcher | None = None
) -> Iterator[Fit]:
    """Start the clock for a fit of so many searches. Inside, Ctrl-C keeps the best so far."""
    stop = Event()
    with (
        nullcontext() if settings.checkpoint is None else stop_on_termination(stop),
        start_clock() as clock,
    ):
        yield Fit(settings, searches, watcher, clock, stop)


class Fit:
    """The searches of one fit, which share a seed, a time limit and Ctrl-C."""

    def __init__(
        self, settings: Settings, searches: int, watcher: Watcher | None, clock: Clock, stop: Event
    ) -> None:
        self.settings = settings
        self._continuation = Continuation(settings, searches)
        self.seed = self._continuation.seed
        self.interrupted = False
        self._algorithm = resolve_algorithm(settings.algorithm)
        self._operators = resolve_operators(settings.operators)
        self._evaluations = settings.evaluations_of(searches)
        self._watcher, self._clock, self._stop = watcher, clock, stop
        self._done, self._started = 0, 0.0
        self._unclocked = (
            0.0  # what counts toward the limit and is not on the clock, less the reverse
        )

    def hold_out(self, table: Table, strata: NDArray[Any] | None = None) -> Holdout:
        """Divide the table's rows as the user asked. `strata` has a class for each row."""
        ordered = isinstance(self.settings.cv, str) and self.settings.cv == "ordered"
        if table.encoding.group:
            strata = table.X[:, -1]
        return hold_out(table, derive(self.seed, "split"), ordered, strata)

    def search(
        self,
        table: Table,
        y: NDArray[np.float64],
        target: str,
        *,
        holdout: Holdout | None = None,
        loss: Loss = SQUARED,
    ) -> Result:
        """Find formulas for `y`, which has a value for each of the table's rows.

        Without a `holdout`, the rows where `y` is NaN are dropped, and the others are divided.
        """
        max_size, precision = int(self.settings.max_size), None
        table, restraints = constrain(table, self.settings.constraints, self._operators, max_size)
        if table.sigma is not None:
            precision = precision_of(table) if loss == SQUARED else None
            table = weighted_by_sigma(table, loss.sigma_power(y[table.training]))
        if holdout is None:
            weight = (
                np.where(gaps, 0, table.weight) if (gaps := np.isnan(y)).any() else table.weight
            )
            holdout = self.hold_out(table._replace(weight=weight))
        algorithm = informed(self._algorithm, self.settings, table.encoding, target)
        is_whole = takes_all_rows(self.settings, table.encoding)
        source = None if is_whole else large.source_of(table, y, holdout)
        first = sampled(holdout, holdout.search[:FIRST_ROWS]) if source else holdout
        split = split_rows(table.X, y, table.weight, first)
        _check_magnitude(source.whole.y if source else split.all.y, target)
        if restraints and not isinstance(loss, Likelihood):
            check_reach(restraints, y[holdout.all], target)
        encoding = table.encoding
        problem = Problem(
            loss.for_fitting(split.search),
            encoding.names,
            self._operators,
            max_size,
            learned(self.settings),
            self.settings.device,
            loss=loss,
            constraints=restraints,
        )
        search = Sampled(algorithm, problem, source)
        beginning = self._continuation.begin(search, problem, table, holdout)
        self._unclocked += beginning.snapshot.seconds - beginning.inherited.seconds
        self._unclocked += 0 if self._done else table.seconds
        self._note_stop()
        with stop_on_interrupt(self._stop):
            outcome = self._run(search, beginning, len(holdout.all), encoding)
            state = outcome.snapshot.state
            if isinstance(loss, Scaled) and loss.awaits_delta():
                fitted = search.best(state).with_columns(encoding.names)(problem.rows.X)
                loss = loss.with_delta(fitted, problem.rows.y)
                problem = replace(problem, loss=loss)
                search = Sampled(algorithm, problem, source)
            if source:
                problem, split = large.last_sample(search.stage(state), source, split)
            candidates = search.finish(state, loss.for_fitting(split.all))
            candidates = plainer(candidates, problem, table.X if source else split.all.X)
            delivery, variance = deliver(candidates, problem, split), loss.baseline(split.all)
            if source:
                delivery, variance = large.from_all_rows(
                    delivery, candidates, problem, split, source.whole
                )
            front, chosen, tested = delivery
            outliers: Any = np.empty(0)
            if source and loss.shows_outliers(split.all.y):
                outliers = residuals.outliers_among_all(chosen.formula, source.whole, holdout.all)
            elif loss.shows_outliers(split.all.y):
                outliers = holdout.all[residuals.suspect_rows(front, chosen, split.all)]
            result = Result(
                target=target,
                front=[entry._replace(formula=encoding.decoded(entry.formula)) for entry in front],
                chosen_size=chosen.size,
                selected_size=chosen.size,
                rows=len(holdout.all),
                scheme=holdout.scheme,
                choice_rows=len(holdout.choice),
                test_rows=len(holdout.test),
                variance=variance,
                test_variance=loss.baseline(split.test) if split.test else None,
                outliers=outliers.tolist(),
                seed=self.seed,
                evaluations=int(outcome.evaluations),
                stop_reason="interrupted" if self.interrupted else outcome.stop_reason,
                history=outcome.history,
                distribution=search.distribution(state),
                loss=str(loss),
                precision=precision,
                sample=take_sample(table, y, holdout.all, [e.formula for e in front], loss),
                tested={size: encoding.decoded(formula) for size, formula in tested.items()},
                seconds=beginning.inherited.seconds + self._seconds(),
            )
        self._note_stop()
        self._done, self._started = self._done + 1, self._started + self._seconds()
        return result

    def _seconds(self) -> float:
        """The time that the present search has had of this fit's."""
        return self._clock() + self._unclocked - self._started

    def _note_stop(self) -> None:
        if self._stop.is_set():
            self.interrupted = True
            self._stop.clear()

    def _run(self, search: Sampled, beginning: Beginning, rows: int, encoding: Encoding) -> Outcome:
        """Run one search on an equal share of the time that is left, or after Ctrl-C one round."""
        searches, seconds, watcher = len(self._evaluations), self.settings.max_time, self._watcher
        if seconds is not None:
            seconds = max(seconds - self._started, LEAST_SECONDS) / (searches - self._done)
        evaluations = 1 if self.interrupted else self._evaluations[self._done]
        start, inherited = beginning
        budget = Budget.plan(evaluations, seconds, search.default_evaluations, rows)
        budget = budget.after(inherited.evaluations, inherited.seconds)

        def clock() -> float:
            return inherited.seconds + self._seconds()

        def watch(progress: Progress) -> None:
            share = (self._done + progress.share) / searches
            assert watcher
            watcher(progress._replace(share=share, best=encoding.decoded(progress.best)))

        with self._workers(search, start.state, lambda: clock() > budget.seconds) as workers:
            outcome = run_rounds(
                search,
                start,
                seed=self.seed,
                budget=budget,
                workers=workers,
                clock=clock,
                stop=self._stop,
                watcher=watch if watcher else None,
                keep=self._continuation.note,
            )
            self._continuation.end(outcome.snapshot)
        return outcome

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


def _check_magnitude(y: NDArray[np.float64], target: str) -> None:
    largest = max(y.max(), -y.min())
    least, most = TARGET_RANGE
    if largest and not least <= largest <= most:
        raise ValueError(
            f"The largest value of {target!r} is {largest:.3g} in magnitude, which is outside "
            f"{least:g} to {most:g}. Change its unit, or take its logarithm."
        )
