"""A search's state as plain data, and back. Nothing is pickled, imported or called on the way.

A state is made of numbers, arrays, containers, random generators, NamedTuples, Formulas, `Model`s
and dataclasses. What is frozen, such as a run's settings, is left out and taken from a fresh state.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from inspect import isroutine
from typing import Any

import numpy as np

from sapwood.language.constants import marked, marks_of
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator
from sapwood.search.programs.model import Model

_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox)
}


def pack(value: Any) -> Any:
    """Return what MessagePack can hold. Anything but a simple value becomes `[tag, ...]`."""
    kind = type(value)
    if value is None or kind in (bool, float, str, bytes):
        return value
    if kind is int:
        return ["int", hex(value)]  # A generator's state is wider than MessagePack's integers.
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        tag = "array" if isinstance(value, np.ndarray) else "scalar"
        return [tag, _describe(value.dtype), value.shape, value.tobytes()]
    if kind is np.random.Generator and type(value.bit_generator) in _BIT_GENERATORS.values():
        return ["generator", pack(value.bit_generator.state)]
    if kind is random.Random:
        return ["random", pack(value.getstate())]
    if kind in _CONTAINERS.values():
        return [kind.__name__, list(map(pack, value))]
    if kind is dict:
        return ["dict", [[pack(key), pack(item)] for key, item in value.items()]]
    if _is_named_tuple(kind):
        return ["record", kind.__module__, kind.__name__, list(map(pack, value))]
    if kind is Formula:
        return ["formula", str(value), value.columns, list(map(list, marks_of(value)))]
    if isroutine(value) or (is_dataclass(value) and kind.__dataclass_params__.frozen):
        return ["unchanged"]
    if isinstance(value, Model) or is_dataclass(value):
        return ["model", pack(vars(value))]
    raise ValueError(
        f"A checkpoint cannot hold the model's {kind.__name__}. Keep its state in numbers, arrays, "
        "lists, dicts and a NumPy Generator, or fit without a checkpoint."
    )


def unpack(data: Any, start: Any, operators: Sequence[Operator] = ()) -> Any:
    """Undo `pack`, given a fresh state. Raises ValueError for what `pack` cannot have made."""
    try:
        return _unpack(data, start, operators)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"It holds no state: {error!r}.") from error


def _unpack(data: Any, start: Any, operators: Sequence[Operator] = ()) -> Any:
    """`start` is whatever stands in the same place of a fresh state."""
    if not isinstance(data, list):
        return data
    match data:
        case ["int", digits]:
            return int(digits, 16)
        case ["array" | "scalar" as tag, dtype, shape, bytes(content)]:
            array = np.frombuffer(bytearray(content), _dtype(dtype)).reshape(shape)
            return array if tag == "array" else array[()]
        case ["generator", packed]:
            state = _unpack(packed, None)
            bits = _BIT_GENERATORS[state["bit_generator"]]()
            bits.state = state
            return np.random.Generator(bits)
        case ["random", packed]:
            generator = random.Random()
            generator.setstate(_unpack(packed, None))
            return generator
        case ["dict", pairs]:
            known = start if isinstance(start, dict) else {}
            keyed = ((_unpack(key, None), item) for key, item in pairs)
            return {key: _unpack(item, known.get(key), operators) for key, item in keyed}
        case ["record", module, name, items] if _is_named_tuple(
            kind := vars(sys.modules[module])[name]
        ) and len(items) == len(kind._fields):
            return tuple.__new__(kind, _unpack_each(items, start, operators))
        case ["formula", text, columns, marks]:
            return marked(Formula.parse(text, operators, columns), marks)
        case ["model", attributes] if isinstance(start, Model) or is_dataclass(start):
            model = object.__new__(type(start))
            vars(model).update(_unpack(attributes, vars(start)))
            return model
        case ["unchanged"] if start is not None:
            return start
        case [tag, items] if tag in _CONTAINERS:
            return _CONTAINERS[tag](_unpack_each(items, start, operators))
    raise ValueError(f"it holds an unknown {data[0]}")


def _unpack_each(items: list[Any], start: Any, operators: Sequence[Operator]) -> Iterator[Any]:
    known = iter(start if isinstance(start, list | tuple) else ())
    return (_unpack(item, next(known, None), operators) for item in items)


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _describe(dtype: np.dtype[Any]) -> Any:
    """NumPy's own description drops the alignment, and Numba would compile anew for that type."""
    if dtype.names:
        return {
            "names": dtype.names,
            "formats": [_describe(dtype[name]) for name in dtype.names],
            "aligned": dtype.isalignedstruct,
        }
    return [_describe(dtype.base), dtype.shape] if dtype.shape else dtype.str


def _dtype(description: Any) -> np.dtype[Any]:
    if isinstance(description, dict):
        fields = zip(description["names"], map(_dtype, description["formats"]), strict=True)
        return np.dtype(list(fields), align=description["aligned"])
    if isinstance(description, list):
        return np.dtype((_dtype(description[0]), tuple(description[1])))
    return np.dtype(description)
