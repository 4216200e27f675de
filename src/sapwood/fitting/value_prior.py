"""The prior over a formula's constants, in the scales of the data.

A factor may have any size, evenly in its logarithm. A centre lies among the rows, a phase within a
turn, and an exponent near 0. A wave shows its period and stays below Nyquist's limit, and a
decay or a pole is near enough to bend the curve.
"""

from __future__ import annotations

import math

import numpy as np

from sapwood.fitting.form_prior import steepness
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.roles import CORNERS, ROOT, STEPS, SUMS, WAVES, Tree
from sapwood.fitting.rows import Array

# The nats of a constant that the data do not narrow down, by its role. Each is the logarithm of the
# range that its prior covers, in units of its width.
_FACTOR_COST, _INTERCEPT_COST, _CENTRE_COST, _EXPONENT_COST = 0.5, 0.5, 0.4, 0.3
_GROUP_COST = 1.0  # of each further group's value, which is near those of the others
_LEAST_INTERCEPT = 0.2  # of the target's spread: the width of the prior, for a smaller intercept
_FLAT_WIDTH = 100.0
_PHASE_WIDTH = 2.5
_SLOW_WAVE_COST = 6.0  # if the rows cover none of a period, and less as they cover more
_LEAST_CHANGE, _FAINT_COST = 0.3, 1.0  # the latter for each e-fold below the former
# The rows that must place a centre, and the nats of each one fewer. A peak has three constants, so
# it can pass through any three rows.
_LEAST_SUPPORT, _LEAST_PEAK_SUPPORT, _NARROW_COST = 3.0, 4.0, 6.0
_OFF_CENTRE_COST, _FLANK = 2.5, 0.1  # of a peak beyond the rows, or in this share at their end
_ALIAS_COST = 30.0
_RUNAWAY, _RUNAWAY_COST = 1e100, 10.0  # A larger factor has run off, to switch a part off.
_LEAST_RULED = 3.5  # rows. A step around fewer only remembers them.


def intercept_widths(y: Array) -> tuple[float, float]:
    """Return the least and the most width of a constant term's prior.

    One that only makes up for a column's distance from zero is no more surprising than the targets.
    """
    return _LEAST_INTERCEPT * float(y.std()), math.sqrt(np.mean(y**2))


