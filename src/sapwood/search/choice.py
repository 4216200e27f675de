"""Choosing one formula by description length: its own nats, and those of what it leaves out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT
from sapwood.language.formula import Formula, Variable
from sapwood.language.intervals import is_regular
from sapwood.search.losses import SQUARED
from sapwood.search.prices import column_cost, fitted_cost
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import Ranges, as_ranges, ranges_of, widened

MOST_ROWS = 4096  # that count as evidence. More would justify ever longer formulas for ever less.
_OPERATOR_COST = 1.5

# Errors may be in proportion to y. That is considered only for fits that are good either way.
_GOOD_FIT = 1e-3  # mean squared error, of y's mean square
_SMALL_SHARE = 0.02  # of the targets, below whose size errors stop shrinking with y

# What a formula must explain besides, in nats and in nats a row, if it may have a pole or be
# undefined inside the columns' ranges, or else just outside them.
_IRREGULAR_INSIDE, _IRREGULAR_OUTSIDE = (4.0, 0.02), (2.0, 0.005)
_MOST_PROOFS = 8


def description_cost(formula: Formula, problem: Problem) -> float:
    """The nats of a formula whose constants all count as fitted."""
    rows, width = problem.rows.X.shape
    constants = sum(isinstance(node, float) for node in formula.nodes)
    columns = sum(isinstance(node, Variable) for node in formula.nodes)
    operators = formula.size - constants - columns
    return operators * _OPERATOR_COST + constants * fitted_cost(rows) + columns * column_cost(width)


def misfits(fitted: NDArray[np.float64], rows: Rows) -> tuple[float, float]:
    """The nats of the residuals, up to a constant, under even errors and under relative ones."""
    scale = math.sqrt(np.mean(rows.weight * rows.y**2)) or 1.0
    sizes = abs(rows.y) / scale
    sizes += np.quantile(sizes[sizes > 0], _SMALL_SHARE) if sizes.any() else 1.0
    squares = rows.weight * ((fitted - rows.y) / scale) ** 2
    even, relative = np.mean(squares), np.mean(squares / sizes**2)
    half = len(sizes) / 2
    return half * np.log(even + EXACT), half * np.log(relative + EXACT) + np.log(sizes).sum()


def _misfit(formula: Formula, rows: Rows, problem: Problem) -> float:
    fitted = formula.with_columns(problem.columns)(rows.X)
    if problem.loss != SQUARED:
        return len(rows.y) * problem.loss.mean(fitted, rows)
    even, relative = misfits(fitted, rows)
    return min(even, relative) if 2 * even < len(rows.y) * math.log(_GOOD_FIT) else even


def _irregularity(formula: Formula, inside: Ranges, outside: Ranges, rows: int) -> float:
    if is_regular(formula, outside):
        return 0.0
    nats, nats_a_row = _IRREGULAR_OUTSIDE if is_regular(formula, inside) else _IRREGULAR_INSIDE
    return nats + nats_a_row * rows


def choose(candidates: Sequence[Candidate], problem: Problem) -> int:
    """Return the index of the candidate that describes the search rows most briefly."""
    rows = Rows(*(array[:MOST_ROWS] for array in problem.rows))
    with np.errstate(all="ignore"):
        scores = np.array([_misfit(c.formula, rows, problem) + c.cost for c in candidates])
    scores[np.isnan(scores)] = math.inf
    inside = ranges_of(rows.X, problem.columns)
    outside = as_ranges(problem.columns, *widened(rows.X))
    best, least = 0, math.inf
    for index in np.argsort(scores, kind="stable")[:_MOST_PROOFS].tolist():
        if scores[index] >= least:
            break
        formula = candidates[index].refitted
        score = scores[index] + _irregularity(formula, inside, outside, len(rows.y))
        if score < least:
            best, least = index, score
    return best
