"""The view in which a target's departure from an anchor is a formula of given features."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sapwood.fitting.fitter import Fit
from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.search.informed.templates import name_of, substituted
from sapwood.search.informed.views.view import View, recast, usable
from sapwood.search.problem import Problem


@dataclass(frozen=True)
class Features:
    """Formulas of a problem's columns. A forecaster's are those that its trend leaves alone."""

    features: tuple[Formula, ...]
    anchor: Formula | None = None
    multiplies: bool = False
    """Whether the departure is a factor, rather than an amount to add."""

    def view(self, problem: Problem) -> View | None:
        """Return the view, unless constraints have forbidden the columns that it needs."""
        columns, (X, y, weight) = set(problem.columns), problem.rows
        named = {name_of(f): f for f in self.features if columns.issuperset(f.variables)}
        if not named or (self.anchor and not columns.issuperset(self.anchor.variables)):
            return None
        loss = problem.loss
        if self.anchor:
            anchor = self.anchor.with_columns(problem.columns)(X)
            loss = loss.restated(False, not self.multiplies)
            y = y / anchor if self.multiplies else y - anchor
            weight = (
                weight * (anchor / anchor.max()) ** loss.unit_power if self.multiplies else weight
            )
        values = evaluate([f.with_columns(problem.columns) for f in named.values()], X).T
        inner = replace(recast(problem, usable(values, y, weight), list(named)), loss=loss)
        return View(
            str(list(named)),
            inner,
            lambda f: problem.simplified(self._whole(substituted(f, named))),
        )

    @np.errstate(all="ignore")
    def plain(self, problem: Problem) -> list[Fit]:
        """Return the fits with no departure and with a constant one, which no search offers."""
        fits = []
        if self.anchor and set(problem.columns).issuperset(self.anchor.variables):
            for formula in (self.anchor, self._whole(Formula.constant(Parameter(1.1)))):
                with suppress(ArithmeticError):
                    fits.append(problem.fitter().fit(problem.simplified(formula)))
        return fits

    def _whole(self, departure: Formula) -> Formula:
        if self.anchor is None:
            return departure
        return departure * self.anchor if self.multiplies else self.anchor + departure
