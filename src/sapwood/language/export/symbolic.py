"""SymPy expressions."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from sapwood.language.export.templates import form_of
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator

MAX_NESTING = 50
"""SymPy recurses, a dozen frames to a level. A run of sums or of products is one level."""
MAX_SIZE = 20_000
"""Nodes, counting twice what a protected operator both tests and uses."""

_MAX_INTEGER = 1e15  # larger floats are whole by accident
_MAX_DENOMINATOR = 12  # covers the fractions of textbook formulas, and few fitted constants
_MAX_NUMERATOR = 100
_MAX_EXACT_BITS = 1_000  # of a rational raised to a power, which SymPy would write out in full


def _cases(value: Any, condition: Any, otherwise: Any) -> Any:
    if condition in (sympy.true, sympy.false):
        return value if condition else otherwise
    # Piecewise() multiplies out the cases inside a condition, which takes exponential time.
    pairs = [(value, condition), (otherwise, sympy.true)]
    return sympy.Basic.__new__(
        sympy.Piecewise, *[sympy.Basic.__new__(ExprCondPair, *pair) for pair in pairs]
    )


def _less(a: Any, b: Any) -> Any:
    if a.is_number and b.is_number and not (a.is_comparable and b.is_comparable):
        return sympy.false
    if sympy.nan in (a, b) or sympy.zoo in (a, b):
        return sympy.false
    return sympy.Lt(a, b, evaluate=a.is_number and b.is_number)


def _is_zero(a: Any) -> Any:
    return sympy.Eq(a, 0, evaluate=a.is_number)


def _power(base: Any, exponent: Any) -> Any:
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
        if any(x.is_number and not x.is_comparable for x in (a, b)):
            return sympy.nan
        return function(a, b, evaluate=a.is_number and b.is_number)

    return apply


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "square": lambda a: _power(a, sympy.Integer(2)),
    "pow": _power,
    "abs": _abs,
    "min": _extreme(sympy.Min),
    "max": _extreme(sympy.Max),
    "lt": lambda a, b: _cases(sympy.S.One, _less(a, b), sympy.S.Zero),
    "gt": lambda a, b: _cases(sympy.S.One, _less(b, a).reversed, sympy.S.Zero),
    "if": lambda c, a, b: _cases(a, _less(sympy.S.Zero, c).reversed, b),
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
    """Return a SymPy expression over plain symbols that are named as the columns."""
    _check_limits(formula)
    return fold(formula.nodes, _leaf, _apply).close()


def _leaf(node: Leaf) -> _Run:
    return _Run([sympy.Symbol(node.name) if isinstance(node, Variable) else _number(node)])


def _number(value: float) -> Any:
    if abs(value) == math.pi:
        return sympy.pi if value > 0 else -sympy.pi
    if abs(value) < _MAX_INTEGER:
        fraction = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
        small = fraction.denominator == 1 or abs(fraction.numerator) <= _MAX_NUMERATOR
        if small and float(fraction) == value:
            return sympy.Rational(fraction.numerator, fraction.denominator)
    return sympy.Float(value)


def _apply(operator: Operator, *arguments: _Run) -> _Run:
    if join := _RUNS.get(operator.name):
        left, right = arguments
        run = left if left.join is join else _Run([left.close()], join)
        last = right.close()
        run.operands.append(
            -last if operator.name == "sub" else 1 / last if operator.name == "div" else last
        )
        return run
    function = _FUNCTIONS[operator.name] if operator.is_builtin else form_of(operator, "sympy")
    return _Run([function(*[argument.close() for argument in arguments])])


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
