"""The operator table, and the choice of a subset of it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

MAX_ARITY = 3


@dataclass(frozen=True, repr=False)
class Operator:
    """A function that formulas may use.

    >>> cube = Operator("cube", 1, lambda x: x * x * x)
    """

    name: str
    arity: int
    function: Callable[..., float] | None = None
    _: KW_ONLY
    symbol: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise ValueError(f"An operator's name must be an identifier, not {self.name!r}.")
        if not (isinstance(self.arity, int) and 1 <= self.arity <= MAX_ARITY):
            raise ValueError(
                f"Operator {self.name!r} must take 1 to {MAX_ARITY} arguments, not {self.arity!r}."
            )
        if self.function is not None and not callable(self.function):
            raise TypeError(f"Operator {self.name!r} needs a function, not {self.function!r}.")
        if self.name in OPERATORS:
            raise ValueError(
                f"{self.name!r} is a built-in operator. Pass the text {self.name!r} to use it, "
                f"or give yours another name: Operator('my_{self.name}', {self.arity}, function)."
            )

    def wrong_count(self, count: int) -> str:
        """Say that `count` is not the number of arguments that the operator takes."""
        return f"{self.name} takes {self.arity} argument{'s' * (self.arity > 1)}, not {count}"

    def __repr__(self) -> str:
        return f"Operator({self.name!r}, {self.arity})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        if OPERATORS.get(self.name) is self:
            return resolve_operator, (self.name,)
        return super().__reduce_ex__(protocol)


OperatorLike = str | Operator | Callable[..., float]
OperatorSpec = OperatorLike | Iterable[OperatorLike]

OPERATORS: dict[str, Operator] = {}
OPERATORS.update(
    {
        o.name: o
        for o in [
            Operator("add", 2, symbol="+"),
            Operator("sub", 2, symbol="-"),
            Operator("mul", 2, symbol="*"),
            Operator("div", 2, symbol="/"),
            Operator("neg", 1),
            Operator("square", 1),
            Operator("sqrt", 1),
            Operator("pow", 2, symbol="^"),
            *(
                Operator(n, 1)
                for n in ["exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan", "abs"]
            ),
            Operator("min", 2),
            Operator("max", 2),
            Operator("lt", 2, symbol="<"),
            Operator("gt", 2, symbol=">"),
            Operator("if", 3),
            Operator("pdiv", 2, symbol="%"),
            Operator("rlog", 1),
        ]
    }
)

_NOT_BY_DEFAULT = {"min", "max", "lt", "gt", "if", "pdiv", "rlog"}
DEFAULT_OPERATORS = tuple(o for o in OPERATORS.values() if o.name not in _NOT_BY_DEFAULT)

SPELLINGS: dict[str, Operator] = {
    **OPERATORS,
    **{o.symbol: o for o in OPERATORS.values() if o.symbol},
    "**": OPERATORS["pow"],
    "ln": OPERATORS["log"],
    "arcsin": OPERATORS["asin"],
    "arccos": OPERATORS["acos"],
    "arctan": OPERATORS["atan"],
}
"""Every name and symbol by which a built-in operator may be asked for."""


def resolve_operator(item: OperatorLike) -> Operator:
    """Return the operator for a name, a symbol or a plain function."""
    if isinstance(item, Operator):
        return item
    if isinstance(item, str):
        if item not in SPELLINGS:
            raise ValueError(f"Unknown operator {item!r}. Choose from: {', '.join(OPERATORS)}.")
        return SPELLINGS[item]
    if callable(item):
        return _from_function(item)
    raise TypeError(f"An operator is a name, a symbol, a function or an Operator, not {item!r}.")


def resolve_operators(spec: OperatorSpec | None) -> tuple[Operator, ...]:
    """Return the operators that `spec` asks for, once each and in its order.

    `spec` is a sequence of names, symbols, functions and Operators, or one string with commas or
    spaces between names. None gives the default operators.
    """
    if spec is None:
        return DEFAULT_OPERATORS
    if isinstance(spec, str):
        spec = re.findall(r"[^\s,]+", spec)
    operators = [resolve_operator(o) for o in (spec if isinstance(spec, Iterable) else [spec])]
    if isinstance(spec, set | frozenset):  # a seed must give one result, whatever the hashes
        operators.sort(key=lambda operator: operator.name)
    by_name: dict[str, Operator] = {}
    for operator in operators:
        if by_name.setdefault(operator.name, operator) != operator:
            raise ValueError(f"Two different operators are named {operator.name!r}. Rename one.")
    return tuple(by_name.values())


def _from_function(function: Callable[..., float]) -> Operator:
    name = getattr(function, "__name__", "")
    advice = "Pass Operator(name, arity, function) instead."
    if not name.isidentifier():
        raise ValueError(f"The operator {function!r} has no name to print. {advice}")
    if hasattr(function, "nin"):  # a NumPy ufunc
        return Operator(name, function.nin, function)
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise ValueError(f"Cannot tell how many arguments {name!r} takes. {advice}") from None
    required = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return Operator(name, len(required), function)
