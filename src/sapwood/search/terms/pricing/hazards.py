"""A charge for forms that behave badly between and around the rows that they were fitted to."""

import math

from sapwood.fitting.prices import roughness
from sapwood.kernels.forms.least_squares import EXACT
from sapwood.kernels.forms.nodes import PRODUCT, Form, Record
from sapwood.kernels.forms.screening import extend_basis
from sapwood.kernels.forms.values import base_of, evaluate
from sapwood.kernels.forms.workspace import JACOBIAN, RESIDUAL, has_likelihood, vector
from sapwood.kernels.jit import helper

_POLE_COST = 8.0  # nats. All these are finite: data that shows a pole can pay for it.
_UNDEFINED_COST = 0.5  # for each probe
_MOST_COST = 12.0
_LEAST_OF_OTHERS, _MOST_LEVERAGE_COST = 0.01, 30.0  # the other rows' share in fitting one; nats
_ROUGH_ROWS = 500  # On rough data, so many rows double the charge.

_roughness = helper(roughness, allocates=False)


@helper(allocates=False, inline=False)
def leverage(work: Record) -> float:
    """After `digits`, the nats of fit that rest on single rows, by leaving each out in turn."""
    rows, count = work.rows, work.constants.count
    if rows < work.scope.rows or has_likelihood(work):
        return 0.0  # With more than a block of rows, new ones seldom lie beyond them.
    work.basis = 0
    for constant in range(count):
        extend_basis(work, vector(work, JACOBIAN + constant))
    kept = left_out = rows * EXACT
    for row in range(rows):
        own = 0.0
        for unit in range(work.basis):
            own += vector(work, JACOBIAN + unit)[row] ** 2
        square = vector(work, RESIDUAL)[row] ** 2
        kept, left_out = kept + square, left_out + square / max(1 - own, _LEAST_OF_OTHERS) ** 2
    # Even rows cost a nat for each constant, which its digits have paid.
    return min(max(0.5 * rows * math.log(left_out / kept) - count, 0.0), _MOST_LEVERAGE_COST)


@helper(allocates=False, inline=False)
def hazard(form: Form, loss: float, island: Record) -> float:
    """The nats to charge for poles, and for leaving the tame range on the probes."""
    work, total = island.work, 0.0
    work.first, work.rows = island.whole[0].rows, island.probes
    values = evaluate(form, work)
    for row in range(work.rows):
        beyond = max(values[row] - island.highest, island.lowest - values[row], 0.0)
        if not math.isfinite(values[row]):
            total += _UNDEFINED_COST
        elif beyond > 0:
            total += math.log1p(beyond / (island.highest - island.lowest))
    total = min(total, _MOST_COST)
    for index in range(1, form[0].span):
        if form[index].kind != PRODUCT and form[index].value < 0:
            base, lowest, highest = base_of(form, index, work), 0.0, 0.0
            for row in range(0, work.rows, 2):  # those inside the columns' ranges
                lowest, highest = min(lowest, base[row]), max(highest, base[row])
            total += _POLE_COST * (lowest < 0 < highest)
    return total * (1 + _roughness(loss / island.baseline) * island.whole[0].rows / _ROUGH_ROWS)
