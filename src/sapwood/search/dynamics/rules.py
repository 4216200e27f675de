"""What the user asks of a system, and the prior over its form."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from sapwood.fitting.form_prior import form_cost, number_cost
from sapwood.fitting.model import Limits
from sapwood.fitting.roles import WAVES
from sapwood.kernels.tape import Tape
from sapwood.language.formula import Formula
from sapwood.language.parameters import is_fitted
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import (
    Library,
    degree_of,
    factor_of,
    form_of,
    inner_constants,
    is_monomial,
    tidied,
    total,
)
from sapwood.search.problem import Problem

SHARED_COST = 2.0
"""Of a term that an earlier equation has too, as what one state loses another often gains."""
# The prior over forms is made for curves. Rates are mostly products of one or two states.
_CONSTANT_COST, _SHAPE_COST, _DEGREE_COST = 1.5, 2.0, 1.5
_IDLE_COST = 3.0  # of a rate that depends on nothing, which is rare for a measured state


@dataclass(frozen=True)
class Laws:
    """The rules of a search for a system."""

    columns: tuple[str, ...]
    """The states, and then the driving inputs."""
    known: System
    """What is known, with starting values."""
    problems: Mapping[int, Problem]
    """For each equation that the user has not given whole: the columns and rules of its terms."""
    limits: Limits
    time: str | None = None
    """The column of time, if the rates may depend on it."""
    tapes: dict[Hashable, Tape] = field(default_factory=dict)
    """By the form of a rate, as most systems differ from an earlier one in only one equation."""
    _costs: dict[Hashable, float] = field(default_factory=dict)

    def cost(self, system: System) -> float:
        """Return the nats of its form, which are infinite if it may not be delivered."""
        nats, seen = 0.0, set[Hashable]()
        for state, problem in self.problems.items():
            terms = system.found[state]
            whole = total(system.known[state] + terms)
            whole = tidied(whole) if problem.constraints or problem.units else whole
            is_admitted = problem.constraints is None or problem.constraints.admits(whole)
            if not is_admitted or _is_too_long(total(terms), problem.max_size):
                return math.inf
            nats += problem.surcharge(whole) + _IDLE_COST * (not whole.variables)
            for term in terms:
                is_shared = form_of(term) in seen
                nats += (
                    SHARED_COST + number_cost(factor_of(term))
                    if is_shared
                    else self._term_cost(term)
                )
            seen |= {form_of(term) for term in terms if term.size > 1}
        return nats

    def library(self, terms: Iterable[Formula]) -> Library:
        """Return some terms, ready to be screened."""
        return Library(terms, self.columns, self._term_cost)

    def _term_cost(self, term: Formula) -> float:
        """The nats of a term that no earlier equation has."""
        key = form_of(term), None if is_fitted(factor_of(term)) else factor_of(term)
        if key not in self._costs:
            self._costs[key] = form_cost(term, len(self.columns), None) + _surcharge(term)
        return self._costs[key]


def _is_too_long(formula: Formula, most: int) -> bool:
    """A factor of 1 is not written, so it does not count. Tidying is slow, and only shortens."""
    return formula.size > most and tidied(formula).size > most


def _surcharge(term: Formula) -> float:
    """The nats that a term costs in a rate, beyond what it costs in a curve."""
    if not term.variables:
        return _CONSTANT_COST
    is_usual = is_monomial(term) or any(getattr(node, "name", "") in WAVES for node in term.nodes)
    shapes = max(inner_constants(term), not is_usual)
    return _SHAPE_COST * shapes + _DEGREE_COST * max(degree_of(term) - 2, 0)
