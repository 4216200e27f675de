"""Searches on several views of one problem, which take turns and share one front."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.units.inference import dimensioned
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.guesses import refit
from sapwood.search.informed.relay.redrafting import shortlist
from sapwood.search.informed.views.dimensionless import Units
from sapwood.search.informed.views.view import View
from sapwood.search.protocol import Algorithm, Candidate, Rows, Status

_HEAD_START = 6  # rounds of each other view, before the last has its first
# Unless the others' loss is so many times its own, the last gets one round to so many of each.
_CLEARLY, _SLOWDOWN = 3.0, 3
_NOTICED = 0.98  # of a view's loss: a smaller fall is not worth lifting a formula to measure it
_NODE_NATS = 1.2  # what a node costs that lifting adds: about half a column in a product
# A formula needs clearly better evidence if any constant carries a unit while none need, and some
# more for each factor of 1 that it leaves unwritten, as in x + t.
_DIMENSIONED_NATS, _IMPLIED_NATS = 6.0, 2.0
_SAME_ROWS, _SAME = 64, 1e-10  # Formulas that agree so closely on so many rows are one.


class Member(NamedTuple):
    """The search on one view."""

    view: str
    state: Any
    rounds: int = 0
    noticed: float = math.inf
    """Its own loss when its best formula was last measured."""
    loss: float = math.inf
    """What that came to in the user's terms."""


class State(NamedTuple):
    """A run between rounds."""

    members: tuple[Member, ...]
    turn: int
    best: Formula
    loss: float
    evaluations: int = 0


