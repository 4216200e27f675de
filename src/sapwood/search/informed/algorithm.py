"""The algorithm that wraps the user's, so that it uses what the user knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sapwood.language.formula import Formula, Variable
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter, Groups
from sapwood.search.informed.drafts.guesses import fit_guess
from sapwood.search.informed.portfolio import Portfolio
from sapwood.search.informed.relay import Relay
from sapwood.search.informed.templates import Template, constants_of
from sapwood.search.informed.views.buckingham import bases
from sapwood.search.informed.views.dimensionless import Dimensionless, Units, in_si, with_pairs
from sapwood.search.informed.views.pairs import pairs_of
from sapwood.search.informed.views.view import View, as_it_is, with_guesses, within
from sapwood.search.protocol import Algorithm, Problem, Search
from sapwood.search.terms.settings import Terms

# For each view in pure numbers, whether it weighs rows as the user's loss does.
_WEIGHTED = (True, False)
_SOME_NUMBER = 1.5  # stands for a constant that is yet to be fitted


@dataclass(frozen=True)
class Informed:
    """An algorithm, and what is known of the problems that it will be given."""

    algorithm: Algorithm
    guesses: tuple[Formula, ...] = ()
    groups: Groups | None = None
    units: Units | None = None

    @property
    def _snap(self) -> bool:
        return isinstance(self.algorithm, Terms) and self.algorithm.snap

    def search(self, problem: Problem) -> Search[Any, Any]:
        """Set the algorithm to work on a problem."""
        _check_template(problem)
        columns = [c for c in problem.columns if not self.groups or c != self.groups.column]
        fitter = Fitter(problem, problem.template or Template.open(columns), self.groups)
        if problem.template or self.groups:
            return Relay(self.algorithm, fitter, self.guesses, self._snap)
        guessed = [d for guess in self.guesses for d in fit_guess(guess, fitter, self._snap)]
        guesses = tuple(dict.fromkeys(map(fitter.written, guessed)))
        general = [as_it_is(replace(problem, guesses=(*problem.guesses, *guesses)))]
        if guesses and not isinstance(self.algorithm, Terms):
            # Constraints on columns and values can steer only a search on the columns as they are.
            steered = (
                problem.constraints and problem.constraints != problem.constraints.structural()
            )
            general = [*(general if steered else ()), with_guesses(problem, guesses)]
        narrow, scales = self._dimensionless(fitter)
        given = [*guessed, *scales]
        return Portfolio(
            self.algorithm, [*narrow, *general], fitter, given, self.units, bool(scales)
        )

    def _dimensionless(self, fitter: Fitter) -> tuple[list[View], list[Draft]]:
        """The views in pure numbers, and the formulas in which the target's number is constant."""
        problem, units = fitter.problem, self.units
        if not units:
            return [], []
        restatements = _restatements(problem, units, _WEIGHTED)
        narrow = [view for each in restatements if (view := each.view())]
        pairs = pairs_of(in_si(problem.rows.X, problem, units), units.columns, problem.rows.y)
        if restatements and pairs:
            paired, fewer = with_pairs(problem, units, pairs)
            for each in _restatements(paired.problem, fewer, _WEIGHTED[:1]):
                narrow[:0] = [within(paired, view)] if (view := each.view()) else []
        return narrow, [each.constant(fitter, self._snap) for each in restatements]


def _check_template(problem: Problem) -> None:
    """Refuse a template that would break a constraint with any parts."""
    template, constraints = problem.template, problem.constraints
    if template is None or constraints is None:
        return
    numbers = {Variable(name): _SOME_NUMBER for name in constants_of(template.outer)}
    if not constraints.structural().admits(template.outer.replaced(numbers)):
        raise ValueError(
            "The template alone breaks a constraint on depth, cost, nesting or constants. "
            "Loosen that, or change the template."
        )
    arguments = (argument for slot in template.slots for argument in slot.arguments)
    read = {name for formula in (template.outer, *arguments) for name in formula.variables}
    if any(read.isdisjoint(columns) for columns in constraints.required):
        raise ValueError("The template leaves out a required column. Give it to one of its parts.")


def _restatements(
    problem: Problem, units: Units, weightings: Sequence[bool]
) -> list[Dimensionless]:
    columns = in_si(problem.rows.X, problem, units)
    y = units.target.scale * problem.rows.y + units.target.offset
    found = zip(weightings, bases(columns, units.columns, y, units.target), strict=False)
    return [Dimensionless(problem, units, basis, weighted) for weighted, basis in found]
