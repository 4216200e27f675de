"""What each operator does to intervals.

A rule encloses the float64 results of its operator wherever that is defined. A domain test says
whether the operator is sure to be defined. An infinite end stands for an overflow or a pole.

Rounding to nearest is monotone, so `+ - * /` and `sqrt` need no widening, and an exact zero stays
exact. Other functions are widened by more than any implementation's error.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf
from typing import NamedTuple

SLACK = 1e-13
"""Relative widening: some 500 ulps, against the few by which maths libraries differ."""
_TINY = 1e-307  # below this, results may be subnormal and have no relative accuracy
_LARGEST_PHASE = 1e9  # beyond this, rounding blurs where a wave's peaks are
_GAMMA_LEAST_AT = 1.4616321449683623
_GAMMA_UNDERFLOW = 1e-290  # |gamma(x)| is below this wherever gamma(1 - x) overflows


class Interval(NamedTuple):
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float

    @property
    def finite(self) -> bool:
        """Whether both ends are finite."""
        return -inf < self.low and self.high < inf

    @property
    def magnitude(self) -> float:
        """The largest absolute value."""
        return max(-self.low, self.high)


Rule = Callable[[Interval], Interval]
EVERYTHING = Interval(-inf, inf)
ZERO = Interval(0.0, 0.0)
ONE = Interval(1.0, 1.0)


def hull(a: Interval, b: Interval) -> Interval:
    """Return the smallest interval around both."""
    return Interval(min(a.low, b.low), max(a.high, b.high))


def _widened(low: float, high: float, floor: float = -inf, ceiling: float = inf) -> Interval:
    low *= 1 - SLACK if low > 0 else 1 + SLACK
    high *= 1 + SLACK if high > 0 else 1 - SLACK
    return Interval(max(low, floor), min(high, ceiling))


def _positive(low: float, high: float) -> Interval:
    """Widen the bounds of a function that is never negative and may underflow."""
    return _widened(low if low > _TINY else 0.0, max(high, _TINY))


def _saturating(function: Callable[..., float], *arguments: float) -> float:
    try:
        return function(*arguments)
    except (OverflowError, ZeroDivisionError):
        return inf


def add(a: Interval, b: Interval) -> Interval:
    low, high = a.low + b.low, a.high + b.high
    return Interval(low, high) if low <= high else EVERYTHING  # inf - inf fails the test


def neg(a: Interval) -> Interval:
    return Interval(-a.high, -a.low)


def sub(a: Interval, b: Interval) -> Interval:
    return add(a, neg(b))


def mul(a: Interval, b: Interval) -> Interval:
    if a.low > 0 and b.low > 0:
        return Interval(a.low * b.low, a.high * b.high)
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return Interval(min(corners), max(corners))


def div(a: Interval, b: Interval) -> Interval:
    if b.low < 0 and b.high <= 0:
        a, b = neg(a), neg(b)
    if b.low < 0 or b.high == 0:
        return EVERYTHING
    low = a.low / b.high if a.low >= 0 else a.low / b.low if b.low else -inf
    high = a.high / b.high if a.high <= 0 else a.high / b.low if b.low else inf
    return Interval(low, high) if low <= high else EVERYTHING


def absolute(a: Interval) -> Interval:
    return Interval(max(a.low, -a.high, 0.0), a.magnitude)


def square(a: Interval) -> Interval:
    low, high = absolute(a)
    return Interval(low * low, high * high)


def sqrt(a: Interval) -> Interval:
    return Interval(math.sqrt(max(a.low, 0.0)), math.sqrt(max(a.high, 0.0)))


def power(a: Interval, b: Interval) -> Interval:
    if a.low >= 0:
        corners = [_saturating(pow, abs(x), y) for x in a for y in b]
        return _positive(min(corners), max(corners))
    if b.low < b.high or not b.finite:  # a negative base has a power at each whole exponent
        high = power(absolute(a), b).high
        return Interval(-high, high)
    if b.low % 2 == 0:
        return power(absolute(a), b)
    right = power(Interval(0.0, max(a.high, 0.0)), b)
    if b.low % 1:
        return right
    left = neg(power(Interval(max(-a.high, 0.0), -a.low), b))
    return hull(left, right) if a.high >= 0 else left


def exp(a: Interval) -> Interval:
    low, high = _positive(_saturating(math.exp, a.low), _saturating(math.exp, a.high))
    return Interval(max(low, 1.0) if a.low >= 0 else low, min(high, 1.0) if a.high <= 0 else high)


def log(a: Interval) -> Interval:
    return _widened(*[math.log(x) if x > 0 else -inf for x in a])


def _wave(function: Callable[[float], float], peak: float, a: Interval) -> Interval:
    if a.magnitude > _LARGEST_PHASE:
        return Interval(-1.0, 1.0)
    blur = SLACK * a.magnitude

    def reaches(phase: float) -> bool:
        return math.ceil((a.low - blur - phase) / math.tau) * math.tau + phase <= a.high + blur

    ends = function(a.low), function(a.high)
    low = -1.0 if reaches(peak + math.pi) else min(ends)
    return _widened(low, 1.0 if reaches(peak) else max(ends), -1.0, 1.0)


def sin(a: Interval) -> Interval:
    return _wave(math.sin, math.pi / 2, a)


def cos(a: Interval) -> Interval:
    return _wave(math.cos, 0.0, a)


def rising(function: Callable[[float], float], floor: float = -inf, ceiling: float = inf) -> Rule:
    """Return the rule of a function that never falls. If it can overflow, it has x's sign there."""

    def at(x: float) -> float:
        value = float(_saturating(function, x))
        return math.copysign(value, x) if value == inf else value

    def rule(a: Interval) -> Interval:
        low, high = at(a.low), at(a.high)
        return _widened(low - _TINY * bool(a.low), high + _TINY * bool(a.high), floor, ceiling)

    return rule


