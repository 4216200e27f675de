"""Filling a template, or finding one form for several groups, by a series of searches.

Each stage sets the user's algorithm on one part, with the others held. What it finds is put into
the template, and all constants are fitted together. Stages grow longer with each cycle.
Groups with no template are the case of one part with nothing around it.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from sapwood.fitting.fitter import Fit
from sapwood.language.constants import in_group
from sapwood.language.formula import Formula
from sapwood.search.algorithms import restore_distribution, store_distribution
from sapwood.search.informed import groups
from sapwood.search.informed.guesses import fit_guess
from sapwood.search.informed.relay import stages
from sapwood.search.informed.relay.refilling import Filler, shortlist
from sapwood.search.informed.repair import repaired
from sapwood.search.informed.templates import columns_of, substituted
from sapwood.search.problem import Problem
from sapwood.search.protocol import Algorithm, Search, Status

# The rounds of a stage in the first cycle, their factor in each later one, and their limit.
_FIRST_ROUNDS, _GROWTH, _MOST_ROUNDS = 7, 1.3, 150
_CYCLES_OF_GROWTH = math.ceil(math.log(_MOST_ROUNDS / _FIRST_ROUNDS, _GROWTH))
_OPENING_ROUNDS = 2  # in place of the first, if there are several parts
_PROGRESS = 2.0  # nats that a score must fall by, for that to count as progress
_FREE_FORMULAS = 2  # of a stage's, whose pieces are tried as parts
_RESTART = 2  # cycles without progress, after which the draft starts from constants again
_PATIENCE = 3  # cycles without progress, after which the search has stalled


class State(NamedTuple):
    """A run between rounds."""

    seed: int
    draft: Fit
    """The one being worked on."""
    front: tuple[Fit, ...]
    """The best of each size, best first."""
    loss: float = math.inf
    stage: int = 0
    advanced: int = 0
    """The stage after the last one that improved on `draft`."""
    improved: int = 0
    """The stage after the last one that improved on the front's best."""
    evaluations: int = 0
    rounds: int = 0
    """Of the present stage."""
    inner: Any = None
    """The state of the present stage's search."""
    learned: dict[str, Any] | None = None
    """The distribution of the stage that last improved on the front's best."""


