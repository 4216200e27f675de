"""The simple numbers to which a coefficient may snap, and what each costs to name."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper

_LARGEST_NUMERATOR, _DENOMINATORS = 12, (1, 2, 3, 4, 5, 6, 8, 10)
_LARGEST_WITH_PI = 24  # numerator times denominator
_UNIT_COST = 0.5  # nats, of 1 or -1
_LEAST_COST, _NATS_PER_LOG = 2.3, 1.7  # of any other
_FRACTION_COST, _TIMES_PI_COST, _OVER_PI_COST = 1.0, 2.0, 2.3  # on top of that


def _simple_numbers() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Small fractions, and those times or over pi, in order; and their costs."""
    costs: dict[float, float] = {}
    for fraction in {Fraction(p + 1, q) for p in range(_LARGEST_NUMERATOR) for q in _DENOMINATORS}:
        top, bottom = fraction.numerator, fraction.denominator
        cost = _LEAST_COST + _NATS_PER_LOG * math.log(top * bottom)
        cost += _FRACTION_COST * (top > 1 and bottom > 1)
        costs[top / bottom] = _UNIT_COST if fraction == 1 else cost
        if top * bottom <= _LARGEST_WITH_PI:
            costs[top * math.pi / bottom] = cost + _TIMES_PI_COST
            costs[top / (bottom * math.pi)] = cost + _OVER_PI_COST
    numbers = sorted(costs)
    return np.array(numbers), np.array([costs[number] for number in numbers])


SIMPLE_NUMBERS, SIMPLE_COSTS = _simple_numbers()


@helper(allocates=False, inline=False)
def number_cost(value: float, otherwise: float) -> float:
    """The cost of a simple number of either sign."""
    if abs(value) == 1:
        return _UNIT_COST
    for index in range(len(SIMPLE_NUMBERS)):
        if SIMPLE_NUMBERS[index] == abs(value):
            return SIMPLE_COSTS[index]
    return otherwise
