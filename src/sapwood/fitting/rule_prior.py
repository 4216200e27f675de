"""The prior over the terms of a scorecard: lines, simple curves, ratios, products and rules.

A rule joins conditions by `*` for "and" and by `max` for "or". A condition is a comparison of a
column with a cut point, or a flag, or 1 minus a flag. A cut point is snapped, and is paid for here.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.products import Factor, Sum, Term

LINE_COST = 0.0
CURVE_COST = 1.0  # of a root or a logarithm
HINGE_COST = 2.0
_PAIR_COST = 1.0  # of the product or the ratio of two columns
_RULE_COST, _JOIN_COST = 0.5, 3.0  # of a rule, and of each "and" or "or" in it
# Neighbouring cut points give nearly the same fit, so a column has some twenty that differ.
_CUT_COST = 3.0
_SAME_COLUMN_COST = 1.0  # of naming a column again, as a band or a set of categories does
_AMOUNT_COST = 4.0  # of each such term in a formula for amounts, where thresholds are rarer
# Labels are often defined by one rule. So a lone rule is a nat cheaper for each unit by which its
# log-odds exceed the first number, up to the second.
_DECISIVE, _DEFINITION_SAVING = 3.0, 6.0


class Test(NamedTuple):
    """What the price of a rule needs to know of a condition."""

    column: str
    has_cut: bool


def source_of(name: str) -> str:
    """Return the table's column from which an input comes. Its categories share it."""
    return name.partition(" == ")[0]


def rule_cost(tests: Sequence[Test], width: int) -> float:
    """Return the nats of a rule among `width` columns. Its conditions may come in any order."""
    sources = {source_of(test.column) for test in tests}
    naming = len(sources) * math.log(width) + (len(tests) - len(sources)) * _SAME_COLUMN_COST
    cuts = _CUT_COST * sum(test.has_cut for test in tests)
    return (
        _RULE_COST + _JOIN_COST * (len(tests) - 1) + naming + cuts - math.lgamma(len(sources) + 1)
    )


def priced_apart(terms: Sum, width: int, flags: Collection[str], odds: bool) -> tuple[float, Sum]:
    """Return the nats of a sum's terms that belong on a scorecard, and the other terms.

    Unless the sum is of log-`odds`, those are only the terms with a cut point.
    """
    costs = [_term_cost(term, width, flags) if odds or has_cut((term,)) else None for term in terms]
    known = [cost for cost in costs if cost is not None]
    # The order of the terms carries no information.
    total = sum(known) + _AMOUNT_COST * len(known) * (not odds)
    total -= math.lgamma(min(len(known), width) + 1)
    varying = [term for term in terms if not term.is_constant]
    if odds and len(varying) == 1 and varying[0].factors and _tests(varying[0], flags):
        total -= min(max(abs(varying[0].coefficient) - _DECISIVE, 0.0), _DEFINITION_SAVING)
    return total, tuple(term for term, cost in zip(terms, costs, strict=True) if cost is None)


def has_cut(terms: Sum) -> bool:
    """Return whether a sum has a term with a cut point."""
    factors = (factor for term in terms for factor in term.factors)
    return any(_cut_column(factor) or any(map(has_cut, factor.arguments)) for factor in factors)


def _term_cost(term: Term, width: int, flags: Collection[str]) -> float | None:
    if not is_fitted(term.coefficient) or term.is_constant:
        return None
    if not term.factors and len(term.powers) == 1:
        cost = {1: LINE_COST, 0.5: CURVE_COST}.get(*term.powers.values())
        return None if cost is None else cost + math.log(width)
    if len(term.factors) == 1 and not term.powers:
        name = _name(factor := term.factors[0])
        if name == "log" and _column(factor.arguments[0]):
            return CURVE_COST + math.log(width)
        if name in ("min", "max") and _cut_column(factor):
            return HINGE_COST + math.log(width)
    tests = _tests(term, flags)
    if not (tests or term.factors) and [*map(abs, term.powers.values())] == [1, 1]:
        return _PAIR_COST + 2 * math.log(width)
    return rule_cost(tests, width) if tests else None


def _tests(term: Term, flags: Collection[str]) -> list[Test]:
    """The conditions of a product, or none if it is no rule."""
    if any(name not in flags or power != 1 for name, power in term.powers.items()):
        return []
    found = [Test(name, False) for name in term.powers]
    for factor in term.factors:
        if (name := _name(factor)) in ("lt", "gt") and (column := _cut_column(factor)):
            inner = [[Test(column, True)]]
        elif name in ("max", "bracket"):
            inner = [_tests_of_sum(argument, flags) for argument in factor.arguments]
        else:
            return []
        if not all(inner):
            return []
        found += [test for tests in inner for test in tests]
    return found


def _tests_of_sum(terms: Sum, flags: Collection[str]) -> list[Test]:
    """The conditions of a bare rule, or of 1 minus one."""
    is_opposite = len(terms) == 2 and terms[0] == Term(1.0, {}) and terms[1].coefficient == -1
    is_bare = len(terms) == 1 and terms[0].coefficient == 1
    return _tests(terms[-1], flags) if is_opposite or is_bare else []


def _name(factor: Factor) -> str:
    return "" if factor.exponent != 1 else factor.operator.name if factor.operator else "bracket"


def _column(terms: Sum) -> str:
    """The column that a sum is, if it is nothing else."""
    coefficient, powers, factors = terms[0]
    is_plain = len(terms) == 1 and coefficient == 1 and not factors and [*powers.values()] == [1]
    return next(iter(powers)) if is_plain else ""


def _cut_column(factor: Factor) -> str:
    """The column that a call sets against a snapped number, in either order."""
    for first, (number, *rest) in zip(factor.arguments, reversed(factor.arguments), strict=True):
        is_cut = isinstance(number.coefficient, Parameter) and number.coefficient.snapped
        if is_cut and number.is_constant and not rest:
            return _column(first)
    return ""
