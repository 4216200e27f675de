"""Sums of terms, and the usual terms of a law. A term is a formula that leads with its factor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, reduce
from operator import add
from typing import cast

import numpy as np

from sapwood.fitting.prices import usual_digits
from sapwood.fitting.rows import Array
from sapwood.fitting.snapping import without_identities
from sapwood.kernels.tape import Tape
from sapwood.language import products
from sapwood.language.formula import Formula, Variable
from sapwood.language.nodes import Node
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.signs import with_plain_signs

Terms = tuple[Formula, ...]

_MOST_MONOMIALS, _MOST_DEGREE = 130, 4
_MOST_PARTNERS = 6  # With more columns, a function of one is multiplied by no other.
_MOST_ANGLE = 60.0  # A column that goes further is no angle in radians.
_ON_TAPE = 32  # terms. More would outgrow the cache.
_STEP = 3.0  # the factor between neighbouring starts of a constant
_FREQUENCIES = 3  # of time's waves, in each turn over the whole span


def terms_of(formula: Formula) -> Terms:
    """Split a formula into its terms, each with a factor to fit."""
    return tuple(
        products.write(
            (products.Term(Parameter(factor), dict(sorted(powers.items())), tuple(others)),)
        )
        for factor, powers, others in products.read(formula)
    )


def factor_of(term: Formula) -> float:
    """Return the number that a term leads with."""
    return cast(float, term.nodes[0])


def scaled(term: Formula, factor: float) -> Formula:
    """Return a term with another factor."""
    return Formula((factor, *term.nodes[1:]))


def total(terms: Iterable[Formula]) -> Formula:
    """Return the sum of some terms, which may be none."""
    return reduce(add, list(terms) or [Formula.constant(0.0)])


def tidied(formula: Formula) -> Formula:
    """Return a sum for reading: with plain signs, and no factor or exponent of 1."""
    return without_identities(with_plain_signs(formula))


def is_monomial(term: Formula) -> bool:
    """Return whether a term only multiplies columns."""
    names = {node.name for node in term.nodes if isinstance(node, Operator)}
    return names <= {"mul", "square", "pow"} and not inner_constants(term)


def degree_of(term: Formula) -> float:
    """Return how many columns multiply or divide in a term, outside any function."""
    return sum(map(abs, products.read(term)[0].powers.values()))


def form_of(term: Formula) -> Hashable:
    """Return what terms have in common that differ only in their fitted numbers."""
    return tuple(None if is_fitted(node) else node for node in term.nodes[1:])


def inner_constants(term: Formula) -> int:
    """Return how many numbers are fitted in a term, besides its factor."""
    return len({abs(cast(float, node)) for node in term.nodes[1:] if is_fitted(node)})


def joined(formulas: Sequence[Formula]) -> tuple[Formula, list[int]]:
    """Return the sum of some formulas and the place of each in it, so that one tape gives all."""
    nodes: list[Node] = [0.0]
    places = []
    for formula in formulas:
        nodes += [*formula.nodes, OPERATORS["add"]]
        places.append(len(nodes) - 2)
    return Formula(nodes), places


class Library:
    """Terms from which to make sums. `cost` gives the nats of one's form."""

    def __init__(
        self, terms: Iterable[Formula], columns: Sequence[str], cost: Callable[[Formula], float]
    ) -> None:
        self.terms = list(dict.fromkeys(scaled(term, Parameter(1.0)) for term in terms))
        self.forms = set(map(form_of, self.terms))
        self._costs = np.array(list(map(cost, self.terms)))
        self._constants = np.array([1 + inner_constants(term) for term in self.terms])
        parts = (self.terms[k : k + _ON_TAPE] for k in range(0, len(self.terms), _ON_TAPE))
        self._tapes = [(Tape(whole, columns), places) for whole, places in map(joined, parts)]

    def costs(self, rows: float) -> Array:
        """Return what each term usually costs with its constants, on so many rows."""
        return self._costs + (1 + usual_digits(rows)) * self._constants

    def values(self, data: Array) -> Array:
        """Return a row for each term, given one for each column."""
        none, edges = np.empty((1, 0)), np.array([0, data.shape[1]])
        return np.vstack([data[:0], *(t.values(data, none, edges, at) for t, at in self._tapes)])


