"""Affine arithmetic: bounds that remember how each value depends on the variables.

Plain intervals take the two `x` in `x^2 - 2*x` to be independent, so their excess width only
halves when the box does. Here it falls to a quarter, and a few boxes do the work of thousands.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

from sapwood.language import interval_rules as rules
from sapwood.language.derivatives import ARGUMENTS, VALUE, partials
from sapwood.language.interval_rules import ONE, SLACK, Interval
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import OPERATORS, Operator


class Affine(NamedTuple):
    """A value within `bounds`, and within `error` of `centre + sum(slopes[i]*t[i])`.

    Variable i runs across the box as `t[i]` runs from -1 to 1.
    """

    bounds: Interval
    centre: float
    slopes: Sequence[float]
    error: float
    radius: float
    """The furthest that the value can be from `centre`."""


_UNDERFLOW = sys.float_info.min  # Below this, rounding errors are not in proportion to the value.
_Line = tuple[float, Sequence[float], float]


def leaf(bounds: Interval, dimensions: int, axis: int | None = None) -> Affine:
    """Return the variable along `axis`, or else a value of which only the bounds are known."""
    centre, radius = _middle(bounds)
    slopes = [0.0] * dimensions
    error = SLACK * bounds.magnitude + _UNDERFLOW
    if axis is None:
        return Affine(bounds, centre, slopes, radius + error, radius + error)
    slopes[axis] = radius
    return Affine(bounds, centre, slopes, error, radius + error)


def apply(operator: Operator, *arguments: Affine) -> Affine:
    """Apply an operator that is defined on the bounds of its arguments."""
    bounds = operator.enclose(*[argument.bounds for argument in arguments])
    if line := _linearised(operator, *arguments):
        centre, slopes, error = line
        spread = sum(map(abs, slopes))
        error += SLACK * (abs(centre) + spread + error) + _UNDERFLOW
        radius = spread + error
        low, high = centre - radius, centre + radius
        if high - low < float("inf"):  # false for NaN too
            bounds = Interval(max(low, bounds.low), min(high, bounds.high))
            return Affine(bounds, centre, slopes, error, radius)
    return leaf(bounds, len(arguments[0].slopes))


def _middle(bounds: Interval) -> tuple[float, float]:
    return bounds.low / 2 + bounds.high / 2, bounds.high / 2 - bounds.low / 2


def _linearised(operator: Operator, a: Affine, *others: Affine) -> _Line | None:
    b = others[0] if others else a
    match operator.name:
        case "add":
            return _blend(a.centre + b.centre, 1.0, a, 1.0, b)
        case "sub":
            return _blend(a.centre - b.centre, 1.0, a, -1.0, b)
        case "neg":
            return _scaled(-a.centre, -1.0, a)
        case "mul":
            return _blend(a.centre * b.centre, b.centre, a, a.centre, b, a.radius * b.radius)
        case "square":
            bulge = a.radius * a.radius / 2
            return _scaled(a.centre * a.centre + bulge, 2 * a.centre, a, bulge)
        case "div":
            inverse = apply(OPERATORS["pow"], b, leaf(rules.neg(ONE), len(b.slopes)))
            return _linearised(OPERATORS["mul"], a, inverse)
        case name if operator.is_builtin and (
            not others or (name == "pow" and b.bounds.low == b.bounds.high)
        ):
            return _tangent(operator, a, *[other.bounds for other in others])
    return None


def _scaled(centre: float, p: float, a: Affine, error: float = 0.0) -> _Line:
    return centre, [p * slope for slope in a.slopes], abs(p) * a.error + error


def _blend(centre: float, p: float, a: Affine, q: float, b: Affine, error: float = 0.0) -> _Line:
    slopes = [p * s + q * t for s, t in zip(a.slopes, b.slopes, strict=True)]
    return centre, slopes, abs(p) * a.error + abs(q) * b.error + error


def _tangent(operator: Operator, a: Affine, *constants: Interval) -> _Line:
    """Linearise by the mean value theorem, about the middle of the argument's bounds."""
    middle, reach = _middle(a.bounds)
    value, blur = _middle(operator.enclose(Interval(middle, middle), *constants))
    named = dict(zip(ARGUMENTS, (a.bounds, *constants), strict=False))
    named[VALUE] = operator.enclose(a.bounds, *constants)

    def bounds(node: Leaf) -> Interval:
        return Interval(node, node) if isinstance(node, float) else named[node.name]

    slope, doubt = _middle(fold(partials(operator)[0].nodes, bounds, Operator.enclose))
    return _scaled(value + slope * (a.centre - middle), slope, a, blur + doubt * reach)