class Relay:
    """The search for the parts of one template."""

    def __init__(self, algorithm: Algorithm, whole: Problem, guesses: Sequence[Formula]) -> None:
        self.algorithm, self.guesses, self.filler = algorithm, guesses, Filler(whole)
        self.problem = self.filler.problem
        self.fitter, self.template = self.filler.fitter, self.filler.template
        self.price, self.tasks = self.fitter.price, stages.tasks_of(self.filler)
        self._lock = threading.Lock()
        self._current: tuple[Any, Problem, Search[Any, Any]] | None = None
        self._blank = self.filler.blank()
        first = self._stage(State(0, self._blank, ()))[1]
        self.islands, self.default_evaluations = first.islands, first.default_evaluations

    def start(self, seed: int) -> State:
        state = self._with_drafts(State(seed, self._blank, ()), [self.filler.plainest(self._blank)])
        state = state._replace(draft=self._blank)
        for guess in self.guesses:
            fits = fit_guess(guess, self.problem)
            if not (
                self.template.is_open and set(columns_of(guess)) <= set(self.template.inputs[0])
            ):
                fits = self._from_pieces([in_group(fit.formula, 0) for fit in fits], state)
            state = self._with_drafts(state, fits)
        return self._with_stage_started(state._replace(advanced=0, improved=0))

    def _stage(self, state: State) -> tuple[Problem, Search[Any, Any]]:
        """The problem and the search of the state's stage, which follow from its draft."""
        key = state.stage, state.draft.formula
        with self._lock:
            if self._current is None or self._current[0] != key:
                cycle, place = divmod(state.stage, len(self.tasks))
                problem = stages.stage_problem(
                    self.filler, state.draft.formula, self.tasks[place], cycle
                )
                self._current = key, problem, self.algorithm.search(problem)
            return self._current[1:]

    def _with_stage_started(self, state: State) -> State:
        return state._replace(rounds=0, inner=self._stage(state)[1].start(state.seed + state.stage))

    def adopt(self, state: State) -> State:
        """The present stage starts again."""
        fresh = State(state.seed, self._blank, (), stage=state.stage, learned=state.learned)
        fresh = self._with_drafts(
            fresh, [self._blank, *(self.fitter.fit(f.formula) for f in state.front)]
        )
        return self._with_stage_started(fresh._replace(evaluations=state.evaluations))

    def portion(self, state: State, islands: range) -> State:
        inner = self._stage(state)[1].portion(state.inner, islands)
        return state._replace(front=(), inner=inner, learned=None)

    def step(self, state: State, island: int, seed: int) -> Any:
        return self._stage(state)[1].step(state.inner, island, seed)

    def merge(self, state: State, reports: Sequence[Any]) -> State:
        search, cycle = self._stage(state)[1], len(self.tasks)
        earlier = state.evaluations - search.status(state.inner).evaluations
        state = state._replace(inner=search.merge(state.inner, reports), rounds=state.rounds + 1)
        status = search.status(state.inner)
        state = state._replace(evaluations=earlier + status.evaluations)
        is_over = status.solved or status.stalled
        if state.rounds < self._rounds_in(state.stage // cycle) and not is_over:
            return state
        state = self._with_drafts(state, self._found(state))
        state = state._replace(stage=state.stage + 1)
        if state.improved == state.stage or state.learned is None:
            learned = search.distribution(state.inner)
            if hasattr(learned, "to_dict"):  # A user's model may return what no checkpoint holds.
                state = state._replace(learned=store_distribution(learned))
        if state.stage - state.advanced >= _RESTART * cycle:
            leader = self._leader(state.front)
            again = leader if self.price(state.draft) > self.price(leader) else self._blank
            state = state._replace(draft=again, advanced=state.stage)
        return self._with_stage_started(state)

    def _rounds_in(self, cycle: int) -> float:
        """The length of a stage. Of several parts, each gets a turn before any gets a long one."""
        if cycle == 0 and len(self.template.slots) > 1:
            return _OPENING_ROUNDS
        return min(_FIRST_ROUNDS * _GROWTH ** min(cycle, _CYCLES_OF_GROWTH), _MOST_ROUNDS)

    def _found(self, state: State) -> list[Fit]:
        """The drafts that come of the stage so far."""
        (problem, search), template = self._stage(state), self.template
        formulas = shortlist(search.finish(state.inner), problem)
        slot = self.tasks[state.stage % len(self.tasks)].slot
        part = None if slot == stages.FREE else template.slots[slot].part
        own = stages.group_columns(state.draft.formula)
        if part is None or not set(problem.columns) <= {*template.inputs[part], *own}:
            return self._from_pieces(formulas[:_FREE_FORMULAS], state)
        changes = [{part: substituted(formula, own)} for formula in formulas]
        return self.filler.refilled(state.draft.formula, changes, state.seed + state.stage, False)

    def _from_pieces(self, formulas: Sequence[Formula], state: State) -> list[Fit]:
        changes = self.filler.fillings(formulas) or [{}]
        return self.filler.refilled(state.draft.formula, changes, state.seed + state.stage, True)

    def _with_drafts(self, state: State, drafts: Sequence[Fit]) -> State:
        """The state once some new drafts have been weighed."""
        price, sized = self.price, dict[int, Fit]()
        admitted = (repaired(draft, self.template, self.problem, self.fitter) for draft in drafts)
        for draft in sorted([*state.front, *filter(None, admitted)], key=price):
            sized.setdefault(draft.formula.size, draft)
        front, best = tuple(sized.values()), min([state.draft, *drafts], key=price)
        advanced = price(best) < price(state.draft) - _PROGRESS
        improved = price(self._leader(front)) < price(self._leader(state.front)) - _PROGRESS
        return state._replace(
            draft=best,
            front=front,
            loss=min(state.loss, self._leader(front).loss),
            advanced=state.stage + 1 if advanced else state.advanced,
            improved=state.stage + 1 if improved else state.improved,
        )

    def _leader(self, front: Sequence[Fit]) -> Fit:
        """Constraints may bar all drafts so far."""
        return front[0] if front else Fit(self._blank.formula)

    def status(self, state: State) -> Status:
        """An exact fit ends the run once a whole cycle has found nothing shorter."""
        idle = (state.stage - state.improved) / len(self.tasks)
        return Status(
            evaluations=state.evaluations,
            loss=state.loss + self.fitter.perfect,
            solved=self._leader(state.front).loss <= self.fitter.floor and idle >= 1,
            stalled=idle >= _PATIENCE,
            islands=self._stage(state)[1].status(state.inner).islands,
        )

    def best(self, state: State) -> Formula:
        return groups.resized(self._leader(state.front).formula, self.filler.whole)

    def finish(self, state: State) -> list[Formula]:
        front = self._with_drafts(state, self._found(state)).front if state.rounds else state.front
        return self.filler.proposals(front)

    def distribution(self, state: State) -> object | None:
        if state.learned is None:
            return self._stage(state)[1].distribution(state.inner)
        learned: object = restore_distribution(state.learned)
        return learned