def usual_terms(columns: dict[str, Array], time: str | None = None) -> Iterator[Formula]:
    """Yield monomials, and functions that suit a column's values, alone and times another."""
    variables = list(map(Formula.variable, columns))
    yield Formula.constant(Parameter(1.0))
    for degree in range(1, _MOST_DEGREE + 1):
        if degree == 1 or math.comb(len(columns) + degree, degree) <= _MOST_MONOMIALS:
            for factors in itertools.combinations_with_replacement(variables, degree):
                yield from terms_of(math.prod(factors[1:], start=factors[0]))
    partners = variables if len(columns) <= _MOST_PARTNERS else []
    for name, values in columns.items():
        x = Formula.variable(name)
        for text, constant, with_itself in _functions(values, name == time):
            leaves: dict[Variable, Formula | Node] = {
                Variable("x"): x,
                Variable("c"): Parameter(constant),
            }
            function = _parsed(text).replaced(leaves)
            others = (other for other in partners if with_itself or other != x)
            for product in (function, *(other * function for other in others)):
                yield from terms_of(product)
    angles = [Formula.variable(name) for name, values in columns.items() if _is_angle(values)]
    divisors = [Formula.variable(name) for name, values in columns.items() if values.min() > 0]
    for above, below in itertools.product(partners, divisors):
        waves = [Formula.apply(name, above) for name in ("sin", "cos") if above in angles]
        for numerator in (above**2, *waves) if above != below else ():
            yield from terms_of(numerator / below)
    for one, other in itertools.combinations_with_replacement(angles if partners else [], 2):
        pairs = [("sin", "cos")] + [("cos", "sin")] * (one != other)
        for first, second in pairs:
            yield from terms_of(Formula.apply(first, one) * Formula.apply(second, other))
        for name in ("sin", "cos") if one != other else ():
            yield from terms_of(Formula.apply(name, one - other))


def _functions(values: Array, is_time: bool) -> Iterator[tuple[str, float, bool]]:
    """Functions of `x`, a start for their constant `c`, and whether to try `x` times them."""
    low, high, size = values.min(), values.max(), abs(values).max()
    starts = size * 1.1 / _STEP ** np.arange(4)
    if _is_angle(values):
        yield from ((text, 0.0, False) for text in ("sin(x)", "cos(x)"))
    if low < 0 < high:
        yield "abs(x)", 0.0, True
        yield from (("tanh(c*x)", 1 / start, False) for start in starts[1:3])
    if low > 0 or high < 0:
        yield "1/x", 0.0, False
    if low > 0:
        yield from (("log(x)", 0.0, True), ("sqrt(x)", 0.0, False))
        yield from (("x^c", power, False) for power in (0.7, 1.4, 2.6))
    if low > -starts[-1] / 2:
        yield from (("x/(c + x)", start, False) for start in starts)
    if size < _MOST_ANGLE / 4:
        yield "exp(-x)", 0.0, False
    for start in starts[:3]:
        yield from (("exp(c*x)", sign / start, False) for sign in (-1, 1))
        yield from (("1/(c + x^2)", start**2, True), ("x^2/(c + x^2)", start**2, False))
    turns = np.arange(2, min(len(values) // 4, 40) * _FREQUENCIES) / _FREQUENCIES
    for frequency in 2 * math.pi * turns / (high - low) if is_time else ():
        yield from ((text, frequency, False) for text in ("sin(c*x)", "cos(c*x)"))


def _is_angle(values: Array) -> bool:
    return bool(abs(values).max() < _MOST_ANGLE and np.ptp(values) > 0.5)


_parsed = cache(Formula.parse)
