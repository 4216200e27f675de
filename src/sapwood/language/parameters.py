"""Numbers that came from data. A plain float in a formula is exact: typed, or part of the form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self


def _inheriting(name: str) -> Callable[[Parameter, Any], Any]:
    operation = getattr(float, name)

    def method(self: Parameter, other: Any) -> Any:
        result = operation(self, other)
        return derived(result, self, other) if isinstance(result, float) else result

    return method


class Parameter(float):
    """A number that was fitted, or snapped to a simple value that the data allow.

    Arithmetic on a parameter gives a parameter, so a simplified formula still knows its own.
    """

    __slots__ = ("digits", "name", "negated", "snapped")

    name: str
    """Parameters of one name are one constant, written in several places. It may be empty."""
    snapped: bool
    negated: bool
    """Whether this is minus the named constant, as the 2 in `x - 2` is for `c = -2`."""
    digits: int
    """How many significant digits the fit needs, or 0 if that is not known."""

    def __new__(
        cls,
        value: float,
        name: str = "",
        snapped: bool = False,
        negated: bool = False,
        digits: int = 0,
    ) -> Self:
        self = super().__new__(cls, value)
        self.name, self.snapped, self.negated, self.digits = name, snapped, negated, digits
        return self

    @property
    def constant(self) -> float:
        """The value of the named constant."""
        return -float(self) if self.negated else float(self)

    def at(self, constant: float, digits: int = 0) -> Parameter:
        """Return the parameter with another value for its constant."""
        value = -constant if self.negated else constant
        return Parameter(value, self.name, self.snapped, self.negated, digits)

    def __neg__(self) -> Parameter:
        negated = bool(self.name) and not self.negated
        return Parameter(-float(self), self.name, self.snapped, negated, self.digits)

    def __abs__(self) -> Parameter:
        return -self if self < 0 else self

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (float(self), self.name, self.snapped, self.negated, self.digits)

    __add__, __radd__ = _inheriting("__add__"), _inheriting("__radd__")
    __sub__, __rsub__ = _inheriting("__sub__"), _inheriting("__rsub__")
    __mul__, __rmul__ = _inheriting("__mul__"), _inheriting("__rmul__")
    __truediv__, __rtruediv__ = _inheriting("__truediv__"), _inheriting("__rtruediv__")
    __pow__, __rpow__ = _inheriting("__pow__"), _inheriting("__rpow__")  # type: ignore[assignment]


def derived(value: float, *sources: Any) -> float:
    """Return a number that was worked out from others. It is fitted if any of those is."""
    parameters = [source for source in sources if isinstance(source, Parameter)]
    if not parameters:
        return value
    return Parameter(value, snapped=all(parameter.snapped for parameter in parameters))


def is_fitted(node: object) -> bool:
    """Return whether a node is a number that a fit may move."""
    return isinstance(node, Parameter) and not node.snapped


def as_number(value: Any) -> float:
    """Return a plain float, unless the value is a parameter."""
    return value if isinstance(value, Parameter) else float(value)
