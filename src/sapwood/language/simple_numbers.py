"""Telling a number that was written down from one that was fitted."""

import math
from fractions import Fraction

# A constant was not fitted if it has this few digits, or if it or its square is a fraction with
# terms up to this size, perhaps times a power of pi. Noise gives neither by chance.
_FEW_DIGITS, _SMALL_TERM, _POWERS_OF_PI = 7, 1_000, (0, 1, -1, 2, -2)
_ROUNDING = 1e-13


def is_simple(value: float) -> bool:
    """Return whether a constant is such as snapping, algebra or a person would write."""
    if math.isclose(float(f"{value:.{_FEW_DIGITS}g}"), value, rel_tol=_ROUNDING):
        return True
    for number in (abs(value), value * value):
        for ratio in (number / math.pi**power for power in _POWERS_OF_PI):
            if 1 / _SMALL_TERM <= ratio <= _SMALL_TERM:
                near = Fraction(ratio).limit_denominator(int(_SMALL_TERM / max(ratio, 1)))
                if abs(near - ratio) <= _ROUNDING * ratio:
                    return True
    return False
