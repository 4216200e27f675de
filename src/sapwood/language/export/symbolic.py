"""SymPy expressions."""

from __future__ import annotations

import builtins
import keyword
import math
import sys
from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key
from typing import Any, NamedTuple

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.printing.str import StrPrinter

from sapwood.language.columns import stand_ins
from sapwood.language.export.templates import form_of
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator

MAX_NESTING = 50
"""SymPy recurses, a dozen frames to a level. A run of sums or of products is one level."""
MAX_SIZE = 20_000
"""Nodes, counting twice what a protected operator both tests and uses."""

_MAX_OPEN_CALLS = 3  # in one call that SymPy may still look into
_MAX_INTEGER = 1e15  # larger floats are whole by accident
_MAX_DENOMINATOR = 12  # covers the fractions of textbook formulas, and few fitted constants
_MAX_NUMERATOR = 100
_MAX_EXACT_BITS = 1_000  # of a rational raised to a power, which SymPy would write out in full


def _cases(value: Any, condition: Any, otherwise: Any) -> Any:
    return sympy.Piecewise((value, condition), (otherwise, True))


def _is_undefined(a: Any) -> bool:
    return bool(a.is_number and not a.is_comparable)


def _compare(relation: Any, a: Any, b: Any) -> Any:
    if _is_undefined(a) or _is_undefined(b):
        return sympy.false
    return relation(a, b, evaluate=a.is_number and b.is_number)


def _is_zero(a: Any) -> Any:
    return _compare(sympy.Eq, a, sympy.S.Zero)


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_Float and float(exponent) % 1 == 0.5:
        exponent = sympy.Rational(exponent)
    factor, rest = base.as_coeff_Mul()
    if factor.is_Rational and exponent.is_Rational:
        bits = max(abs(factor.p), factor.q).bit_length() - 1
        if bits * abs(exponent) > _MAX_EXACT_BITS:
            base = sympy.Float(factor, 17) * rest
    return base**exponent


def _abs(a: Any) -> Any:
    return sympy.Abs(a, evaluate=a.is_number)  # else SymPy splits off imaginary parts


def _extreme(function: Any) -> Callable[..., Any]:
    def apply(a: Any, b: Any) -> Any:
        if _is_undefined(a) or _is_undefined(b):
            return sympy.nan
        return function(a, b, evaluate=a.is_number and b.is_number)

    return apply


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "square": lambda a: _power(a, sympy.Integer(2)),
    "pow": _power,
    "abs": _abs,
    "min": _extreme(sympy.Min),
    "max": _extreme(sympy.Max),
    "lt": lambda a, b: _cases(sympy.S.One, _compare(sympy.Lt, a, b), sympy.S.Zero),
    "gt": lambda a, b: _cases(sympy.S.One, _compare(sympy.Gt, a, b), sympy.S.Zero),
    "if": lambda c, a, b: _cases(a, _compare(sympy.Gt, c, sympy.S.Zero), b),
    "pdiv": lambda a, b: _cases(sympy.S.One, _is_zero(b), a / b),
    "rlog": lambda a: _cases(sympy.S.Zero, _is_zero(a), sympy.log(_abs(a))),
    "neg": lambda a: -a,
    **{
        name: getattr(sympy, name)
        for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan")
    },
}
_RUNS = {"add": sympy.Add, "sub": sympy.Add, "mul": sympy.Mul, "div": sympy.Mul}


class _Run(NamedTuple):
    """The operands of a sum or product so far. Joining them two at a time would be quadratic."""

    operands: list[Any]
    join: Any = None

    def close(self) -> Any:
        value = self.join(*self.operands) if self.join else self.operands[0]
        if value.is_Number and value.is_finite and abs(value) > sys.float_info.max:
            return sympy.oo * sympy.sign(value)  # as float64 does; exp() of it would never end
        return value


def to_sympy(formula: Formula) -> Any:
    """Return a SymPy expression over plain symbols that are named as the columns.

    SymPy knows no labels or dates, so a reading is a symbol too, named by its text.
    """
    _check_limits(formula)
    symbols = {
        reading: Variable(f"({plain.name})") if reading.kind == "equals" else plain
        for reading, plain in stand_ins(formula.readings, formula.columns).items()
    }
    formula = formula.replaced(symbols)
    converter = _Converter()
    return converter.restored(fold(formula.nodes, _leaf, converter.apply).close())


