"""From evolved programs to candidates for a front: simplified, with their constants fitted.

The papers' algorithms have no such step. It runs once, after the estimator's search.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.search.choice import description_cost, ranges_of
from sapwood.search.front import Entry as FrontEntry
from sapwood.search.front import build_front
from sapwood.search.programs.constants import ConstantFitter
from sapwood.search.programs.losses import best_line
from sapwood.search.programs.record import Entry
from sapwood.search.protocol import Candidate, Problem, Rows

LINE_SIZE = 4  # The nodes that turn f into a*f + b.
# These bound the work, which is never cut short. The rows are spread evenly over all there are.
MOST_PROGRAMS = 16
MOST_ROWS = 2048
# A loss below this share of the target's mean square is rounding, and earns no further nodes.
ROUNDING = 1e-28


def mean_and_variance(rows: Rows) -> tuple[float, float]:
    """Return the weighted mean and variance of the target."""
    mean = np.average(rows.y, weights=rows.weight)
    return float(mean), float(np.average((rows.y - mean) ** 2, weights=rows.weight))


class Polisher:
    """Finishes formulas on one set of rows."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.problem, self.rows = problem, _spread(rows)
        self.fitter = ConstantFitter(problem, self.rows)

    def lined(self, formula: Formula) -> Formula:
        """Return the best `a*formula + b`."""
        slope, intercept = self._line(self.fitter.values(formula))
        line = slope * formula + intercept if slope else Formula.constant(intercept)
        return line.with_columns(self.problem.columns)

    def candidates(self, found: list[Entry], every_row: Rows, rescale: bool) -> list[Candidate]:
        """Return the polished programs that are better than all smaller ones."""
        programs = build_front(
            FrontEntry(entry.formula, entry.size, entry.fitness) for entry in found
        )
        chosen = np.unique(np.linspace(len(programs) - 1, 0, MOST_PROGRAMS).round().astype(int))
        ranges = ranges_of(every_row.X, self.problem.columns)
        forms = dict.fromkeys(
            form.simplify(ranges, self.problem.operators)
            for index in (chosen if programs else ())
            for form in self._forms(programs[index].formula, rescale)
        )
        fitted = (self.fitter.fit(form) for form in forms if form.size <= self.problem.max_size)
        floor = ROUNDING * np.average(self.rows.y**2, weights=self.rows.weight)
        front = build_front((FrontEntry(f, f.size, loss) for f, loss in fitted), floor=floor)
        refitter = ConstantFitter(self.problem, _spread(every_row))
        return [
            Candidate(formula, refitter.fit(formula)[0], description_cost(formula, self.problem))
            for formula, *_ in front
        ]

    def _forms(self, formula: Formula, rescale: bool) -> Iterator[Formula]:
        """The program, and with each part of its line: a scale of 1 or a shift of 0 wastes nodes."""
        yield formula
        slope, intercept = self._line(self.fitter.values(formula))
        if rescale and slope:
            yield from (slope * formula, formula + intercept, slope * formula + intercept)

    def _line(self, values: NDArray[np.float64]) -> tuple[float, float]:
        slope, intercept = best_line(values, self.rows.y, self.rows.weight)
        return (slope, intercept) if math.isfinite(slope + intercept) else (0.0, 0.0)


def _spread(rows: Rows) -> Rows:
    stride = math.ceil(len(rows.y) / MOST_ROWS)
    return Rows(*(np.array(part[::stride]) for part in rows))
