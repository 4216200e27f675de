"""sin, cos and their inverses without branches, so that a loop over them vectorises.

Each takes float32 or float64. docs/kernels.md gives their errors and the source of the series.
"""

import math
from typing import Any, NamedTuple

from sapwood.kernels.floats import (
    bits,
    by_precision,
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
    sign_bit: int
    rounder: float
    """Adding this rounds to a whole number, and leaves it in the sum's lowest bits."""
    huge: float
    """Up to here, three parts of pi/2 are enough to reduce an angle."""
    half_pi: tuple[float, float, float]
    sin_series: tuple[float, ...]
    """(sin(r) - r) / r^3 in powers of r^2, for |r| up to a little over pi/4."""
    cos_series: tuple[float, ...]
    """(cos(r) - 1) / r^2, likewise."""
    atan_series: tuple[float, ...]
    """(atan(r) - r) / r^3 in powers of r^2, for |r| up to tan(pi/8)."""
    asin_series: tuple[float, ...]
    """(asin(r) - r) / r^3 in powers of r^2, for |r| up to 1/2."""


# fmt: off
_CONSTANTS = in_precision(
    _Constants(
        sign_bit=31, rounder=1.5 * 2**23, huge=2.0**20,
        half_pi=(1.5707964, -4.371139e-08, -1.7151245e-15),
        sin_series=(-0.16666664, 0.008332605, -0.00019558503),
        cos_series=(-0.5, 0.041666646, -0.001388727, 2.4424615e-05),
        atan_series=(-0.3333333, 0.1999954, -0.14263946, 0.107436314, -0.06451597),
        asin_series=(0.16666673, 0.07498855, 0.04500138, 0.026554542, 0.038085025),
    ),
    _Constants(
        sign_bit=63, rounder=1.5 * 2**52, huge=2.0**40,
        half_pi=(1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33),
        sin_series=(
            -0.16666666666666666, 0.008333333333330943, -0.00019841269836749306,
            2.755731609774643e-06, -2.5051130843612892e-08, 1.591805716713196e-10,
        ),
        cos_series=(
            -0.5, 0.04166666666666664, -0.0013888888888880754, 2.480158729367724e-05,
            -2.755731556071044e-07, 2.0875885845675798e-09, -1.1367946064214072e-11,
        ),
        atan_series=(
            -0.3333333333333333, 0.19999999999995513, -0.1428571428466518, 0.11111111015146714,
            -0.0909090457366906, 0.07692183087342026, -0.06664509989818045, 0.058581362519061465,
            -0.05085383488842831, 0.03922974453661223, -0.019174543572021332,
        ),
        asin_series=(
            0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247,
            0.02237217294214989, 0.017352392720869973, 0.013971212973552933, 0.011479177415184906,
            0.01032281435018578, 0.005457506718640358, 0.01740087944269402, -0.014851887071247204,
            0.028757851367421566,
        ),
    ),
)
# fmt: on
_TAN_PI_8 = math.tan(math.pi / 8)
_TAN_3_PI_8 = math.tan(3 * math.pi / 8)


@inlined
def is_huge(x: Any) -> Any:
    """Whether x is a finite angle too large for `quick_sin` and `quick_cos`."""
    return (abs(x) > by_precision(x, _CONSTANTS).huge) & (abs(x) < math.inf)


@inlined
def _shifted_sin(x: Any, quarter_turns: int, sign: int) -> Any:
    """sin(|x| + quarter_turns*pi/2), negated if the bits `sign` are those of a negative float."""
    k = by_precision(x, _CONSTANTS)
    rounded = muladd(abs(x), 2 / math.pi, k.rounder)
    minus_n = k.rounder - rounded
    r = fused(minus_n, k.half_pi[0], abs(x))
    r = fused(minus_n, k.half_pi[1], r)
    r = fused(minus_n, k.half_pi[2], r)
    z = r * r
    sine = muladd(r * z, polynomial(z, k.sin_series), r)
    cosine = muladd(z, polynomial(z, k.cos_series), 1)
    quadrant = bits(rounded) + quarter_turns
    value = where((quadrant & 1) == 0, sine, cosine)
    flip = (sign ^ (quadrant << (k.sign_bit - 1))) & (1 << k.sign_bit)
    return where(is_huge(x), x, from_bits(x, bits(value) ^ flip))


@inlined
def quick_sin(x: Any) -> Any:
    """sin(x), except that a huge x is returned as it is, for `sin` to finish."""
    return _shifted_sin(x, 0, bits(x))


@inlined
def quick_cos(x: Any) -> Any:
    """cos(x), except that a huge x is returned as it is, for `cos` to finish."""
    return _shifted_sin(x, 1, 0)


@inlined
def sin(x: Any) -> Any:
    return math.sin(x) if is_huge(x) else quick_sin(x)


@inlined
def cos(x: Any) -> Any:
    return math.cos(x) if is_huge(x) else quick_cos(x)


@inlined
def _add_right_angles(x: Any, count: Any) -> Any:
    """x + count*pi/2, where count is 0, 1/2, 1 or 2."""
    half_pi = by_precision(x, _CONSTANTS).half_pi
    return muladd(count, half_pi[0], muladd(count, half_pi[1], x))


@inlined
def atan(x: Any) -> Any:
    """atan(r) plus 0, pi/4 or pi/2, whichever is nearest."""
    a, one = abs(x), like(x, 1)
    middle, far = a > like(x, _TAN_PI_8), a > like(x, _TAN_3_PI_8)
    r = where(far, -one, where(middle, a - one, a)) / where(far, a, where(middle, a + one, one))
    z = r * r
    angle = muladd(r * z, polynomial(z, by_precision(x, _CONSTANTS).atan_series), r)
    count = where(far, one, where(middle, like(x, 0.5), 0))
    return math.copysign(_add_right_angles(angle, count), x)


@inlined
def _reduced_asin(x: Any) -> tuple[Any, Any]:
    """Whether |x| is over 1/2, and acos(|x|) if it is, or asin(|x|) if not."""
    a = abs(x)
    outer = a > 0.5
    z = where(outer, muladd(a, -0.5, 0.5), a * a)
    r = where(outer, like(x, 2) * math.sqrt(z), a)
    return outer, muladd(r * z, polynomial(z, by_precision(x, _CONSTANTS).asin_series), r)


@inlined
def asin(x: Any) -> Any:
    outer, angle = _reduced_asin(x)
    return math.copysign(where(outer, _add_right_angles(-angle, like(x, 1)), angle), x)


@inlined
def acos(x: Any) -> Any:
    outer, angle = _reduced_asin(x)
    angle = math.copysign(angle, x)
    count = where(outer, where(x < 0, like(x, 2), 0), 1)
    return _add_right_angles(where(outer, angle, -angle), count)
