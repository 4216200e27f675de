"""The front of a table that was searched by sample. Constants and losses come from all its rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sapwood.estimators.fitting.delivery import NO_FORMULA, Delivery
from sapwood.estimators.fitting.problem import Prepared
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.language.simple_numbers import is_simple
from sapwood.language.units.inference import Quantity, with_units
from sapwood.search.front import Entry, build_front
from sapwood.search.large.refitting import Refit, refit_on_all
from sapwood.search.protocol import Candidate

# The most work for the refit, on all rows together and on each, in thirds of a nanosecond. A very
# long table therefore gets a shorter front.
_MOST_WORK, _MOST_WORK_A_ROW = 4e9, 1000
# A search of fewer rounds than this gets a smaller share of that work, down to the least share.
# If its chosen formula alone takes more, constants come from a part of the rows. So a short time
# limit holds, and the count of evaluations still replays the fit.
_ROUNDS_FOR_MOST_WORK, _LEAST_SHARE = 64, 0.25
_LEAST_FOR_OTHERS = 0.4  # of the allowed work, however much the chosen formula takes
# What a row costs for each entry, and for each of its functions and constants. A node costs 1.
_ENTRY_WORK, _FUNCTION_WORK, _CONSTANT_WORK = 15, 15, 6
_ARITHMETIC = {"add", "sub", "mul", "div", "neg", "square", "abs"}


def from_all_rows(
    delivery: Delivery, candidates: Sequence[Candidate], prepared: Prepared, rounds: int
) -> tuple[Delivery, float]:
    """Refit and measure a front that was made on a sample. Also return the best constant's loss."""
    assert prepared.source
    problem, split, all_rows = prepared.problem, prepared.split, prepared.source.all_rows
    share = float(np.interp(rounds, (0, _ROUNDS_FOR_MOST_WORK), (_LEAST_SHARE, 1)))
    allowed = min(share * _MOST_WORK / len(all_rows.y), _MOST_WORK_A_ROW)
    entries = _affordable(delivery.front, delivery.chosen, allowed)
    softness = {candidate.refitted: candidate.softness for candidate in candidates}
    refits = [
        Refit(entry.formula, softness.get(entry.formula), _conversions(entry.formula, prepared))
        for entry in entries
    ]
    if entries[0].formula.variables:
        refits.insert(0, Refit(Formula.constant(problem.loss.best_constant(split.all))))
    too_costly = share < 1 and _work(delivery.chosen) > allowed
    refits = refit_on_all(refits, problem, all_rows, last_step=not too_costly)
    measured, tested = [], dict(delivery.tested)
    for entry, refit in zip(entries, refits[-len(entries) :], strict=True):
        entry = entry._replace(formula=refit.formula, loss=refit.loss)
        if split.test is not None and split.holdout.scheme == "given":
            loss = problem.loss.mean(entry.formula(split.test.X), split.test)
            entry = entry._replace(test_loss=loss if math.isfinite(loss) else None)
            tested[entry.size] = entry.formula
        if math.isfinite(entry.loss):
            measured.append(entry)
    if not measured:
        raise ValueError(NO_FORMULA)
    # The choice stands, unless some row has shown that formula to be undefined.
    no_larger = [entry for entry in measured if entry.size <= delivery.chosen.size]
    chosen = (no_larger or measured[:1])[-1]
    front = build_front(measured, chosen, problem.loss.floor(split.all))
    delivery = Delivery(front, chosen, {entry.size: tested[entry.size] for entry in front})
    return delivery, refits[0].loss


def _conversions(formula: Formula, prepared: Prepared) -> frozenset[float]:
    """The magnitudes of the constants that are simple numbers once their units are converted."""
    encoding = prepared.table.encoding
    if not (target := encoding.target_units.get(prepared.goal.name)):
        return frozenset()
    nodes = with_units(encoding.decoded(formula), encoding.units, target)
    quantities = (node for node in nodes if isinstance(node, Quantity))
    return frozenset(
        abs(value)
        for value, unit, _ in quantities
        if isinstance(value, float) and is_simple(value * unit.scale)
    )


def _work(entry: Entry) -> int:
    """What refitting an entry costs on a row."""
    nodes = entry.formula.nodes
    functions = sum(isinstance(node, Operator) and node.name not in _ARITHMETIC for node in nodes)
    constants = sum(isinstance(node, float) for node in nodes)
    return _ENTRY_WORK + entry.size + _FUNCTION_WORK * functions + _CONSTANT_WORK * constants


def _affordable(front: list[Entry], chosen: Entry, allowed: float) -> list[Entry]:
    """Drop the entries that gain least for their work, until the rest are few enough."""
    entries = list(front)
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
