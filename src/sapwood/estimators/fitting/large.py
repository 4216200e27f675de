"""Refitting a front to all of a table's rows: after a search by sample, or to the worst error.

A sample leaves the constants so close that two steps suffice. Only the last reads every row.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from sapwood.estimators.fitting.delivery import NO_FORMULA, Delivery
from sapwood.estimators.fitting.minimax import least_worst
from sapwood.estimators.fitting.problem import Prepared
from sapwood.fitting import strays
from sapwood.fitting.all_rows import AllRows
from sapwood.fitting.front import Entry, build_front
from sapwood.fitting.losses import ROUNDING
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.noise_growth import NoiseGrowth
from sapwood.fitting.rows import Positions
from sapwood.fitting.solver import NEAR, solve
from sapwood.fitting.uncertainty.rivalry import Rival
from sapwood.language.constants import thawed
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem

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
_FIRST_STEP_ROWS = 2**17
_CHI_SQUARE = 30.0  # Snapped numbers are given up once the rows are this sure that they are wrong.
_STEP = NEAR._replace(steps=1, tolerance=0.0)


def from_all_rows(delivery: Delivery, prepared: Prepared, rounds: int) -> Delivery:
    """Refit and measure a front that was made on a sample."""
    assert prepared.search.source
    problem, test, all_rows = prepared.problem, prepared.test, prepared.search.source.all_rows
    outliers = np.empty(0, np.intp)
    if problem.loss.shows_outliers(prepared.rows.y):
        outliers = _gross_errors(delivery.chosen.formula, all_rows)
    if delivery.findings.set_aside and len(outliers):
        kept = np.setdiff1d(prepared.holdout.all, outliers, assume_unique=True)
        all_rows = AllRows.of(*all_rows, kept)
    share = float(np.interp(rounds, (0, _ROUNDS_FOR_MOST_WORK), (_LEAST_SHARE, 1)))
    allowed = min(share * _MOST_WORK / len(all_rows.y), _MOST_WORK_A_ROW)
    refit = Refit(problem, all_rows, last_step=share == 1 or _work(delivery.chosen) <= allowed)
    measured = {}
    for entry in _affordable(delivery.front, delivery.chosen, allowed):
        growth = delivery.growth if entry is delivery.chosen else None
        formula, loss = refit(entry.formula, growth)
        tested, test_loss = delivery.tested[entry.size], entry.test_loss
        if test and prepared.holdout.scheme == "given":
            tested, test_loss = formula, _finite(problem.loss.mean(formula(test.X), test))
        measured[Entry(formula, entry.size, loss, test_loss)] = tested
    constant = Formula.constant(Parameter(problem.loss.best_constant(prepared.rows)))
    flat = next((entry.loss for entry in measured if not entry.formula.variables), None)
    delivery = _with_front(delivery, measured, problem.loss.floor(prepared.rows))
    return delivery._replace(
        rivals=[Rival(delivery.chosen.formula, delivery.rivals[0].weight), *delivery.rivals[1:]],
        outliers=outliers,
        variance=refit(constant, None)[1] if flat is None else flat,
    )


def with_least_worst_errors(delivery: Delivery, prepared: Prepared) -> Delivery:
    """Refit and measure a front that least squares has made. Weights play no part."""
    problem, holdout, test, y = prepared.problem, prepared.holdout, prepared.test, prepared.y
    rows, measured = AllRows(prepared.table.X, y, prepared.table.weight), {}
    for entry in delivery.front:
        formula, loss = least_worst(entry.formula, problem, rows, holdout.all)
        tested = formula
        if test and holdout.scheme != "given":
            tested = least_worst(formula, problem, rows, holdout.search)[0]
        test_loss = _finite(abs(tested(test.X) - y[holdout.test]).max()) if test else None
        measured[Entry(formula, formula.size, loss, test_loss)] = tested
    return _with_front(delivery, measured, ROUNDING * abs(y[holdout.all]).max())._replace(
        rivals=[],
        variance=float(np.ptp(y[holdout.all])) / 2,
        test_variance=float(np.ptp(y[holdout.test])) / 2 if test else None,
    )


def _with_front(delivery: Delivery, measured: dict[Entry, Formula], floor: float) -> Delivery:
    """`measured` has each entry's formula as it was tested.

    The choice stands, unless a smaller formula has now turned out better. Where noise grows with
    the value, the loss cannot show that, as it hardly sees the small targets.
    """
    if not (entries := [entry for entry in measured if math.isfinite(entry.loss)]):
        raise ValueError(NO_FORMULA)
    no_larger = [entry for entry in entries if entry.size <= delivery.chosen.size] or entries[:1]
    chosen = no_larger[-1] if delivery.growth else min(no_larger, key=lambda entry: entry.loss)
    front = build_front(entries, chosen, floor)
    return delivery._replace(
        front=front, chosen=chosen, tested={entry.size: measured[entry] for entry in front}
    )


def _finite(loss: float) -> float | None:
    return float(loss) if math.isfinite(loss) else None


class _Blocks:
    """A table's rows for one model, laid out anew each time that they are read."""

    def __init__(
        self, model: Model, rows: AllRows, problem: Problem, growth: NoiseGrowth | None
    ) -> None:
        self.model, self.rows, self.growth = model, rows, growth
        self.names = [*model.columns, *([model.grouping.name] if model.grouping else [])]
        self.columns = list(map(problem.columns.index, self.names))

    def __iter__(self) -> Iterator[Batch]:
        for _, rows in self.rows.blocks(self.columns):
            batch = self.model.batch(rows, self.names)[0]
            if self.growth is not None:
                sizes = self.growth.size(self.model(batch, self.model.values))
                batch = batch._replace(weight=batch.weight / sizes**2)
            yield batch


