"""Checks on the fields of an algorithm's settings."""

import math
from numbers import Integral, Real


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
        right_type = isinstance(getattr(self, name), kind) and not isinstance(value, bool)
        if not (right_type and least <= value <= most and value < math.inf):
            bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ValueError(f"{type(self).__name__}({name}={value!r}): give {noun} {bounds}.")
