"""Bessel's J0 and J1, which Numba lacks. Both work in float64.

Up to |x| = 8 each is a polynomial. Beyond it, each is Hankel's wave
sqrt(2/(pi*x))*(P*cos(w) - Q*sin(w)), where w is x - pi/4 for J0 and x - 3*pi/4 for J1.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sapwood.kernels.floats import like, polynomial, where
from sapwood.kernels.jit import inlined
from sapwood.kernels.trigonometric import cos, sin

_NEAR = 8.0


class _Series(NamedTuple):
    near: tuple[float, ...]
    """(J0(x) - 1)/x^2, or J1(x)/x, in powers of x^2/32 - 1."""
    p: tuple[float, ...]
    """P, in powers of 64/x^2."""
    q: tuple[float, ...]
    """x*Q, likewise."""


# fmt: off
_J0 = _Series(
    near=(
        -0.02981782297313082, 0.058889736951126356, -0.07915440204760084, 0.053901626807923125,
        -0.021452268647181808, 0.005593892214459901, -0.0010317406967228675, 0.00014196824013296,
        -1.5153271721373431e-05, 1.2924616450179044e-06, -9.017421400368428e-08,
        5.244551265366286e-09, -2.5826482664823345e-10, 1.0910646845558117e-11,
        -4.013146955742735e-13, 1.2872003179273387e-14,
    ),
    p=(
        1.0, -0.0010986328124985556, 2.738088361130017e-05, -2.183917728558513e-06,
        3.620184781129259e-07, -1.0229475399421496e-07, 4.339314718568921e-08,
        -2.4185615179408813e-08, 1.4845549354895297e-08, -8.31251965044764e-09,
        3.589369421372812e-09, -1.0029066979633945e-09, 1.3219700423350835e-10,
    ),
    q=(
        -0.12499999999999996, 0.0011444091796747814, -5.544628875314295e-05, 6.590740788524885e-06,
        -1.452991845967423e-06, 5.11982513493863e-07, -2.5831887133138214e-07,
        1.6342829702064716e-07, -1.0887535615406579e-07, 6.40079649036521e-08,
        -2.8444194231938183e-08, 8.088249905489177e-09, -1.078235006428609e-09,
    ),
)
_J1 = _Series(
    near=(
        -0.05814382795599107, 0.08105866038589796, 0.15151665143806636, -0.2595948652859303,
        0.15858376432721838, -0.05474581821284725, 0.012456814392263375, -0.0020290394945704573,
        0.00024949458135972767, -2.404574866003479e-05, 1.8684526037182737e-06,
        -1.196708182234105e-07, 6.43119017895857e-09, -2.943016833829492e-10,
        1.1658971884036515e-11, -4.0037632815796753e-13,
    ),
    p=(
        1.0, 0.001831054687498473, -3.520399323335166e-05, 2.5809939131965017e-06,
        -4.102893385438351e-07, 1.1307073738668152e-07, -4.719167778074151e-08,
        2.6030250382020736e-08, -1.5879522872690333e-08, 8.860855361799285e-09,
        -3.818735305533677e-09, 1.0657770307911482e-09, -1.4038395089577798e-10,
    ),
    q=(
        0.37499999999999994, -0.0016021728515490782, 6.776768637519605e-05, -7.60470254876792e-06,
        1.6239446844997017e-06, -5.60803397495266e-07, 2.791758304659646e-07,
        -1.751070163064977e-07, 1.1606383395683466e-07, -6.803931359190881e-08,
        3.018647452184739e-08, -8.575314163465168e-09, 1.1424577689847677e-09,
    ),
)
# fmt: on


@inlined
def _near(x: Any, series: Any) -> Any:
    return polynomial(2 * (x / _NEAR) ** 2 - 1, series.near)


@inlined
def _far(x: Any, series: Any, cosine: Any, sine: Any) -> Any:
    """Hankel's wave, from sqrt(2) times the cosine and the sine of w."""
    z = (_NEAR / x) ** 2
    wave = polynomial(z, series.p) * cosine - polynomial(z, series.q) / x * sine
    return wave / (math.sqrt(math.pi) * math.sqrt(x))


@inlined
def j0(a: Any) -> Any:
    x = abs(np.float64(a))
    far = _far(x, _J0, cos(x) + sin(x), sin(x) - cos(x))
    return like(a, where(x <= _NEAR, 1 + x * x * _near(x, _J0), far))


@inlined
def j1(a: Any) -> Any:
    x = abs(np.float64(a))
    far = _far(x, _J1, sin(x) - cos(x), -cos(x) - sin(x))
    return like(a, math.copysign(1.0, a) * where(x <= _NEAR, x * _near(x, _J1), far))
