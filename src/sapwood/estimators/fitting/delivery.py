"""From a search's candidates to the front: measure each in float64, and choose one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sapwood.estimators.fitting.constraints import last_resorts
from sapwood.estimators.fitting.split import Positions, Split
from sapwood.language.formula import Formula
from sapwood.search.choice import choose, description_cost
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.front import Entry, build_front
from sapwood.search.protocol import Candidate, Problem, Rows

NO_FORMULA = (
    "The search found no formula that obeys all constraints and is defined on all rows. "
    "Loosen them, or allow it more time."
)


class Delivery(NamedTuple):
    """The front, and what goes with it."""

    front: list[Entry]
    chosen: Entry
    tested: dict[int, Formula]
    """As in `Result`."""


def deliver(candidates: Sequence[Candidate], problem: Problem, split: Split) -> Delivery:
    """Build the front, of formulas that obey all constraints as they stand.

    Held-out test rows only bar formulas that are undefined on them.
    """
    usable, entries, tested = [], [], {}
    own_test = split.holdout.scheme == "given"
    constant = _constant(problem, split)
    barred = [] if problem.admits(constant.refitted) else [constant]
    resorts = last_resorts(problem) if barred else []
    plain = [Candidate(formula, formula, description_cost(formula, problem)) for formula in resorts]
    for candidate in (constant, *candidates, *plain):
        if not problem.admits(candidate.refitted):
            continue
        refitted = candidate.refitted.with_columns(problem.columns)
        # The user's own test rows are no part of the refit, so they can test what is delivered.
        as_tested = refitted if own_test else candidate.formula.with_columns(problem.columns)
        loss, test_loss = _loss(refitted, split.all, problem), None
        if split.test is not None:
            test_loss = _loss(as_tested, split.test, problem)
            if not math.isfinite(test_loss):
                loss, test_loss = loss if own_test else math.inf, None
        if math.isfinite(loss):
            usable.append(candidate)
            entries.append(Entry(refitted, refitted.size, loss, test_loss))
            tested[entries[-1]] = as_tested
    if not usable:
        raise ValueError(NO_FORMULA)
    index = choose([*barred, *usable], problem) - len(barred)
    if split.choice is not None:
        index = _vetted(usable, index, problem, split.choice, split.holdout.blocks)
    front = build_front(entries, entries[index], problem.loss.floor(split.all))
    return Delivery(front, entries[index], {entry.size: tested[entry] for entry in front})


def _loss(formula: Formula, rows: Rows, problem: Problem) -> float:
    return problem.loss.mean(formula(rows.X), rows)


def _constant(problem: Problem, split: Split) -> Candidate:
    """Return the best constant, against which every other formula has to earn its size."""
    low, high = (problem.constraints or ResolvedConstraints()).bounds
    values = (problem.loss.best_constant(rows) for rows in (split.search, split.all))
    formula, refitted = (Formula([min(max(v, low), high)], problem.columns) for v in values)
    return Candidate(formula, refitted, description_cost(formula, problem))


def _vetted(
    candidates: Sequence[Candidate], chosen: int, problem: Problem, rows: Rows, blocks: Positions
) -> int:
    """Return the smallest candidate that is within a standard error of the best on `rows`.

    Description length takes each row for new evidence. Where rows come in groups or in order it
    therefore chooses too large a formula, never too small a one.
    """
    sizes = [candidate.refitted.size for candidate in candidates]
    rivals = [i for i in np.argsort(sizes, kind="stable").tolist() if sizes[i] < sizes[chosen]]
    rivals.append(chosen)
    with np.errstate(all="ignore"):
        fitted = [candidates[i].formula.with_columns(problem.columns)(rows.X) for i in rivals]
        losses = rows.weight * problem.loss.of_rows(np.array(fitted), rows.y)
        means = np.nan_to_num(losses.mean(axis=1), nan=math.inf)
        excess = losses - losses[means.argmin()]
        totals = np.array([np.bincount(blocks, row - row.mean()) for row in excess])
        errors = totals.std(axis=1, ddof=1) * math.sqrt(totals.shape[1])
        close = excess.sum(axis=1) <= errors
    equals = [k for k in np.flatnonzero(close) if sizes[rivals[k]] == sizes[rivals[close.argmax()]]]
    return rivals[min(equals, key=means.__getitem__)] if equals else chosen
