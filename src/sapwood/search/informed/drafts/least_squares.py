"""Levenberg and Marquardt's method for constants that groups of rows share or keep apart.

It also fits many starts at once, each as a group. `programs/constant_fitting.py` has the method for
one formula with plain numbers.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.evaluate import evaluate
from sapwood.kernels.slopes import NUDGE
from sapwood.language.formula import Formula, Variable
from sapwood.search.losses import Likelihood, Loss
from sapwood.search.protocol import Rows
from sapwood.search.scaled import Scaled

Array = NDArray[np.float64]
Values = dict[str, Array]
"""By the name of each constant, its value in each group."""

_LEAST_ROWS = 24  # that are kept of a group, however many groups there are
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-14, 1e3
_EASE, _STIFFEN = 0.03, 30.0  # factors of the damping, after a good step and a bad one
_LEAST_AFTER_FAILURE = 1e-5  # A damping below this would take many bad steps to have an effect.
_LEAST_GAIN = 1e-7  # of the loss. A step that changes it less ends the fit.
_USUAL_SHARE, _OUTLIER = 0.75, 100.0  # An outlier has so many times the loss at this quantile.
_LOOKAHEAD = 10  # steps, over which the latest rate of progress is extrapolated


class Panel(NamedTuple):
    """Rows by group. Each array has a line for each group, padded with repeats of weight 0."""

    columns: dict[str, Array]
    y: Array
    weight: Array
    """Adds up to 1."""
    loss: Loss

    @classmethod
    def of(
        cls,
        rows: Rows,
        names: Collection[str],
        loss: Loss,
        groups: NDArray[np.intp],
        count: int,
        most: int,
    ) -> Panel:
        """Lay out about `most` of the rows. `groups` numbers each row's, from 0 up to `count`."""
        sizes = np.bincount(groups, minlength=count)[:, None]
        places = np.arange(min(int(sizes.max()), max(most // count, _LEAST_ROWS)))
        starts = sizes.cumsum()[:, None] - sizes
        taken = np.argsort(groups, kind="stable")[
            (starts + places % np.maximum(sizes, 1)) % len(groups)
        ]
        weight = rows.weight[taken] * (places < sizes) * np.maximum(sizes / len(places), 1)
        columns = {name: column[taken] for name, column in zip(names, rows.X.T, strict=True)}
        return cls(columns, rows.y[taken], weight / weight.sum(), loss)

    @property
    def perfect(self) -> Array:
        """The loss of each row if it is fitted exactly, which is not 0 under every loss."""
        with np.errstate(all="ignore"):
            losses = self.loss.of_rows(self.y.ravel(), self.y.ravel())
        exact = np.isfinite(losses) & (not isinstance(self.loss, Likelihood))
        return np.where(exact, losses, 0).reshape(self.y.shape)

    def repeated(self, times: int, rows: int, names: Collection[str]) -> Panel:
        """Return the first rows of every group, for so many starts, each as a group of its own."""

        def tiled(array: Array) -> Array:
            return np.tile(array[:, :rows], (times, 1))

        columns = {name: tiled(array) for name, array in self.columns.items() if name in names}
        return Panel(columns, tiled(self.y), tiled(self.weight), self.loss)


class Fit(NamedTuple):
    """Values for a formula's constants, and what they give."""

    values: Values
    fitted: Array
    """By group and row."""
    losses: Array
    """Each group's part of the loss beyond that of an exact fit."""
    inlier_losses: Array
    """The same, with the loss of gross outliers cut off, which no values would lower by much."""


class _Slopes:
    """Evaluates a formula together with a copy for each constant, in which that is nudged."""

    def __init__(self, formula: Formula, panel: Panel, start: Mapping[str, Array]) -> None:
        data = [name for name in formula.variables if name not in start]
        nudged = [f"{name}\0" for name in start]
        columns = [*data, *start, *nudged]
        swaps = [{Variable(a): Variable(b)} for a, b in zip(start, nudged, strict=True)]
        self.formulas = [formula.replaced(swap, columns) for swap in ({}, *swaps)]
        self.table = np.empty((len(columns), *panel.y.shape))
        self.table[: len(data)] = np.reshape([panel.columns[n] for n in data], (-1, *panel.y.shape))
        self.first = len(data)

    def __call__(self, values: Array, nudges: Array) -> tuple[Array, Array]:
        """The fit by group and row, and its slopes by group, constant and row."""
        self.table[self.first :] = np.concatenate([values.T, (values + nudges).T])[:, :, None]
        width, *shape = self.table.shape
        out = evaluate(self.formulas, self.table.reshape(width, math.prod(shape)).T)
        out = out.reshape(-1, *shape)
        return out[0], (out[1:] - out[0]).transpose(1, 0, 2) / nudges[:, :, None]


def fit(
    formula: Formula,
    panel: Panel,
    start: Values,
    own: Collection[str],
    steps: int,
    to_beat: float = math.inf,
) -> Fit:
    """Return values that are no worse than `start`.

    Constants that are not in `own` keep one value for all groups. The fit gives up once the loss
    is falling too slowly to get under `to_beat`.
    """
    names, groups = list(start), len(panel.y)
    values = np.reshape(list(start.values()), (len(names), groups)).T.copy()
    is_own = np.array([name in own for name in names], dtype=bool)
    slopes_at, sizes = _Slopes(formula, panel, start), np.where(values == 0, 1.0, abs(values))

    def look(values: Array) -> tuple[Array, Array, Array, Array]:
        fitted, slopes = slopes_at(values, NUDGE * np.maximum(abs(values), sizes))
        excess = panel.loss.of_rows(fitted.ravel(), y).reshape(fitted.shape) - perfect
        losses = np.maximum((excess * panel.weight).sum(axis=1), 0)
        valid = np.isfinite(losses) & np.isfinite(values).all(axis=1)
        losses = inliers = np.where(valid, losses, math.inf)
        if robust:
            usual = np.quantile(excess, _USUAL_SHARE, axis=1, keepdims=True, method="lower")
            excess = np.minimum(excess, _OUTLIER * usual)
            inliers = np.where(valid, (abs(excess) * panel.weight).sum(axis=1), math.inf)
        return losses, inliers.copy(), fitted, slopes

    def judged(losses: Array) -> Array:
        """Groups that share a constant stand or fall together."""
        return losses.copy() if is_own.all() else np.full(groups, losses.sum())

    y, perfect, damping = panel.y.ravel(), panel.perfect, np.full(groups, _FIRST_DAMPING)
    root, robust = np.sqrt(panel.weight), is_robust(panel.loss, y)
    with np.errstate(all="ignore"):
        losses, inliers, fitted, slopes = present = look(values)
        for step in range(steps if names else 0):
            residual, rate = np.reshape(panel.loss.linearised(fitted.ravel(), y), (2, groups, -1))
            weighted = slopes * (root * rate)[:, None]
            trial = values + _step(weighted, root * residual, is_own, damping)
            tried = look(trial)
            before, after, least = judged(losses), judged(tried[0]), _LEAST_GAIN * judged(inliers)
            better = after < before
            for kept, new in zip((values, *present), (trial, *tried), strict=True):
                kept[better] = new[better]
            stiffer = np.maximum(damping, _LEAST_AFTER_FAILURE) * _STIFFEN
            damping = np.where(better, damping * _EASE, stiffer)
            done = (abs(after - before) <= least) | (damping > _MOST_DAMPING) | np.isinf(before)
            hope = np.where(better, losses * (after / before) ** _LOOKAHEAD, losses).sum()
            if done.all() or (step > 1 and hope > to_beat):
                break
    return Fit(dict(zip(names, values.T, strict=True)), fitted, losses, inliers)


def is_robust(loss: Loss, y: Array) -> bool:
    """Return whether a loss is meant to pass over gross outliers."""
    return isinstance(loss, Scaled) and loss.shows_outliers(y)


def _step(slopes: Array, residual: Array, is_own: NDArray[np.bool_], damping: Array) -> Array:
    """Solve for the shared constants with each group's own eliminated, and then for those."""
    squares = np.einsum("gcr,gcr->gc", slopes, slopes)
    slopes[~np.isfinite(squares)], squares[~np.isfinite(squares)] = 0, 0
    lengths = np.sqrt(np.where(is_own, squares, squares.sum(axis=0)))
    lengths[lengths == 0] = 1
    slopes /= lengths[:, :, None]
    own, shared = slopes[:, is_own], slopes[:, ~is_own]
    ridge = np.maximum(damping, _LEAST_DAMPING)[:, None, None]
    # Each of these has a column for each shared constant, and a last one for the residual.
    rest = np.concatenate([shared, np.nan_to_num(residual, posinf=0, neginf=0)[:, None]], axis=1)
    rest = rest.transpose(0, 2, 1)
    crossed = own @ rest
    taken = np.linalg.solve(own @ own.transpose(0, 2, 1) + ridge * np.eye(own.shape[1]), crossed)
    left = (shared @ rest - crossed[:, :, :-1].transpose(0, 2, 1) @ taken).sum(axis=0)
    common = np.linalg.solve(left[:, :-1] + ridge[0] * np.eye(len(left)), left[:, -1])
    step = np.empty_like(lengths)
    step[:, ~is_own], step[:, is_own] = common, taken[:, :, -1] - taken[:, :, :-1] @ common
    return step / lengths
