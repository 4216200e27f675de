"""Filling a template, or finding one form for several groups, by a series of searches.

Each stage sets the user's algorithm on one part, with the others held. What it finds is put into
the draft, and all constants are fitted together. Stages grow longer with each cycle of the parts.
Groups with no template are the case of one part with nothing around it.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from sapwood.language.formula import Formula
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fewer_constants import with_fewer_constants
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.guesses import fit_guess
from sapwood.search.informed.drafts.repair import repaired
from sapwood.search.informed.relay import many_groups, redrafting, stages
from sapwood.search.informed.templates import Template, columns_of
from sapwood.search.protocol import Algorithm, Candidate, Problem, Rows, Search, Status

# The rounds of a stage in the first cycle, their factor in each later one, and their limit.
_FIRST_ROUNDS, _GROWTH, _MOST_ROUNDS = 7, 1.3, 150
_CYCLES_OF_GROWTH = math.ceil(math.log(_MOST_ROUNDS / _FIRST_ROUNDS, _GROWTH))
_PROGRESS = 2.0  # nats that a score must fall by, for that to count as progress
_FREE_FORMULAS = 2  # of a stage's, whose pieces are tried as parts
_RESTART = 2  # cycles without progress, after which the draft starts from constants again
_PATIENCE = 3  # cycles without progress, after which the search has stalled


class State(NamedTuple):
    """A run between rounds."""

    seed: int
    draft: Draft
    """The one being worked on."""
    front: tuple[Draft, ...]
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


class Relay:
    """The search for the parts of one template."""

    def __init__(
        self, algorithm: Algorithm, all_groups: Fitter, guesses: Sequence[Formula], snap: bool
    ) -> None:
        self.all_groups, fitter = all_groups, many_groups.largest_groups(all_groups)
        self.algorithm, self.fitter, self.guesses, self.snap = algorithm, fitter, guesses, snap
        self.tasks = stages.tasks_of(fitter)
        self._lock = threading.Lock()
        self._current: tuple[Any, Problem, Search[Any, Any]] | None = None
        self._blank = redrafting.blank(fitter, 0)
        if self._blank.score == math.inf:
            raise ValueError(
                "The template is undefined on some rows, with any constants that were tried for "
                "its parts. Correct it, or leave those rows out."
            )
        first = self._stage(State(0, self._blank, ()))[1]
        self.islands, self.default_evaluations = first.islands, first.default_evaluations

    def start(self, seed: int) -> State:
        plainest = with_fewer_constants(self._blank, self.fitter, self.snap)
        state = self._with_drafts(State(seed, self._blank, ()), [plainest])._replace(
            draft=self._blank
        )
        for guess in self.guesses:
            state = self._with_drafts(state, self._drafts_of(guess, state))
        return self._with_stage_started(state._replace(advanced=0, improved=0))

    def _drafts_of(self, guess: Formula, state: State) -> list[Draft]:
        fitter = self.fitter
        columns = [name for name in fitter.problem.columns if name in columns_of(guess)]
        free = Fitter(fitter.problem, Template.open(columns), fitter.groups)
        drafts = fit_guess(guess, free, self.snap)
        if fitter.template.is_open and set(columns) <= set(fitter.template.inputs[0]):
            return [fitter.fitted(draft) for draft in drafts]
        return self._from_pieces([draft.in_group(draft.parts[0], 0) for draft in drafts], state)

    def _stage(self, state: State) -> tuple[Problem, Search[Any, Any]]:
        """The problem and the search of the state's stage, which follow from its draft."""
        key = state.stage, state.draft.parts, state.draft.loss
        with self._lock:
            if self._current is None or self._current[0] != key:
                cycle, place = divmod(state.stage, len(self.tasks))
                problem = stages.stage_problem(self.fitter, state.draft, self.tasks[place], cycle)
                self._current = key, problem, self.algorithm.search(problem)
            return self._current[1:]

    def _with_stage_started(self, state: State) -> State:
        return state._replace(rounds=0, inner=self._stage(state)[1].start(state.seed + state.stage))

    def adopt(self, state: State) -> State:
        """The present stage starts again."""
        fresh = State(state.seed, self._blank, (), stage=state.stage)
        fresh = self._with_drafts(fresh, [self._blank, *map(self.fitter.fitted, state.front)])
        return self._with_stage_started(fresh._replace(evaluations=state.evaluations))

    def portion(self, state: State, islands: range) -> State:
        return state._replace(front=(), inner=self._stage(state)[1].portion(state.inner, islands))

    def step(self, state: State, island: int, seed: int) -> Any:
        return self._stage(state)[1].step(state.inner, island, seed)

    def merge(self, state: State, reports: Sequence[Any]) -> State:
        search, cycle = self._stage(state)[1], len(self.tasks)
        earlier = state.evaluations - search.status(state.inner).evaluations
        state = state._replace(inner=search.merge(state.inner, reports), rounds=state.rounds + 1)
        status = search.status(state.inner)
        state = state._replace(evaluations=earlier + status.evaluations)
        rounds = min(
            _FIRST_ROUNDS * _GROWTH ** min(state.stage // cycle, _CYCLES_OF_GROWTH), _MOST_ROUNDS
        )
        if state.rounds < rounds and not status.solved:
            return state
        state = self._with_drafts(state, self._found(state))
        state = state._replace(stage=state.stage + 1)
        if state.stage - state.advanced >= _RESTART * cycle:
            leader = self._leader(state.front)
            again = leader if state.draft.score > leader.score else self._blank
            state = state._replace(draft=again, advanced=state.stage)
        return self._with_stage_started(state)

    def _found(self, state: State) -> list[Draft]:
        """The drafts that come of the stage so far."""
        (problem, search), template = self._stage(state), self.fitter.template
        formulas = redrafting.shortlist(search.finish(state.inner, problem.rows), problem)
        slot = self.tasks[state.stage % len(self.tasks)].slot
        part = None if slot == stages.FREE else template.slots[slot].part
        if part is None or not set(problem.columns) <= {*template.inputs[part], *state.draft.own}:
            return self._from_pieces(formulas[:_FREE_FORMULAS], state)
        changes = [{part: formula} for formula in formulas]
        return redrafting.redrafted(
            state.draft, changes, self.fitter, state.seed + state.stage, self.snap
        )

    def _from_pieces(self, formulas: Sequence[Formula], state: State) -> list[Draft]:
        numbers = [abs(n) for f in formulas for n in f.nodes if isinstance(n, float) and n]
        likely = [1.0, *numbers, *(1 / number for number in numbers)]
        changes = redrafting.fillings(formulas, self.fitter) or [{}]
        seed = state.seed + state.stage
        return redrafting.redrafted(state.draft, changes, self.fitter, seed, self.snap, likely)

    def _with_drafts(self, state: State, drafts: Sequence[Draft]) -> State:
        """The state once some new drafts have been weighed."""
        sized: dict[int, Draft] = {}
        admitted = filter(None, (repaired(draft, self.fitter) for draft in drafts))
        for draft in sorted([*state.front, *admitted], key=lambda draft: draft.score):
            sized.setdefault(self.fitter.template.filled(draft.parts).size, draft)
        front = tuple(sized.values())
        best = min([state.draft, *drafts], key=lambda draft: draft.score)
        advanced = best.score < state.draft.score - _PROGRESS
        improved = self._leader(front).score < self._leader(state.front).score - _PROGRESS
        return state._replace(
            draft=best,
            front=front,
            loss=min(state.loss, self._leader(front).loss),
            advanced=state.stage + 1 if advanced else state.advanced,
            improved=state.stage + 1 if improved else state.improved,
        )

    def _leader(self, front: Sequence[Draft]) -> Draft:
        """Constraints may bar all drafts so far."""
        return front[0] if front else self._blank._replace(loss=math.inf, score=math.inf)

    def status(self, state: State) -> Status:
        """An exact fit ends the run once a whole cycle has found nothing shorter."""
        idle = (state.stage - state.improved) / len(self.tasks)
        return Status(
            evaluations=state.evaluations,
            loss=state.loss + self.fitter.perfect,
            solved=self._leader(state.front).loss <= self.fitter.floor and idle >= 1,
            stalled=idle >= _PATIENCE,
        )

    def best(self, state: State) -> Formula:
        return self.all_groups.written(
            many_groups.resized(self._leader(state.front), self.all_groups)
        )

    def finish(self, state: State, rows: Rows) -> list[Candidate]:
        front = self._with_drafts(state, self._found(state)).front if state.rounds else state.front
        drafts = (
            list(front)
            if self.all_groups is self.fitter or not front
            else many_groups.fitted_to_all(list(front), self.all_groups)
        )
        return self.all_groups.candidates(drafts, rows)

    def distribution(self, state: State) -> None:
        """Each stage learns of another problem, so there is none to hand on."""
