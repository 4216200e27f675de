"""Fitting drafts to a problem, weighing them by description length, and writing them out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula, Node, Reading, Variable
from sapwood.language.operators import Operator
from sapwood.search.choice import description_cost
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.least_squares import Array, Panel, fit, is_robust
from sapwood.search.informed.templates import Template, constants_of
from sapwood.search.losses import Likelihood
from sapwood.search.prices import MOST_EVIDENCE, fitted_cost
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import ranges_of
from sapwood.search.scaled import Scaled
from sapwood.search.terms.pricing.numbers import SIMPLE_COSTS, SIMPLE_NUMBERS

STEPS = 30
_MOST_REFIT_ROWS = 100_000
_EXACT = 1e5  # times the loss that rounding explains: a fit this close is as good as any
SIMPLE_PRICES = dict(zip(SIMPLE_NUMBERS.tolist(), SIMPLE_COSTS.tolist(), strict=True))


@dataclass(frozen=True)
class Groups:
    """The column of a problem that numbers each row's group, from 1 to `count`."""

    column: str
    count: int


class Fitter:
    """Fits the drafts of one template to one set of rows."""

    def __init__(
        self,
        problem: Problem,
        template: Template,
        groups: Groups | None = None,
        most_rows: int = MOST_EVIDENCE,
    ) -> None:
        self.problem, self.template, self.groups = problem, template, groups
        self.count = groups.count if groups else 1
        rows, loss = problem.rows, problem.loss
        # The power of a small error that the loss grows with.
        self.degree = loss.calibration(rows.y).degree if isinstance(loss, Scaled) else 2.0
        self.robust = is_robust(loss, rows.y)
        self.panel = Panel.of(
            rows, problem.columns, loss, self.groups_of(rows), self.count, most_rows
        )
        self.rows = int(np.count_nonzero(self.panel.weight))
        self.perfect = float(np.sum(self.panel.weight * self.panel.perfect))
        """The loss of an exact fit. Every other loss here is the excess over it."""
        self.floor = _EXACT * loss.least(rows) or np.finfo(float).tiny
        first = Rows(*(array[:MOST_EVIDENCE] for array in rows))
        constant = np.full(self.panel.y.shape, loss.best_constant(first))
        baseline = self._tempered(constant, loss.baseline(first) - self.perfect)
        self.baseline = max(baseline, self.floor)
        self.ranges = ranges_of(rows.X, problem.columns)

    def groups_of(self, rows: Rows) -> NDArray[np.intp]:
        """Number each row's group, from 0."""
        if not self.groups:
            return np.zeros(len(rows.y), np.intp)
        return rows.X[:, self.problem.columns.index(self.groups.column)].astype(np.intp) - 1

    def fitted(self, draft: Draft, to_beat: float = math.inf, steps: int = STEPS) -> Draft:
        """Return the draft with fitted values, its loss and its score."""
        formula = self.template.filled(draft.parts)
        start = {name: draft.values[name] for name in constants_of(formula)}
        own = draft.own.intersection(start)
        found = fit(formula, self.panel, start, own, steps, to_beat)
        draft = Draft(draft.parts, found.values, own, float(found.losses.sum()))
        tempered = self._tempered(found.fitted, draft.loss)
        score = self.nats(tempered, self._free(draft)) + self._cost(draft)
        return draft._replace(score=score, tempered_loss=tempered)

    def _tempered(self, fitted: Array, loss: float) -> float:
        """The loss of some values on the panel, as the choice of formula counts it."""
        if not self.robust or loss == math.inf:
            return loss
        real = self.panel.weight > 0
        rows = Rows(np.empty((0, 0)), self.panel.y[real], self.rows * self.panel.weight[real])
        return float(self.problem.loss.minimised(fitted[real], rows))

    def nats(self, loss: float, free: int = 0) -> float:
        """What the targets take to describe. Each `free` value explains one row away."""
        if isinstance(self.problem.loss, Likelihood):
            return self.rows * loss * self.problem.loss.emphasis(self.rows)
        if loss == math.inf:
            return loss
        spare = max(self.rows - free, 0)
        unexplained = (loss * self.rows / max(spare, 1) + self.floor) / self.baseline
        return spare * math.log(unexplained) / self.degree

    def _free(self, draft: Draft) -> int:
        return len(draft.values) + (self.count - 1) * len(draft.own)

    def _cost(self, draft: Draft) -> float:
        """The parts and all values. The outer form is given, and costs nothing."""
        numbers = [n for part in draft.parts for n in part.nodes if isinstance(n, float)]
        unnamed = {Variable(name): 0.0 for name in draft.values}
        cost = sum(description_cost(p.replaced(unnamed), self.problem) for p in draft.parts)
        usual = fitted_cost(len(self.problem.rows.y))
        cost += sum(SIMPLE_PRICES.get(abs(number), usual) - usual for number in numbers)
        cost += usual * len(constants_of(self.template.outer))
        return cost + len(draft.own) * (self.count - 1) * fitted_cost(self.rows / self.count)

    def simplified(self, part: Formula) -> Formula:
        """Return a part at its shortest, with its constants ahead of its columns."""
        names = dict.fromkeys([*constants_of(part), *self.problem.columns, *part.variables])
        return Formula(part.with_columns(names).simplify(self.ranges, self.problem.operators).nodes)

    def written(self, draft: Draft) -> Formula:
        """Return the whole formula, with numbers for its constants."""
        shared: dict[Variable, Node] = {}
        own: dict[Variable, Node] = {}
        for name, values in draft.values.items():
            if self.groups and name in draft.own:
                numbered = tuple((k + 1.0, value) for k, value in enumerate(values.tolist()))
                own[Variable(name)] = Reading(self.groups.column, "by", constants=numbered)
            else:
                shared[Variable(name)] = float(values[0])
        parts = [self.simplified(part.replaced(shared)) for part in draft.parts]
        return self.template.filled(parts).replaced(shared | own, self.problem.columns)

    def admits(self, draft: Draft) -> bool:
        """Return whether a draft is defined, and may be delivered."""
        if draft.score == math.inf:
            return False
        formula = self.written(draft)
        parts = self.template.parts_of(formula).values()
        return self.problem.admits(formula) and all(map(self.can_write, parts))

    def can_write(self, formula: Formula) -> bool:
        """Return whether a formula has only the allowed operators."""
        return all(n in self.problem.operators for n in formula.nodes if isinstance(n, Operator))

    def candidates(self, drafts: list[Draft], rows: Rows) -> list[Candidate]:
        """Return the drafts as candidates, refitted on `rows` unless that breaks a constraint."""
        loss = self.problem.loss
        plain = [replace(loss, tempered=False)] if self.robust and isinstance(loss, Scaled) else []
        first, *last = (
            Fitter(
                replace(self.problem, rows=rows, loss=each),
                self.template,
                self.groups,
                _MOST_REFIT_ROWS,
            )
            for each in (loss, *plain)
        )
        found = []
        for draft in filter(self.admits, drafts):
            refitted = first.fitted(draft)
            if last and refitted.tempered_loss > first.floor:  # What is exact stays so.
                refitted = last[0].fitted(refitted)
            final = first.written(refitted if first.admits(refitted) else draft)
            cost = self._cost(draft) + self._overfit(draft)
            found.append(Candidate(self.written(draft), final, cost))
        return found

    def _overfit(self, draft: Draft) -> float:
        """What groups' own constants flatter the loss by. The choice sees only the loss."""
        shared = self.nats(draft.tempered_loss, len(draft.values) - len(draft.own))
        return max(self.nats(draft.tempered_loss, self._free(draft)) - shared, 0.0)
