"""The prior over forms: minus the logarithm of a formula's odds, its fitted values aside.

It reads the formula as sums of products, so the way in which that is written makes no difference.
"""

from __future__ import annotations

import math
from collections.abc import Collection

from sapwood.fitting import prices, rule_prior, shapes
from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.products import Factor, Sum, Term

SIMPLE_PRICES = dict(zip(prices.SIMPLE_NUMBERS.tolist(), prices.SIMPLE_COSTS.tolist(), strict=True))
USUAL_EXPONENT = 4.0

_DECIMAL_COST, _DIGIT_COST = 7.0, math.log(10)  # of a snapped number such as 9.81
_STEEP_COST = 6.0  # for each e-fold by which an exponent exceeds the usual
_REPEAT_COST = 0.7  # of a shape that an earlier term has too, such as a second peak
_PRODUCT_COST = 2.0  # of each further factor of a term, in a formula of one column
_UNUSUAL_COST = 2.0  # of a function or a bracket that is no shape, in a formula of one column
# Of a number that is round only in the units in which the data happen to be given. A law of several
# columns is likely to be in consistent units. It pays once, and only if it needs a number from the
# data even so. A measured curve pays for each.
_PURE_NUMBERS_COST, _CURVE_NUMBER_COST = 4.0, 7.0

Dimension = dict[str, float] | None
"""The powers of the columns' units. None is any unit, as a fitted factor can supply it."""


def form_cost(
    formula: Formula,
    width: int,
    pure: Collection[str] | None,
    flags: Collection[str] = (),
    odds: bool = False,
) -> float:
    """Return the nats of a formula among `width` columns, of which the `pure` ones have no unit.

    With None for those, units are priced elsewhere. `flags` have only two values. A formula of
    log-`odds` is priced as a scorecard, and so is a term with a cut point.
    """
    try:
        terms = products.read(formula)
    except ArithmeticError:
        return math.inf
    apart = tuple(term for term in terms if odds or rule_prior.has_cut((term,)))
    cost, rest = rule_prior.priced_apart(apart, width, flags, odds)
    terms = (*(term for term in terms if term not in apart), *rest)
    cost += _Pricing(width).of_sum(terms, outermost=True)
    rigid = rigid_numbers(terms, pure) if formula.variables and pure is not None else 0
    if width == 1:
        return cost + _CURVE_NUMBER_COST * rigid
    has_numbers = any(isinstance(node, Parameter) for node in formula.nodes)
    return cost + _PURE_NUMBERS_COST * bool(rigid and has_numbers)


def number_cost(number: float) -> float:
    """Return the nats of a number. Those of a fitted one depend on its errors, and come later."""
    if is_fitted(number) or number == 0:
        return 0.0
    if simple := SIMPLE_PRICES.get(float(f"{abs(number):.15g}")) or SIMPLE_PRICES.get(abs(number)):
        return simple
    if not isinstance(number, Parameter):
        return prices.SHIFT_COST
    digits = len(f"{abs(number):.14e}".partition("e")[0].replace(".", "").rstrip("0"))
    return _DECIMAL_COST + _DIGIT_COST * digits


def steepness(exponent: float) -> float:
    """Return the nats of an exponent's size, where that is beyond the usual."""
    return _STEEP_COST * math.log(max(abs(exponent) / USUAL_EXPONENT, 1.0))


