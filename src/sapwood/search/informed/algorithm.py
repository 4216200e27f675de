"""The algorithm that wraps the user's, so that it uses what the user knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sapwood.fitting.fitter import Fit
from sapwood.language.formula import Formula
from sapwood.search.informed.guesses import fit_guess
from sapwood.search.informed.known_model import KnownModel
from sapwood.search.informed.portfolio import Portfolio
from sapwood.search.informed.relay import Relay
from sapwood.search.informed.views.buckingham import bases
from sapwood.search.informed.views.dimensionless import Dimensionless, in_si, with_pairs
from sapwood.search.informed.views.features import Features
from sapwood.search.informed.views.pairs import pairs_of
from sapwood.search.informed.views.view import View, as_it_is, with_guesses, within
from sapwood.search.problem import Problem, Units
from sapwood.search.protocol import Algorithm, Search
from sapwood.search.terms.settings import Terms

# For each view in pure numbers, whether it weighs rows as the user's loss does.
_WEIGHTED = (True, False)


@dataclass(frozen=True)
class Informed:
    """An algorithm that uses a problem's template, groups and units, and the user's guesses."""

    algorithm: Algorithm
    guesses: tuple[Formula, ...] = ()
    features: Features | None = None
    """What to search in place of the columns, unless a template says."""

    def search(self, problem: Problem) -> Search[Any, Any]:
        """Set the algorithm to work on a problem."""
        _check_template(problem)
        if problem.is_known_model:
            return KnownModel(problem)
        if problem.template or problem.groups:
            return Relay(Informed(self.algorithm), problem, self.guesses)
        if not (self.guesses or problem.units or self.features):
            return self.algorithm.search(problem)
        guessed = [fit for guess in self.guesses for fit in fit_guess(guess, problem)]
        guesses = tuple(dict.fromkeys(fit.formula for fit in guessed))
        general = [as_it_is(replace(problem, guesses=(*problem.guesses, *guesses)))]
        # Constraints on columns and values can steer only a search on the columns as they are.
        steered = problem.constraints and problem.constraints != problem.constraints.structural()
        if guesses and not isinstance(self.algorithm, Terms):
            general = [*(general if steered else ()), with_guesses(problem, guesses)]
        narrow, scales = _dimensionless(problem)
        if self.features and (view := self.features.view(problem)):
            general = [view, *(general if guesses or steered else ())]
            scales += self.features.plain(problem)
        return Portfolio(self.algorithm, [*narrow, *general], problem, [*guessed, *scales])


def _dimensionless(problem: Problem) -> tuple[list[View], list[Fit]]:
    """The views in pure numbers, and the formulas in which the target's number is constant."""
    if not (units := problem.units):
        return [], []
    restatements = _restatements(problem, units, _WEIGHTED)
    narrow = [view for each in restatements if (view := each.view())]
    pairs = pairs_of(in_si(problem.rows.X, problem, units), units.columns, problem.rows.y)
    if restatements and pairs:
        paired, fewer = with_pairs(problem, units, pairs)
        for each in _restatements(paired.problem, fewer, _WEIGHTED[:1]):
            narrow[:0] = [within(paired, view)] if (view := each.view()) else []
    return narrow, [fit for each in restatements for fit in each.constants()]


def _check_template(problem: Problem) -> None:
    """Refuse a template that would break a constraint with any parts."""
    template, constraints = problem.template, problem.constraints
    if template is None or constraints is None:
        return
    if not constraints.structural().admits(template.outer):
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
