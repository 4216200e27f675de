"""A fit from end to end: split the rows, search, choose, test and deliver."""

from __future__ import annotations

import math
import secrets

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators import residuals
from sapwood.estimators.inputs import Table
from sapwood.estimators.result import Result
from sapwood.estimators.settings import Settings
from sapwood.estimators.split import Split, split_rows
from sapwood.language.formula import Formula
from sapwood.language.operators import resolve_operators
from sapwood.run.budget import Budget
from sapwood.run.clock import start_clock
from sapwood.run.interrupt import stop_on_interrupt
from sapwood.run.rounds import Watcher, run_rounds
from sapwood.run.seeds import derive
from sapwood.run.workers import Threads
from sapwood.search import moments
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.choice import choose, description_cost
from sapwood.search.front import Entry, build_front
from sapwood.search.protocol import Candidate, Problem

# Outside this range of magnitudes the squared errors of a target overflow or vanish in float64.
TARGET_RANGE = (1e-130, 1e130)


def fit_table(table: Table, settings: Settings, watcher: Watcher | None = None) -> Result:
    """Find formulas for the table's target. Ctrl-C ends the search and keeps the best so far."""
    algorithm = resolve_algorithm(settings.algorithm)
    operators = resolve_operators(settings.operators)
    seed = secrets.randbits(32) if settings.random_state is None else int(settings.random_state)
    with start_clock() as clock:
        split = split_rows(table.X, table.y, table.weight, derive(seed, "split"))
        _check_magnitude(split.all.y, table.target)
        problem = Problem(
            split.search,
            table.columns,
            operators,
            int(settings.max_size),
            settings.prior,
            settings.device,
        )
        search = algorithm.search(problem)
        budget = Budget.plan(
            settings.max_evaluations,
            settings.max_time,
            search.default_evaluations,
            rows=len(split.origin),
        )
        state = search.start(derive(seed, "start"))
        with stop_on_interrupt() as stop, Threads(search, settings.n_jobs) as workers:
            outcome = run_rounds(
                search,
                state,
                seed=seed,
                budget=budget,
                workers=workers,
                clock=clock,
                stop=stop,
                watcher=watcher,
            )
            front, chosen = _deliver(search.finish(outcome.state, split.all), problem, split)
            outliers = residuals.suspect_rows(front, chosen, split.all)
            return Result(
                columns=table.columns,
                named=table.named,
                target=table.target,
                front=front,
                chosen_size=chosen.size,
                selected_size=chosen.size,
                rows=len(split.origin),
                test_rows=len(split.test.y) if split.test else 0,
                variance=moments.variance(split.all),
                test_variance=moments.variance(split.test) if split.test else None,
                outliers=split.origin[outliers].tolist(),
                seed=seed,
                evaluations=int(outcome.evaluations),
                stop_reason=outcome.stop_reason,
                history=outcome.history,
                distribution=search.distribution(outcome.state),
                seconds=clock(),
            )


def _check_magnitude(y: NDArray[np.float64], target: str) -> None:
    largest = np.abs(y).max()
    least, most = TARGET_RANGE
    if largest and not least <= largest <= most:
        raise ValueError(
            f"The largest value of {target!r} is {largest:.3g} in magnitude, which is outside "
            f"{least:g} to {most:g}. Change its unit, or take its logarithm."
        )


def _deliver(
    candidates: list[Candidate], problem: Problem, split: Split
) -> tuple[list[Entry], Entry]:
    """Return the front and the chosen entry. Held-out rows only bar formulas undefined on them."""
    usable, entries = [], []
    for candidate in (_constant(problem, split), *candidates):
        if candidate.refitted.size > problem.max_size:
            continue
        entry = _measure(candidate, problem, split)
        if math.isfinite(entry.loss) and math.isfinite(entry.test_loss or 0.0):
            usable.append(candidate)
            entries.append(entry)
    chosen = entries[choose(usable, problem)]
    return build_front(entries, chosen, moments.rounding_floor(split.all)), chosen


def _constant(problem: Problem, split: Split) -> Candidate:
    """Return the mean, against which every other formula has to earn its size."""
    formula, refitted = (
        Formula.constant(moments.mean(rows)).with_columns(problem.columns)
        for rows in (split.search, split.all)
    )
    return Candidate(formula, refitted, description_cost(formula, problem))


def _measure(candidate: Candidate, problem: Problem, split: Split) -> Entry:
    refitted = candidate.refitted.with_columns(problem.columns)
    loss = residuals.mean_squared_error(refitted, split.all)
    if split.test is None:
        return Entry(refitted, refitted.size, loss)
    searched = candidate.formula.with_columns(problem.columns)
    return Entry(refitted, refitted.size, loss, residuals.mean_squared_error(searched, split.test))
