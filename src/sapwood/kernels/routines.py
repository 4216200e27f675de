"""Every operator as a block routine `void(out*, a*, b*, c*, n)`, reached through its address.

Kernels take addresses as data and run them with `call`. So they contain no vector maths of their
own to compile, and their disk cache holds whichever operators a user brings. `out` may be one of
the inputs, and a row's result does not depend on n or on the row's place in the block.
"""

import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

from sapwood.kernels import trigonometric
from sapwood.kernels.custom import as_scalar, compiled_scalar, python_routine
from sapwood.kernels.jit import inlined, kernel
from sapwood.kernels.loops import Loop, call, loop_addresses
from sapwood.kernels.losses import CHARGES, LOSSES
from sapwood.kernels.operators import ROW_BY_ROW, SCALARS
from sapwood.kernels.stand_ins import calls_sin_or_cos, with_fallback, with_stand_ins
from sapwood.language.operators import Operator

__all__ = ["call", "charge_routine", "copy_forms", "forms", "loss_routines", "routines"]

Forms = tuple[int, int, int]
"""A routine on blocks, then its variants that read one number for a or for b. 0 where absent."""

# These cost so little that first spreading a constant over a block would double their time.
_WITH_CONSTANT_FORMS = {"add", "sub", "mul", "div"}
_QUICK = {"sin": trigonometric.quick_sin, "cos": trigonometric.quick_cos}

# Of two threads that built one routine at once, the loser's would be freed while in use.
_building = threading.RLock()


def routines(operators: Iterable[Operator], dtype: DTypeLike) -> NDArray[np.intp]:
    """The address of each operator's routine, valid until the process ends.

    Only those asked for are compiled or loaded.
    """
    return np.array([forms(operator, dtype)[0] for operator in operators], dtype=np.intp)


def forms(operator: Operator, dtype: DTypeLike) -> Forms:
    """The addresses of an operator's routine and of its variants."""
    with _building:
        return _build(operator, np.dtype(dtype))[0]


def copy_forms(dtype: DTypeLike) -> Forms:
    """The routine that copies a block, and its variant that fills a block with one number."""
    with _building:
        return _build_copy(np.dtype(dtype))[0]


def loss_routines(name: str) -> Forms:
    """The addresses of a loss's value, gradient and curvature, in float64."""
    with _building:
        return _build_loss(name)[0]


def charge_routine(name: str) -> int:
    """The address of a loss in `CHARGES`, in float64. Its third input is one number."""
    with _building:
        return _build_charge(name)[0][0]


@cache
def _build_charge(name: str) -> tuple[Forms, object]:
    loops = [Loop(CHARGES[name], 3, constant=2)]
    return _compile(loops, np.dtype(np.float64), cached_as=f"{name}_loss")


@cache
def _build_loss(name: str) -> tuple[Forms, object]:
    loops = [Loop(function, 2) for function in LOSSES[name]]
    return _compile(loops, np.dtype(np.float64), cached_as=f"{name}_loss")


@cache
def _build(operator: Operator, dtype: np.dtype[Any]) -> tuple[Forms, object]:
    """The addresses, and the object that owns the code there."""
    name, arity = operator.name, operator.arity
    if operator.function is not None:
        return _build_own(operator, dtype)
    if name not in SCALARS:
        raise ValueError(f"Operator {name!r} has no function, so it cannot be evaluated.")
    if name in _QUICK:
        loops = [Loop(_QUICK[name], arity, finish=(trigonometric.is_huge, SCALARS[name]))]
    elif name in _WITH_CONSTANT_FORMS:
        loops = [Loop(SCALARS[name], arity, constant) for constant in (None, 0, 1)]
    else:
        loops = [Loop(SCALARS[name], arity, vectorises=name not in ROW_BY_ROW)]
    return _compile(loops, dtype, cached_as=name)


def _build_own(operator: Operator, dtype: np.dtype[Any]) -> tuple[Forms, object]:
    """A user's operator: with vector maths if it compiles so, or as written, or else in Python."""
    function, arity, exact = operator.function, operator.arity, compiled_scalar(operator)
    if exact is None:
        address, owner = python_routine(operator, dtype)
        return (address, 0, 0), owner
    copy = with_stand_ins(function)
    quick = copy and as_scalar(copy, arity)
    if not (quick and calls_sin_or_cos(function)):
        return _compile([Loop(quick or exact, arity)], dtype, cached_as=None)
    both, owner = _compile([Loop(quick, arity), Loop(exact, arity)], dtype, cached_as=None)
    routine = with_fallback(both[0], both[1], dtype)
    return (routine.address, 0, 0), (owner, routine)


@inlined
def _same(a: Any) -> Any:
    return a


@cache
def _build_copy(dtype: np.dtype[Any]) -> tuple[Forms, object]:
    return _compile([Loop(_same, 1), Loop(_same, 1, constant=0)], dtype, cached_as="copy")


def _compile(
    loops: list[Loop], dtype: np.dtype[Any], cached_as: str | None
) -> tuple[Forms, object]:
    """Emit the loops inside a kernel that returns their addresses, so that Numba caches them."""
    addresses = loop_addresses(tuple(loops), numba.from_dtype(dtype))

    def locate() -> tuple[int, ...]:
        return addresses()

    # The disk cache tells these kernels apart by name alone.
    locate.__qualname__ = f"{cached_as or 'custom'}_{dtype.name}"
    owner = kernel(locate, cached=cached_as is not None)
    found = [*owner(), 0, 0]
    return (found[0], found[1], found[2]), owner
