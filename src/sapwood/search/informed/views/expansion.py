"""From a formula in pure numbers back to the user's columns, with its fractions cleared.

Put in as they are, the numbers turn `sqrt(x^2 + y^2)` into `x*sqrt(1 + (y/x)^2)`. So powers of the
columns are moved into and out of each bracket for as long as that shortens the whole.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping

from sapwood.language.parameters import derived, is_fitted
from sapwood.language.products import Factor, Sum, Term, combined

Powers = dict[str, float]

_PASSES = 2
_ROUNDING = 2e-14  # what multiplying a few scales leaves in a coefficient


def in_columns(terms: Sum, numbers: Mapping[str, Powers], scale: Powers) -> Sum:
    """Return `scale` times the sum, with each variable replaced by its product of columns."""

    def expanded(term: Term) -> Term:
        powers: Powers = {}
        for name, exponent in term.powers.items():
            powers = combined(powers, numbers[name], exponent)
        factors = (
            f._replace(arguments=tuple(tuple(map(expanded, a)) for a in f.arguments))
            for f in term.factors
        )
        return Term(term.coefficient, powers, tuple(factors))

    return (Term(1.0, scale, (Factor(None, (tuple(map(expanded, terms)),), 1.0),)),)


def cleared_fractions(terms: Sum, positive: Collection[str]) -> Iterator[Sum]:
    """Yield ways to write a sum. Only a `positive` column may cross a root."""
    for start in (terms, _moved(terms, positive, outward=True)):
        for _ in range(_PASSES):
            start = _moved(start, positive, outward=False)
        yield start


def in_scale(terms: Sum, scales: Mapping[str, float], factor: float = 1.0) -> Sum:
    """Return `factor` times a sum over SI values, for columns that are those over `scales`."""

    def size(term: Term) -> float:
        return math.prod(scales[name] ** power for name, power in term.powers.items())

    def converted(term: Term) -> Term:
        coefficient, factors = factor * term.coefficient * size(term), []
        for each in term.factors:
            common = 1.0 if each.operator else size(each.arguments[0][0])
            coefficient *= common**each.exponent
            arguments = tuple(in_scale(a, scales, 1 / common) for a in each.arguments)
            factors.append(each._replace(arguments=arguments))
        short = float(f"{coefficient:.10g}")
        exact = math.isclose(short, coefficient, rel_tol=_ROUNDING)
        coefficient = derived(short, coefficient) if exact else coefficient
        if abs(coefficient) != abs(term.coefficient) and not is_fitted(coefficient):
            coefficient = float(coefficient)  # A simple number in other units is still exact.
        return Term(coefficient, term.powers, tuple(factors))

    return tuple(map(converted, terms))


def _nodes(power: float) -> float:
    """About what a power of a column takes to write. Of two equals, the positive is plainer."""
    size = abs(round(power, 9))
    return size and (2 if size == 1 else 3 if size in (0.5, 2) else 4) + 0.1 * (power < 0)


def _moved(terms: Sum, positive: Collection[str], outward: bool) -> Sum:
    """Move powers across each bracket, innermost first. `outward` takes out all that is common."""
    result = []
    for term in terms:
        outside, factors = term.powers, []
        for factor in term.factors:
            arguments = tuple(_moved(a, positive, outward) for a in factor.arguments)
            if factor.operator is None:
                common = _common(arguments[0], outside, factor.exponent, positive, outward)
                outside = combined(outside, common, factor.exponent)
                inside = (t._replace(powers=combined(t.powers, common, -1)) for t in arguments[0])
                arguments = (tuple(inside),)
            factors.append(factor._replace(arguments=arguments))
        result.append(Term(term.coefficient, outside, tuple(factors)))
    return tuple(result)


def _common(
    terms: Sum, outside: Powers, exponent: float, positive: Collection[str], outward: bool
) -> Powers:
    """The product to take out of a bracket that has this exponent."""
    common = {}
    for name in dict.fromkeys([*outside, *(name for term in terms for name in term.powers)]):
        inner, outer = [term.powers.get(name, 0.0) for term in terms], outside.get(name, 0.0)
        shifts = [min(inner)] if outward else [0.0, *inner, -outer / exponent]
        costs = {
            shift: sum(_nodes(power - shift) for power in inner) + _nodes(outer + exponent * shift)
            for shift in shifts
            if name in positive or not (shift % 1 or (exponent % 1 and shift * exponent % 2))
        }
        common[name] = min(costs, key=costs.__getitem__, default=0.0)
    return common
