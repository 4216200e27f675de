"""Levenberg and Marquardt's method for constants that groups of rows share or keep apart."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula, Variable
from sapwood.search.losses import Likelihood, Loss
from sapwood.search.programs.constant_fitting import NUDGE
from sapwood.search.protocol import Rows

Array = NDArray[np.float64]
Values = dict[str, Array]
"""By the name of each constant, its value in each group."""

_LEAST_ROWS = 24  # that are kept of a group, however many groups there are
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-14, 1e3
_EASE, _STIFFEN = 0.03, 30.0
_LEAST_GAIN = 1e-7
_LOOKAHEAD = 10  # steps, over which the latest rate of progress is extrapolated


class Panel(NamedTuple):
    """Rows by group. Each array has a line for each group, padded with rows of weight 0."""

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
            (starts + places * (places < sizes)) % len(groups)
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
) -> tuple[Values, Array]:
    """Return values that are no worse than `start`, and each group's part of the excess loss.

    Constants that are not in `own` keep one value for all groups. The fit gives up once the loss
    is falling too slowly to get under `to_beat`.
    """
    names, groups = list(start), len(panel.y)
    values = np.reshape(list(start.values()), (len(names), groups)).T.copy()
    is_own = np.array([name in own for name in names], dtype=bool)
    slopes_at, sizes = _Slopes(formula, panel, start), np.where(values == 0, 1.0, abs(values))

    def look(values: Array) -> tuple[Array, Array, Array]:
        fitted, slopes = slopes_at(values, NUDGE * np.maximum(abs(values), sizes))
        excess = panel.loss.of_rows(fitted.ravel(), y).reshape(fitted.shape) - perfect
        losses = np.maximum((excess * panel.weight).sum(axis=1), 0)
        valid = np.isfinite(losses) & np.isfinite(values).all(axis=1)
        return np.where(valid, losses, math.inf), fitted, slopes

    def judged(losses: Array) -> Array:
        """Groups that share a constant stand or fall together."""
        return losses.copy() if is_own.all() else np.full(groups, losses.sum())

    y, perfect, damping = panel.y.ravel(), panel.perfect, np.full(groups, _FIRST_DAMPING)
    with np.errstate(all="ignore"):
        losses, fitted, slopes = look(values)
        for step in range(steps if names else 0):
            residual, rate = (
                a.reshape(groups, -1) for a in panel.loss.linearised(fitted.ravel(), y)
            )
            root = np.sqrt(panel.weight)
            trial = values + _step(
                slopes * (root * rate)[:, None], root * residual, is_own, damping
            )
            tried = look(trial)
            before, after = judged(losses), judged(tried[0])
            better = after < before
            for kept, new in zip((values, losses, fitted, slopes), (trial, *tried), strict=True):
                kept[better] = new[better]
            damping = np.where(better, damping * _EASE, np.maximum(damping, 1e-5) * _STIFFEN)
            settled = (abs(after - before) <= _LEAST_GAIN * before) | (damping > _MOST_DAMPING)
            hope = np.where(better, losses * (after / before) ** _LOOKAHEAD, losses).sum()
            if (settled | np.isinf(before)).all() or (step > 1 and hope > to_beat):
                break
    return dict(zip(names, values.T, strict=True)), losses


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
