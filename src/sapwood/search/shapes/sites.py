"""Places for a shape in a formula, and the shapes that promise most there."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from sapwood.fitting.model import Model
from sapwood.fitting.rows import Array
from sapwood.language import products
from sapwood.language.constants import free_constants, tied, with_nodes
from sapwood.language.formula import Formula
from sapwood.language.nodes import subtree_starts
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem
from sapwood.search.shapes.scan import ROWS, Placed, Placings

_CONSTANT_COST = 3.5  # a rough price, for a proposal that is not yet fitted
_REMEMBERED = 8  # inputs, whose placings take some megabytes each
_ADD, _SUB, _MUL, _DIV = (OPERATORS[name] for name in ("add", "sub", "mul", "div"))


class Site(NamedTuple):
    """A place for a shape: as a term beside `rest`, or as a further factor of `term`."""

    rest: tuple[Formula, ...]
    term: Formula | None = None
    intercept: bool = True


class Placer:
    """Places shapes in the formulas of one problem. `count` rows will judge the results."""

    def __init__(self, problem: Problem, count: int) -> None:
        self.problem, self.count, self.rows = problem, count, problem.rows.take(slice(ROWS))
        self.placings = lru_cache(_REMEMBERED)(partial(Placings, rows=self.rows, problem=problem))
        """Those of a column or a part."""

    def proposals(
        self, sites: Sequence[Site], inputs: Sequence[Formula], most: int, family: str = ""
    ) -> list[Formula]:
        """The most promising shapes at some sites, by a rough price."""
        found, count = [], self.count
        for site in sites:
            residual, basis, multiplier = self._aimed(site)
            if not np.isfinite(residual @ residual + multiplier @ multiplier + basis.sum()):
                continue
            kept = sum(len(free_constants(term)) for term in (*site.rest, site.term) if term)
            for argument in inputs:
                has_power = site.term and _has_power(site.term, argument)
                for placed in self.placings(argument).best(residual, basis, multiplier, family):
                    if not (has_power and _is_power(placed.model.formula)):
                        left = max(1 - placed.share, 1e-12) * (residual @ residual)
                        constants = kept + placed.values.size + (not site.term)
                        cost = placed.shape.cost + _CONSTANT_COST * constants
                        found.append((count / 2 * math.log(left + 1e-300) + cost, site, placed))
        found.sort(key=lambda each: each[0])
        return [_installed(site, placed) for _, site, placed in found[:most]]

    def _aimed(self, site: Site) -> tuple[Array, Array, Array]:
        """What a site leaves to explain, the free directions, and the factor on a shape."""
        rows, loss = self.rows, self.problem.loss
        rest, term = (
            self._with_slopes(summed(each))
            for each in (site.rest, [site.term] if site.term else [])
        )
        level = 0.0 if loss.is_quadratic else loss.best_constant(rows) - (rest[0] + term[0]).mean()
        _, residual, rate = loss.least_squares(rest[0] + term[0] + level, rows.y)
        scale = rate * np.sqrt(rows.weight)
        residual = residual * np.sqrt(rows.weight) + scale * (term[0] + level)
        free = np.vstack([rest[1:], *[np.ones(len(scale))] * site.intercept]) * scale
        free = np.nan_to_num(free / np.linalg.norm(free, axis=1, keepdims=True), posinf=0, neginf=0)
        _, singular, basis = np.linalg.svd(free, full_matrices=False)
        basis = basis[singular > 1e-8]
        multiplier = scale * (term[0] if site.term else 1.0)
        return residual - (basis @ residual) @ basis, basis, multiplier

    def _with_slopes(self, formula: Formula) -> Array:
        model = Model(formula)
        batch = model.batch(self.rows, self.problem.columns)[0]
        return model.tape.values_and_slopes(batch.data, model.values, batch.edges)


def inner_product(formula: Formula) -> list[Formula]:
    """Return the product of columns that a formula uses most inside, and a ratio both ways up."""
    for part, _ in Counter(_inner_products(products.read(formula))).most_common(1):
        return [part, part.arguments[1] / part.arguments[0]] if part.root is _DIV else [part]
    return []


def _inner_products(terms: products.Sum, inside: bool = False) -> Iterator[Formula]:
    """The products of several columns in brackets and calls, each with its least exponent at 1."""
    for term in terms:
        if inside and len(term.powers) > 1:
            least = min(map(abs, term.powers.values()))
            powers = {name: round(2 * power / least) / 2 for name, power in term.powers.items()}
            yield products.write((products.Term(1.0, powers),))
        for argument in (each for factor in term.factors for each in factor.arguments):
            yield from _inner_products(argument, inside=True)


def _is_power(formula: Formula) -> bool:
    first, *others = products.read(formula)
    return not (first.factors or others)


def _has_power(term: Formula, argument: Formula) -> bool:
    return not products.read(term)[0].powers.keys().isdisjoint(argument.variables)


def terms_of(formula: Formula) -> Iterator[Formula]:
    """The outermost terms, each with its sign."""
    if formula.root not in (_ADD, _SUB):
        yield formula
        return
    left, right = formula.arguments
    yield from terms_of(left)
    yield from (
        (_scaled(term, -1.0) for term in terms_of(right))
        if formula.root is _SUB
        else terms_of(right)
    )


def _scaled(term: Formula, factor: float) -> Formula:
    """A multiple of a term, through its leading constant if it has one."""
    place, starts = term.size - 1, subtree_starts(term.nodes)
    while term.nodes[place] in (_MUL, _DIV):
        place = starts[place - 1] - 1
    leading = term.nodes[place]
    if isinstance(leading, float):
        return with_nodes(term, {place: Parameter(leading * factor)})
    return Parameter(factor) * term


def _times(left: Formula, right: Formula) -> Formula:
    """A product, with no factor of 1 and no needless bracket."""
    if right.root is _DIV:
        above, below = right.arguments
        return (left if above == Formula.constant(1) else left * above) / below
    return reduce(Formula.__mul__, right.arguments if right.root is _MUL else [right], left)


def summed(terms: Sequence[Formula]) -> Formula:
    """Return a sum whose terms share no constant."""
    if not terms:
        return Formula.constant(0)
    return reduce(
        Formula.__add__, (tied(Formula(term.nodes), f"{k}:") for k, term in enumerate(terms))
    )


def _installed(site: Site, placed: Placed) -> Formula:
    host = (
        _scaled(site.term, placed.multiple)
        if site.term
        else Formula.constant(Parameter(placed.multiple))
    )
    intercept = [Formula.constant(Parameter(0.0))] * site.intercept
    return summed([*site.rest, _times(host, placed.formula), *intercept])
