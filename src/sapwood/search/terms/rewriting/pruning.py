"""Turning fitted numbers into structure: exponents are rounded and idle terms dropped.

Near a fit the loss is quadratic in the constants. So the loss from fixing one, and how the others
then move, follow from their covariance without another pass over the rows.
"""

import math

import numpy as np

from sapwood.kernels.forms import cholesky
from sapwood.kernels.forms.least_squares import (
    EXACT,
    ROUNDING_RIDGE,
    linearise,
    list_constants,
    take_step,
)
from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    Form,
    after,
    parent_of,
    set_exponent,
)
from sapwood.kernels.forms.workspace import TINY, Constants, Workspace
from sapwood.kernels.jit import helper, separate
from sapwood.search.terms import tuning
from sapwood.search.terms.pricing.cost import exponent_cost, subtree_cost
from sapwood.search.terms.rewriting.tidy import tidy
from sapwood.search.terms.rules import Rules

_ANY_FRACTION = 0.1  # stands for a fitted exponent, whose cost does not depend on its value
_ABOVE_RIDGE = 8  # times the ridge: a constant with less curvature is redundant
_PRECEDENCE, _DROP_FIRST = 1e9, 2.0  # of columns, and among them of one that can go altogether


@separate
def covariance(form: Form, work: Workspace, loss: float) -> bool:
    """Straight after `measure`, put the constants' inverse curvature in `gram`, and zero `step`."""
    constants = work.constants
    list_constants(form, work)
    linearise(form, work, loss)
    prior = tuning.VAGUE_PRIOR * work.window.rows * loss / work.window.effective_rows
    for constant in range(constants.count):
        diagonal = constants.gram[constant, constant]
        constants.ridge[constant] = ROUNDING_RIDGE * diagonal + prior + TINY
        constants.step[constant] = 0.0
    if not cholesky.factorise(constants):
        return False
    cholesky.invert(constants)
    work.effort += tuning.INVERTING_EFFORT * constants.count**3
    return True


@helper(allocates=False)
def squares_added(constants: Constants, constant: int, step: float) -> float:
    """The rise in the sum of squares from giving a constant this step, once the rest have moved."""
    curvature = 1 / constants.gram[constant, constant]
    # What is left of a redundant constant's curvature is only the ridge.
    is_needed = curvature > _ABOVE_RIDGE * constants.ridge[constant]
    return (step - constants.step[constant]) ** 2 * is_needed * curvature


@separate
def condition(constants: Constants, constant: int, step: float) -> None:
    """Fix a constant's step, and update the others' steps and covariance for that."""
    inverse, column = constants.gram, constants.gradient
    variance, change = inverse[constant, constant], step - constants.step[constant]
    for other in range(constants.count):
        column[other] = inverse[constant, other]
    for other in range(constants.count):
        if inverse[other, other] > 0:
            share = column[other] / variance
            constants.step[other] += share * change
            for third in range(constants.count):
                inverse[other, third] -= share * column[third]
    constants.step[constant], inverse[constant, constant] = step, 0.0


@helper(allocates=False)
def _nats_lost(work: Workspace, constant: int, step: float, squares: float) -> float:
    added = squares_added(work.constants, constant, step)
    return work.window.effective_rows / 2 * math.log1p(added / squares)


@helper(allocates=False)
def _falls_with(form: Form, index: int, work: Workspace) -> int:
    """The subtree that goes if a value is 0, or -1 if a term is all of its sum and must stay."""
    total = parent_of(form, index)
    if form[index].kind != PRODUCT or form[total].span > form[index].span + 1:
        return index
    outer = form[max(total - 1, 0)]
    return total - 1 if outer.kind == CALL and outer.symbol == work.table.exp_symbol else -1


@helper(allocates=False)
def _best_fix(
    form: Form, constant: int, work: Workspace, rules: Rules, squares: float
) -> tuple[float, float]:
    """The best value at which to fix a constant, and the nats that doing so would save."""
    constants, index = work.constants, work.constants.node[constant]
    node = form[index]
    if node.kind == PRODUCT:
        return 0.0, work.worth[constant] - _nats_lost(work, constant, -1.0, squares)
    best, most = 0.0, work.worth[constant] - _nats_lost(work, constant, -node.value, squares)
    fitted = exponent_cost(_ANY_FRACTION, True, node.signed, rules)
    for denominator in tuning.DENOMINATORS:
        value = np.rint((node.value + constants.step[constant]) * denominator) / denominator
        saving = fitted - exponent_cost(value, False, node.signed, rules)
        if value != 0 and saving > most:
            saving -= _nats_lost(work, constant, value - node.value, squares)
            if saving > most:
                best, most = value, saving
    return best, most


@separate
def prune_once(
    form: Form, work: Workspace, rules: Rules, loss: float, most_fixes: int
) -> tuple[int, int]:
    """Straight after `measure`, fix the constants that do not pay for themselves, best first.

    Marked nodes are spared. Returns how many were fixed, and the node of the last.
    """
    constants = work.constants
    if not covariance(form, work, loss):
        return 0, 0
    for constant in range(constants.count):
        node = form[constants.node[constant]]
        if node.kind == COLUMN:
            work.worth[constant] = rules.column_cost + exponent_cost(
                _ANY_FRACTION, True, node.signed, rules
            )
        else:
            piece = _falls_with(form, constants.node[constant], work)
            work.worth[constant] = subtree_cost(form, piece, rules) if piece >= 0 else -math.inf
        work.fixed_at[constant] = math.nan
    squares = work.window.rows * (loss + EXACT)
    limit, fixes, index = tuning.PREDICTED_GROWTH * squares, 0, 0
    while fixes < most_fixes and squares < limit:
        chosen, target, most = -1, 0.0, 0.0
        for constant in range(constants.count):
            node = form[constants.node[constant]]
            if constants.gram[constant, constant] > 0 and not node.marked:
                value, saving = _best_fix(form, constant, work, rules, squares)
                # Columns go first, as whether a larger piece is idle depends on its exponents.
                # Among columns, the one that costs the least fit goes first.
                if saving > 0 and node.kind == COLUMN:
                    added = squares_added(constants, constant, value - node.value)
                    doubt = added / squares * work.window.effective_rows
                    saving = _PRECEDENCE - doubt + _DROP_FIRST * (value == 0)
                if saving > most:
                    chosen, target, most = constant, value, saving
        if chosen < 0:
            break
        index = constants.node[chosen]
        step = -1.0 if form[index].kind == PRODUCT else target - form[index].value
        squares += squares_added(constants, chosen, step)
        condition(constants, chosen, step)
        work.fixed_at[chosen], fixes = target, fixes + 1
        work.effort += tuning.PRICING_EFFORT * constants.count + constants.count**2
        if target == 0 and form[index].kind != COLUMN:
            for inner in range(chosen + 1, constants.count):
                if constants.node[inner] < after(form, index) and constants.gram[inner, inner] > 0:
                    squares += squares_added(constants, inner, 0.0)
                    condition(constants, inner, 0.0)
    return fixes, index


@separate
def apply_fixes(form: Form, work: Workspace) -> None:
    """After `prune_once`, move the constants and make the fixed ones exact, ready for fitting."""
    constants = work.constants
    take_step(form, work)
    for constant in range(constants.count):
        node, value = form[constants.node[constant]], work.fixed_at[constant]
        if not math.isnan(value):
            set_exponent(node, value)
            node.free = False
    tidy(form, work)
