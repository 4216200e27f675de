"""Forward selection of a sum of lines, curves, hinges and rules.

Each step adds the term that promises to lower the price most, to second order. The terms of another
search's formulas compete too, so one sum may hold both a ratio and a rule.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from sapwood.fitting.fitter import Fit
from sapwood.fitting.model import Model
from sapwood.fitting.rows import Array
from sapwood.fitting.shrinkage import standardised
from sapwood.fitting.solver import MEASURE
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.language.summands import Summand, added, summands
from sapwood.search.problem import Problem
from sapwood.search.rules import pool
from sapwood.search.rules.cuts import Gradient
from sapwood.search.rules.deadline import seconds_left, share_of_time
from sapwood.search.rules.growth import RuleGrower
from sapwood.search.rules.pool import NODES_AROUND, ROUNDING, Pool

_REACH = 4.0  # nats by which a sum may trail the best so far, and still be added to
# A path ends if so many more steps like its last would leave so many times the search's best loss.
_STEPS_AHEAD, _WORSE = 3, 1.5
_TRIES = 8  # terms that may be redundant or break a constraint, in one step
_LEAST_TIED, _TIGHT = 5, 50  # lines, and a `max_size` that has no room for a dozen apart
_ROUGH = 0.01  # of the variance. Where less is unexplained, only the best formula is added to.
_PROPOSING_SHARE = 0.6  # of the time. The rest is for choosing among the proposals.
_VITAL = 0.03  # of the loss. While lines gain this much they are added, however late it is.


@np.errstate(all="ignore")
def scorecards(problem: Problem, formulas: Sequence[Formula]) -> list[Formula]:
    """Propose sums of terms, given what another search has found."""
    if not problem.can_write_sums:
        return []
    with share_of_time(_PROPOSING_SHARE):
        return [fit.formula for fit in Selection(problem, formulas).fits()]


class Selection:
    """Builds sums on one problem."""

    def __init__(self, problem: Problem, formulas: Sequence[Formula]) -> None:
        self.problem, self.fitter = problem, problem.fitter()
        self.shares = not problem.loss.has_scale and problem.max_size < _TIGHT
        """Whether sums of lines are also tried with shared coefficients, in half the nodes."""
        self.roomy = replace(problem, max_size=problem.max_size * (1 + self.shares))
        fitter, X = self.fitter, self.fitter.rows.X
        self.constant = fitter.fit(
            Formula.constant(Parameter(fitter.loss.best_constant(fitter.rows)))
        )
        measured = (fitter.fit(formula, MEASURE) for formula in formulas)
        best = min([self.constant, *measured], key=fitter.price)
        self.found = best if best is self.constant else fitter.fit(best.formula)
        self.effect = fitter.loss.usual_effect or float(fitter.rows.y.std()) / 2 or 1.0
        self.formulas, self.lines = formulas, Pool.of(pool.lines(problem, X), len(X))

    @cached_property
    def grower(self) -> RuleGrower:
        """Grows rules from the columns in which a step gains most."""
        return RuleGrower(self.problem, self.fitter.rows.X, self._gradient(self.constant))

    @cached_property
    def curves(self) -> Pool:
        """Those of the grower's columns, and the search's terms that join several columns."""
        problem, X = self.problem, self.fitter.rows.X
        joint = (t for t in pool.terms_of(self.formulas, problem, X) if t[0].variables[1:])
        return Pool.of([*pool.curves(problem, X, self.grower.sorted.columns), *joint], len(X))

    def fits(self) -> list[Fit]:
        """Return the sums along a few paths: of lines, on from the best found, and of any terms.

        A new path starts with the required columns, as each of its steps must be admitted.
        """
        fitter, constant, found = self.fitter, self.constant, self.found
        is_rough = found.loss > _ROUGH * fitter.baseline or not fitter.loss.has_scale
        needed = [Parameter(0.0) * line for line in self.lines.required(self.problem)]
        start = fitter.fit(reduce(add, [*needed, constant.formula])) if needed else constant
        lines = [start] * bool(needed) + self._path(start, curved=False) if is_rough else []
        linear = [fit for fit in lines if fit.formula.size <= self.problem.max_size]
        fits = self._path(found, curved=True) if found is not constant else []
        fits += linear
        if is_rough and seconds_left() > 0:
            fits += [*self._tied(lines), *self._path(start, curved=True)]
            # Each rule is also fitted alone, as a path may first take its column as a line.
            rules = self._rules(self._gradient(constant)).shapes
            fits += [fitter.fit(Parameter(0.0) * rule + start.formula) for rule in rules]
            plane = min(linear, key=fitter.price, default=None)
            if plane and plane.loss < _WORSE**2 * found.loss:
                fits += self._path(plane, curved=True)
        if fits:
            fits += self._revised(min(fits, key=fitter.price))
        return fits

    def _path(self, fit: Fit, curved: bool) -> list[Fit]:
        """Add term after term, until the price has clearly turned or the search is out of reach."""
        path, least, is_vital = [], self.fitter.price(fit), not curved
        while (is_vital or seconds_left() > 0) and (longer := self._longer(fit, curved)):
            if not (price := self.fitter.price(longer)) < least + _REACH:
                break
            gain, fit, least = fit.loss - longer.loss, longer, min(least, price)
            path.append(fit)
            is_vital = not curved and gain > _VITAL * fit.loss
            if fit.loss - _STEPS_AHEAD * gain > _WORSE * self.found.loss:
                break
        return path

    def _tied(self, lines: list[Fit]) -> Iterator[Fit]:
        """Sums such as `0.8*(a + b - c)`, which suit many noisy readings of one thing."""
        for fit in lines[: _LEAST_TIED - 2 : -2] * self.shares:  # every second, from the longest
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
            if not (rest and shape.size > 1 and seconds_left() > 0):
                continue
            shorter = self.fitter.fit(added(rest))
            options = (each for each in (shorter, self._longer(shorter, True)) if each)
            best = min(options, key=self.fitter.price)
            if self.fitter.price(best) < self.fitter.price(fit) - ROUNDING:
                yield (fit := best)

    def _longer(self, fit: Fit, curved: bool) -> Fit | None:
        """The fit with the most promising term that the problem admits."""
        problem = self.problem if curved else self.roomy
        room = problem.max_size - fit.formula.size - NODES_AROUND
        if not self.fitter.floor < fit.loss < math.inf or room < 1:
            return None
        terms, gradient, slopes = summands(fit.formula), self._gradient(fit), self._slopes(fit)
        basis = pool.span_of(slopes, gradient)[0]
        pools, X = [self.lines], self.fitter.rows.X
        if curved:
            product = pool.best_product(self.lines, problem, X, gradient.pull)
            pools += [self.curves, self._rules(gradient), Pool.of(product, len(X))]
        shapes = [shape for each in pools for shape in each.shapes]
        promises = np.concatenate([each.promises(gradient, basis) for each in pools])
        if costs := self.fitter.column_costs:
            costs = costs | dict.fromkeys(fit.formula.variables, 0.0)
            promises -= [sum(costs[name] for name in shape.variables) for shape in shapes]
        taken = {term.shape for term in terms}
        ranked = (shapes[k] for k in np.argsort(-promises, kind="stable"))
        fresh = (shape for shape in ranked if shape.size <= room and shape not in taken)
        if all(term.shape for term in terms):
            terms.append(Summand(Parameter(0.0), None))
        for _, shape in zip(range(_TRIES), fresh, strict=False):
            shape = pool.with_best_knot(shape, problem, X, gradient, basis)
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
        """A row of ones, and the fit's standardised slopes in its constants."""
        model = Model(fit.formula)
        batch = model.batch(self.fitter.rows, self.problem.columns)[0]
        slopes = standardised(
            model.tape.values_and_slopes(batch.data, model.values, batch.edges)[1:]
        )
        return np.vstack([np.ones(len(batch.y)), slopes[np.isfinite(slopes).all(axis=1)]])

    def _rules(self, gradient: Gradient) -> Pool:
        grower = self.grower
        found = (
            (grower.written(rule, gradient), grower.values(rule), grower.cost(rule))
            for rule in grower.grown(gradient)
        )
        return Pool.of((each for each in found if self.problem.can_write(each[0])), len(grower.X))


def _lies_among(values: Array, slopes: Array) -> bool:
    """Whether a shape adds nothing, as the last category of a column does."""
    centred = values - values.mean()
    left = centred - np.linalg.lstsq(slopes @ slopes.T, slopes @ centred)[0] @ slopes
    return not left @ left > ROUNDING * (centred @ centred)
