"""Users' operators and losses, with the present values of the variables that they read.

Numba freezes a function's global and enclosed variables when it compiles it, and Sapwood compiles
each function object once. So where such a value has changed, a run gets a new function object.
"""

from __future__ import annotations

from dataclasses import replace
from numbers import Number
from types import FunctionType
from typing import Any

import numpy as np

from sapwood.language.operators import Operator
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
    if not isinstance(given, FunctionType) or not (values := _values_read(given)):
        return given
    versions = _VERSIONS.setdefault(given, {})
    return versions.setdefault(fingerprint(values), _copy(given) if versions else given)


def _values_read(function: FunctionType) -> list[Any]:
    values = [function.__globals__.get(name) for name in function.__code__.co_names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    return [value for value in values if isinstance(value, Number | tuple | np.ndarray)]


def _copy(f: FunctionType) -> FunctionType:
    twin = FunctionType(f.__code__, f.__globals__, f.__name__, f.__defaults__, f.__closure__)
    twin.__kwdefaults__ = f.__kwdefaults__
    return twin
