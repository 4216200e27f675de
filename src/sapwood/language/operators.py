"""The operator table, and the choice of a subset of it."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from sapwood.language import interval_rules as rules
from sapwood.language.interval_rules import Interval
from sapwood.language.operator_forms import (
    calls,
    comparison,
    extreme,
    in_scipy,
    later,
    named,
    sql_choice,
)

MAX_ARITY = 3
TARGETS = ("python", "c", "sql", "excel", "torch", "jax", "latex", "sympy")


@dataclass(frozen=True, repr=False)
class Operator:
    """A function that formulas may use.

    >>> cube = Operator("cube", 1, lambda x: x * x * x, forms={"c": "pow({0}, 3)"})

    `function` computes a user's operator on floats. The rest is optional:

    - `forms` says how to export it: for each target a template with `{0}`, `{1}` and `{2}` for
      the arguments, or for "sympy" a function of SymPy expressions.
    - `interval` takes an Interval for each argument and returns bounds on the result.
    - `domain` takes the same and says whether the operator is defined throughout. Without it, an
      operator that has an interval rule counts as defined everywhere.
    - `partials` has its derivative in each argument, as a formula of the arguments `a`, `b` and `c`
      and of its value `v`: `("3*a^2",)`. Without them, fits take differences.

    For simplifying, a built-in operator may have `of_number`, its value in plain Python, and
    `parity`, which is -1 if it is odd and 1 if it is even.
    """

    noun: ClassVar[str] = "operator"

    name: str
    arity: int
    function: Callable[..., float] | None = None
    _: KW_ONLY
    symbol: str | None = field(default=None, compare=False)
    forms: Mapping[str, Any] = field(default_factory=dict, compare=False)
    interval: Callable[..., Interval] | None = field(default=None, compare=False)
    domain: Callable[..., bool] | None = field(default=None, compare=False)
    partials: tuple[str, ...] = field(default=(), compare=False)
    of_number: Callable[[float], float] | None = field(default=None, compare=False)
    parity: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise ValueError(f"An operator's name must be an identifier, not {self.name!r}.")
        if not (isinstance(self.arity, int) and 1 <= self.arity <= MAX_ARITY):
            raise ValueError(
                f"Operator {self.name!r} must take 1 to {MAX_ARITY} arguments, not {self.arity!r}."
            )
        if self.function is not None and not callable(self.function):
            raise TypeError(f"Operator {self.name!r} needs a function, not {self.function!r}.")
        if self.partials and not (
            isinstance(self.partials, tuple) and len(self.partials) == self.arity
        ):
            raise ValueError(f"Operator {self.name!r} needs a tuple of {self.arity} partials.")
        for target, form in self.forms.items():
            if target not in TARGETS or not (
                callable(form) if target == "sympy" else isinstance(form, str)
            ):
                raise ValueError(
                    f"Operator {self.name!r} has the form {target!r}: {form!r}. Give a function "
                    f"for 'sympy', or a template for one of: {', '.join(TARGETS[:-1])}."
                )
        if self.name in RESERVED:
            raise ValueError(
                f"{self.name!r} is a built-in operator. Pass the text {self.name!r} to use it, "
                f"or give yours another name: Operator('my_{self.name}', {self.arity}, function)."
            )

    @property
    def is_builtin(self) -> bool:
        """Whether the operator is one of `OPERATORS`."""
        return OPERATORS.get(self.name) is self

    def enclose(self, *arguments: Interval) -> Interval:
        """Return bounds on the operator's value, wherever it is defined."""
        if self.interval is None:
            return rules.EVERYTHING
        result = self.interval(*arguments)
        return result if isinstance(result, Interval) else Interval(*result)

    def is_defined(self, *arguments: Interval) -> bool:
        """Return whether the operator is known to be defined on all of the intervals."""
        return self.domain(*arguments) if self.domain else self.interval is not None

    def wrong_count(self, count: int) -> str:
        """Say that `count` is not the number of arguments that the operator takes."""
        return f"{self.name} takes {self.arity} argument{'s' * (self.arity > 1)}, not {count}"

    def __repr__(self) -> str:
        return f"Operator({self.name!r}, {self.arity})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.is_builtin:
            return resolve_operator, (self.name,)
        return super().__reduce_ex__(protocol)


