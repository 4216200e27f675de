"""exp, log, tanh and pow without branches, so that a loop over them vectorises.

Each takes float32 or float64. docs/kernels.md gives their errors and the source of the series.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sapwood.kernels.floats import (
    bits,
    by_precision,
    floor,
    from_bits,
    fused,
    in_precision,
    like,
    muladd,
    polynomial,
    where,
)
from sapwood.kernels.jit import inlined


class _Constants(NamedTuple):
    fraction_bits: int
    bias: int
    """Of the exponent field."""
    rounder: float
    """Adding this rounds to a whole number n, and leaves n + 2*bias in the sum's lowest bits."""
    smallest_normal: float
    saturation: float
    """Beyond plus or minus this, exp is infinite or zero."""
    ln2: tuple[float, float]
    """In two parts. The first is short enough for its product with any exponent to be exact."""
    two_thirds: tuple[float, float]
    exp_series: tuple[float, ...]
    """(exp(r) - 1 - r) / r^2, for |r| up to ln(2)/2."""
    log_series: tuple[float, ...]
    """(2*atanh(s) - 2*s) / s^3 in powers of s^2, for |s| up to 3 - 2*sqrt(2)."""
    log_tail_series: tuple[float, ...]
    """(2*atanh(s) - 2*s - 2*s^3/3) / s^5, likewise."""


# fmt: off
_CONSTANTS = in_precision(
    _Constants(
        fraction_bits=23, bias=127, rounder=1.5 * 2**23 + 2 * 127,
        smallest_normal=2.0**-126, saturation=105.0,
        ln2=(0.693145751953125, 1.4286068e-06),
        two_thirds=(0.6666667, -1.9868216e-08),
        exp_series=(0.5, 0.16666576, 0.041666556, 0.008363195, 0.0013926204),
        log_series=(0.66666687, 0.39988777, 0.29580045),
        log_tail_series=(0.40000015, 0.28562236, 0.23048232),
    ),
    _Constants(
        fraction_bits=52, bias=1023, rounder=1.5 * 2**52 + 2 * 1023,
        smallest_normal=2.0**-1022, saturation=746.0,
        ln2=(0.693147180559663, 2.8235290563031577e-13),
        two_thirds=(0.6666666666666666, 3.700743415417188e-17),
        exp_series=(
            0.5, 0.1666666666666667, 0.04166666666666667, 0.00833333333332612,
            0.0013888888888883737, 0.00019841269874873975, 2.480158732558584e-05,
            2.755725533255441e-06, 2.7557273594799413e-07, 2.510524515390137e-08,
            2.0914707069612355e-09,
        ),
        log_series=(
            0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560726,
            0.18182889433757515, 0.15331711346672997, 0.14616576421644387,
        ),
        log_tail_series=(
            0.40000000000000024, 0.2857142857133851, 0.2222222227110069, 0.18181808247814057,
            0.15385574776827135, 0.13285958087797065, 0.1291360960643754,
        ),
    ),
)
# fmt: on
_LOG2_E = 1 / math.log(2)
_SQRT_HALF = math.sqrt(0.5)
_TANH_SATURATION = 40.0  # of twice the argument: from here on tanh rounds to 1


@inlined
def _reduce_exp(x: Any) -> tuple[Any, Any, Any]:
    """Write x as n*ln(2) + high + low. Return `n + rounder`, high (which is exact) and low."""
    k = by_precision(x, _CONSTANTS)
    rounded = muladd(x, _LOG2_E, k.rounder)
    n = rounded - k.rounder
    return rounded, muladd(n, -k.ln2[0], x), n * -k.ln2[1]


@inlined
def _scale(x: Any, rounded: Any) -> Any:
    """x * 2^n, in two steps, since near overflow and among subnormals 2^n itself is no float."""
    k = by_precision(x, _CONSTANTS)
    half = bits(rounded) >> 1
    rest = bits(rounded) - half
    return x * from_bits(x, half << k.fraction_bits) * from_bits(x, rest << k.fraction_bits)


@inlined
def _saturate(x: Any) -> Any:
    limit = by_precision(x, _CONSTANTS).saturation
    x = where(x > limit, limit, x)
    return where(x < -limit, -limit, x)


@inlined
def exp(x: Any) -> Any:
    rounded, high, low = _reduce_exp(_saturate(x))
    r = high + low
    series = polynomial(r, by_precision(x, _CONSTANTS).exp_series)
    return _scale(muladd(r * r, series, r) + like(x, 1), rounded)


