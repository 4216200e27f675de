"""Snapping coefficients to simple numbers, where the data cannot tell the difference."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT
from sapwood.kernels.forms.nodes import PRODUCT, Form, Record
from sapwood.kernels.jit import helper
from sapwood.search.terms.pruning import condition, covariance, price

_MOST_CHI_SQUARE = 6.0  # the data rejects a value that is further off, at the 1.4% level
_FURTHEST = 0.35  # in logs: a coefficient is not taken for a number that it does not resemble
_LARGEST_NUMERATOR, _DENOMINATORS = 12, (1, 2, 3, 4, 5, 6, 8, 10)


def _simple_numbers() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Small fractions, and those times or over pi, in order; and the nats that each costs."""
    costs: dict[float, float] = {}
    for fraction in {Fraction(p + 1, q) for p in range(_LARGEST_NUMERATOR) for q in _DENOMINATORS}:
        top, bottom = fraction.numerator, fraction.denominator
        cost = 1.2 + 1.1 * math.log(top * bottom) + (top > 1 and bottom > 1)
        costs[top / bottom] = 0.0 if fraction == 1 else cost
        if top * bottom <= 24:
            costs[top * math.pi / bottom] = cost + 2
            costs[top / (bottom * math.pi)] = cost + 2.3
    numbers = sorted(costs)
    return np.array(numbers), np.array([costs[number] for number in numbers])


SIMPLE_NUMBERS, _COSTS = _simple_numbers()
_LOGS = np.log(SIMPLE_NUMBERS)


@helper(allocates=False, inline=False)
def snap_once(form: Form, work: Record, rules: Record, loss: float) -> bool:
    """Straight after `measure`, snap what may be snapped. The others are left a step to take."""
    constants = work.constants
    if not covariance(form, work, loss):
        return False
    spare_rows = max(work.scope.rows - constants.count, 1)
    variance, snapped = (loss + EXACT) * work.scope.rows / spare_rows, False
    for _ in range(constants.count):
        chosen, number, least = -1, -1, math.inf
        for constant in range(constants.count):
            node = form[constants.node[constant]]
            if node.kind != PRODUCT or not constants.gram[constant, constant] > 0:
                continue
            # A fitted exponent moves its coefficient too, which is then no number to recognise.
            if constant + 1 < constants.count and _has_fitted_exponent(constants, constant):
                continue
            now = math.log(abs(node.value))
            # A number must be cheaper than the digits that the data supports, or it is chance.
            digits = -0.5 * math.log(variance * constants.gram[constant, constant])
            for index in range(len(_LOGS)):
                if abs(_LOGS[index] - now) < _FURTHEST:
                    chi_square = price(constants, constant, _LOGS[index] - now) / variance
                    cost = _COSTS[index] + chi_square / 2
                    if chi_square < _MOST_CHI_SQUARE and cost < min(least, digits + 1.5):
                        chosen, number, least = constant, index, cost
        if chosen < 0:
            break
        node = form[constants.node[chosen]]
        condition(constants, chosen, _LOGS[number] - math.log(abs(node.value)))
        node.value, node.free = math.copysign(SIMPLE_NUMBERS[number], node.value), False
        constants.step[chosen], snapped = 0.0, True
    for constant in range(constants.count):
        if constants.node[constant] == constants.owner[constant]:
            constants.step[constant] = math.expm1(constants.step[constant])
    work.effort += 400 * constants.count
    return snapped


@helper(allocates=False)
def _has_fitted_exponent(constants: Record, coefficient: int) -> bool:
    for other in range(coefficient + 1, constants.count):
        if constants.owner[other] == constants.node[coefficient]:
            return True
    return False