class Portfolio:
    """Each round goes to one view. The last view is the most general, and starts last."""

    def __init__(
        self,
        algorithm: Algorithm,
        views: Sequence[View],
        fitter: Fitter,
        given: Sequence[Draft],
        units: Units | None = None,
        avoidable: bool = False,
    ) -> None:
        """`given` formulas join the front. `avoidable` says that no constant need carry a unit."""
        self.views, self.fitter, self.given = views, fitter, list(filter(fitter.admits, given))
        self.problem, self.units, self.avoidable = fitter.problem, units, avoidable
        self.searches = [algorithm.search(view.problem) for view in views]
        self.islands = self.searches[-1].islands
        self.default_evaluations = self.searches[-1].default_evaluations

    def start(self, seed: int) -> State:
        pairs = zip(self.views, self.searches, strict=True)
        return self._state_of([Member(view.name, search.start(seed)) for view, search in pairs])

    def _state_of(self, members: Sequence[Member]) -> State:
        best = min(self.given, key=lambda draft: draft.score, default=None)
        formula = self.fitter.written(best) if best else Formula([0.0], self.problem.columns)
        return State(tuple(members), 0, formula, best.loss if best else math.inf)

    def adopt(self, state: State) -> State:
        """Other rows may call for other views, which then start afresh."""
        earlier, members = {member.view: member for member in state.members}, []
        for view, search in zip(self.views, self.searches, strict=True):
            if known := earlier.get(view.name):
                members.append(Member(view.name, search.adopt(known.state), known.rounds))
            else:
                members.append(Member(view.name, search.start(0)))
        adopted = self._state_of(members)._replace(turn=self._next(members))
        if (loss := self._loss(state.best)) < adopted.loss:
            adopted = adopted._replace(best=state.best, loss=loss)
        return adopted._replace(evaluations=state.evaluations)

    def portion(self, state: State, islands: range) -> State:
        members = [member._replace(state=None) for member in state.members]
        inner = self.searches[state.turn].portion(state.members[state.turn].state, islands)
        members[state.turn] = members[state.turn]._replace(state=inner)
        return state._replace(members=tuple(members))

    def step(self, state: State, island: int, seed: int) -> Any:
        return self.searches[state.turn].step(state.members[state.turn].state, island, seed)

    def merge(self, state: State, reports: Sequence[Any]) -> State:
        turn, members = state.turn, list(state.members)
        search, member = self.searches[turn], members[turn]
        earlier = state.evaluations - search.status(member.state).evaluations
        member = member._replace(
            state=search.merge(member.state, reports), rounds=member.rounds + 1
        )
        status, best, loss = search.status(member.state), state.best, state.loss
        if status.loss < _NOTICED * member.noticed or status.solved:
            member = member._replace(noticed=status.loss)
            with suppress(ArithmeticError):
                formula = self.views[turn].lift(search.best(member.state))
                member = member._replace(loss=min(member.loss, self._loss(formula)))
                if member.loss < loss:
                    best, loss = formula, member.loss
        members[turn] = member
        keeps_turn = loss <= self.fitter.floor and (loss < state.loss or not status.stalled)
        turn = turn if keeps_turn else self._next(members)
        return State(tuple(members), turn, best, loss, earlier + status.evaluations)

    def _loss(self, formula: Formula) -> float:
        """The excess over an exact fit's. One that may not be delivered has achieved nothing."""
        if not self._admits(formula):
            return math.inf
        rows = Rows(*(array[: self.fitter.rows] for array in self.problem.rows))
        fitted = formula.with_columns(self.problem.columns)(rows.X)
        return (
            self.problem.loss.mean(fitted, rows) / float(rows.weight.mean()) - self.fitter.perfect
        )

    def _statuses(self, members: Sequence[Member]) -> list[Status]:
        return [s.status(m.state) for s, m in zip(self.searches, members, strict=True)]

    def _next(self, members: Sequence[Member]) -> int:
        """The view that has had the fewest rounds, of those that still have hope."""
        rounds = [member.rounds for member in members]
        narrow = min((member.loss for member in members[:-1]), default=math.inf)
        behind = narrow < _CLEARLY * members[-1].loss
        rounds[-1] = rounds[-1] * (_SLOWDOWN if behind else 1) + _HEAD_START
        ranks = [
            (s.solved, s.stalled, r) for s, r in zip(self._statuses(members), rounds, strict=True)
        ]
        return ranks.index(min(ranks))

    def status(self, state: State) -> Status:
        statuses = self._statuses(state.members)
        settled = any(s.solved for s in statuses) or any(
            draft.loss <= self.fitter.floor for draft in self.given
        )
        return Status(
            evaluations=state.evaluations,
            loss=state.loss + self.fitter.perfect,
            solved=statuses[-1].solved or (settled and state.loss <= self.fitter.floor),
            stalled=all(status.stalled or status.solved for status in statuses),
        )

    def best(self, state: State) -> Formula:
        return state.best

    def finish(self, state: State, rows: Rows) -> list[Candidate]:
        found = self.fitter.candidates(self.given, rows)
        for view, search, member in zip(self.views, self.searches, state.members, strict=True):
            candidates = search.finish(member.state, view.rows_of(rows)) if member.rounds else []
            if view.hides_constants:
                found += self.fitter.candidates(self._refitted(view, candidates), rows)
            for inner in candidates:
                with suppress(ArithmeticError):
                    refitted = view.lift(inner.refitted)
                    growth = max(refitted.size - inner.refitted.size, 0)
                    cost = inner.cost + _NODE_NATS * growth
                    formula = view.lift(inner.formula)
                    softness = None if view.name else inner.softness  # It is in the view's unit.
                    found.append(Candidate(formula, refitted, cost, softness))
        by_charge = defaultdict(list)
        for candidate in found:
            if self._admits(candidate.refitted):
                by_charge[self._charge(candidate.refitted)].append(candidate)
        return [
            candidate._replace(cost=candidate.cost + charge)
            for charge, candidates in by_charge.items()
            for candidate in self._distinct(candidates, rows)
        ]

    def _refitted(self, view: View, candidates: Sequence[Candidate]) -> list[Draft]:
        drafts = []
        for formula in shortlist(candidates, view.problem):
            with suppress(ArithmeticError):
                drafts.append(refit(view.lift(formula), self.fitter))
        return drafts

    def _admits(self, formula: Formula) -> bool:
        return self.fitter.can_write(formula) and self.problem.admits(formula)

    def _charge(self, formula: Formula) -> float:
        carriers = dimensioned(formula, *self.units) if self.units else []
        charge = _DIMENSIONED_NATS * (self.avoidable and bool(carriers))
        return charge + _IMPLIED_NATS * sum(quantity.implied for quantity in carriers)

    def _distinct(self, candidates: list[Candidate], rows: Rows) -> list[Candidate]:
        """Of one function that several views have found, keep the shortest at the lowest cost."""
        kept: list[tuple[Candidate, Any]] = []
        for candidate in sorted(candidates, key=lambda each: (each.refitted.size, each.cost)):
            values = candidate.refitted.with_columns(self.problem.columns)(rows.X[:_SAME_ROWS])
            for place, (twin, others) in enumerate(kept):
                if np.allclose(values, others, rtol=_SAME, atol=0):
                    kept[place] = twin._replace(cost=min(twin.cost, candidate.cost)), others
                    break
            else:
                kept.append((candidate, values))
        return [candidate for candidate, _ in kept]

    def distribution(self, state: State) -> object | None:
        """That of the view that has run longest, which is the one that solved the problem."""
        leader = int(np.argmax([member.rounds for member in state.members]))
        return self.searches[leader].distribution(state.members[leader].state)
