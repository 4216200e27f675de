"""What each built-in operator means, as a compiled function of float32 or float64 scalars.

Infinities and NaN follow IEEE 754: a comparison with NaN is false, and min and max hand it on.
"""

import math
from typing import Any

from sapwood.kernels import bessel, exponential, trigonometric
from sapwood.kernels.floats import like, where
from sapwood.kernels.jit import inlined


@inlined
def add(a: Any, b: Any) -> Any:
    return a + b


@inlined
def subtract(a: Any, b: Any) -> Any:
    return a - b


@inlined
def multiply(a: Any, b: Any) -> Any:
    return a * b


@inlined
def divide(a: Any, b: Any) -> Any:
    return a / b


@inlined
def negate(a: Any) -> Any:
    return -a


@inlined
def square(a: Any) -> Any:
    return a * a


@inlined
def square_root(a: Any) -> Any:
    return math.sqrt(a)


@inlined
def absolute(a: Any) -> Any:
    return abs(a)


@inlined
def minimum(a: Any, b: Any) -> Any:
    return where((a < b) | (a != a), a, b)


@inlined
def maximum(a: Any, b: Any) -> Any:
    return where((a > b) | (a != a), a, b)


@inlined
def less(a: Any, b: Any) -> Any:
    return where(a < b, like(a, 1), 0)


@inlined
def greater(a: Any, b: Any) -> Any:
    return less(b, a)


@inlined
def choose(condition: Any, a: Any, b: Any) -> Any:
    return where(condition > 0, a, b)


@inlined
def protected_divide(a: Any, b: Any) -> Any:
    return where(b == 0, 1, a / b)


@inlined
def protected_log(a: Any) -> Any:
    return where(a == 0, 0, exponential.log(abs(a)))


@inlined
def tan(a: Any) -> Any:
    return math.tan(a)


@inlined
def cosh(a: Any) -> Any:
    """From the root of exp(|a|), which itself overflows before the result does."""
    half = like(a, 0.5)
    root = exponential.exp(abs(a) * half)
    return maximum(half * root * root + half / (root * root), like(a, 1))


@inlined
def sinh(a: Any) -> Any:
    return exponential.tanh(a) * cosh(a)


@inlined
def logistic(a: Any) -> Any:
    small = exponential.exp(-abs(a))
    return where(a < 0, small, 1) / (like(a, 1) + small)


@inlined
def erf(a: Any) -> Any:
    return math.erf(a)


@inlined
def gamma(a: Any) -> Any:
    return math.gamma(a)


SCALARS: dict[str, Any] = {
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "div": divide,
    "neg": negate,
    "square": square,
    "sqrt": square_root,
    "pow": exponential.power,
    "exp": exponential.exp,
    "log": exponential.log,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tanh": exponential.tanh,
    "asin": trigonometric.asin,
    "acos": trigonometric.acos,
    "atan": trigonometric.atan,
    "abs": absolute,
    "min": minimum,
    "max": maximum,
    "lt": less,
    "gt": greater,
    "if": choose,
    "pdiv": protected_divide,
    "rlog": protected_log,
    "tan": tan,
    "sinh": sinh,
    "cosh": cosh,
    "logistic": logistic,
    "erf": erf,
    "gamma": gamma,
    "j0": bessel.j0,
    "j1": bessel.j1,
}
"""By the names in `sapwood.language.operators.OPERATORS`."""
ROW_BY_ROW = {"tan", "erf", "gamma", "j0", "j1"}
"""These call the C library, and so do not vectorise."""
