"""Checks on arguments, and on the fields of an algorithm's settings."""

import math
from numbers import Integral, Real
from typing import Any


class SettingError(ValueError):
    """An argument's value is not valid. The command restates it with the name of its flag."""

    def __init__(self, name: str, value: Any, expected: str) -> None:
        super().__init__(name, value, expected)
        self.name = name

    def __str__(self) -> str:
        return "{}={!r} is not valid. Use {}.".format(*self.args)


def is_whole(value: Any, least: int) -> bool:
    """Accept 1e6 as well as 1000000, since that is how people write budgets."""
    return isinstance(value, Real) and least <= float(value) < math.inf and value % 1 == 0


def whole_number(name: str, value: Any, least: int) -> int:
    """Return an argument as an int, or refuse it by name."""
    if not is_whole(value, least):
        raise SettingError(name, value, f"a whole number of at least {least}")
    return int(value)


class CheckedSettings:
    """Lets a settings class refuse a bad field by name."""

    def require_integer(self, name: str, least: int, most: float = math.inf) -> None:
        """Refuse a setting that is not a whole number within the bounds."""
        self._require(name, Integral, "a whole number", least, most)

    def require_number(self, name: str, least: float, most: float = math.inf) -> None:
        """Refuse a setting that is not a finite number within the bounds."""
        self._require(name, Real, "a number", least, most)

    def require_flag(self, name: str) -> None:
        """Refuse a setting that is neither True nor False."""
        if not isinstance(value := getattr(self, name), bool):
            raise ValueError(f"{type(self).__name__}({name}={value!r}): give True or False.")

    def _require(self, name: str, kind: type, noun: str, least: float, most: float) -> None:
        value = getattr(self, name)
        right_type = isinstance(value, kind) and not isinstance(value, bool)
        if not (right_type and least <= value <= most and value < math.inf):
            bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ValueError(f"{type(self).__name__}({name}={value!r}): give {noun} {bounds}.")
