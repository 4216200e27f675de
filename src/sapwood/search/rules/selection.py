"""Forward selection of a sum of lines, curves, hinges and rules.

Each step adds the term that promises to lower the price most, to second order. The terms of another
search's formulas compete too, so one sum may hold both a ratio and a rule.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sapwood.fitting import rule_prior
from sapwood.fitting.fitter import Fit
from sapwood.fitting.form_prior import form_cost
from sapwood.fitting.model import Model
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.relevance import MOST_SAVINGS
from sapwood.fitting.rows import Array
from sapwood.fitting.shrinkage import spreads
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.language.summands import Summand, added, operator_of, summands
from sapwood.search.problem import Problem
from sapwood.search.rules.cuts import Gradient, best_knot
from sapwood.search.rules.growth import RuleGrower

_REACH = 4.0  # nats by which a sum may trail the best so far, and still be added to
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles at which hinges are first tried
_TRIES = 8  # terms that may be redundant or break a constraint, in one step
_ROUGH = 0.01  # of the variance. Where less is unexplained, only the best formula is added to.
_LEAST_TIED = 5  # lines, from which sharing their coefficients is tried
_ROUNDING = 1e-9


class Shapes(NamedTuple):
    """What a new term may multiply."""

    formulas: list[Formula]
    values: Array
    """A row for each, centred and divided by its spread."""
    costs: Array

    @classmethod
    def of(cls, found: Sequence[tuple[Formula, Array, float]], rows: int) -> Shapes:
        """Gather shapes with their values and costs, but for those that do not vary."""
        values = np.array([each[1] for each in found]).reshape(-1, rows)
        values = (values - values.mean(axis=1, keepdims=True)) / spreads(values)[:, None]
        kept = np.flatnonzero(np.isfinite(values).all(axis=1)).tolist()
        return cls([found[k][0] for k in kept], values[kept], np.array([found[k][2] for k in kept]))


@np.errstate(all="ignore")
def scorecards(problem: Problem, formulas: Sequence[Formula]) -> list[Formula]:
    """Propose sums of terms, given what another search has found."""
    x = Formula.variable(problem.columns[0])
    if not problem.can_write(x * x + x) or (
        problem.constraints and not problem.constraints.constants
    ):
        return []
    return [fit.formula for fit in Selection(problem, formulas).fits()]


class Selection:
    """Builds sums on one problem."""

    def __init__(self, problem: Problem, formulas: Sequence[Formula]) -> None:
        self.problem, self.fitter = problem, problem.fitter()
        self.roomy = replace(problem, max_size=2 * problem.max_size)
        """For sums of lines, which shrink to half if they share their coefficients."""
        fitter, X = self.fitter, self.fitter.rows.X
        self.constant = fitter.fit(
            Formula.constant(Parameter(fitter.loss.best_constant(fitter.rows)))
        )
        self.found = min([self.constant, *map(fitter.fit, formulas)], key=fitter.price)
        self.effect = fitter.loss.usual_effect or float(fitter.rows.y.std()) / 2 or 1.0
        self.grower = RuleGrower(problem, X, self._gradient(self.constant))
        naming = math.log(len(problem.columns))
        lines = zip(map(Formula.variable, problem.columns), X.T, strict=True)
        self.lines = Shapes.of([(*line, rule_prior.LINE_COST + naming) for line in lines], len(X))
        self.curves = Shapes.of([*self._curves(naming), *self._terms_of(formulas)], len(X))

    def fits(self) -> list[Fit]:
        """Return the sums along a few paths: of lines, of any terms, and on from the best found."""
        fits = self._path(self.found, curved=True) if self.found is not self.constant else []
        if self.found.loss > _ROUGH * self.fitter.baseline or not self.fitter.loss.has_scale:
            lines = self._path(self.constant, curved=False)
            linear = [fit for fit in lines if fit.formula.size <= self.problem.max_size]
            fits += [*linear, *self._tied(lines), *self._path(self.constant, curved=True)]
            # Each rule is also fitted alone, as a path may first take its column as a line.
            for rule in self._rules(self._gradient(self.constant)).formulas:
                fits.append(self.fitter.fit(Parameter(0.0) * rule + self.constant.formula))
            if linear:
                fits += self._path(min(linear, key=self.fitter.price), curved=True)
        if fits:
            fits += self._revised(min(fits, key=self.fitter.price))
        return fits

    def _path(self, fit: Fit, curved: bool) -> list[Fit]:
        """Add term after term, until the price has clearly turned."""
        path, least = [], self.fitter.price(fit)
        while longer := self._longer(fit, curved):
            if not (price := self.fitter.price(longer)) < least + _REACH:
                break
            path.append(fit := longer)
            least = min(least, price)
        return path

    def _tied(self, lines: list[Fit]) -> Iterator[Fit]:
        """Sums that share their coefficients, as `0.8*(a + b - c)` does, in half the nodes.

        They suit many noisy readings of one thing.
        """
        for fit in lines[: _LEAST_TIED - 2 : -2]:  # every second one, from the longest down
            terms = [(c, shape) for c, shape in summands(fit.formula) if shape]
            sizes = np.array([abs(coefficient) for coefficient, _ in terms])
            for large in (sizes >= 0, sizes > sizes.mean()):
                tied = self.constant.formula
                for places in filter(len, map(np.flatnonzero, (~large, large))):
                    (first, total), *others = (terms[k] for k in places)
                    for coefficient, x in others:
                        total = total + x if coefficient * first > 0 else total - x
                    tied = Parameter(0.0) * total + tied
                if self.problem.admits(tied):
                    yield self.fitter.fit(tied)

    def _revised(self, fit: Fit) -> Iterator[Fit]:
        """Drop or replace each term in turn, as it was chosen before the later ones."""
        for shape in [term.shape for term in summands(fit.formula) if term.shape]:
            rest = [term for term in summands(fit.formula) if term.shape != shape]
            if not (rest and shape.size > 1):
                continue
            shorter = self.fitter.fit(added(rest))
            options = (each for each in (shorter, self._longer(shorter, True)) if each)
            best = min(options, key=self.fitter.price)
            if self.fitter.price(best) < self.fitter.price(fit) - _ROUNDING:
                yield (fit := best)

    def _longer(self, fit: Fit, curved: bool) -> Fit | None:
        """The fit with the most promising term that the problem admits."""
        problem = self.problem if curved else self.roomy
        if not self.fitter.floor < fit.loss < math.inf or fit.formula.size + 4 > problem.max_size:
            return None
        terms, gradient = summands(fit.formula), self._gradient(fit)
        slopes = self._slopes(fit)
        basis = _basis(slopes, gradient)
        pools = [self.lines, self.curves, self._rules(gradient)] if curved else [self.lines]
        shapes = [shape for pool in pools for shape in pool.formulas]
        promises = np.concatenate([_promises(pool, gradient, basis) for pool in pools])
        costs = self.fitter.column_costs | dict.fromkeys(fit.formula.variables, 0.0)
        if not 0 < len(fit.formula.variables) < MOST_SAVINGS:
            costs = {name: max(cost, 0.0) for name, cost in costs.items()}
        promises -= [sum(costs.get(name, 0.0) for name in shape.variables) for shape in shapes]
        taken, room = {term.shape for term in terms}, problem.max_size - fit.formula.size - 3
        ranked = (shapes[k] for k in np.argsort(-promises, kind="stable"))
        fresh = (shape for shape in ranked if shape.size <= room and shape not in taken)
        if all(term.shape for term in terms):
            terms.append(Summand(Parameter(0.0), None))
        for _, shape in zip(range(_TRIES), fresh, strict=False):
            shape = self._with_best_knot(shape, gradient, basis)
            if _lies_among(self.fitter.values(shape), slopes):
                continue
            ordered = sorted([*terms, Summand(Parameter(0.0), shape)], key=lambda t: not t.shape)
            longer = self.fitter.fit(added(ordered))
            if problem.admits(longer.formula):
                return longer
        return None

    def _gradient(self, fit: Fit) -> Gradient:
        _, residuals, deviations = self.fitter.scatter(fit.formula)
        curvature = np.nan_to_num(deviations**-2.0, posinf=0)
        return Gradient(np.nan_to_num(residuals * curvature), curvature, self.effect**-2.0)

    def _slopes(self, fit: Fit) -> Array:
        """A row of ones, and the fit's slopes in its constants, scaled as shapes are."""
        model = Model(fit.formula)
        batch = model.batch(self.fitter.rows, self.problem.columns)[0]
        slopes = model.tape.values_and_slopes(batch.data, model.values, batch.edges)[1:]
        slopes = (slopes - slopes.mean(axis=1, keepdims=True)) / spreads(slopes)[:, None]
        return np.vstack([np.ones(len(batch.y)), slopes[np.isfinite(slopes).all(axis=1)]])

    def _rules(self, gradient: Gradient) -> Shapes:
        grower = self.grower
        found = [
            (grower.written(r, gradient), grower.values(r), grower.cost(r))
            for r in grower.grown(gradient)
        ]
        return Shapes.of([each for each in found if self.problem.can_write(each[0])], len(grower.X))

    def _curves(self, naming: float) -> Iterator[tuple[Formula, Array, float]]:
        """Roots, logarithms and hinges of the columns that have more than two values."""
        X, can_write = self.fitter.rows.X, self.problem.can_write
        for column in self.grower.sorted.columns[~two_valued(X)[self.grower.sorted.columns]]:
            x, cells = Formula.variable(self.problem.columns[column]), X[:, column]
            for name, values in (("sqrt", np.sqrt(cells)), ("log", np.log(cells))):
                if can_write(shape := Formula.apply(name, x)):
                    yield shape, values, rule_prior.CURVE_COST + naming
            knots = np.unique(np.quantile(cells, _KNOTS, method="lower"))
            for knot in knots[(knots > cells.min()) & (knots < cells.max())].tolist():
                for name, function in (("max", np.maximum), ("min", np.minimum)):
                    if can_write(shape := Formula.apply(name, x, knot)):
                        yield shape, function(cells, knot), rule_prior.HINGE_COST + naming

    def _terms_of(self, formulas: Sequence[Formula]) -> Iterator[tuple[Formula, Array, float]]:
        """The terms of several columns, such as ratios and products."""
        shapes = dict.fromkeys(term.shape for formula in formulas for term in summands(formula))
        for shape in (shape for shape in shapes if shape and len(shape.variables) > 1):
            cost = form_cost(Parameter(1.0) * shape, len(self.problem.columns), None, odds=True)
            inner = sum(isinstance(node, Parameter) for node in shape.nodes)
            yield shape, self.fitter.values(shape), cost + inner * rule_prior.HINGE_COST

    def _with_best_knot(self, shape: Formula, gradient: Gradient, basis: Array) -> Formula:
        name = operator_of(shape)
        if name not in ("min", "max") or shape.size != 3 or type(shape.nodes[1]) is not float:
            return shape
        x = shape.arguments[0]
        knot = best_knot(self.fitter.values(x), name == "max", gradient, basis)
        return Formula.apply(name, x, Parameter(knot, snapped=True))


