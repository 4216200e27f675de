"""A fit from end to end: for each of its targets, split the rows, search, choose and test."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators import residuals
from sapwood.estimators.delivery import deliver
from sapwood.estimators.encoding import Encoding
from sapwood.estimators.indicators import plainer
from sapwood.estimators.result import Result
from sapwood.estimators.settings import Settings
from sapwood.estimators.split import Holdout, hold_out, split_rows
from sapwood.estimators.table import Table
from sapwood.language.operators import resolve_operators
from sapwood.run.budget import Budget
from sapwood.run.clock import Clock, start_clock
from sapwood.run.interrupt import stop_on_interrupt
from sapwood.run.rounds import Outcome, Progress, Watcher, run_rounds
from sapwood.run.seeds import derive
from sapwood.run.workers import Threads
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.losses import SQUARED, Loss
from sapwood.search.protocol import Problem, Search

# Outside this range of magnitudes the squared errors of a target overflow or vanish in float64.
TARGET_RANGE = (1e-130, 1e130)
# What is left to share out once earlier searches have overrun the limit: one round each.
LEAST_SECONDS = 1e-6


@contextmanager
def start_fit(
    settings: Settings, searches: int = 1, watcher: Watcher | None = None
) -> Iterator[Fit]:
    """Start the clock for a fit of so many searches. Inside, Ctrl-C keeps the best so far."""
    with start_clock() as clock:
        yield Fit(settings, searches, watcher, clock)


class Fit:
    """The searches of one fit, which share a seed, a time limit and Ctrl-C."""

    def __init__(
        self, settings: Settings, searches: int, watcher: Watcher | None, clock: Clock
    ) -> None:
        self.settings = settings
        given = settings.random_state
        self.seed = secrets.randbits(32) if given is None else int(given)
        self.interrupted = False
        self._algorithm = resolve_algorithm(settings.algorithm)
        self._operators = resolve_operators(settings.operators)
        self._evaluations = settings.evaluations_of(searches)
        self._watcher, self._clock = watcher, clock
        self._done, self._started = 0, 0.0

    def hold_out(self, table: Table, strata: NDArray[Any] | None = None) -> Holdout:
        """Divide the table's rows as the user asked. `strata` has a class for each row."""
        ordered = isinstance(self.settings.cv, str)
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
        if holdout is None:
            holdout = self.hold_out(table._replace(weight=np.where(np.isnan(y), 0, table.weight)))
        split = split_rows(table.X, y, table.weight, holdout)
        _check_magnitude(split.all.y, target)
        encoding = table.encoding
        problem = Problem(
            loss.for_fitting(split.search),
            encoding.names,
            self._operators,
            int(self.settings.max_size),
            self.settings.prior,
            self.settings.device,
            loss=loss,
        )
        search = self._algorithm.search(problem)
        state = search.start(derive(self.seed, "start"))
        with stop_on_interrupt() as stop:
            outcome = self._run(search, state, len(holdout.all), encoding, stop)
            candidates = search.finish(outcome.state, loss.for_fitting(split.all))
            candidates = plainer(candidates, problem, split.all.X)
            front, chosen, tested = deliver(candidates, problem, split)
            outliers: Any = (
                residuals.suspect_rows(front, chosen, split.all) if loss == SQUARED else []
            )
            result = Result(
                target=target,
                front=[entry._replace(formula=encoding.decoded(entry.formula)) for entry in front],
                chosen_size=chosen.size,
                selected_size=chosen.size,
                rows=len(holdout.all),
                scheme=holdout.scheme,
                choice_rows=len(holdout.choice),
                test_rows=len(holdout.test),
                variance=loss.baseline(split.all),
                test_variance=loss.baseline(split.test) if split.test else None,
                outliers=holdout.all[outliers].tolist(),
                seed=self.seed,
                evaluations=int(outcome.evaluations),
                stop_reason="interrupted" if self.interrupted else outcome.stop_reason,
                history=outcome.history,
                distribution=search.distribution(outcome.state),
                tested={size: encoding.decoded(formula) for size, formula in tested.items()},
                seconds=self._seconds(),
            )
        self.interrupted |= stop.is_set()
        self._done, self._started = self._done + 1, self._clock()
        return result

    def _seconds(self) -> float:
        return self._clock() - self._started

    def _run(
        self, search: Search[Any, Any], state: Any, rows: int, encoding: Encoding, stop: Event
    ) -> Outcome:
        """Run one search on an equal share of the time that is left, or after Ctrl-C one round."""
        searches, seconds, watcher = len(self._evaluations), self.settings.max_time, self._watcher
        if seconds is not None:
            seconds = max(seconds - self._started, LEAST_SECONDS) / (searches - self._done)
        evaluations = 1 if self.interrupted else self._evaluations[self._done]

        def watch(progress: Progress) -> None:
            share = (self._done + progress.share) / searches
            assert watcher
            watcher(progress._replace(share=share, best=encoding.decoded(progress.best)))

        with Threads(search, self.settings.n_jobs) as workers:
            return run_rounds(
                search,
                state,
                seed=self.seed,
                budget=Budget.plan(evaluations, seconds, search.default_evaluations, rows),
                workers=workers,
                clock=self._seconds,
                stop=stop,
                watcher=watch if watcher else None,
            )


def _check_magnitude(y: NDArray[np.float64], target: str) -> None:
    largest = np.abs(y).max()
    least, most = TARGET_RANGE
    if largest and not least <= largest <= most:
        raise ValueError(
            f"The largest value of {target!r} is {largest:.3g} in magnitude, which is outside "
            f"{least:g} to {most:g}. Change its unit, or take its logarithm."
        )
