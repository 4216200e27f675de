"""Fewer constants: dropping those that do nothing, sharing those of groups, and snapping the rest.

Each change is kept if it lowers the price. `loosened` goes the other way.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from operator import add

import numpy as np

from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.form_prior import SIMPLE_PRICES, USUAL_EXPONENT, steepness
from sapwood.fitting.prices import MOST_CHI_SQUARE
from sapwood.fitting.roles import Tree
from sapwood.fitting.shapes import has_shape, opened
from sapwood.language import products
from sapwood.language.constants import free_constants, held_by, is_named, name_of, with_nodes
from sapwood.language.formula import Formula
from sapwood.language.nodes import SUM, Node, fold, operands
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.products import Factor, Sum, Term
from sapwood.language.readings import Reading

_DROP_REACH = 5.0  # standard errors from 0, within which dropping a constant is tried
_DENOMINATORS = (1, 2, 3, 4)  # of the fractions to which an exponent may snap
_MOST_DIGITS, _SPARE_DIGITS = 7, 3  # of a decimal such as 9.81, and the zeros that must follow it
_PRECISE = 0.05  # A constant whose relative error is larger is near some simple number by chance.
_NEARLY, _NEAR_ONE = 0.002, 0.005
_UNDETERMINED = 0.5  # a relative error. Others can make up for any change in such a factor.
_STEEP = 6.0  # an exponent
_TRIES = 4  # changes that may fail in a row
_PRIOR_SAVING = 3.0  # nats: the most that a constant's prior usually costs, its digits aside
_ROUNDING = 1e-12


def simplest(fit: Fit, fitter: Fitter, admitted: bool = True) -> Fit:
    """Return the fit after each change to one constant that lowers its price.

    Unless it is `admitted`, the result may break the problem's constraints.
    """
    while True:
        for formula in filter(None, islice(_changes(fit, fitter), _TRIES + fit.constants)):
            trial = fitter.fit(formula)
            is_cheaper = fitter.price(trial) < fitter.price(fit)
            if is_cheaper and (not admitted or fitter.rules.admits(trial.formula)):
                break
        else:
            return fit
        fit = trial


def _changes(fit: Fit, fitter: Fitter) -> Iterator[Formula | None]:
    """The formulas with one constant fewer that the errors allow. None is one that cannot pay.

    Zeros come first, and then the numbers that are fewest standard errors away.
    """
    formula, tree, snaps = fit.formula, Tree.of(fit.formula), []
    errors = [error * math.sqrt(len(fitter.rows.y) / fitter.count) for error in fit.errors]
    constants = zip(free_constants(formula), errors, strict=False)
    for places, error in sorted(constants, key=lambda each: is_named(formula.nodes[each[0][0]])):
        leaf, around = formula.nodes[places[0]], tree.around(places[0])
        if isinstance(leaf, Reading):
            middle = float(np.quantile(held_by(leaf), 0.5, method="lower"))
            yield with_nodes(formula, dict.fromkeys(places, Parameter(middle, name_of(leaf))))
        elif isinstance(leaf, Parameter) and not is_named(leaf) and formula.size > 1:
            value, error, is_last = leaf.constant, max(error, 1e-300), tree.is_last(places[0])
            is_exponent, is_divisor = around == "pow" and is_last, around == "div" and is_last
            saving = _PRIOR_SAVING + math.log1p(abs(value) / error) + is_exponent * steepness(value)
            if around in ("mul", "div") and error > _UNDETERMINED * abs(value):
                snaps.append((True, 0.0, places, math.copysign(1.0, value), False, saving))
            for number in exact_values(value, error, is_exponent, fitter.rules.simple_numbers):
                if number or not is_divisor:
                    distance = abs(number - value) / error
                    snaps.append((bool(number), distance, places, number, is_exponent, saving))
    before = fitter.form_cost(formula) if snaps else 0.0
    for _, _, places, number, is_exponent, saving in sorted(snaps):
        signed = {k: -number if getattr(formula.nodes[k], "negated", 0) else number for k in places}
        if is_exponent or abs(number) in (0, 1):
            new = _tidied(with_nodes(formula, signed), fitter)
        else:
            new = with_nodes(formula, {k: Parameter(v, snapped=True) for k, v in signed.items()})
        yield new if new.variables and fitter.form_cost(new) < before + saving else None


def exact_values(
    value: float, error: float, is_exponent: bool, simple: Sequence[float]
) -> Iterator[float]:
    """Yield the exact values that a constant may have, given its standard error."""
    error = max(error, _ROUNDING * abs(value))
    reach = math.sqrt(MOST_CHI_SQUARE) * error
    if abs(value) < _DROP_REACH * error:
        yield 0.0
    if is_exponent:  # A law may hold only nearly, as Kepler's does. The price decides.
        reach = max(reach, _NEARLY)
        fractions = (round(value * denominator) / denominator for denominator in _DENOMINATORS)
        yield from [number for number in fractions if number and abs(number - value) < reach][:1]
        return
    if reach <= abs(abs(value) - 1) < _NEAR_ONE and 1 in simple:  # The same goes for a factor of 1.
        yield math.copysign(1.0, value)
    near = (
        [n for n in simple if abs(n - abs(value)) < reach] if error < _PRECISE * abs(value) else []
    )
    if near:
        yield math.copysign(min(near, key=SIMPLE_PRICES.__getitem__), value)
    elif len(simple) > 1 and error < 10**-_SPARE_DIGITS * abs(value):
        decimals = (float(f"{value:.{digits}g}") for digits in range(1, _MOST_DIGITS + 1))
        yield from [number for number in decimals if abs(number - value) < reach][:1]


def _tidied(formula: Formula, fitter: Fitter) -> Formula:
    """Without the zeros and ones. A shape keeps its usual parameters, unless numbers can merge."""
    short = without_identities(formula)
    tree = Tree.of(short)
    merges = any(
        name and name != "neg" and not tree.reads_column[k] for k, name in enumerate(tree.names)
    )
    if merges or not (has_shape(short) and fitter.rules.admits(short)):
        return fitter.rules.simplified(formula)
    return short


def without_identities(formula: Formula) -> Formula:
    """Return the formula without exact numbers that change nothing, as in `1*x` and `x + 0`."""
    return formula.like(fold(formula.nodes, lambda leaf: [leaf], _shortened))


def _shortened(operator: Operator, *arguments: list[Node]) -> list[Node]:
    a, b = arguments[0], arguments[-1]
    first, last = (p[0] if len(p) == 1 and type(p[0]) is float else None for p in (a, b))
    match operator.name, first, last:
        case ("mul" | "div" | "neg" | "square", 0, _) | ("mul", _, 0):
            return [0.0]
        case ("add" | "sub", _, 0) | ("mul" | "div" | "pow", _, 1):
            return a
        case ("add", 0, _) | ("mul", 1, _):
            return b
        case ("sub", 0, _) | ("mul", -1, _):
            return [*b, OPERATORS["neg"]]
        case ("pow", _, 0) | ("exp", 0, _):
            return [1.0]
        case "pow", _, 2 | 0.5:
            return [*a, OPERATORS["square" if last == 2 else "sqrt"]]
    return [*(node for argument in arguments for node in argument), operator]


def loosened(formula: Formula, offset: bool = False) -> Formula:
    """Return a formula with a fitted coefficient for each term, but for one in each bracket.

    `offset` adds a constant term, if there is none. Raises ArithmeticError on an overflow.
    """
    terms = products.read(formula)
    if offset and not any(map(_is_constant, terms)):
        terms += (Term(0.0, {}),)
    return formula.like(products.write(_loose_sum(terms, pinned=False)).nodes)


def without_brackets(formula: Formula, fitter: Fitter) -> Formula:
    """Return `a*(1 - exp(-x)) + b` as `c + d*exp(-x)`. Other terms keep their usual parameters."""
    kept, flat = [], list[Term]()
    for nodes, is_subtracted in operands(formula.nodes, SUM):
        term = -formula.like(nodes) if is_subtracted else formula.like(nodes)
        terms = products.read(term)
        if term.variables and opened(terms) == terms:
            kept.append(term)
        else:
            flat += opened(terms)
    return reduce(add, [*kept, fitter.rules.simplified(loosened(products.write(tuple(flat))))])


def with_exponentials(formula: Formula, typical: Mapping[str, float]) -> Formula:
    """Return a formula with `exp(k*x)` for each steep power of a column, which imitates one.

    The two agree in value and slope at the columns' `typical` values. Raises ArithmeticError on an
    overflow.
    """

    def of_term(term: Term) -> Term:
        number, powers = term.coefficient, dict(term.powers)
        factors = [f._replace(arguments=tuple(map(of_sum, f.arguments))) for f in term.factors]
        for name, power in term.powers.items():
            if abs(power) > _STEEP and typical.get(name, 0) > 0:
                rate = Term(Parameter(powers.pop(name) / typical[name]), {name: 1.0})
                factors.append(Factor(OPERATORS["exp"], ((rate,),), 1.0))
                number = Parameter(number * (typical[name] / math.e) ** power)
        return Term(number, powers, tuple(factors))

    def of_sum(terms: Sum) -> Sum:
        return tuple(map(of_term, terms))

    terms = products.read(formula)
    tamer = of_sum(terms)
    return formula if tamer == terms else formula.like(products.write(tamer).nodes)


def _loose_sum(terms: Sum, pinned: bool) -> Sum:
    """If `pinned`, the term around this sum sets its scale, so one exact coefficient stays."""
    constant = [_value(term) for term in terms if _is_constant(term)]
    terms = tuple(term for term in terms if not _is_constant(term))
    loose = []
    for term in (*terms, *[Term(sum(constant), {})] * bool(constant)):
        fixed = Term(
            term.coefficient, {}, tuple(f for f in term.factors if not products.variables_of(f))
        )
        factors = tuple(_loose_factor(f) for f in term.factors if products.variables_of(f))
        number = _value(fixed)
        if pinned and abs(number) == 1 and not is_fitted(number):
            pinned = False
        else:
            number = Parameter(number)
        loose.append(Term(number, {n: _loose_power(p) for n, p in term.powers.items()}, factors))
    return tuple(loose)


def _loose_factor(factor: Factor) -> Factor:
    scales = factor.operator is None or factor.operator.name in ("abs", "log", "pow")
    arguments = (_loose_sum(a, scales and not place) for place, a in enumerate(factor.arguments))
    return Factor(factor.operator, tuple(arguments), _loose_power(factor.exponent))


def _loose_power(exponent: float) -> float:
    return Parameter(exponent) if 2 * exponent % 1 or abs(exponent) > USUAL_EXPONENT else exponent


def _is_constant(term: Term) -> bool:
    return not (term.powers or any(map(products.variables_of, term.factors)))


def _value(term: Term) -> float:
    """The value of a term that reads no column."""
    if not term.factors:
        return term.coefficient
    value = float(products.write((term,))(np.empty((1, 0)))[0])
    if not math.isfinite(value):
        raise OverflowError
    return Parameter(value)
