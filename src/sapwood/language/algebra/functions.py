"""Identities of the operators other than `+ - * /`.

Each takes the arguments as shortened sums, and returns the result, or None if no identity applies.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from sapwood.language import interval_rules as rules
from sapwood.language.algebra import numbers
from sapwood.language.algebra.atoms import (
    Sum,
    Term,
    bounds_of,
    collect,
    constant,
    multiply,
    only_atom,
    only_term,
    scaled,
    value_of,
)
from sapwood.language.algebra.terms import Algebra
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import derived

_INVERSES = {"sin": "asin", "cos": "acos"}
_MAX_QUARTER_TURNS = 8  # a larger phase is a multiple of pi/2 only by accident


def _folded(name: str, *values: Any) -> Sum | None:
    """Return the value of a function of constants, if it has one."""
    if None in values:
        return None
    try:
        function = OPERATORS[name].of_number or getattr(math, name)
        return constant(derived(float(function(*values)), *values))
    except (ValueError, OverflowError):
        return None


def _inner(total: Sum, kind: str) -> Sum | None:
    """Return the argument of a sum that is just one call of `kind`."""
    term = only_term(total)
    atom = only_atom(term.product, kind) if term and term.coefficient == 1 else None
    return atom.inner if atom else None


def power(algebra: Algebra, base: Sum, exponent: Sum) -> Sum | None:
    """Fold, or turn a constant power into exponents of the factors."""
    number, times = value_of(base), value_of(exponent)
    if times == 0 or number == 1:
        return constant(1.0)
    if number == math.e and algebra.build.allows("exp"):
        return exponential(algebra, exponent).alone()
    if times is None:
        return None
    if number is not None:
        return _folded("pow", number, times)
    return algebra.power(algebra.bracket(base), times).alone()


def exponential(algebra: Algebra, exponent: Sum) -> Term:
    """exp(c*log(a) + b) = a^c*exp(b)."""
    factors: list[tuple[Term, float]] = []
    rest: Sum = {}
    can_raise = algebra.build.allows("pow")
    for product, coefficient in exponent.items():
        logs = [a for a, e in product if a.kind == "log" and e == 1 and a.inner]
        if len(logs) == len(product) == 1 and (can_raise or coefficient % 0.5 == 0):
            factors.append((algebra.power(algebra.bracket(logs[0].inner), coefficient), 1.0))
        elif len(logs) == 1 and can_raise:
            others = {tuple(f for f in product if f[0] is not logs[0]): coefficient}
            factors.append((algebra.call("pow", logs[0].inner, algebra.shortest(others)), 1.0))
        else:
            rest[product] = coefficient
    number = value_of(rest)
    last = (
        algebra.call("exp", rest) if number is None else Term((), derived(math.exp(number), number))
    )
    if not last.coefficient:
        raise OverflowError
    return multiply(*factors, (last, 1.0))


def _log(algebra: Algebra, argument: Sum) -> Sum | None:
    """log(a*exp(b)) = log(a) + b."""
    term = only_term(argument)
    if term is None or not term.product:
        return _folded("log", value_of(argument))
    found = [(a, e) for a, e in term.product if a.kind == "exp"]
    if not found:
        return None
    rest = Term(tuple(f for f in term.product if f not in found), term.coefficient).alone()
    total = _folded("log", value_of(rest))
    total = algebra.call("log", algebra.shortest(rest)).alone() if total is None else total
    for atom, exponent in found:
        collect(total, atom.inner.items(), exponent)
    return total


def _symmetric(name: str, algebra: Algebra, argument: Sum) -> Sum | None:
    """f(-a) = -f(a) for an odd function, and f(a) for an even one."""
    if (number := value_of(argument)) is not None:
        return _folded(name, number)
    if (parity := OPERATORS[name].parity) and max(argument.values()) < 0:
        positive = algebra.call(name, scaled(argument, -1.0))
        return {positive.product: float(parity)}
    return None


def _wave(name: str, algebra: Algebra, angle: Sum) -> Sum | None:
    """sin(asin(a)) = a and sin(a + pi/2) = cos(a)."""
    if (inner := _inner(angle, _INVERSES[name])) is not None:
        return inner
    turns = angle.get((), 0.0) / (math.pi / 2)
    if (
        len(angle) > 1
        and 0 < abs(turns) <= _MAX_QUARTER_TURNS
        and numbers.close(turns, round(turns))
    ):
        half_turns, is_cos = divmod(round(turns) + (name == "cos"), 2)
        shifted = "cos" if is_cos else "sin"
        if algebra.build.allows(shifted):
            rest = {p: c for p, c in angle.items() if p}
            wave = _symmetric(shifted, algebra, rest) or algebra.call(shifted, rest).alone()
            return scaled(wave, -1.0 if half_turns % 2 else 1.0)
    return _symmetric(name, algebra, angle)


def _absolute(algebra: Algebra, argument: Sum) -> Sum:
    return algebra.absolute(algebra.bracket(argument)).alone() if argument else {}


def _extreme(is_max: bool, algebra: Algebra, a: Sum, b: Sum) -> Sum | None:
    first, second = bounds_of(a), bounds_of(b)
    if a == b or first.high <= second.low:
        return b if is_max else a
    return (a if is_max else b) if second.high <= first.low else None


def _less(algebra: Algebra, a: Sum, b: Sum) -> Sum | None:
    low, high = rules.less(bounds_of(a), bounds_of(b))
    return {} if a == b else constant(low) if low == high else None


def _choice(algebra: Algebra, condition: Sum, a: Sum, b: Sum) -> Sum | None:
    low, high = bounds_of(condition)
    return a if a == b or low > 0 else b if high <= 0 else None


def _protected_div(algebra: Algebra, a: Sum, b: Sum) -> Sum | None:
    if a == b or not b:
        return constant(1.0)
    if not rules.nonzero(bounds_of(b)):
        return None
    return multiply((algebra.bracket(a), 1.0), (algebra.bracket(b), -1.0)).alone() if a else {}


def _protected_log(algebra: Algebra, argument: Sum) -> Sum | None:
    if (number := value_of(argument)) is not None:
        return _folded("log", abs(number) or 1.0)
    if (inner := _inner(argument, "exp")) is not None:
        return inner
    if bounds_of(argument).low > 0 and algebra.build.allows("log"):
        return algebra.call("log", argument).alone()
    return None


IDENTITIES: dict[str, Callable[..., Sum | None]] = {
    **{n: partial(_symmetric, n) for n, o in OPERATORS.items() if o.parity or o.of_number},
    "square": lambda algebra, a: power(algebra, a, constant(2.0)),
    "sqrt": lambda algebra, a: power(algebra, a, constant(0.5)),
    "pow": power,
    "exp": lambda algebra, a: exponential(algebra, a).alone(),
    "log": _log,
    "sin": partial(_wave, "sin"),
    "cos": partial(_wave, "cos"),
    "acos": lambda algebra, a: _folded("acos", value_of(a)),
    "abs": _absolute,
    "min": partial(_extreme, False),
    "max": partial(_extreme, True),
    "lt": _less,
    "gt": lambda algebra, a, b: _less(algebra, b, a),
    "if": _choice,
    "pdiv": _protected_div,
    "rlog": _protected_log,
}
