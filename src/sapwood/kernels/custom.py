"""Users' own operators: compiled where Numba can, and called back in Python where it cannot.

Either way the function gets float64 arguments, and is undefined (NaN) where it raises.
"""

import ctypes
import inspect
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from sapwood.kernels.jit import compiled_for, helper
from sapwood.language.operators import Operator

_Routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_ssize_t)
_REAL_TYPES = (numba.types.Float, numba.types.Integer, numba.types.Boolean)


class SlowOperatorWarning(UserWarning):
    """An operator runs in Python, because Numba cannot compile it."""


@dataclass(frozen=True)
class Live:
    """A function that is never compiled, which would freeze the outside values that it reads."""

    function: Any

    def __call__(self, *arguments: float) -> Any:
        return self.function(*arguments)


class _Watch(threading.local):
    errors: list[BaseException] | None = None


_watch = _Watch()


@contextmanager
def raising_operator_errors() -> Iterator[None]:
    """Raise at the end what an operator in Python raised in this thread, Ctrl-C included.

    An exception cannot cross compiled code. Outside this context it becomes NaN and a warning.
    """
    errors: list[BaseException] = []
    outer, _watch.errors = _watch.errors, errors
    try:
        yield
    finally:
        _watch.errors = outer
    if errors:
        raise errors[0]


def as_scalar(function: Any, arity: int) -> Any:
    """A user's function as a helper on either precision, or None if Numba refuses it."""
    double = np.float64
    try:
        if inspect.isfunction(function):
            function = numba.njit(function, error_model="numpy", boundscheck=True, forceinline=True)
        scalar = helper(
            [
                lambda a: function(double(a)),
                lambda a, b: function(double(a), double(b)),
                lambda a, b, c: function(double(a), double(b), double(c)),
            ][arity - 1],
            inline=True,
        )
        signature = compiled_for(scalar, *[numba.float64] * arity).signature
    except Exception:  # Numba's refusals have no common class
        return None
    return scalar if isinstance(signature.return_type, _REAL_TYPES) else None


@cache
def compiled_scalar(operator: Operator) -> Any:
    """`as_scalar` of an operator, with a notice if it is None."""
    if isinstance(operator.function, Live):
        warnings.warn(
            f"{_titled(operator)} reads values from outside itself, which may change, so it runs "
            "in Python. If they are fixed, @numba.njit or default arguments make it much quicker.",
            SlowOperatorWarning,
            stacklevel=2,
        )
        return None
    if scalar := as_scalar(operator.function, operator.arity):
        return scalar
    _try_once(operator)
    warnings.warn(
        f"Numba cannot compile the {operator.noun} {operator.name!r}, so it runs in Python, which "
        "is much slower. To compile, it may use only arithmetic, math and NumPy on numbers.",
        SlowOperatorWarning,
        stacklevel=2,
    )
    return None


def python_routine(operator: Operator, dtype: np.dtype[Any]) -> tuple[int, object]:
    """The address of a routine that calls the operator on each row, and the routine's owner."""
    real = np.ctypeslib.as_ctypes_type(dtype)

    def run(out: int, a: int, b: int, c: int, n: int) -> None:
        results = [math.nan] * n
        try:
            if not _watch.errors:
                inputs = [(real * n).from_address(at)[:] for at in (a, b, c)[: operator.arity]]
                with np.errstate(all="ignore"):
                    results = [_value(operator, row) for row in zip(*inputs, strict=True)]
        except BaseException as error:
            if _watch.errors is None:
                warnings.warn(f"{_titled(operator)} raised {error!r}.", stacklevel=1)
            else:
                _watch.errors.append(error)
        finally:
            (real * n).from_address(out)[:] = results

    routine = _Routine(run)
    return int(ctypes.cast(routine, ctypes.c_void_p).value or 0), routine


def _titled(operator: Operator) -> str:
    return f"{operator.noun.title()} {operator.name!r}"


def _value(operator: Operator, arguments: tuple[float, ...]) -> float:
    try:
        value = operator.function(*arguments)  # type: ignore[misc]
        return math.nan if value is None or isinstance(value, complex) else float(value)
    except (ArithmeticError, ValueError):
        return math.nan


def _try_once(operator: Operator) -> None:
    """Refuse a function that is simply broken, before a search drops all that uses it."""
    arguments = (1.0,) * operator.arity
    try:
        with np.errstate(all="ignore"):
            _value(operator, arguments)
    except Exception as error:
        raise ValueError(
            f"{_titled(operator)} must take {operator.arity} float(s) and "
            f"return one, but on {', '.join(map(str, arguments))} it raised {error!r}."
        ) from error
