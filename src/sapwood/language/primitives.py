"""The typed functions that programs are made of: the built-in ones, and users' own."""

from __future__ import annotations

import inspect
import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

from sapwood.language.operators import SPELLINGS, Operator, resolve_operator
from sapwood.language.outside import is_pure

_IMMUTABLE = (bool, int, float, str)
_ANY = TypeVar("_ANY")


@dataclass(frozen=True, repr=False)
class Primitive:
    """A function with the types that it takes and returns."""

    name: str
    arguments: tuple[Any, ...]
    returns: Any
    template: str
    """A call in Python, with `{0}`, `{1}` and so on for the arguments."""
    function: Callable[..., Any] | None = None
    """What `name` stands for in the template, if it occurs there."""
    lazy: tuple[int, ...] = field(default=(), compare=False)
    """The arguments that may be run never, or more than once."""
    pure: bool = field(default=True, compare=False)
    """It neither reads nor changes anything but its arguments and its result."""

    @property
    def arity(self) -> int:
        return len(self.arguments)

    def __repr__(self) -> str:
        arguments = ", ".join(map(type_name, self.arguments))
        return f"{self.name}({arguments}) -> {type_name(self.returns)}"


def type_name(kind: Any) -> str:
    """A type as it is written in an annotation."""
    return "None" if kind is NoneType else kind.__name__ if isinstance(kind, type) else str(kind)


def _protected_division(a: float, b: float) -> float:
    return a / b if b else 1.0


def _protected_logarithm(a: float) -> float:
    return math.log(abs(a)) if a else 0.0


BOOLEANS = {
    "and": Primitive("and", (bool, bool), bool, "({0} and {1})", lazy=(1,)),
    "or": Primitive("or", (bool, bool), bool, "({0} or {1})", lazy=(1,)),
    "not": Primitive("not", (bool,), bool, "(not {0})"),
    "xor": Primitive("xor", (bool, bool), bool, "({0} != {1})"),
    "nand": Primitive("nand", (bool, bool), bool, "(not ({0} and {1}))", lazy=(1,)),
    "nor": Primitive("nor", (bool, bool), bool, "(not ({0} or {1}))", lazy=(1,)),
}
_IF = Primitive("if", (bool, _ANY, _ANY), _ANY, "({1} if {0} else {2})", lazy=(1, 2))

# How Python writes a formula's operators. The others call `_FUNCTIONS`, `math` or SciPy.
_TEMPLATES = {
    "add": "({0} + {1})",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "div": "({0} / {1})",
    "neg": "(-{0})",
    "square": "({0} ** 2)",
    "lt": "float({0} < {1})",
    "gt": "float({0} > {1})",
    "if": "({1} if {0} > 0 else {2})",
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "pdiv": _protected_division,
    "rlog": _protected_logarithm,
}
_COMPARISONS = {"lt": "({0} < {1})", "gt": "({0} > {1})"}
_ALSO_WHOLE = {"add", "sub", "mul", "neg", "square", "abs", "min", "max", "lt", "gt"}


def from_operator(operator: Operator) -> Primitive:
    """Return a formula's operator as a primitive on floats."""
    name, arguments = operator.name, (float,) * operator.arity
    if name in _TEMPLATES:
        return Primitive(name, arguments, float, _TEMPLATES[name], lazy=(1, 2) * (name == "if"))
    function = operator.function or _FUNCTIONS.get(name) or getattr(math, name, None)
    function = function or _special(name)
    return _call(name + "_" * keyword.iskeyword(name), function, arguments, float, ())


def _special(name: str) -> Callable[[float], float]:
    from scipy import special

    return getattr(special, {"logistic": "expit"}.get(name, name))


def outputs(types: tuple[Any, ...]) -> Primitive:
    """Return the root of a program that has several outputs."""
    template = "(" + "".join(f"{{{k}}}, " for k in range(len(types))) + ")"
    return Primitive("outputs", types, types, template)


def listed(spec: Any) -> list[Any]:
    """Return the items of an `operators` argument, in an order that no hash decides."""
    if isinstance(spec, str):
        return re.findall(r"[^\s,]+", spec)
    if isinstance(spec, set | frozenset):
        return sorted(spec, key=lambda item: getattr(item, "__name__", str(item)))
    return list(spec) if isinstance(spec, Iterable) else [spec]