def _basis(slopes: Array, gradient: Gradient) -> Array:
    """Whiten the slopes, so that `|basis @ shape|^2` is the shape's curvature within their span."""
    weighted = slopes * gradient.curvature
    curvature = weighted @ slopes.T
    ridge = _ROUNDING * curvature.diagonal() + np.finfo(float).tiny
    ridge[1:] += gradient.ridge
    return np.linalg.solve(np.linalg.cholesky(curvature + np.diag(ridge)), weighted)


def _lies_among(values: Array, slopes: Array) -> bool:
    """Whether a shape adds nothing, as the last category of a column does."""
    centred = values - values.mean()
    left = centred - np.linalg.lstsq(slopes @ slopes.T, slopes @ centred)[0] @ slopes
    return not left @ left > _ROUNDING * (centred @ centred)


def _promises(shapes: Shapes, gradient: Gradient, basis: Array) -> Array:
    """The nats by which each shape would lower the price."""
    whole = np.einsum("ij,ij,j->i", shapes.values, shapes.values, gradient.curvature)
    information = np.maximum(whole - np.square(shapes.values @ basis.T).sum(axis=1), 0)
    information += gradient.ridge + _ROUNDING * whole
    gains = np.square(shapes.values @ gradient.pull) / information
    return (gains - np.log(information / gradient.ridge)) / 2 - shapes.costs