@inlined
def tanh(x: Any) -> Any:
    """t / (t + 2), where t = exp(2*|x|) - 1 is formed without cancellation."""
    k = by_precision(x, _CONSTANTS)
    twice = abs(x + x)
    rounded, high, low = _reduce_exp(where(twice > _TANH_SATURATION, _TANH_SATURATION, twice))
    r = high + low
    power = from_bits(x, (bits(rounded) - k.bias) << k.fraction_bits)
    t = muladd(power, muladd(r * r, polynomial(r, k.exp_series), r), power - like(x, 1))
    return math.copysign(t / (t + like(x, 2)), x)


@inlined
def _reduce_log(x: Any) -> tuple[Any, Any]:
    """Write a positive x as 2^n * (1 + f), with 1 + f within a factor sqrt(2) of 1. Return n, f."""
    k = by_precision(x, _CONSTANTS)
    one, shift = like(x, 1), like(x, 1 << k.fraction_bits)
    subnormal = x < k.smallest_normal
    lowest = bits(like(x, _SQRT_HALF))
    word = bits(where(subnormal, x * shift, x)) + (bits(one) - lowest)
    f = from_bits(x, (word & ((1 << k.fraction_bits) - 1)) + lowest) - one
    # Placed in the lowest bits of `shift`, the exponent field becomes a float without a conversion,
    # which AVX2 lacks for 64-bit integers.
    field = (word >> k.fraction_bits) & (2 * k.bias + 1)
    origin = shift + like(x, k.bias)
    origin = where(subnormal, origin + like(x, k.fraction_bits), origin)
    return from_bits(x, bits(shift) | field) - origin, f


@inlined
def _log_or_limit(x: Any, value: Any) -> Any:
    """`value` for a positive, finite x. For any other, its logarithm."""
    value = where(x < np.inf, value, x)
    return where(x <= 0, where(x == 0, like(x, -np.inf), np.nan), value)


@inlined
def log(x: Any) -> Any:
    """log(1 + f) = 2*atanh(s) with s = f/(2 + f), and 2*s = f - s*f."""
    k = by_precision(x, _CONSTANTS)
    n, f = _reduce_log(x)
    s = f / (f + like(x, 2))
    z = s * s
    small = muladd(s, muladd(z, polynomial(z, k.log_series), -f), n * k.ln2[1])
    return _log_or_limit(x, muladd(n, k.ln2[0], f + small))


@inlined
def _add_exactly(larger: Any, smaller: Any) -> tuple[Any, Any]:
    """The rounded sum and its rounding error."""
    total = larger + smaller
    return total, (larger - total) + smaller


@inlined
def _long_log(x: Any) -> tuple[Any, Any]:
    """log(x) in two parts, since pow magnifies its error up to a thousandfold."""
    k = by_precision(x, _CONSTANTS)
    n, f = _reduce_log(x)
    s = f / (f + like(x, 2))
    twice_s_low = fused(-s, f, f - (s + s)) * (like(x, 1) - s)
    z = s * s
    cube = z * s
    cube_low = muladd(fused(s, s, -z), s, fused(z, s, -cube))
    cubic = cube * k.two_thirds[0]
    low = fused(cube, k.two_thirds[0], -cubic) + cube_low * k.two_thirds[0]
    low = muladd(cube, muladd(z, polynomial(z, k.log_tail_series), k.two_thirds[1]), low)
    low += muladd(muladd(z, z, z), twice_s_low, twice_s_low)
    high, first_error = _add_exactly(s + s, cubic)
    high, second_error = _add_exactly(n * k.ln2[0], high)
    high, low = _add_exactly(high, muladd(n, k.ln2[1], low + first_error + second_error))
    return _log_or_limit(x, high), low


@inlined
def _long_exp(x: Any, x_low: Any) -> Any:
    """exp(x + x_low), near enough that a result which is a float, such as 3^3, comes out exact."""
    k = by_precision(x, _CONSTANTS)
    rounded, high, low = _reduce_exp(_saturate(x))
    r, r_low = _add_exactly(high, low + where(abs(x) < k.saturation, x_low, 0))
    leading, error = _add_exactly(like(x, 1), r)
    rest = muladd(r * r, polynomial(r, k.exp_series), muladd(r_low, leading, error))
    return _scale(leading + rest, rounded)


@inlined
def power(x: Any, y: Any) -> Any:
    """x^y, with the special cases of C's pow."""
    high, low = _long_log(abs(x))
    product = y * high
    size = _long_exp(product, muladd(y, low, fused(y, high, -product)))
    size = where((abs(x) == 1) | (y == 0), 1, size)
    whole, half = floor(y) == y, y * like(x, 0.5)
    signed = where(whole & (floor(half) != half), math.copysign(size, x), size)
    return where((x < 0) & (x > -np.inf) & ~whole, np.nan, signed)