@np.errstate(all="ignore")
def value_prior(
    model: Model, batch: Batch, values: Array, slopes: Array, intercepts: tuple[float, float]
) -> tuple[Array, float]:
    """Return the prior near some values: a deviation for each group and constant, and its nats.

    `intercepts` is what `intercept_widths` gives.
    """
    tree, widths = Tree.of(model.formula), abs(values)
    leaves = [places[0] for places in model.places]
    shifts = {
        number: tree.parents[leaf] if tree.around(leaf) in CORNERS | STEPS else tree.whole_sum(leaf)
        for number, leaf in enumerate(leaves)
        if tree.around(leaf) in SUMS | CORNERS | STEPS or tree.parents[leaf] == ROOT
    }
    arguments = [place - 1 for place, name in enumerate(tree.names) if name in (*WAVES, "exp")]
    sites = [
        tree.sibling(leaves[k]) if tree.names[s] in CORNERS | STEPS else s
        for k, s in shifts.items()
    ]
    found = model.tape.values(batch.data, values, batch.edges, [*sites, *arguments, ROOT])[:-1]
    cost = _GROUP_COST * (model.count - len(leaves))
    for (number, site), inner in zip(shifts.items(), found, strict=False):
        low, high = inner.min(), inner.max()
        if tree.names[site] in STEPS:  # It has no slope, and may lie between any two rows.
            cost += math.log(len(np.unique(inner)))
        elif tree.parents[site] == ROOT and tree.names[site] not in CORNERS:
            widths[:, number] = widths[:, number].clip(*intercepts)
            cost += _INTERCEPT_COST
        elif tree.function_around(site) in WAVES:
            widths[:, number] = _PHASE_WIDTH
        elif tree.around(site) == "exp":  # It is the logarithm of a factor.
            widths[:, number] = 1.0
            cost += _FACTOR_COST
        elif low < 0 < high or tree.names[site] in CORNERS:
            widths[:, number] = (high - low) / 3
            is_peak = _is_squared(tree, site)
            cost += _OFF_CENTRE_COST * (is_peak and min(-low, high) < _FLANK * (high - low))
            needed = _LEAST_PEAK_SUPPORT if is_peak else _LEAST_SUPPORT
            cost += _CENTRE_COST + _NARROW_COST * max(needed - _support(slopes[number]), 0)
        else:
            widths[:, number] = max(min(abs(low), abs(high)), (high - low) / len(inner))
            cost += _OFF_CENTRE_COST * _is_squared(tree, site)
            cost += _FACTOR_COST + (low < high and _faintness((high - low) / widths[0, number]))
    for number, leaf in enumerate(leaves):
        if tree.around(leaf) == "pow" and tree.is_last(leaf):
            widths[:, number], size = 1.0, abs(values[:, number]).max()
            cost += _EXPONENT_COST + math.log1p(size**2 / 4) + steepness(size)
        elif number not in shifts:
            cost += _FACTOR_COST + _RUNAWAY_COST * (widths[0, number] > _RUNAWAY)
    if len(values) > 1:  # A group's value is known no better beforehand than the groups agree.
        widths = np.maximum(widths, values.std(axis=0))
    ruled = (_support(each - np.median(each)) for each in slopes)
    if not STEPS.isdisjoint(tree.names) and any(0 < rows < _LEAST_RULED for rows in ruled):
        cost = math.inf
    for place, inner in zip(arguments, found[len(sites) :], strict=True):
        is_fitted = any(tree.holds(place, leaf) for leaf in leaves)
        if tree.around(place) in WAVES:
            cost += _wave_cost(inner, is_fitted)
        elif is_fitted and tree.reads_column[place]:
            cost += _faintness(np.ptp(inner))
    if model.ridge:
        drawn = model.ridge.precisions > 0
        widths[:, drawn] = model.ridge.precisions[drawn] ** -0.5
        cost += model.ridge.cost + float(model.ridge.precisions @ values[0] ** 2) / 2
        cost -= _FACTOR_COST * drawn.sum()
        # The constant term makes up for the others' means, so its prior is flat.
        flat = [k for k in model.linear if not drawn[k]]
        widths[:, flat] = _FLAT_WIDTH
        cost -= math.log(_FLAT_WIDTH) * len(flat)
        if not flat:  # Log-odds have no natural zero, so leaving that term out saves nothing.
            cost += math.log(len(batch.y)) / 2 + 1
    return np.where(widths < math.inf, widths, 0), cost


def _support(slopes: Array) -> float:
    """About how many rows a constant's slopes are spread over."""
    squares = np.square(slopes / abs(slopes).max())
    return float(np.fmax(squares.sum() ** 2 / (squares @ squares), 0))


def _is_squared(tree: Tree, place: int) -> bool:
    while tree.around(place) in ("mul", "div"):
        place = tree.parents[place]
    return tree.around(place) == "square"


def _faintness(change: float) -> float:
    """The nats of a function's argument that changes by only so much over all the rows."""
    return min(_FAINT_COST * math.log(max(_LEAST_CHANGE / (change + 1e-300), 1.0)), _ALIAS_COST / 3)


def _wave_cost(angles: Array, is_fitted: bool) -> float:
    distinct = np.unique(angles)
    steps = np.diff(distinct) / (2 * math.pi)
    if not steps.sum() < len(steps) / 2:
        return _ALIAS_COST
    turns = steps[steps < 1 / 2].sum()  # A leap to one far row shows no period.
    return _SLOW_WAVE_COST * max(1 - turns, 0.0) * is_fitted
