"""Rows that are grossly wrong, in the target or in an input, and that a fit sets aside.

They lie beyond a gap that the tail of the other residuals cannot explain. So a skewed or
heavy-tailed target has none, and neither has a regime, whose rows lie together in some column.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.model import Model
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.scatter import FEW, LAWFUL, stray_nats
from sapwood.fitting.solver import ROUGH, solve
from sapwood.language.formula import Formula

LEAST_ROWS = 8
_MOST_SHARE = 0.2
LEAST_SIZE, _LEAST_GAP = 10.0, 2.0  # times the median residual, and times the next largest
_TAIL_SHARE, _LEAST_TAIL, _SURPRISE = 0.2, 4, 4.5  # of the rows, that show the tail; in nats
_LEAST_ERROR = 1e-6  # of the targets' spread. A smaller error is never gross.
_REGIME_NATS = 2.0
_FEW_SHARE = 0.005  # of many rows, which are as `FEW` are of few
_ROBUST_STEPS, _CAUCHY_WIDTH = 6, 2.0  # the latter in median residuals
_NONE = np.empty(0, np.intp)


def beyond_a_gap(sizes: Array, floor: float = 0.0) -> Positions:
    """Return the places of the sizes that are far too large for the rest, largest first.

    The tail of the rest is taken to be Pareto's, with Hill's estimate of its index.
    """
    count = len(sizes)
    if count < LEAST_ROWS:
        return _NONE
    sizes = np.nan_to_num(sizes, nan=1e300, posinf=1e300) + max(floor, 1e-300)
    most, tail = max(int(_MOST_SHARE * count), 1), max(int(_TAIL_SHARE * count), _LEAST_TAIL)
    if sizes.max() < LEAST_SIZE * np.median(sizes):
        return _NONE
    order = np.argsort(-sizes, kind="stable")[: most + tail + 1]
    logs, strays = np.log(sizes[order]), np.arange(1, most + 1)
    sums = logs.cumsum()
    index = (sums[strays + tail - 1] - sums[strays - 1]) / tail - logs[strays + tail]
    gaps = logs[strays - 1] - logs[strays]
    surprise = np.minimum(strays, _LEAST_TAIL) * gaps / np.maximum(index, 1 / _LEAST_TAIL)
    large = logs[strays - 1] > math.log(LEAST_SIZE * np.median(sizes))
    passed = strays[large & (gaps > math.log(_LEAST_GAP)) & (surprise > _SURPRISE)]
    return order[: passed.max()] if len(passed) else _NONE


def wild_cells(X: Array) -> Positions:
    """Return the rows that hold a cell far from the others of its column.

    Such cells are few, or all the same code, such as -999. Otherwise they are the column's own.
    """
    distances = abs(X - np.median(X, axis=0))
    typical = np.median(distances, axis=0)
    suspect = (distances.max(axis=0) > LEAST_SIZE * typical) & (typical > 0) & ~two_valued(X)
    found = ((cells, beyond_a_gap(cells)) for cells in distances.T[suspect])
    few = max(FEW, 2 * _FEW_SHARE * len(X))
    wild = (rows for cells, rows in found if len(rows) <= few or not np.ptp(cells[rows]))
    return np.unique(np.concatenate([_NONE, *wild]))


def is_regime(X: Array, rows: Positions) -> bool:
    """Return whether some rows keep to a part of a column's range, unless their cells are wild.

    Slips of the hand or of an instrument fall anywhere.
    """
    tame = np.setdiff1d(rows, wild_cells(X)) if len(rows) else rows
    if len(tame) < max(1, len(rows) / 4):
        return False
    low, high = np.quantile(X[tame], (0.1, 0.9), axis=0, method="nearest")
    inside = (low <= X) & (high >= X)
    # The chance that so many of them would fall within so small a share of the rows. One row only
    # says where that part is, unless the column is a flag.
    vouching = inside[tame].sum(axis=0) - ~two_valued(X)
    nats = vouching * -np.log(inside.mean(axis=0) / inside[tame].mean(axis=0))
    return bool(
        nats.max()
        > _REGIME_NATS + math.log(X.shape[1]) + math.log(len(tame)) + math.sqrt(len(tame))
    )


def gross_errors(y: Array, fitted: Array, weight: Array) -> Positions:
    """Return the rows whose errors are gross, both as they are and in proportion to the formula."""
    typical = abs(y - np.median(y)) if len(y) >= LEAST_ROWS else np.zeros(1)
    if not np.median(typical) > 0:
        return _NONE  # Most targets are the same, so the rest are what there is to fit.
    errors = np.nan_to_num(abs(y - fitted) * np.sqrt(weight), nan=np.inf, posinf=np.inf)
    found = beyond_a_gap(errors, floor := _LEAST_ERROR * float(np.median(typical)))
    if not len(found):
        return found
    is_rough = not np.median(errors) < math.sqrt(LAWFUL) * np.median(typical)
    if is_rough and len(found) > max(FEW, _FEW_SHARE * len(y)):
        return _NONE  # So many are the target's own.
    shares = np.nan_to_num(
        errors / np.maximum(np.minimum(abs(fitted), abs(y)), np.median(abs(y)) or floor), nan=np.inf
    )
    return found[shares[found] > LEAST_SIZE * np.median(shares)]


class Strays(NamedTuple):
    """Some rows to set aside, worst first, and the best fit to the others."""

    rows: Positions
    fit: Fit


@np.errstate(all="ignore")
def has_suspects(formula: Formula, fitter: Fitter) -> bool:
    """Return whether any row stands out from a formula, or from the others of a column."""
    y, X = fitter.rows.y, fitter.rows.X[:, [fitter.columns.index(n) for n in formula.variables]]
    fitted = fitter.values(formula)
    gross = gross_errors(y, fitted + np.median(y - fitted), fitter.rows.weight)
    return len(gross) > 0 or len(wild_cells(np.column_stack([X, y]))) > 0


@np.errstate(all="ignore")
def find_strays(formulas: Sequence[Formula], fitter: Fitter, to_beat: float) -> Strays | None:
    """Return the rows without which one of the formulas has a price below `to_beat`, if any."""
    best, wild = None, wild_cells(np.column_stack([fitter.rows.X, fitter.rows.y]))
    wild_inputs = wild_cells(fitter.rows.X)
    for formula in formulas:
        robust = _robustly_fitted(formula, fitter, wild)
        found = gross_errors(fitter.rows.y, fitter.values(robust), fitter.rows.weight)
        if not len(found):
            continue
        gross = found
        if 2 * np.isin(wild_inputs, found).sum() > len(wild_inputs):  # The others fit by chance.
            found = np.append(found, np.setdiff1d(wild_inputs, found))
        rest = fitter.without(found)
        fit = rest.fit(robust)
        fitted = fitter.values(fit.formula)
        if not np.isin(gross, gross_errors(fitter.rows.y, fitted, fitter.rows.weight)).all():
            continue
        # A row is described by its distance from the formula, or from the other targets if less.
        y = fitter.rows.y
        distances = np.fmin(abs(y - fitted), abs(y - np.median(y)) + rest.rows.y.std())[found]
        price = rest.price(fit) + stray_nats(distances**2, len(y)).sum()
        price -= np.isin(found, wild_inputs).sum() * math.log(len(y))  # Their cells name them.
        if price < to_beat and not is_regime(fitter.rows.X, found):
            best, to_beat = Strays(found, fit), price
    return best


def _robustly_fitted(formula: Formula, fitter: Fitter, wild: Positions) -> Formula:
    """Fitted under Cauchy's loss, from a first fit that leaves the rows with wild cells out."""
    model, tame = Model(formula, fitter.rules.limits), np.ones(len(fitter.rows.y))
    tame[wild] = 0
    defined = np.isfinite(fitter.values(formula)) | (tame > 0)
    batch, order = model.batch(fitter.rows.take(defined), fitter.columns)
    values, share = model.values, tame[defined][order]
    for _ in range(_ROBUST_STEPS if len(model.places) else 0):
        weighted = batch._replace(weight=batch.weight * share)
        values = solve(model, [weighted], SQUARED, values, ROUGH._replace(steps=4)).values
        errors = abs(batch.y - model(batch, values)) * np.sqrt(batch.weight)
        share = np.nan_to_num(
            1 / (1 + (errors / (_CAUCHY_WIDTH * np.median(errors) + 1e-300)) ** 2)
        )
    return model.written(values)