OperatorLike = str | Operator | Callable[..., float]
OperatorSpec = OperatorLike | Iterable[OperatorLike]

OPERATORS: dict[str, Operator] = {}
"""The built-in operators, in a fixed order."""
RESERVED: set[str] = set()
"""The names that no user's operator may take: all but those of the special functions."""


def _define(name: str, *partials: str, **details: Any) -> None:
    OPERATORS[name] = Operator(name, len(partials), partials=partials, **details)
    RESERVED.add(name)


def _special(name: str, of_number: Callable[[float], float], partial: str, **details: Any) -> None:
    """Define a function that is used only on request, and whose name stays free for users."""
    OPERATORS[name] = Operator(name, 1, partials=(partial,), of_number=of_number, **details)


# After each name come its partial derivatives. Arithmetic has no forms: every target writes
# it with the same symbols and precedence.
_define("add", "1", "1", symbol="+", interval=rules.add, domain=rules.can_add)
_define("sub", "1", "-1", symbol="-", interval=rules.sub, domain=rules.can_subtract)
_define("mul", "b", "a", symbol="*", interval=rules.mul, domain=rules.can_multiply)
_define("div", "1/b", "-(v/b)", symbol="/", interval=rules.div, domain=rules.can_divide)
_define("neg", "-1", interval=rules.neg)
_define(
    "square",
    "a + a",
    interval=rules.square,
    forms=calls("np.square({0})", "({0} * {0})", "POWER({0}, 2)"),
)
_define(
    "sqrt",
    "0.5/v",
    interval=rules.sqrt,
    domain=rules.nonnegative,
    forms=named("sqrt", latex=r"\sqrt{{0}}"),
)
_define(
    "pow",
    "b*a^(b - 1)",
    "v*log(a)",
    symbol="^",
    interval=rules.power,
    domain=rules.can_raise,
    forms=calls("np.power({0}, {1})", "pow({0}, {1})", "POWER({0}, {1})"),
)
_define("exp", "v", interval=rules.exp, forms=named("exp"))
_define(
    "log",
    "1/a",
    interval=rules.log,
    domain=rules.positive,
    forms=named("log", sql="LN({0})", excel="LN({0})", latex=r"\ln\left({0}\right)"),
)
_define("sin", "cos(a)", interval=rules.sin, domain=rules.finite, forms=named("sin"), parity=-1)
_define("cos", "-sin(a)", interval=rules.cos, domain=rules.finite, forms=named("cos"), parity=1)
_define(
    "tanh", "1 - v^2", interval=rules.rising(math.tanh, -1.0, 1.0), forms=named("tanh"), parity=-1
)
_define(
    "asin",
    "1/sqrt(1 - a^2)",
    interval=rules.asin,
    domain=rules.within_one,
    forms=named("asin", "arcsin"),
    parity=-1,
)
_define(
    "acos",
    "-(1/sqrt(1 - a^2))",
    interval=rules.acos,
    domain=rules.within_one,
    forms=named("acos", "arccos"),
)
_define(
    "atan",
    "1/(1 + a^2)",
    interval=rules.rising(math.atan),
    forms=named("atan", "arctan"),
    parity=-1,
)
_define(
    "abs",
    "(a > 0) - (a < 0)",
    interval=rules.absolute,
    forms=named("abs", c="fabs({0})", latex=r"\left|{0}\right|"),
)
DEFAULT_OPERATORS = tuple(OPERATORS.values())

_define("min", "a < b", "1 - (a < b)", interval=rules.minimum, forms=extreme("min", "<"))
_define("max", "a > b", "1 - (a > b)", interval=rules.maximum, forms=extreme("max", ">"))
_define("lt", "0", "0", symbol="<", interval=rules.less, forms=comparison("<"))
_define("gt", "0", "0", symbol=">", interval=rules.greater, forms=comparison(">"))
_define(
    "if",
    "0",
    "a > 0",
    "1 - (a > 0)",
    interval=rules.choice,
    forms={
        "python": "np.where({0} > 0, {1}, {2})",
        "c": "({0} > 0 ? {1} : {2})",
        "sql": sql_choice("{0} > 0", "{1}", "{2}"),
        "excel": "IF({0}>0,{1},{2})",
    },
)
_define(
    "pdiv",
    "1/b",
    "-(v/b)",
    symbol="%",
    interval=rules.protected_div,
    domain=rules.can_divide_protected,
    forms={
        "python": "np.where({1} == 0, 1.0, np.divide({0}, {1}))",
        "c": "({1} == 0 ? 1.0 : {0} / {1})",
        "sql": "CASE WHEN {1} = 0 THEN 1e0 ELSE {0} / {1} END",
        "excel": "IF({1}=0,1,{0}/{1})",
    },
)
_define(
    "rlog",
    "1/a",
    interval=rules.protected_log,
    domain=rules.can_log_protected,
    forms={
        "python": "np.where({0} == 0, 0.0, np.log(np.abs({0})))",
        "c": "({0} == 0 ? 0.0 : log(fabs({0})))",
        "sql": "CASE WHEN {0} = 0 THEN 0e0 ELSE LN(ABS({0})) END",
        "excel": "IF({0}=0,0,LN(ABS({0})))",
    },
)

