"""A guess at a regime that begins where one column passes a threshold.

A search seldom draws a threshold that cuts off a few rows in a thousand. So the sample of a large
table says about where it is, and all rows say where exactly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sapwood.fitting.all_rows import AllRows
from sapwood.fitting.rows import Array, Rows
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem
from sapwood.search.rules.cuts import Gradient, SortedColumns, roundest

# A formula whose median loss is within this factor of the least fits the usual rows as well.
_SIMILAR_LOSS = 2.0
_LEAST_GAIN = 0.02  # of the squared residuals, that a step must explain
_MOST_CELLS = 2**21  # that are sorted
_NEIGHBOURS = 8  # rows of the sample on either side, between which all rows place the threshold
_STEEPNESS = 20.0  # tanh of this is 1 to the last digit


def guess_with_step(
    formulas: Sequence[Formula], problem: Problem, all_rows: AllRows
) -> tuple[Formula, ...]:
    """Return the plainest formula that fits the usual rows, plus a step, if one is called for."""
    rows, names = problem.rows, {operator.name for operator in problem.operators}
    allowed = {"add", "mul"} <= names and names & {"gt", "lt", "tanh"}
    if not (formulas and allowed and rows.X.size <= _MOST_CELLS):
        return ()
    with np.errstate(all="ignore"):
        base = _plainest([formula.with_columns(problem.columns) for formula in formulas], problem)
        gradient = _gradient(base, rows, problem)
        gain, column, place = _best_split(rows.X, gradient)
        if not 2 * gain > _LEAST_GAIN * np.nansum(gradient.pull**2 / gradient.curvature):
            return ()
        ordered = np.sort(rows.X[:, column])
        low, high = ordered.take([place - _NEIGHBOURS, place + 1 + _NEIGHBOURS], mode="clip")
        cells = all_rows.X[:, column]
        near = all_rows.gather(
            np.flatnonzero((cells >= low) & (cells <= high) & (all_rows.weight > 0))
        )
        place = _best_split(near.X[:, [column]], _gradient(base, near, problem))[2]
        below, above = np.sort(near.X[:, column])[place : place + 2].tolist()
        sides = np.array([rows.X[:, column] <= below, rows.X[:, column] > below])
        levels = (sides @ gradient.pull) / (masses := sides @ gradient.curvature)
    if not (below < above and math.isfinite(height := float(levels[1] - levels[0]))):
        return ()
    rises = masses[1] < masses[0]  # The regime is the smaller side.
    x, height = Formula.variable(problem.columns[column]), Parameter(height if rises else -height)
    if (below, above) == (cells.min(), cells.max()) == (0, 1):  # The column is its own step.
        return (base + height * (x if rises else 1 - x),)
    return (base + _step(x, below, above, bool(rises), height, names),)


def _plainest(formulas: list[Formula], problem: Problem) -> Formula:
    X, y, _ = problem.rows
    losses = np.nan_to_num([np.median(problem.loss.of_rows(f(X), y)) for f in formulas], nan=np.inf)
    similar = (
        f for f, loss in zip(formulas, losses, strict=True) if loss <= _SIMILAR_LOSS * losses.min()
    )
    return min(similar, key=lambda formula: formula.size, default=formulas[0])


def _gradient(formula: Formula, rows: Rows, problem: Problem) -> Gradient:
    residual, slope = problem.loss.linearised(formula(rows.X), rows.y)
    return Gradient(*np.nan_to_num(np.array([residual * slope, slope * slope]) * rows.weight))


def _best_split(X: Array, gradient: Gradient) -> tuple[float, int, int]:
    """The most that a step gains, its column, and the rank of the last row below it."""
    columns = SortedColumns(X, np.arange(X.shape[1]))
    gains = np.nan_to_num(columns.gains(gradient, np.zeros(len(X)), np.ones(len(X)))[0])
    if not len(gains):
        return 0.0, 0, 0
    best = gains.argmax()
    return float(gains[best]), int(columns.owners[best]), int(columns.ranks[best])


def _step(
    x: Formula, below: float, above: float, rises: bool, height: float, names: set[str]
) -> Formula:
    """`height` on one side of the gap and 0 on the other, with the roundest number in the gap."""
    edge = roundest(below, above)
    larger, smaller = (x, Formula.constant(edge))[:: 1 if rises else -1]
    if "gt" in names:
        return height * Formula.apply("gt", larger, smaller)
    if "lt" in names:
        return height * Formula.apply("lt", smaller, larger)
    steepness = _STEEPNESS / (above - below)
    return height / 2 * (1 + Formula.apply("tanh", steepness * (larger - smaller)))