class Refit:
    """Takes a formula from a sample to all rows."""

    def __init__(self, problem: Problem, all_rows: AllRows, last_step: bool) -> None:
        self.problem, self.all_rows, self.last_step = problem, all_rows, last_step

    def __call__(self, formula: Formula, growth: NoiseGrowth | None) -> tuple[Formula, float]:
        """Return the formula and its mean loss."""
        problem, first = self.problem, self.all_rows.thinned(_FIRST_STEP_ROWS)
        sample = problem.rows
        if not problem.loss.fits_exactly(formula.with_columns(problem.columns)(sample.X), sample):
            moved, loss = self._stepped(formula, first, growth)
            if any(getattr(node, "snapped", False) for node in formula.nodes):
                # The start sets the weights, so both steps need the same one to be compared.
                free, least = self._stepped(thawed(formula), first, growth)
                gain = np.count_nonzero(first.weight) * (loss - least)
                moved = free if gain > _CHI_SQUARE * least else moved
            if self.last_step:
                moved = self._stepped(moved, self.all_rows, growth)[0]
            moved = problem.with_plain_signs(moved)
            formula = moved if problem.admits(moved) and moved.size == formula.size else formula
        formula, total = formula.with_columns(problem.columns), 0.0
        for _, rows, fitted in self.all_rows.values(formula):
            total += problem.loss.mean(fitted, rows) * len(fitted)
        return formula, total / float(self.all_rows.weight.sum())

    def _stepped(
        self, formula: Formula, rows: AllRows, growth: NoiseGrowth | None
    ) -> tuple[Formula, float]:
        model = Model(formula, self.problem.limits)
        blocks = _Blocks(model, rows, self.problem, growth)
        found = solve(model, blocks, self.problem.loss.for_finishing(), model.values, _STEP)
        digits = [getattr(leaf, "digits", 0) and leaf.digits + 2 for leaf in model.leaves]  # type: ignore[union-attr]
        return model.written(found.values, digits), float(found.losses.sum())


def _gross_errors(formula: Formula, all_rows: AllRows) -> Positions:
    """Where in the table a formula misses grossly, unless those rows are a regime."""
    fitted = np.array(all_rows.y)
    for place, _, values in all_rows.values(formula):
        fitted[place] = values
    rows = np.flatnonzero(all_rows.weight)
    # Only the largest errors can be gross. Evenly spaced rows stand for the others.
    errors, step = abs(all_rows.y - fitted), max(len(rows) // _FIRST_STEP_ROWS, 1)
    large = errors > strays.LEAST_SIZE * np.median(errors[rows[::step]])
    rows = np.union1d(rows[::step], np.flatnonzero(large)) if large.any() else rows[:0]
    found = strays.gross_errors(all_rows.y[rows], fitted[rows], all_rows.weight[rows])
    return found[:0] if len(found) and strays.is_regime(all_rows.X[rows], found) else rows[found]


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