# The digamma function: reflected to z >= 1/2, stepped up by 8, and then its asymptotic series.
_Z, _W = "max(a, 1 - a)", "(max(a, 1 - a) + 8)"
_DIGAMMA = (
    f"log({_W}) - 0.5/{_W} - (1/12 - (1/120 - (1/252 - 1/240/{_W}^2)/{_W}^2)/{_W}^2)/{_W}^2"
    + "".join(f" - 1/({_Z} + {k})" for k in range(8))
    + " - if(a < 0.5, pi/tan(pi*a), 0)"
)
_J0, _J1, _EXPIT = (later("scipy.special", name) for name in ("j0", "j1", "expit"))

_special(
    "tan",
    math.tan,
    "1 + v^2",
    interval=rules.tan,
    domain=rules.within_branch,
    parity=-1,
    forms=named("tan", sympy=later("sympy", "tan")),
)
_special(
    "sinh",
    math.sinh,
    "cosh(a)",
    interval=rules.rising(math.sinh),
    parity=-1,
    forms=named("sinh", sympy=later("sympy", "sinh")),
)
_special(
    "cosh",
    math.cosh,
    "sinh(a)",
    interval=rules.cosh,
    parity=1,
    forms=named("cosh", sympy=later("sympy", "cosh")),
)
_special(
    "logistic",
    _EXPIT,
    "v*logistic(-a)",
    interval=rules.rising(_EXPIT, 0.0, 1.0),
    forms={
        "python": "(1 / (1 + np.exp(-({0}))))",
        "c": "(1 / (1 + exp(-({0}))))",
        "sql": "(1e0 / (1e0 + EXP(-({0}))))",
        "excel": "(1/(1+EXP(MIN(-({0}),700))))",
        "torch": "torch.sigmoid({0})",
        "jax": "jax.nn.sigmoid({0})",
        "sympy": lambda a: 1 / (1 + later("sympy", "exp")(-a)),
    },
)
_special(
    "erf",
    math.erf,
    "2/sqrt(pi)*exp(-a^2)",
    interval=rules.rising(math.erf, -1.0, 1.0),
    parity=-1,
    forms=in_scipy("erf", "erf", "ERF({0})", r"\mathrm{erf}", sympy=later("sympy", "erf"))
    | {"torch": "torch.erf({0})", "jax": "jax.scipy.special.erf({0})"},
)
_special(
    "gamma",
    math.gamma,
    f"v*({_DIGAMMA})",
    interval=rules.gamma,
    domain=rules.between_poles,
    forms=in_scipy("gamma", "tgamma", "GAMMA({0})", r"\Gamma", sympy=later("sympy", "gamma"))
    | {"jax": "jax.scipy.special.gamma({0})"},
)
_special(
    "j0",
    _J0,
    "-j1(a)",
    interval=rules.bessel(_J0, -0.403, 1.0),
    domain=rules.finite,
    parity=1,
    forms=in_scipy("j0", "j0", "BESSELJ({0},0)", "J_0", sympy=later("sympy", "besselj", 0)),
)
_special(
    "j1",
    _J1,
    "if(abs(a), j0(a) - v/a, 0.5)",
    interval=rules.bessel(_J1, -0.582, 0.582),
    domain=rules.finite,
    parity=-1,
    forms=in_scipy("j1", "j1", "BESSELJ({0},1)", "J_1", sympy=later("sympy", "besselj", 1)),
)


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
