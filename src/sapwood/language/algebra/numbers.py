"""Arithmetic on coefficients and exponents."""

from __future__ import annotations

import math
import sys

from sapwood.language.parameters import derived

_ROUNDING = 2 * sys.float_info.epsilon  # the relative error that one step of folding may hide
_SHORT_DIGITS = 7


def tidy(value: float, scale: float = 0.0) -> float:
    """Remove the rounding noise from a result, as in 0.1 + 0.2. `scale` is its largest operand."""
    if value.is_integer():
        return value
    if not math.isfinite(value):
        raise OverflowError
    short = float(f"{value:.11g}")
    is_noise = abs(short - value) <= _ROUNDING * max(scale, abs(value))
    return derived(short, value) if is_noise else value


def times(a: float, b: float) -> float:
    """Multiply nonzero numbers. Raise OverflowError if float64 cannot hold the result."""
    return a * b if abs(a) == 1 or abs(b) == 1 else _in_range(a * b)


def raised(a: float, exponent: float) -> float:
    """Raise a nonzero number to a power that is real. Overflow is treated as in `times`."""
    return a if exponent == 1 or a == 1 else _in_range(derived(math.pow(a, exponent), a, exponent))


def _in_range(value: float) -> float:
    if abs(value) < sys.float_info.min:
        raise OverflowError
    return tidy(value)


def close(a: float, b: float) -> bool:
    """Return whether two results differ by rounding alone."""
    return math.isclose(a, b, rel_tol=2 * _ROUNDING)


def is_short(value: float) -> bool:
    """Return whether a constant is easy to read."""
    return float(f"{value:.{_SHORT_DIGITS}g}") == value or abs(value) == math.pi
