"""Views of a problem: another problem, whose formulas can be turned into formulas for this one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula
from sapwood.language.units.unit import Unit
from sapwood.search.informed import clearing, products
from sapwood.search.informed.buckingham import Array, Basis, Powers
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.fitter import Fitter
from sapwood.search.informed.pairs import Pair
from sapwood.search.informed.products import Term
from sapwood.search.informed.settling import settled
from sapwood.search.informed.templates import CONSTANT, name_of, substituted
from sapwood.search.losses import SQUARED
from sapwood.search.protocol import Problem, Rows
from sapwood.search.ranges import ranges_of
from sapwood.search.scaled import Scaled

_LEAST_USABLE = 0.5  # of the rows. A pure number is undefined where one of its pivots is 0.
# Dividing a target by a scale divides these losses by this power of it. Any other is in the
# target's own unit. One of these then stands in for it, and constants are refitted at the end.
_DEGREES = {"squared": 2, "absolute": 1, "quantile": 1, "relative": 0}
_LARGEST = 1e100  # A search squares its target.


class Units(NamedTuple):
    """The units of a problem."""

    columns: Mapping[str, Unit]
    target: Unit


class View(NamedTuple):
    """A problem that stands in for another."""

    name: str
    problem: Problem
    rows_of: Callable[[Rows], Rows]
    lift: Callable[[Formula], Formula]
    hides_constants: bool = False
    """Whether a lifted formula has constants that the search could not fit."""


def recast(problem: Problem, rows: Rows, columns: Sequence[str]) -> Problem:
    """Return a problem on other rows and columns. What holds only of the first one's is dropped."""
    return replace(
        problem,
        rows=rows,
        columns=tuple(columns),
        device="cpu",
        constraints=problem.constraints and problem.constraints.structural(),
        guesses=(),
        template=None,
    )


def usable(X: Array, y: Array, weight: Array) -> Rows:
    """Return the rows that a search can take."""
    with np.errstate(all="ignore"):
        kept = np.isfinite(X).all(axis=1) & (abs(y) < _LARGEST) & np.isfinite(weight)
        weight = np.where(kept, weight, 0.0)
        weight = weight / weight.max()
    kept = weight > 0
    return Rows(X[kept], y[kept], weight[kept] / (weight[kept].mean() if kept.any() else 1))


def as_it_is(problem: Problem) -> View:
    """Return the view that changes nothing."""
    return View("", problem, lambda rows: rows, lambda formula: formula)


def with_guesses(problem: Problem, guesses: Sequence[Formula]) -> View:
    """Return the view that has each guess as one more column, for any algorithm to build on."""
    named = {name: guess for guess in guesses if (name := name_of(guess)) not in problem.columns}
    plain = {name: Formula.variable(name) for name in problem.columns}
    return _of_formulas(problem, plain | named)._replace(hides_constants=True)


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
    return _of_formulas(problem, formulas), Units(kept, units.target)


def within(outer: View, inner: View) -> View:
    """Return a view of a view's problem as one of the first problem."""
    return inner._replace(
        rows_of=lambda rows: inner.rows_of(outer.rows_of(rows)),
        lift=lambda formula: outer.lift(inner.lift(formula)),
    )


def _of_formulas(problem: Problem, named: Mapping[str, Formula]) -> View:
    """The view whose columns are these formulas."""
    ranges = ranges_of(problem.rows.X, problem.columns)
    formulas = [formula.with_columns(problem.columns) for formula in named.values()]

    def rows_of(rows: Rows) -> Rows:
        return usable(evaluate(formulas, rows.X).T, rows.y, rows.weight)

    def lift(formula: Formula) -> Formula:
        whole = substituted(formula, named).with_columns(problem.columns)
        return whole.simplify(ranges, problem.operators)

    inner = recast(problem, rows_of(problem.rows), list(named))
    return View(str(list(named)), inner, rows_of, lift)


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
        self.loss, target = problem.loss, units.target
        if (self.scale or target.scale != 1 or target.offset) and self.loss.name not in _DEGREES:
            self.loss = Scaled("absolute") if self.loss.name == "huber" else SQUARED
        self.numbers = {name_of(_product(powers)): powers for powers in basis.numbers}
        self.ranges = ranges_of(problem.rows.X, problem.columns)
        columns = in_si(problem.rows.X, problem, units)
        self.positive = {name for name, values in columns.items() if values.min() >= 0}

    def view(self) -> View | None:
        """Return the view, unless it has no column or loses many rows."""
        if not self.numbers:
            return None
        rows = self.rows_of(self.problem.rows, self.weighted)
        if len(rows.y) < _LEAST_USABLE * len(self.problem.rows.y):
            return None
        inner = replace(recast(self.problem, rows, list(self.numbers)), loss=self.loss)
        name = str([self.scale, *self.numbers, self.weighted])
        return View(name, inner, self.rows_of, self.lift, self.loss != self.problem.loss)

    def constant(self, fitter: Fitter, snap: bool) -> Draft:
        """Return the draft in which the pure number is a constant, which no search offers."""
        target, name = self.units.target, f"{CONSTANT}0"
        part = Formula.variable(name) * (self.lift(Formula.constant(1)) + target.shift)
        part = fitter.simplified(part - target.shift)
        y = self.rows_of(self.problem.rows).y
        start = np.full(1, np.median(y) if len(y) else 1.0)
        return settled(fitter.fitted(Draft((part,), {name: start})), fitter, snap)

    def rows_of(self, rows: Rows, weighted: bool = True) -> Rows:
        """Return the pure numbers of some rows."""
        columns, target = in_si(rows.X, self.problem, self.units), self.units.target
        values = evaluate(map(_product, [self.scale, *self.numbers.values()]), columns)
        scale = values[0]
        with np.errstate(all="ignore"):
            y = (target.scale * rows.y + target.offset) / scale
            sizes = abs(scale) / abs(scale[np.isfinite(scale)]).max(initial=0)
        return usable(
            values[1:].T, y, rows.weight * sizes ** (weighted * _DEGREES.get(self.loss.name, 0))
        )

    def lift(self, formula: Formula) -> Formula:
        """Return the formula for the user's target, in the user's columns and units."""
        terms = clearing.in_columns(products.read(formula), self.numbers, self.scale)
        columns, target = self.units.columns, self.units.target
        scales = {name: unit.scale for name, unit in columns.items()}
        absolute = {
            name: Formula.variable(name) + unit.shift
            for name, unit in columns.items()
            if unit.offset
        }
        writings = []
        for cleared in clearing.clearings(terms, self.positive):
            whole = products.write(clearing.in_scale(cleared, scales, 1 / target.scale))
            whole = substituted(whole - target.shift if target.offset else whole, absolute)
            writings.append(whole.with_columns(self.problem.columns))
        short = (w.simplify(self.ranges, self.problem.operators) for w in dict.fromkeys(writings))
        return min(short, key=lambda formula: formula.size)


def _product(powers: Powers) -> Formula:
    return products.write((Term(1.0, powers),))
