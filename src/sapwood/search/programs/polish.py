"""From evolved programs to candidates for a front: simplified, with their constants fitted.

The papers' algorithms have no such step. It runs once, after the estimator's search.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.intervals import Ranges
from sapwood.search import front
from sapwood.search.choice import description_cost
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.losses import Likelihood
from sapwood.search.programs.compiled_loss import compiled_loss, likeliest_line
from sapwood.search.programs.constant_fitting import MOST_STEPS, ConstantFitter
from sapwood.search.programs.metrics import best_line
from sapwood.search.programs.record import Entry
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import ranges_of
from sapwood.search.scaled import Scaled

LINE_SIZE = 4  # The nodes that turn f into a*f + b.
LINE_DEPTH = 2
# These bound the work, which is never cut short.
MOST_PROGRAMS = 16
MOST_ROWS = 2048
LAST_STEPS = 2  # of fitting, on all rows where there are more
# A formula is also offered without the constants whose removal costs less than the loss of this
# many rows. That is generous, as the other constants have yet to make up for them.
SPARE_ROWS = 100


def thinned(rows: Rows, most: int) -> Rows:
    """Return a copy of at most so many rows, spread evenly over all there are."""
    count = len(rows.y)
    X, y, weight = (part[np.linspace(0, count - 1, min(most, count), dtype=int)] for part in rows)
    return Rows(X, y, weight / weight.mean())


def inside_line(constraints: ResolvedConstraints) -> ResolvedConstraints | None:
    """Return what `f` must obey for `a*f + b` to obey, or None if that leaves `f` too little."""
    cost = 2 + sum(constraints.costs.get(name, 1.0) for name in ("add", "mul"))
    depth, most = constraints.max_depth - LINE_DEPTH, constraints.max_cost - cost
    nested = any(rule.outer in ("add", "sub", "mul") for rule in constraints.nesting)
    if nested or not constraints.constants or depth <= LINE_DEPTH or most <= cost:
        return None
    return replace(constraints, max_depth=depth, max_cost=most)


class Polisher:
    """Simplifies formulas and fits their constants, on one set of rows."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.problem, self.rows = problem, thinned(rows, MOST_ROWS)
        self.fitter = ConstantFitter(problem, self.rows)
        self.floor = problem.loss.least(self.rows)

    def rescaled(self, formula: Formula) -> Formula:
        """Return the best `a*formula + b`, or the formula itself if it is undefined on a row."""
        values, loss = self.fitter.values(formula), self.problem.loss
        if isinstance(loss, Likelihood | Scaled):
            slope, intercept = likeliest_line(compiled_loss(loss, self.rows), values)
        else:
            slope, intercept = best_line(values, self.rows.y, self.rows.weight)
        if not math.isfinite(slope + intercept):
            return formula
        line = slope * formula + intercept if slope else Formula.constant(intercept)
        return line.with_columns(self.problem.columns)

    def candidates(self, found: list[Entry], every_row: Rows, rescale: bool) -> list[Candidate]:
        """Return the polished programs that are better than all smaller ones."""
        programs = front.build_front(front.Entry(e.formula, e.size, e.fitness) for e in found)
        spread = np.linspace(len(programs) - 1, 0, min(MOST_PROGRAMS, len(programs)), dtype=int)
        formulas = [programs[index].formula for index in spread]
        if rescale:
            formulas = [self.rescaled(formula) for formula in formulas]
        ranges = ranges_of(every_row.X, self.problem.columns)
        forms = (form for formula in formulas for form in self._forms(formula, ranges))
        polished = [entry.formula for entry in front.build_front(forms, floor=self.floor)]
        refitted = self._refitted(polished, thinned(every_row, MOST_ROWS), MOST_STEPS)
        if len(every_row.y) > MOST_ROWS:
            refitted = self._refitted(refitted, every_row, LAST_STEPS)
        return [
            Candidate(old, new if self._obeys(new) else old, description_cost(old, self.problem))
            for old, new in zip(polished, refitted, strict=True)
        ]

    def _refitted(self, formulas: list[Formula], rows: Rows, steps: int) -> list[Formula]:
        fitter, loss = ConstantFitter(self.problem, rows), self.problem.loss
        formulas = [fitter.fit(formula, steps)[0] for formula in formulas]
        if not isinstance(loss, Scaled):
            return formulas
        fitter = ConstantFitter(replace(self.problem, loss=replace(loss, tempered=False)), rows)
        return [
            f if loss.fits_exactly(f(rows.X), rows) else fitter.fit(f, steps)[0] for f in formulas
        ]

    def _obeys(self, formula: Formula) -> bool:
        return self.problem.constraints is None or self.problem.admits(formula)

    def _forms(self, formula: Formula, ranges: Ranges) -> Iterator[front.Entry]:
        """The formula with fitted constants, and then without those that it can spare."""
        fitted = self._fitted(formula, ranges)
        if self._obeys(fitted.formula):
            yield fitted
        elif self._obeys(formula):  # It was simplifying or fitting that broke a constraint.
            yield front.Entry(formula, formula.size, self.fitter.loss_of(formula))
        allowed_loss = fitted.loss * (1 + SPARE_ROWS / len(self.rows.y)) + self.floor
        plainer = self.fitter.neutralised(fitted.formula, allowed_loss)
        if plainer != fitted.formula and self._obeys((plain := self._fitted(plainer, ranges))[0]):
            yield plain

    def _fitted(self, formula: Formula, ranges: Ranges) -> front.Entry:
        constraints = self.problem.constraints or ResolvedConstraints()
        simple = formula.simplify(ranges, self.problem.operators, constraints.constants)
        formula, loss = self.fitter.fit(simple if simple.size <= formula.size else formula)
        return front.Entry(formula, formula.size, loss)
