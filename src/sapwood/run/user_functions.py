"""Users' operators and losses, with the present values of the variables that they read.

Numba freezes a function's global and enclosed variables when it compiles it, and Sapwood compiles
each function object once. So where such a value has changed, a run gets a new function object.
"""

from __future__ import annotations

from dataclasses import replace
from types import FunctionType
from typing import Any

from sapwood.kernels.custom import Live
from sapwood.language.operators import Operator
from sapwood.language.outside import is_pure
from sapwood.run.fingerprints import fingerprint

_VERSIONS: dict[FunctionType, dict[str, FunctionType]] = {}
"""For each function, the object that stands for it under each fingerprint of those values."""


def up_to_date(given: Any) -> Any:
    """Return an `operators` or a `loss` argument, with a copy of each function that needs one."""
    if isinstance(given, list | tuple | set | frozenset):
        items = list(map(up_to_date, given))
        return type(given)(items) if items != list(given) else given
    if isinstance(given, Operator):
        function = up_to_date(given.function)
        return given if function is given.function else replace(given, function=function)
    if not isinstance(given, FunctionType) or is_pure(given):
        return given
    versions = _VERSIONS.setdefault(given, {})
    return versions.setdefault(fingerprint(given), _copy(given) if versions else given)


def live(operator: Operator) -> Operator:
    """Return an operator for `evolve`, in which a fitness may change what the function reads."""
    function = operator.function
    is_frozen_safely = not isinstance(function, FunctionType) or is_pure(function)
    return operator if is_frozen_safely else replace(operator, function=Live(function))


def _copy(f: FunctionType) -> FunctionType:
    twin = FunctionType(f.__code__, f.__globals__, f.__name__, f.__defaults__, f.__closure__)
    twin.__kwdefaults__ = f.__kwdefaults__
    return twin
