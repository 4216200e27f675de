"""Sums of columns that share their coefficients, such as `0.8*(a + b - c) + 0.3*d - 2`.

Where many columns are noisy readings of one thing, adding them up predicts better than fitting a
coefficient to each, in half the nodes. Climbs seldom get there, as every step on the way is a
small gain. So under a likelihood these formulas are also built directly, by forward selection.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.rows import Rows
from sapwood.language.constants import all_fitted
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.search.problem import Problem

Array = NDArray[np.float64]
Group = tuple[tuple[int, float], ...]
"""Columns with their signs."""

_MOST_GROUPS = (1, 2, 16)  # one selection for each
_MOST_COLUMNS = 16
# Of w idle columns, the best gains up to log(2w) nats. Selection ends below this share of that.
_LEAST_GAIN = 0.5
# These bound the work, which is never cut short.
_MOST_CELLS, _LEAST_ROWS = 300_000, 500
_NEWTON_STEPS, _HALVINGS, _SETTLED = 12, 6, 1e-7
_REDUNDANT = 1e-9  # a direction with less of its square outside the others lies among them
_NEEDED = {OPERATORS[name] for name in ("add", "sub", "mul")}


def scorecards(problem: Problem) -> list[Formula]:
    """Return the best such formula of each size that improves on the smaller ones."""
    if not _NEEDED.issubset(problem.operators):
        return []
    rows = _head(problem.rows, max(_MOST_CELLS // len(problem.columns), _LEAST_ROWS))
    with np.errstate(all="ignore"):
        found = sorted(card for most in _MOST_GROUPS for card in _select(problem, rows, most))
        candidates, least = [], math.inf
        for _, loss, groups in found:
            if loss < least:
                least = loss
                candidates.append(
                    all_fitted(_written(groups, _fit(problem, groups, rows)[0], problem))
                )
    return candidates


def _head(rows: Rows, count: int) -> Rows:
    return Rows(*(array[:count] for array in rows))


def _size(groups: tuple[Group, ...]) -> int:
    return 1 + sum(2 + 2 * len(group) for group in groups)


def _select(
    problem: Problem, rows: Rows, most_groups: int
) -> Iterator[tuple[int, float, tuple[Group, ...]]]:
    """Add the column that gains most for its nodes, again and again. Yields sizes and losses."""
    groups: tuple[Group, ...] = ()
    centred = rows.X - rows.X.mean(axis=0)
    fitted = np.full(len(rows.y), problem.loss.best_constant(rows))
    loss = problem.loss.mean(fitted, rows)
    for _ in range(_MOST_COLUMNS):
        room = problem.max_size - _size(groups)
        residual, slope = (
            part * np.sqrt(rows.weight) for part in problem.loss.linearised(fitted, rows.y)
        )
        columns, sums = centred * slope[:, None], _sums(groups, centred) * slope[:, None]
        if not np.isfinite(np.square(columns).sum()):
            return
        columns[:, [column for group in groups for column, _ in group]] = 0
        target, options = residual + slope * fitted, [(0.0, groups)]
        # What the present sums leave, with and without each, is the sum of squares to beat.
        basis = np.linalg.qr(sums)[0]
        left = target - basis @ (basis.T @ target)
        if len(groups) < most_groups and room >= 4:
            gain, column = _best_column(columns, 0 * target, left, basis)
            options.append((gain / 4, (*groups, ((column, 1.0),))))
        for index, group in enumerate(groups if room >= 2 else ()):
            others = np.linalg.qr(np.delete(sums, index + 1, axis=1))[0]
            own, without = (v - others @ (others.T @ v) for v in (sums[:, index + 1], target))
            for sign in (1.0, -1.0):
                gain, column = _best_column(columns, sign * own, without, others)
                grown = (*groups[:index], (*group, (column, sign)), *groups[index + 1 :])
                options.append(((gain - without @ without + left @ left) / 2, grown))
        gain, groups = max(options)
        if not gain > 0:
            return
        fitted = _fit(problem, groups, rows)[1]
        before, loss = loss, problem.loss.mean(fitted, rows)
        if len(rows.y) * (before - loss) < _LEAST_GAIN * math.log(2 * rows.X.shape[1]):
            return
        yield _size(groups), loss, groups


def _best_column(columns: Array, start: Array, target: Array, basis: Array) -> tuple[float, int]:
    """The most of a target's square that `start` plus one column explains, outside a basis."""
    whole = np.einsum("ij,ij->j", columns, columns)
    outside = whole - np.square(basis.T @ columns).sum(axis=0)
    gains = (target @ columns + target @ start) ** 2 / (
        outside + 2 * start @ columns + start @ start
    )
    gains = np.where((outside > _REDUNDANT * whole) & np.isfinite(gains), gains, 0.0)
    return float(gains.max()), int(gains.argmax())


def _sums(groups: tuple[Group, ...], X: Array) -> Array:
    """A column of ones, and one for each group."""
    sums = (reduce(add, (sign * X[:, column] for column, sign in group)) for group in groups)
    return np.column_stack([np.ones(len(X)), *sums])


def _fit(problem: Problem, groups: tuple[Group, ...], rows: Rows) -> tuple[Array, Array]:
    """The constant and the coefficients, by Newton's method, and the values that they give."""
    loss, sums, root = problem.loss, _sums(groups, rows.X), np.sqrt(rows.weight)
    middle, spread = sums.mean(axis=0), sums.std(axis=0)
    middle[0], spread[spread == 0] = 0.0, 1.0
    sums = (sums - middle) / spread
    weights = np.eye(sums.shape[1])[0] * loss.best_constant(rows)
    least = loss.mean(sums @ weights, rows)
    for _ in range(_NEWTON_STEPS):
        residual, slope = loss.linearised(sums @ weights, rows.y)
        slopes = sums * (root * slope)[:, None]
        step = np.linalg.lstsq(slopes.T @ slopes, slopes.T @ (root * residual), rcond=None)[0]
        before = least
        for trial in (weights + step / 2**halving for halving in range(_HALVINGS)):
            if (value := loss.mean(sums @ trial, rows)) < least:
                weights, least = trial, value
                break
        if before - least < _SETTLED:
            break
    coefficients = weights / spread
    coefficients[0] -= coefficients @ middle
    return coefficients, sums @ weights


def _written(groups: tuple[Group, ...], coefficients: Array, problem: Problem) -> Formula:
    def plus(total: Formula | None, sign: float, term: Formula) -> Formula:
        return term if total is None else total + term if sign > 0 else total - term

    whole = None
    for group, coefficient in zip(groups, coefficients[1:], strict=True):
        bracket = None
        for column, sign in group:  # The first is positive.
            bracket = plus(bracket, sign, Formula.variable(problem.columns[column]))
        factor = float(coefficient if whole is None else abs(coefficient))
        whole = plus(whole, coefficient, Formula.apply("mul", factor, bracket or 0.0))
    return plus(whole, coefficients[0], Formula.constant(abs(coefficients[0])))
