"""Choosing one formula by description length: its own nats, and those of what it leaves out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT
from sapwood.language.formula import Formula, Variable
from sapwood.language.intervals import is_regular
from sapwood.language.operators import Operator
from sapwood.search.losses import Likelihood
from sapwood.search.prices import ARITHMETIC, MOST_EVIDENCE, column_cost, fitted_cost, roughness
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import Ranges, as_ranges, ranges_of, widened
from sapwood.search.scaled import Scaled
from sapwood.search.support import Support

Array = NDArray[np.float64]

_OPERATOR_COST = 1.5

# Up to this share of the rows may be strays, if the rest then have this much less variance.
_MOST_STRAYS, _GROSS, _STRAY_COST = 0.02, 0.1, 2.0

# Errors may be in proportion to y. That is considered only for fits that are good either way.
_GOOD_FIT = 1e-3  # mean squared error, of y's mean square
_SMALL_SHARE = 0.02  # of the targets, below whose size errors stop shrinking with y

# The fit may count for more than its nats, but only once a relation is established: by a formula
# that gains what chance does in under 1% of tables, and pays for itself at a cautious emphasis.
# Some wave fits any noise, so only arithmetic is trusted far.
_LEAST_FOR_A_RELATION = 4.0
_CAUTIOUS_ARITHMETIC, _CAUTIOUS_OTHERWISE, _CAUTIOUS_LIKELIHOOD = 2.0, 1.2, 1.5
_ROWS_TO_SPARE = (20, 100)  # From so many on, the gain must not rest on one row, or on two.

# Where this share of the variance stays unexplained, each node past a readable size must take about
# 1.6% off the squared error, however many rows vouch for it.
_NOISY, _READABLE_SIZE, _NODE_NATS_A_ROW = 0.01, 25, 0.008

# What a formula must explain besides if it may have a pole or be undefined inside the columns'
# ranges, and the share of that if it may do so only just outside them.
_IRREGULAR_NATS, _IRREGULAR_NATS_A_ROW, _ROUGH_NATS_A_ROW = 4.0, 0.005, 0.05
_IRREGULAR_OUTSIDE = 0.4
_HIDDEN_POLE = 1e9  # times the charge, if the data do not show it: only a last resort
_MOST_PROOFS = 12


def description_cost(formula: Formula, problem: Problem) -> float:
    """The nats of a formula whose constants all count as fitted."""
    rows, width = problem.rows.X.shape
    constants = sum(isinstance(node, float) for node in formula.nodes)
    columns = sum(isinstance(node, Variable) for node in formula.nodes)
    operators = formula.size - constants - columns
    cost = operators * _OPERATOR_COST + constants * fitted_cost(rows) + columns * column_cost(width)
    return cost + (problem.constraints.surcharge(formula) if problem.constraints else 0.0)


def _gaussian(squares: Array) -> float:
    """The nats of residuals of one variance, or of all but a few gross ones, each told apart.

    Naming a stray row is cheaper than bending a formula through it.
    """
    rows, ordered = len(squares), np.sort(squares) + EXACT
    strays = np.arange(int(_MOST_STRAYS * rows + 0.5) + 1)
    variances = np.cumsum(ordered)[rows - 1 - strays] / (rows - strays)
    each = 0.5 * np.log(ordered[::-1][: strays[-1]]) + math.log(rows) + _STRAY_COST
    nats = 0.5 * (rows - strays) * np.log(variances) + np.append(0.0, np.cumsum(each))
    return float(nats[(strays == 0) | (variances < _GROSS * variances[0])].min())


def misfits(fitted: Array, rows: Rows) -> tuple[float, float]:
    """The nats of the residuals, up to a constant, under even errors and under relative ones."""
    scale = math.sqrt(np.mean(rows.weight * rows.y**2)) or 1.0
    sizes = abs(rows.y) / scale
    sizes += np.quantile(sizes[sizes > 0], _SMALL_SHARE) if sizes.any() else 1.0
    squares = rows.weight * ((fitted - rows.y) / scale) ** 2
    return _gaussian(squares), _gaussian(squares / sizes**2) + np.log(sizes).sum()


def misfit_nats(fitted: Array, rows: Rows, problem: Problem) -> float:
    """What it takes to describe the targets, given a formula's values."""
    if isinstance(problem.loss, Likelihood):
        return len(rows.y) * problem.loss.mean(fitted, rows)
    if isinstance(problem.loss, Scaled):
        return problem.loss.nats(fitted, rows)
    even, relative = misfits(fitted, rows)
    return min(even, relative) if 2 * even < len(rows.y) * math.log(_GOOD_FIT) else even