class _Pricing:
    """Walks one formula. What it has met before is cheaper the next time."""

    def __init__(self, width: int) -> None:
        self.width, self.is_curve = width, width == 1
        self.shapes: set[str] = set()

    def of_sum(self, terms: Sum, outermost: bool = False, nested: bool = False) -> float:
        total, lines = 0.0, 0
        for term in terms:
            total += prices.TERM_COST + number_cost(term.coefficient)
            if term.is_constant:
                total -= prices.INTERCEPT_SAVING * outermost
                continue
            total += self.of_product(term, outermost, nested)
            if outermost and is_fitted(term.coefficient) and _is_line(term):
                lines += 1  # The order of such terms carries no information.
                total -= (prices.LINE_SAVING + math.log(lines)) * (lines > 1)
        return total

    def of_product(self, term: Term, outermost: bool, nested: bool) -> float:
        """The factors in each one column may be a shape, together or singly."""
        total, powers, exponents = 0.0, dict(term.powers), set[float]()
        apart: dict[str, list[Factor]] = {}
        for factor in term.factors:
            names = products.variables_of(factor)
            apart.setdefault(names.pop() if len(names) == 1 else "", []).append(factor)
        for name, factors in apart.items():
            own = {name: powers[name]} if name in powers else {}
            together = self.of_shape(own, tuple(factors)) if name and outermost else None
            if together is not None:
                total += together
                powers.pop(name, None)
                continue
            total += _PRODUCT_COST * self.is_curve * (len(factors) + len(own) - 1)
            for factor in factors:
                alone = self.of_shape({}, (factor,)) if name and outermost else None
                total += self.of_factor(factor, nested) if alone is None else alone
        for power in powers.values():
            cost = _power_cost(power)
            shared = abs(power) in exponents and not is_fitted(power)
            total += prices.column_cost(self.width) + (
                min(cost, prices.SHARED_EXPONENT_COST) if shared else cost
            )
            exponents.add(abs(power))
        return total

    def of_shape(self, powers: dict[str, float], factors: tuple[Factor, ...]) -> float | None:
        skeleton = shapes.skeleton(powers, factors)
        if (shape := shapes.by_skeleton().get(skeleton)) is None:
            return None
        cost = min(shape.cost, _REPEAT_COST) if skeleton in self.shapes else shape.cost
        self.shapes.add(skeleton)
        return prices.column_cost(self.width) + cost + sum(map(_snapped_cost, factors))

    def of_factor(self, factor: Factor, nested: bool) -> float:
        operator, arguments, exponent = factor
        total = _power_cost(exponent) + _UNUSUAL_COST * self.is_curve
        if operator:
            total += prices.call_cost(operator.name) + prices.NESTING_COST * nested
        else:
            total += prices.BRACKET_COST - prices.ROOT_SAVING * (abs(exponent) == 0.5)
        return total + sum(self.of_sum(a, nested=nested or bool(operator)) for a in arguments)


def _is_line(term: Term) -> bool:
    return not term.factors and list(term.powers.values()) == [1]


def _power_cost(exponent: float) -> float:
    if is_fitted(exponent):
        return shapes.by_skeleton()["x^p"].cost
    return prices.power_cost(exponent) + steepness(exponent)


def _snapped_cost(factor: Factor) -> float:
    """What the numbers in a shape cost, where they are not fitted."""
    terms = [term for argument in factor.arguments for term in argument]
    own = (number_cost(t.coefficient) for t in terms if isinstance(t.coefficient, Parameter))
    return sum(own) + sum(_snapped_cost(inner) for term in terms for inner in term.factors)


def rigid_numbers(terms: Sum, pure: Collection[str] = ()) -> int:
    """Return how many more constants a sum needs, to hold in any units of the columns and y."""
    units = _Units(pure)
    has_own_unit = units.of_terms(terms) is not None
    return units.mismatches + has_own_unit


class _Units:
    """Counts the terms that differ in unit from their neighbours, and arguments that have one."""

    def __init__(self, pure: Collection[str]) -> None:
        self.pure, self.mismatches = pure, 0

    def of_terms(self, terms: Sum) -> Dimension:
        fixed = [each for term in terms if (each := self.of_term(term)) is not None]
        self.mismatches += sum(each != fixed[0] for each in fixed)
        return fixed[0] if fixed else None

    def of_term(self, term: Term) -> Dimension:
        number = term.coefficient
        is_origin = term.is_constant and type(number) is float and abs(number) not in SIMPLE_PRICES
        free = is_fitted(number) or is_origin
        dimension = {name: power for name, power in term.powers.items() if name not in self.pure}
        for operator, arguments, exponent in term.factors:
            inner = [self.of_terms(argument) for argument in arguments]
            if operator is None or operator.name in ("abs", "min", "max"):
                dimension = products.combined(dimension, inner[-1] or {}, exponent)
                free |= inner[-1] is None
            elif operator.name not in ("log", "lt", "gt"):
                self.mismatches += any(inner)
        return None if free else dimension
