"""Fitting a draft from many starts at once, for constants whose values are not nearly known."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.least_squares import Array, Values, fit
from sapwood.search.informed.templates import columns_of

_WORK = 12_000  # rows, over all starts and groups
_ROWS, _LEAST_STARTS, _STEPS = 48, 4, 12  # of each group and start
_PERIODIC = (OPERATORS["sin"], OPERATORS["cos"])
_TIED = 0.001  # of the least loss: starts that end so close to it are as good
_SPREADS = (0.0, 0.3, 1.0, 3.0)  # of the logarithm of a factor by which a start is moved
# The chances that a start is multiplied by such a factor, taken from another group, drawn from the
# data's scales, and negated.
_MOVED, _BORROWED, _REDRAWN, _TURNED = 0.5, 0.3, 0.15, 0.2


def fit_from_many_starts(
    draft: Draft,
    fitter: Fitter,
    seed: int,
    unknown: Collection[str] = (),
    likely: Sequence[float] = (),
) -> Draft:
    """Return the draft fitted from each group's best start. All constants are then its own.

    `unknown` constants start from the data's scales or from `likely` numbers, and the others
    from about their values, in this group or in another.
    """
    formula, groups = fitter.template.filled(draft.parts), fitter.count
    if not draft.values:
        return fitter.fitted(draft)
    random, rows = np.random.default_rng(seed), min(_ROWS, fitter.panel.y.shape[1])
    shape = (max(_WORK // (groups * _ROWS), _LEAST_STARTS), groups)
    scales = [*_scales(fitter, columns_of(formula)), *likely]
    donors = random.integers(groups, size=shape)
    donors = np.where(random.random(shape) < _BORROWED, donors, np.arange(groups))

    def starts(name: str) -> Array:
        is_unknown = name in unknown
        drawn = random.random(shape) < (1 if is_unknown else _REDRAWN)
        values = np.where(drawn, random.choice(scales, shape), draft.values[name][donors])
        factors = np.exp(random.choice(_SPREADS, shape) * random.normal(size=shape))
        factors *= np.where(random.random(shape) < _TURNED, -1, 1)
        values *= np.where(drawn | (random.random(shape) < _MOVED), factors, 1)
        values[0] = draft.values[name]
        return values.ravel()

    panel = fitter.panel.repeated(shape[0], rows, formula.variables)
    ends = fit(formula, panel, {n: starts(n) for n in draft.values}, draft.values, _STEPS)
    # Of equally good starts take the plainest: sin(x), and not -sin(-x).
    values, losses = ends.values, ends.inlier_losses.reshape(shape)
    tied = losses <= (1 + _TIED) * losses.min(axis=0) + fitter.floor
    oddness = np.sum([np.log1p(abs(v)) + (v < 0) for v in values.values()], axis=0).reshape(shape)
    best = np.where(tied, oddness, np.inf).argmin(axis=0) * groups + np.arange(groups)
    own = frozenset(draft.values if groups > 1 else ())
    found = _least_phases(formula, fitter, {name: each[best] for name, each in values.items()})
    return fitter.fitted(Draft(draft.parts, found, own))


def _least_phases(formula: Formula, fitter: Fitter, values: Values) -> Values:
    """Take whole turns off each constant that proves to be a phase."""
    losses = fit(formula, fitter.panel, values, values, 0).inlier_losses
    for name in list(values) if any(node in _PERIODIC for node in formula.nodes) else ():
        turned = np.remainder(values[name] + np.pi, 2 * np.pi) - np.pi
        after = fit(formula, fitter.panel, values | {name: turned}, values, 0).inlier_losses
        same = (abs(values[name]) > np.pi) & np.isclose(after, losses, 1e-6, fitter.floor)
        values = values | {name: np.where(same, turned, values[name])}
    return values


def _scales(fitter: Fitter, columns: Sequence[str]) -> list[float]:
    """What constants tend to be: about 1, a size of the target or of a column, or their ratio."""

    def sizes(values: Array) -> list[float]:
        return [float(size) or 1.0 for size in (np.median(abs(values)), np.ptp(values) / 4)]

    target = sizes(fitter.panel.y)
    inputs = [size for name in columns for size in sizes(fitter.panel.columns[name])]
    common = [1.0, *target] * max(len(inputs) // 2, 1)
    return [*common, *inputs, *(top / size for size in inputs for top in (1.0, target[0]))]
