"""What a user's function reads besides its arguments, which decides whether it may be frozen."""

from __future__ import annotations

import builtins
import dis
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_MATHEMATICS = ("math", "cmath", "numpy", "operator", "_operator", "scipy")
_ACTING_BUILTINS = (builtins.print, builtins.input, builtins.open, builtins.next)


def values_read(function: Any, seen: set[Any] | None = None) -> Iterator[Any]:
    """Yield the globals and enclosed values that a function reads, or their attributes if it reads
    those, as in `config.K`. The functions among them are followed. Mathematics is left out."""
    seen = set() if seen is None else seen
    function = getattr(function, "py_func", function)  # compiled by Numba
    if not isinstance(function, FunctionType) or function in seen:
        return
    seen.add(function)
    scope = vars(builtins) | function.__globals__
    enclosed = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is still empty.
            enclosed[name] = cell.cell_contents
    for is_global, name, *attributes in _paths(function.__code__):
        if name in (names := scope if is_global else enclosed):
            value = _followed(names[name], attributes)
            if not _is_mathematics(value):
                yield value
                yield from values_read(value, seen)


def is_pure(function: Any) -> bool:
    """Whether a function's value is known to depend on its arguments alone."""
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        return _is_mathematics(function)
    functions = [function, *(getattr(each, "py_func", each) for each in values_read(function))]
    return all(isinstance(each, FunctionType) and not _keeps_state(each) for each in functions)


def _keeps_state(function: FunctionType) -> bool:
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return not all(isinstance(each, int | float | str | None) for each in defaults) or any(
        step.opname in ("STORE_GLOBAL", "IMPORT_NAME") for step in dis.get_instructions(function)
    )


def _paths(code: CodeType) -> list[list[Any]]:
    """Each outside name in the code: whether it is global, the name, and the attributes taken."""
    paths: list[list[Any]] = []
    follows = False
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "STORE_DEREF"):
            paths.append([step.opname == "LOAD_GLOBAL", step.argval])
            follows = True
        elif follows and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1].append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            follows = False
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return paths + [path for each in inner for path in _paths(each)]


def _followed(value: Any, attributes: list[str]) -> Any:
    """Take attributes for as long as they are stored values. No property is run."""
    for attribute in attributes:
        if _is_mathematics(value) and attribute != "random":
            continue
        found = inspect.getattr_static(value, attribute, value)
        if inspect.ismemberdescriptor(found):  # a slot
            found = getattr(value, attribute, value)
        elif hasattr(found, "__get__") and not isinstance(value, ModuleType):
            break
        value = found
    return value


def _is_mathematics(value: Any) -> bool:
    if isinstance(value, ModuleType):
        home = value.__name__
    elif isinstance(value, MethodType) or not callable(value):
        return False
    else:
        home = getattr(value, "__module__", None) or type(value).__module__
        if home == "builtins":
            owner = getattr(value, "__self__", builtins)  # `items.pop` belongs to a list
            return owner is builtins and value not in _ACTING_BUILTINS
    return home.partition(".")[0] in _MATHEMATICS and "random" not in home
