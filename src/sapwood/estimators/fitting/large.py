"""A table so large that it is searched by sample. Constants and losses come from all its rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.fitting.delivery import Delivery
from sapwood.estimators.fitting.split import Holdout, Split
from sapwood.estimators.table import Table
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.run.sampling import LARGE_ROWS, Source, Stage
from sapwood.search.front import Entry, build_front
from sapwood.search.large.all_rows import AllRows
from sapwood.search.large.refitting import Refit, refit_on_all
from sapwood.search.protocol import Candidate, Problem

# The most work for the refit, on all rows together and on each. A very long table therefore gets
# a shorter front.
_MOST_WORK, _MOST_WORK_A_ROW = 4e9, 1000
_LEAST_FOR_OTHERS = 0.4  # of that, however much the chosen formula takes
_ENTRY_WORK, _FUNCTION_WORK, _CONSTANT_WORK = 15, 15, 6
_ARITHMETIC = {"add", "sub", "mul", "div", "neg", "square", "abs"}


def source_of(table: Table, y: NDArray[np.float64], holdout: Holdout) -> Source | None:
    """Return what samples are drawn from, or None for a table that needs none."""
    if len(holdout.all) <= LARGE_ROWS:
        return None
    return Source(AllRows.of(table.X, y, table.weight, holdout.all), holdout.search)


def last_sample(stage: Stage, source: Source, split: Split) -> tuple[Problem, Split]:
    """Return the problem and the split on which a search ended."""
    rows = source.all_rows.gather(stage.positions, stage.shares)
    return stage.problem, split._replace(all=rows, search=rows)


def from_all_rows(
    delivery: Delivery,
    candidates: Sequence[Candidate],
    problem: Problem,
    split: Split,
    all_rows: AllRows,
) -> tuple[Delivery, float]:
    """Refit and measure a front that was made on a sample. Also return the best constant's loss."""
    entries = _affordable(delivery.front, delivery.chosen, len(all_rows.y))
    softness = {candidate.refitted: candidate.softness for candidate in candidates}
    refits = [Refit(entry.formula, softness.get(entry.formula)) for entry in entries]
    if entries[0].formula.variables:
        refits.insert(0, Refit(Formula.constant(problem.loss.best_constant(split.all))))
    refits = refit_on_all(refits, problem, all_rows)
    measured, tested = [], dict(delivery.tested)
    for entry, refit in zip(entries, refits[-len(entries) :], strict=True):
        entry = entry._replace(formula=refit.formula, loss=refit.loss)
        if split.test is not None and split.holdout.scheme == "given":
            loss = problem.loss.mean(entry.formula(split.test.X), split.test)
            entry = entry._replace(test_loss=loss if math.isfinite(loss) else None)
            tested[entry.size] = entry.formula
        if math.isfinite(entry.loss):
            measured.append(entry)
    # The choice stands, unless some row has shown that formula to be undefined.
    no_larger = [entry for entry in measured if entry.size <= delivery.chosen.size]
    chosen = (no_larger or measured[:1])[-1]
    front = build_front(measured, chosen, problem.loss.floor(split.all))
    delivery = Delivery(front, chosen, {entry.size: tested[entry.size] for entry in front})
    return delivery, refits[0].loss


def _work(entry: Entry) -> int:
    """What refitting an entry costs on a row, in about a third of a nanosecond."""
    nodes = entry.formula.nodes
    functions = sum(isinstance(node, Operator) and node.name not in _ARITHMETIC for node in nodes)
    constants = sum(isinstance(node, float) for node in nodes)
    return _ENTRY_WORK + entry.size + _FUNCTION_WORK * functions + _CONSTANT_WORK * constants


def _affordable(front: list[Entry], chosen: Entry, rows: int) -> list[Entry]:
    """Drop the entries that gain least for their work, until the rest are few enough."""
    entries, allowed = list(front), min(_MOST_WORK / rows, _MOST_WORK_A_ROW)
    allowed = max(allowed, _work(chosen) + _LEAST_FOR_OTHERS * allowed)
    while sum(map(_work, entries)) > allowed:
        worth = {
            k: (entries[k - 1].loss - entry.loss) / (abs(entries[k - 1].loss) or 1) / _work(entry)
            for k, entry in enumerate(entries)
            if k and entry is not chosen
        }
        if not worth:
            break
        del entries[min(worth, key=worth.__getitem__)]
    return entries