def to_sympy_text(formula: Formula) -> str:
    """Return text that `sympy.sympify` reads back, whatever the columns are called."""
    return _Printer().doprint(to_sympy(formula))


class _Printer(StrPrinter):
    def _print_Symbol(self, symbol: Any) -> str:
        name = symbol.name
        taken = keyword.iskeyword(name) or hasattr(sympy, name) or hasattr(builtins, name)
        return name if name.isidentifier() and name.isascii() and not taken else f"Symbol({name!r})"

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))


def _leaf(node: Leaf) -> _Run:
    return _Run([_number(node) if isinstance(node, float) else sympy.Symbol(node.name)])


def _number(value: float) -> Any:
    if abs(value) == math.pi:
        return sympy.pi if value > 0 else -sympy.pi
    if abs(value) < _MAX_INTEGER:
        fraction = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
        small = fraction.denominator == 1 or abs(fraction.numerator) <= _MAX_NUMERATOR
        if small and float(fraction) == value:
            return sympy.Rational(fraction.numerator, fraction.denominator)
    return sympy.Float(value)


class _Converter:
    """Builds an expression with stand-ins for its awkward calls, and then puts those back.

    SymPy inspects the arguments of whatever it builds. That takes exponential time on nested
    `tanh`, and on cases inside conditions, which it multiplies out.
    """

    def __init__(self) -> None:
        self.stand_ins: dict[Any, Any] = {}
        self.hidden: dict[Any, Any] = {}

    def apply(self, operator: Operator, *arguments: _Run) -> _Run:
        if join := _RUNS.get(operator.name):
            left, right = arguments
            run = left if left.join is join else _Run([left.close()], join)
            last = right.close()
            run.operands.append(
                -last if operator.name == "sub" else 1 / last if operator.name == "div" else last
            )
            return run
        function = _FUNCTIONS[operator.name] if operator.is_builtin else form_of(operator, "sympy")
        value = function(*[argument.close() for argument in arguments])
        awkward = value.has(sympy.Piecewise, sympy.tanh) or (
            len(value.atoms(sympy.Function)) > _MAX_OPEN_CALLS
        )
        if value.is_number or not awkward:
            return _Run([value])
        if value not in self.stand_ins:
            self.stand_ins[value] = sympy.Dummy()
            self.hidden[self.stand_ins[value]] = self.restored(value)
        return _Run([self.stand_ins[value]])

    def restored(self, value: Any) -> Any:
        """Put the hidden calls back, without letting SymPy look into them."""
        arguments = [self.restored(argument) for argument in value.args]
        if all(new is old for new, old in zip(arguments, value.args, strict=True)):
            return self.hidden.get(value, value)
        if isinstance(value, sympy.Piecewise | ExprCondPair):  # these ignore evaluate=False
            return sympy.Basic.__new__(type(value), *arguments)
        if value.is_Add or value.is_Mul:
            arguments.sort(key=cmp_to_key(sympy.Basic.compare))
        return value.func(*arguments, evaluate=False)


def _check_limits(formula: Formula) -> None:
    def measure(operator: Operator, *arguments: tuple[int, int, Any]) -> tuple[int, int, Any]:
        sizes, depths, joins = map(list, zip(*arguments, strict=True))
        join = _RUNS.get(operator.name)
        size = 1 + sum(sizes) + (sizes[-1] if operator.name in ("pdiv", "rlog") else 0)
        if join and joins[0] is join:
            depths[0] -= 1
        if size > MAX_SIZE or max(depths) >= MAX_NESTING:
            raise ValueError(
                f"The formula is too large for SymPy: the limits are {MAX_SIZE:,} nodes and "
                f"{MAX_NESTING} levels of nesting. Simplify it, or use another export."
            )
        return size, 1 + max(depths), join

    fold(formula.nodes, lambda _: (1, 0, None), measure)
