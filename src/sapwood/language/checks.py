"""Checks on arguments, and on the fields of an algorithm's settings."""

import math
from dataclasses import fields
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple, NoReturn, get_args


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


class Within(NamedTuple):
    """The bounds of a setting, as in `Annotated[int, Within(1, 100)]`."""

    least: float
    most: float = math.inf


Share = Annotated[float, Within(0, 1)]


class CheckedSettings:
    """A dataclass whose flags, and whose numbers that are `Within` bounds, are checked by name.

    Its module must not postpone annotations, as text would declare neither.
    """

    def __post_init__(self: Any) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if each.type is bool and not isinstance(value, bool):
                self.refuse(each.name, "True or False")
            match get_args(each.type):
                case (kind, Within() as bounds) if not (value is None and isinstance(value, kind)):
                    self.require(each.name, *bounds, whole=float not in (kind, *get_args(kind)))

    def require(self, name: str, least: float, most: float, whole: bool = True) -> None:
        """Refuse a number that is not finite and within the bounds. Keep a plain int or float."""
        value = getattr(self, name)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and least <= value <= most and value < math.inf):
            bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
            self.refuse(name, f"a {'whole ' * whole}number {bounds}")
        vars(self)[name] = int(value) if whole else float(value)

    def refuse(self, name: str, expected: str) -> NoReturn:
        """Raise the error for a setting that is not as `expected`."""
        raise ValueError(f"{type(self).__name__}({name}={getattr(self, name)!r}): give {expected}.")
