"""Views in pure numbers, on which any formula is dimensionally sound."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sapwood.fitting.fitter import Fit
from sapwood.fitting.losses import Loss
from sapwood.fitting.ranges import ranges_of
from sapwood.fitting.rows import Rows
from sapwood.fitting.snapping import exact_values
from sapwood.kernels.evaluate import evaluate
from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.language.products import Term
from sapwood.search.informed.templates import name_of, substituted
from sapwood.search.informed.views import expansion
from sapwood.search.informed.views.buckingham import Array, Basis, Powers
from sapwood.search.informed.views.pairs import Pair
from sapwood.search.informed.views.view import View, of_formulas, recast, usable
from sapwood.search.problem import Problem, Units

_LEAST_USABLE = 0.5  # of the rows. A pure number is undefined where one of its pivots is 0.


def with_pairs(problem: Problem, units: Units, pairs: Sequence[Pair]) -> tuple[View, Units]:
    """Return the view that has one column in place of each pair, and the units of its columns."""
    formulas, kept = {name: Formula.variable(name) for name in problem.columns}, dict(units.columns)
    for first, sign, second in pairs:
        unit, other = kept.pop(first), kept.pop(second)
        ratio = float(f"{other.scale / unit.scale:.15g}")
        joined = formulas.pop(first) + sign * ratio * formulas.pop(second)
        joined = joined.simplify(None, problem.operators)
        formulas[name_of(joined)] = joined
        kept[name_of(joined)] = replace(unit, offset=unit.offset + sign * other.offset)
    return of_formulas(problem, formulas), Units(kept, units.target)


def in_si(X: Array, problem: Problem, units: Units) -> dict[str, Array]:
    """Return the columns that have a unit, in SI base units."""
    return {
        name: unit.scale * X[:, problem.columns.index(name)] + unit.offset
        for name, unit in units.columns.items()
    }


class Dimensionless:
    """The problem of a pure number as a formula of pure numbers."""

    def __init__(self, problem: Problem, units: Units, basis: Basis, weighted: bool) -> None:
        """Unless it is `weighted`, a view takes errors to grow with the target's scale."""
        self.problem, self.units, self.scale, self.weighted = problem, units, basis.scale, weighted
        self.numbers = {name_of(_product(powers)): powers for powers in basis.numbers}
        self.ranges = ranges_of(problem.rows.X, problem.columns)
        columns = in_si(problem.rows.X, problem, units)
        self.positive = {name for name, values in columns.items() if values.min() >= 0}
        self.loss = self._loss_of_numbers()

    def _loss_of_numbers(self) -> Loss:
        """The user's loss if it ranks pure numbers as it does the targets, and else a stand-in."""
        loss, target = self.problem.loss, self.units.target
        if not (self.scale or target.scale != 1 or target.offset):
            return loss
        return loss.restated(not self.positive.issuperset(self.scale), bool(target.offset))

    def view(self) -> View | None:
        """Return the view, unless it has no column or loses many rows."""
        if not self.numbers:
            return None
        rows = self.rows_of(self.problem.rows, self.weighted)
        if len(rows.y) < _LEAST_USABLE * len(self.problem.rows.y):
            return None
        inner = replace(recast(self.problem, rows, list(self.numbers)), loss=self.loss)
        name = str([self.scale, *self.numbers, self.weighted])
        return View(name, inner, self.lift)

    def constants(self) -> list[Fit]:
        """Return the fits in which the pure number is a constant, which no search offers."""
        problem, shift = self.problem, self.units.target.shift
        y, fitter = self.rows_of(problem.rows).y, problem.fitter()
        scale = problem.simplified(self.lift(Formula.constant(1)) + shift)
        fit = fitter.fit(Parameter(np.median(y) if len(y) else 1.0) * scale - shift)
        if fit.cost == np.inf:
            return []
        number: Any = fit.formula.nodes[0]
        exact = exact_values(float(number), fit.errors[0], False, problem.simple_numbers)
        return [fitter.fit(problem.simplified(n * scale - shift)) for n in (number, *exact) if n]

    def rows_of(self, rows: Rows, weighted: bool = True) -> Rows:
        """Return the pure numbers of some rows."""
        columns, target = in_si(rows.X, self.problem, self.units), self.units.target
        values = evaluate(map(_product, [self.scale, *self.numbers.values()]), columns)
        scale = values[0]
        with np.errstate(all="ignore"):
            y = (target.scale * rows.y + target.offset) / scale
            sizes = abs(scale) / abs(scale[np.isfinite(scale)]).max(initial=0)
        return usable(values[1:].T, y, rows.weight * sizes ** (weighted * self.loss.unit_power))

    def lift(self, formula: Formula) -> Formula:
        """Return the formula for the user's target, in the user's columns and units."""
        terms = expansion.in_columns(products.read(formula), self.numbers, self.scale)
        columns, target = self.units.columns, self.units.target
        scales = {name: unit.scale for name, unit in columns.items()}
        absolute = {
            name: Formula.variable(name) + unit.shift
            for name, unit in columns.items()
            if unit.offset
        }
        writings = []
        for cleared in expansion.cleared_fractions(terms, self.positive):
            whole = products.write(expansion.in_scale(cleared, scales, 1 / target.scale))
            whole = substituted(whole - target.shift if target.offset else whole, absolute)
            writings.append(whole.with_columns(self.problem.columns))
        short = (w.simplify(self.ranges, self.problem.operators) for w in dict.fromkeys(writings))
        return min(short, key=lambda formula: formula.size)


def _product(powers: Powers) -> Formula:
    return products.write((Term(1.0, powers),))