def cosh(a: Interval) -> Interval:
    low, high = (_saturating(math.cosh, x) for x in absolute(a))
    return _widened(low, high, floor=1.0)


def tan(a: Interval) -> Interval:
    return _widened(math.tan(a.low), math.tan(a.high)) if within_branch(a) else EVERYTHING


def gamma(a: Interval) -> Interval:
    if a.low >= 0:  # It is convex here.
        ends = [_saturating(math.gamma, x) if x else inf for x in a]
        has_least = a.low <= _GAMMA_LEAST_AT <= a.high
        return _widened(math.gamma(_GAMMA_LEAST_AT) if has_least else min(ends), max(ends))
    if not between_poles(a):
        return EVERYTHING
    pi = Interval(math.pi, math.pi)  # Euler's reflection formula
    reflected = div(pi, mul(sin(_widened(*mul(pi, a))), gamma(_widened(*sub(ONE, a)))))
    return _widened(reflected.low - _GAMMA_UNDERFLOW, reflected.high + _GAMMA_UNDERFLOW)


def bessel(function: Callable[[float], float], floor: float, ceiling: float) -> Rule:
    """Return the rule of J0 or J1. With |J''| <= 1/2, each is within width^2/16 of its chord."""

    def rule(a: Interval) -> Interval:
        if a.magnitude > _LARGEST_PHASE:
            return Interval(floor, ceiling)
        ends = float(function(a.low)), float(function(a.high))
        margin = (a.high - a.low) ** 2 / 16 + SLACK * a.magnitude
        return _widened(min(ends) - margin, max(ends) + margin, floor, ceiling)

    return rule


def _clipped(a: Interval) -> list[float]:
    return [min(max(x, -1.0), 1.0) for x in a]


def asin(a: Interval) -> Interval:
    return _widened(*map(math.asin, _clipped(a)))


def acos(a: Interval) -> Interval:
    return _widened(*map(math.acos, reversed(_clipped(a))))


def minimum(a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), min(a.high, b.high))


def maximum(a: Interval, b: Interval) -> Interval:
    return Interval(max(a.low, b.low), max(a.high, b.high))


def less(a: Interval, b: Interval) -> Interval:
    return Interval(float(a.high < b.low), float(a.low < b.high))


def greater(a: Interval, b: Interval) -> Interval:
    return less(b, a)


def choice(condition: Interval, a: Interval, b: Interval) -> Interval:
    return a if condition.low > 0 else b if condition.high <= 0 else hull(a, b)


def protected_div(a: Interval, b: Interval) -> Interval:
    return div(a, b) if nonzero(b) else ONE if b == ZERO else hull(div(a, b), ONE)


def protected_log(a: Interval) -> Interval:
    size = absolute(a)
    return log(size) if nonzero(a) else ZERO if a == ZERO else hull(log(size), ZERO)


# Domain tests. They also rule out the NaNs that overflows can lead to, such as inf - inf.


def nonzero(a: Interval) -> bool:
    return a.low > 0 or a.high < 0


def nonnegative(a: Interval) -> bool:
    return a.low >= 0


def positive(a: Interval) -> bool:
    return a.low > 0


def finite(a: Interval) -> bool:
    return a.finite


def within_one(a: Interval) -> bool:
    return a.magnitude <= 1


def within_branch(a: Interval) -> bool:
    """Whether the tangent has no pole here."""
    return nonzero(cos(a))


def between_poles(a: Interval) -> bool:
    """Whether the gamma function has no pole here."""
    return a.low > 0 or (a.finite and math.ceil(a.low) > a.high)


def can_add(a: Interval, b: Interval) -> bool:
    return not (a.high == inf == -b.low or b.high == inf == -a.low)


def can_subtract(a: Interval, b: Interval) -> bool:
    return can_add(a, neg(b))


def can_multiply(a: Interval, b: Interval) -> bool:
    return (a.finite or nonzero(b)) and (b.finite or nonzero(a))


def can_divide(a: Interval, b: Interval) -> bool:
    return nonzero(b) and (a.finite or b.finite)


def can_divide_protected(a: Interval, b: Interval) -> bool:
    """Protection gives a pole a value at one point, but leaves the pole."""
    return b == ZERO or can_divide(a, b)


def can_log_protected(a: Interval) -> bool:
    return a == ZERO or nonzero(a)


def can_raise(a: Interval, b: Interval) -> bool:
    whole = b.low == b.high and b.low % 1 == 0
    return (whole or a.low >= 0) and (b.low >= 0 or nonzero(a))
