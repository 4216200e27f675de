"""What the parts of any formula cost to describe, in nats."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

_FITTED_COST = 2.5  # for a fitted number's sign and magnitude, before its digits
_COLUMN_COST = 0.7  # for saying that a factor is a column, before saying which
ROUGH = 0.25  # of the variance. A table that leaves this much unexplained hides no law.
MOST_CHI_SQUARE = 6.0  # Making a fitted number simple may cost this: a test at the 1.4% level.
MOST_EVIDENCE = 4096  # rows that a search weighs. More would justify ever longer formulas.
ARITHMETIC = frozenset({"add", "sub", "mul", "div", "neg", "square", "sqrt"})
"""What sums, products and exponents can write."""


TERM_COST, BRACKET_COST = 1.5, 1.0
LINE_SAVING = 2.0  # for each multiple of a column after the first: one such term predicts another
ROOT_SAVING = 1.0  # Laws take the root of a sum far more often than that of a column.
INTERCEPT_SAVING = 1.0
NESTING_COST = 2.0  # of a function inside another
SHIFT_COST = 3.0  # of the round number that a shifted column counts from
SHARED_EXPONENT_COST = 0.8  # of a power that an earlier factor has too, as in (x/y)^2
_COMMON_CALLS, _COMMON_CALL_COST, _CALL_COST = {"exp", "log", "sin", "cos"}, 2.5, 4.0
# Exponents. Each kind has a least cost, and a rise with its size or with the log of that.
_WHOLE_COST, _WHOLE_RISE, _NEGATIVE_COST = 0.5, 1.8, 0.2
_HALF_COST, _HALF_RISE = 2.0, 0.8
_FRACTION_EXPONENT_COST, _FRACTION_RISE = 5.5, 0.5

# The simple numbers to which a constant may snap.
_LARGEST_NUMERATOR, _DENOMINATORS = 12, (1, 2, 3, 4, 5, 6, 8, 10)
_LARGEST_WITH_PI = 24  # numerator times denominator
UNIT_COST = 0.5  # nats, of 1 or -1
_LEAST_COST, _NATS_PER_LOG = 2.3, 1.7  # of any other
_FRACTION_COST, _TIMES_PI_COST, _OVER_PI_COST = 1.0, 2.0, 2.3  # on top of that


def _simple_numbers() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Small fractions, and those times or over pi, in order; and their costs."""
    costs: dict[float, float] = {}
    for fraction in {Fraction(p + 1, q) for p in range(_LARGEST_NUMERATOR) for q in _DENOMINATORS}:
        top, bottom = fraction.numerator, fraction.denominator
        cost = _LEAST_COST + _NATS_PER_LOG * math.log(top * bottom)
        cost += _FRACTION_COST * (top > 1 and bottom > 1)
        costs[top / bottom] = UNIT_COST if fraction == 1 else cost
        if top * bottom <= _LARGEST_WITH_PI:
            costs[top * math.pi / bottom] = cost + _TIMES_PI_COST
            costs[top / (bottom * math.pi)] = cost + _OVER_PI_COST
    numbers = sorted(costs)
    return np.array(numbers), np.array([costs[number] for number in numbers])


SIMPLE_NUMBERS, SIMPLE_COSTS = _simple_numbers()


def call_cost(name: str) -> float:
    """What a function costs."""
    return _COMMON_CALL_COST if name in _COMMON_CALLS else _CALL_COST


def power_cost(exponent: float) -> float:
    """What an exponent costs that is not fitted."""
    size = abs(exponent)
    if size % 1 == 0:
        rise = _WHOLE_RISE * math.log(size) if size > 1 else 0.0
        return _WHOLE_COST + _NEGATIVE_COST * (exponent < 0) + rise
    if size % 0.5 == 0:
        return _HALF_COST + _HALF_RISE * size
    return _FRACTION_EXPONENT_COST + _FRACTION_RISE * size


def roughness(unexplained: float) -> float:
    """From 0, for data that may follow a law, to 1 for data that a formula can only predict."""
    return min(unexplained / ROUGH, 1.0)


def usual_digits(rows: float) -> float:
    """What a fitted number's digits usually cost: more rows pin down more of them."""
    return 0.5 * math.log(rows)


def fitted_cost(rows: float) -> float:
    """What a fitted number usually costs."""
    return _FITTED_COST + usual_digits(rows)


def column_cost(width: int) -> float:
    """What naming a column costs."""
    return _COLUMN_COST + math.log(width)
