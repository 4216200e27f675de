"""From evolved programs to candidates for a front: simplified, with their constants fitted.

The papers' algorithms have no such step. It runs once, after the estimator's search.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.intervals import Ranges
from sapwood.search import front, moments
from sapwood.search.choice import description_cost
from sapwood.search.losses import Likelihood
from sapwood.search.programs.constants import ConstantFitter
from sapwood.search.programs.likelihood import likeliest_line, weighing
from sapwood.search.programs.losses import best_line
from sapwood.search.programs.record import Entry
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import ranges_of

LINE_SIZE = 4  # The nodes that turn f into a*f + b.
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


class Polisher:
    """Finishes formulas on one set of rows."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.problem, self.rows = problem, thinned(rows, MOST_ROWS)
        self.fitter = ConstantFitter(problem, self.rows)
        self.floor = moments.rounding_floor(self.rows)

    def lined(self, formula: Formula) -> Formula:
        """Return the best `a*formula + b`, or the formula itself if it is undefined on a row."""
        values, loss = self.fitter.values(formula), self.problem.loss
        if isinstance(loss, Likelihood):
            slope, intercept = likeliest_line(weighing(loss, self.rows), values)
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
            formulas = [self.lined(formula) for formula in formulas]
        ranges = ranges_of(every_row.X, self.problem.columns)
        forms = (form for formula in formulas for form in self._forms(formula, ranges))
        refitter = ConstantFitter(self.problem, thinned(every_row, MOST_ROWS))
        formulas = [entry.formula for entry in front.build_front(forms, floor=self.floor)]
        refitted = [refitter.fit(formula)[0] for formula in formulas]
        if len(every_row.y) > MOST_ROWS:
            refitter = ConstantFitter(self.problem, every_row)
            refitted = [refitter.fit(formula, LAST_STEPS)[0] for formula in refitted]
        return [
            Candidate(formula, refit, description_cost(formula, self.problem))
            for formula, refit in zip(formulas, refitted, strict=True)
        ]

    def _forms(self, formula: Formula, ranges: Ranges) -> Iterator[front.Entry]:
        """The formula with fitted constants, and then without those that it can spare."""
        fitted = self._fitted(formula, ranges)
        yield fitted
        allowed_loss = fitted.loss * (1 + SPARE_ROWS / len(self.rows.y)) + self.floor
        plainer = self.fitter.neutralised(fitted.formula, allowed_loss)
        if plainer != fitted.formula:
            yield self._fitted(plainer, ranges)

    def _fitted(self, formula: Formula, ranges: Ranges) -> front.Entry:
        simple = formula.simplify(ranges, self.problem.operators)
        formula, loss = self.fitter.fit(simple if simple.size <= formula.size else formula)
        return front.Entry(formula, formula.size, loss)
