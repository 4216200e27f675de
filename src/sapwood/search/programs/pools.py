"""The values that constants may take.

A model sees only a number from 0 to 1 for each constant, and a pool says which value that stands
for. So every model draws and tunes constants of any type.
"""

from __future__ import annotations

import copy
import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sapwood.language.checks import SettingError
from sapwood.language.primitives import as_type, type_name

# A function is called this often at the start, and a run's seed chooses among its values.
DRAWS = 1000
_EXPECTED = "True, False, a list of values, a range, a pair (low, high) or a function"


@dataclass(frozen=True)
class Pool:
    """Values to choose among or, if `real`, the quantiles of a distribution, in rising order."""

    values: Sequence[Any]
    real: bool = False

    def value(self, code: float) -> Any:
        """Return the value for a model's number. Without any values, that is the number itself."""
        if not self.values:
            return code
        code, count = min(max(code, 0.0), 1.0), len(self.values)
        if not self.real:
            return copy.deepcopy(self.values[min(int(code * count), count - 1)])
        place = min(int(code * (count - 1)), count - 2)
        low, high = self.values[place : place + 2]
        value = low + (high - low) * (code * (count - 1) - place)
        return min(max(float(f"{value:.12g}"), self.values[0]), self.values[-1])

    def code(self, value: Any) -> float:
        """Undo `value`."""
        if not self.values:
            return float(value)
        count = len(self.values)
        if self.real and self.values[0] <= value <= self.values[-1]:
            return float(np.interp(value, self.values, range(count))) / (count - 1)
        if self.real or value not in self.values:
            raise ValueError(f"The constant {value!r} is not among those that `constants` allows.")
        return (self.values.index(value) + 0.5) / count

    def rounded(self, code: float) -> float:
        """Return the one number that stands for the same value as `code`."""
        if not self.values:
            return code
        code, count = min(max(code, 0.0), 1.0), len(self.values)
        return code if self.real else (min(int(code * count), count - 1) + 0.5) / count


ANY_REAL = Pool((), real=True)


def pools_of(spec: Any) -> dict[Any, Pool]:
    """Return the pool of each type, for a `constants` argument."""
    if isinstance(spec, bool | np.bool_ | int | None) and spec in (True, False, None):
        return {float: ANY_REAL} if spec else {}
    if isinstance(spec, Mapping):
        given = {as_type(kind): each for kind, each in spec.items() if each is not False}
        if kinds := [kind for kind, each in given.items() if each is True and kind is not float]:
            raise SettingError("constants", spec, f"a list or a range for {type_name(kinds[0])}")
        return {kind: ANY_REAL if each is True else _pool(each) for kind, each in given.items()}
    pool = _pool(spec)
    if pool.real or isinstance(pool.values, range):
        return {float if pool.real else int: pool}
    types = dict.fromkeys(map(type, pool.values))
    return {kind: Pool([v for v in pool.values if type(v) is kind]) for kind in types}


def as_floats(pools: dict[Any, Pool]) -> dict[Any, Pool]:
    """Move whole numbers to the pool of floats, for a problem that has no type `int`."""
    if int not in pools:
        return pools
    whole, others = pools[int], {kind: pool for kind, pool in pools.items() if kind is not int}
    if float not in pools:
        return others | {float: whole}
    if pools[float].real:
        raise ValueError("`constants` has whole numbers, but no primitive takes an int.")
    return others | {float: Pool([*whole.values, *pools[float].values])}


def _pool(spec: Any) -> Pool:
    if callable(spec):
        generator = [np.random.default_rng(0)] if _takes_argument(spec) else []
        values = [_plain(spec(*generator)) for _ in range(DRAWS)]
        if {*map(type, values)} == {float} and len(set(values)) > DRAWS // 2:
            return Pool(sorted(_finite(values, spec)), real=True)
        return Pool(sorted(values) if {*map(type, values)} == {int} else _finite(values, spec))
    if isinstance(spec, tuple) and len(spec) == 2 and all(isinstance(v, Real) for v in spec):
        if not spec[0] < spec[1]:
            raise SettingError("constants", spec, "a pair (low, high) with low below high")
        return Pool(_finite([float(spec[0]), float(spec[1])], spec), real=True)
    if not isinstance(spec, list | tuple | range | set | np.ndarray) or not len(spec):
        raise SettingError("constants", spec, _EXPECTED)
    if isinstance(spec, range):
        return Pool(spec)
    values = sorted(spec, key=repr) if isinstance(spec, set) else list(spec)
    return Pool(_finite(list(map(_plain, values)), spec))


def _takes_argument(function: Any) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        return False
    return any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _finite(values: list[Any], spec: Any) -> list[Any]:
    if any(isinstance(value, float) and not math.isfinite(value) for value in values):
        raise SettingError("constants", spec, "finite numbers")
    return values
