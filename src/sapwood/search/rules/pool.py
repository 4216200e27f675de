"""The terms that a sum may take in next, and what each promises."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sapwood.fitting import rule_prior
from sapwood.fitting.form_prior import form_cost
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.rows import Array
from sapwood.fitting.shrinkage import standardised
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter, is_fitted
from sapwood.language.summands import operator_of, summands
from sapwood.search.problem import Problem
from sapwood.search.rules.cuts import Gradient, best_knot

ROUNDING = 1e-9
NODES_AROUND = 3  # that join a shape to a sum: its coefficient, a product and a plus
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles at which hinges are first tried
_MOST_PAIRED = 100  # columns. The work grows with their square.

Candidate = tuple[Formula, Array, float]
"""What a coefficient may multiply, with its values and its nats."""


class Pool(NamedTuple):
    """Some candidates."""

    shapes: list[Formula]
    values: Array
    """A standardised row for each."""
    costs: Array

    @classmethod
    def of(cls, candidates: Iterable[Candidate], rows: int) -> Pool:
        """Gather the candidates that vary and are defined on all rows."""
        found = list(candidates)
        values = standardised(np.array([each[1] for each in found]).reshape(-1, rows))
        kept = np.flatnonzero(np.isfinite(values).all(axis=1)).tolist()
        return cls([found[k][0] for k in kept], values[kept], np.array([found[k][2] for k in kept]))

    def required(self, problem: Problem) -> list[Formula]:
        """Return the first shape that reads each column which a formula must have."""
        groups = problem.constraints.required if problem.constraints else ()
        users = ([s for s in self.shapes if set(s.variables) & set(group)] for group in groups)
        return [shapes[0] for shapes in users if shapes]

    def promises(self, gradient: Gradient, basis: Array) -> Array:
        """Return the nats by which each would lower the price, to second order."""
        whole = np.einsum("ij,ij,j->i", self.values, self.values, gradient.curvature)
        information = np.maximum(whole - np.square(self.values @ basis.T).sum(axis=1), 0)
        information += gradient.ridge + ROUNDING * whole
        gains = np.square(self.values @ gradient.pull) / information
        return (gains - np.log(information / gradient.ridge)) / 2 - self.costs


def span_of(slopes: Array, gradient: Gradient) -> tuple[Array, Array]:
    """Return a basis of a sum's slopes, and the variance of the coefficient of each.

    `|basis @ shape|^2` is a shape's curvature within their span. The constant's slope comes first.
    """
    weighted = slopes * gradient.curvature
    curvature = weighted @ slopes.T
    ridge = ROUNDING * curvature.diagonal() + np.finfo(float).tiny
    ridge[1:] += gradient.ridge
    whitening = np.linalg.inv(np.linalg.cholesky(curvature + np.diag(ridge)))
    return whitening @ weighted, np.square(whitening).sum(axis=0)


def lines(problem: Problem, X: Array) -> Iterator[Candidate]:
    """Yield each column."""
    for name, cells in zip(problem.columns, X.T, strict=True):
        yield Formula.variable(name), cells, rule_prior.LINE_COST + math.log(X.shape[1])


def curves(problem: Problem, X: Array, columns: np.ndarray) -> Iterator[Candidate]:
    """Yield roots, logarithms and hinges of those of some columns that have over two values."""
    naming = math.log(X.shape[1])
    for column in columns[~two_valued(X)[columns]]:
        x, cells = Formula.variable(problem.columns[column]), X[:, column]
        for name, values in (("sqrt", np.sqrt(cells)), ("log", np.log(cells))):
            if problem.can_write(shape := Formula.apply(name, x)):
                yield shape, values, rule_prior.CURVE_COST + naming
        knots = np.unique(np.quantile(cells, _KNOTS, method="lower"))
        for knot in knots[(knots > cells.min()) & (knots < cells.max())].tolist():
            for name, function in (("max", np.maximum), ("min", np.minimum)):
                if problem.can_write(shape := Formula.apply(name, x, knot)):
                    yield shape, function(cells, knot), rule_prior.HINGE_COST + naming


def best_product(lines: Pool, problem: Problem, X: Array, pull: Array) -> Iterator[Candidate]:
    """Yield the product of the two lines that go most with `pull` together.

    Neither need matter by itself, and so a search is slow to find the pair.
    """
    if 1 < len(lines.shapes) <= _MOST_PAIRED:
        pulls = np.triu(abs(lines.values * pull @ lines.values.T), 1)
        first, second = np.unravel_index(pulls.argmax(), pulls.shape)
        if first != second:
            yield from terms_of([lines.shapes[first] * lines.shapes[second]], problem, X)


def terms_of(formulas: Iterable[Formula], problem: Problem, X: Array) -> Iterator[Candidate]:
    """Yield the terms of some formulas."""
    flags = [name for name, flag in zip(problem.columns, two_valued(X), strict=True) if flag]
    shapes = dict.fromkeys(term.shape for formula in formulas for term in summands(formula))
    for shape in (shape for shape in shapes if shape):
        cost = form_cost(Parameter(1.0) * shape, len(problem.columns), None, flags, odds=True)
        cost += rule_prior.HINGE_COST * sum(map(is_fitted, shape.nodes))
        yield shape, shape.with_columns(problem.columns)(X), cost


def with_best_knot(
    shape: Formula, problem: Problem, X: Array, gradient: Gradient, basis: Array
) -> Formula:
    """Return a hinge of `curves` with the knot that gains most, and any other shape as it is."""
    name = operator_of(shape)
    if name not in ("min", "max") or shape.size != 3 or type(shape.nodes[1]) is not float:
        return shape
    cells = X[:, problem.columns.index(shape.variables[0])]
    knot = best_knot(cells, name == "max", gradient, basis)
    return Formula.apply(name, shape.arguments[0], Parameter(knot, snapped=True))