def _cautious_emphasis(formula: Formula, problem: Problem) -> float:
    if isinstance(problem.loss, Likelihood):
        return _CAUTIOUS_LIKELIHOOD
    names = {node.name for node in formula.nodes if isinstance(node, Operator)}
    return _CAUTIOUS_ARITHMETIC if names <= ARITHMETIC else _CAUTIOUS_OTHERWISE


def _irregularity(formula: Formula, inside: Ranges, outside: Ranges, support: Support) -> float:
    if is_regular(formula, outside):
        return 0.0
    if is_regular(formula, inside):
        return _IRREGULAR_OUTSIDE
    return _HIDDEN_POLE if support.hides_a_pole(formula, inside) else 1.0


def _tamest(scores: Array, formulas: Sequence[Formula], support: Support, charge: float) -> int:
    """The lowest score, once those that may misbehave are charged for it."""
    problem = support.problem
    used = {name for formula in formulas for name in formula.variables}
    places = [place for place, name in enumerate(problem.columns) if name in used]
    X = support.rows.X[:, places]
    names = [problem.columns[place] for place in places]
    inside, outside = ranges_of(X, names), as_ranges(names, *widened(X))
    best, least, proofs = 0, math.inf, 0
    for index in np.argsort(scores, kind="stable").tolist():
        if scores[index] >= least or proofs == _MOST_PROOFS:
            break
        irregularity = _irregularity(formulas[index], inside, outside, support)
        score, proofs = scores[index] + charge * irregularity, proofs + (irregularity <= 1)
        if score < least:
            best, least = index, score
    return best


def _is_related(
    fitted: Sequence[Array], gains: Array, needed: Array, least: float, support: Support
) -> bool:
    """Whether any formula beats the constant, and not just by chasing a wild row or two."""
    if isinstance(support.problem.loss, Likelihood):  # A label is never wild.
        return bool((gains > needed).any())
    spared = sum(len(support.rows.y) >= rows for rows in _ROWS_TO_SPARE)
    return any(
        support.gain_without(spared, fitted[index], fitted[0]) > min(least, gains[index] / 2)
        for index in np.flatnonzero(gains > needed).tolist()
    )


@np.errstate(all="ignore")
def choose(candidates: Sequence[Candidate], problem: Problem) -> int:
    """Return the index of the candidate that describes the search rows most briefly.

    The first candidate is the best constant. If constraints bar it, it only serves as a yardstick.
    """
    rows = Rows(*(array[: problem.growth * MOST_EVIDENCE] for array in problem.rows))
    count, formulas = len(rows.y), [candidate.refitted for candidate in candidates]
    support = Support(problem, rows, partial(misfit_nats, problem=problem))
    fitted = [support.values(candidate.formula) for candidate in candidates]
    nats = np.array([support.nats(values, rows) for values in fitted])
    nats[np.isnan(nats)] = math.inf
    costs = np.array([candidate.cost for candidate in candidates])
    if isinstance(problem.loss, Likelihood):
        unexplained, emphasis = 0.0, problem.loss.emphasis(count)
    else:
        unexplained = math.exp(2 * (nats[np.argmin(nats + costs)] - nats[0]) / count)
        emphasis = 1 + roughness(unexplained)
    least = _LEAST_FOR_A_RELATION + math.log(len(problem.columns))
    caution = [min(emphasis, _cautious_emphasis(formula, problem)) for formula in formulas]
    needed = np.maximum((costs - costs[0]) / caution, least)
    if not problem.admits(formulas[0]):
        costs[0] = math.inf
    elif not _is_related(fitted, nats[0] - nats, needed, least, support):
        return 0
    excess = np.maximum([formula.size - _READABLE_SIZE for formula in formulas], 0)
    sprawl = min(unexplained / _NOISY, 1) * count * _NODE_NATS_A_ROW * excess
    nats_a_row = _IRREGULAR_NATS_A_ROW + roughness(unexplained) * _ROUGH_NATS_A_ROW
    scores = nats + costs / emphasis + sprawl
    return _tamest(scores, formulas, support, _IRREGULAR_NATS + count * nats_a_row)