def declared(item: Any) -> Primitive | Operator:
    """Return what an item of `operators` stands for. One that formulas can use is an Operator."""
    if isinstance(item, str) and item not in SPELLINGS and item in BOOLEANS:
        return BOOLEANS[item]
    if not (inspect.isfunction(inspect.unwrap(item)) or inspect.ismethod(item)):
        return resolve_operator(item)
    primitive = _annotated(item)
    on_floats = set(primitive.arguments) == {float} and primitive.returns is float
    suits_formulas = on_floats and not primitive.lazy and primitive.arity <= 3
    return resolve_operator(item) if suits_formulas else primitive


def instances(item: Primitive | Operator, types: list[Any]) -> list[Primitive]:
    """Return a primitive once for each of a problem's `types` to which it applies."""
    if isinstance(item, Operator) and (item.name != "if" or types == [float]):
        real = from_operator(item)
        if item.name in _COMPARISONS and types != [float]:
            real = replace(real, returns=bool, template=_COMPARISONS[item.name])
        whole = [_substituted(real, float, int)] * (item.name in _ALSO_WHOLE and int in types)
        return whole + [real] * (float in types or not whole)
    primitive = _IF if isinstance(item, Operator) else item
    for kind in (*primitive.arguments, primitive.returns):
        for free in type_variables(kind):
            versions = (_substituted(primitive, free, t) for t in free.__constraints__ or types)
            return [each for version in versions for each in instances(version, types)]
    return [primitive]


def type_variables(kind: Any) -> tuple[Any, ...]:
    """Those in a type, as the T of `T` or of `list[T]`."""
    if isinstance(kind, TypeVar):
        return (kind,)
    return getattr(kind, "__parameters__", ()) if get_origin(kind) else ()


def check_name(name: Any, noun: str) -> None:
    """Refuse a name that Python source cannot hold."""
    if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"{name!r} cannot name a program's {noun}. Use a name that Python allows.")
    if name != (spelling := unicodedata.normalize("NFKC", name)):
        raise ValueError(f"Python reads the {noun} {name!a} as {spelling!a}. Use that name.")


def _substituted(primitive: Primitive, old: Any, new: Any) -> Primitive:
    def changed(kind: Any) -> Any:
        if kind is not old and old in (free := type_variables(kind)):
            return kind[tuple(map(changed, free))]
        return new if kind is old else kind

    *arguments, returns = map(changed, (*primitive.arguments, primitive.returns))
    return replace(primitive, arguments=tuple(arguments), returns=returns)


def _annotated(function: Any) -> Primitive:
    """Read the types. A missing one is float, and `Callable[[], T]` is a lazy T."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError as error:
        raise ValueError(f"The annotations of {function.__name__} fail: {error}.") from error
    arguments: list[Any] = []
    lazy = []
    for parameter in signature.parameters.values():
        required = parameter.default is parameter.empty
        if required and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            kind = parameter.annotation
            if get_origin(kind) is Callable and get_args(kind)[:1] == ([],):
                lazy.append(len(arguments))
                kind = get_args(kind)[1]
            arguments.append(as_type(kind))
    returns = as_type(signature.return_annotation)
    if function.__name__ == "<lambda>":
        resolve_operator(function)  # Explains that it needs a name.
    return _call(function.__name__, function, tuple(arguments), returns, tuple(lazy))


def as_type(annotation: Any) -> Any:
    """Return one spelling of each type."""
    if annotation is inspect.Parameter.empty or getattr(annotation, "__name__", "") == "float64":
        return float
    if (origin := get_origin(annotation)) in (list, tuple, dict, set) and get_args(annotation):
        return origin[tuple(map(as_type, get_args(annotation)))]  # `typing.List` becomes `list`.
    return NoneType if annotation is None else annotation


def _call(
    name: str, function: Any, arguments: tuple[Any, ...], returns: Any, lazy: tuple[int, ...]
) -> Primitive:
    check_name(name, "primitive")
    slots = ", ".join("lambda: " * (k in lazy) + f"{{{k}}}" for k in range(len(arguments)))
    pure = all(kind in _IMMUTABLE for kind in (*arguments, returns)) and is_pure(function)
    return Primitive(name, arguments, returns, f"{name}({slots})", function, lazy, pure)
