"""The default search behind the protocol: rounds of climbs that share an archive and a model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.scatter import most_information
from sapwood.kernels.custom import raising_operator_errors
from sapwood.kernels.forms.nodes import Form
from sapwood.kernels.forms.workspace import PLAIN
from sapwood.language.formula import Formula
from sapwood.models.distribution import Distribution
from sapwood.search.pace import USUAL_ISLANDS
from sapwood.search.problem import Problem
from sapwood.search.protocol import Status
from sapwood.search.rules.selection import scorecards
from sapwood.search.shapes.growth import Growth
from sapwood.search.terms.archive import Entry
from sapwood.search.terms.climbing.climbs import run_round
from sapwood.search.terms.columns import Shift
from sapwood.search.terms.companions import Companions
from sapwood.search.terms.finishing import Finisher, carry_over
from sapwood.search.terms.guesses import plant
from sapwood.search.terms.island import Report
from sapwood.search.terms.knowledge import Knowledge, Learner, raw
from sapwood.search.terms.schedule import (
    WAITING_EFFORT,
    Plan,
    choose_schedule,
    island_count,
    relation_attempts,
    round_effort,
)
from sapwood.search.terms.setting_up import Setup
from sapwood.search.terms.stopping import is_solved, is_stalled, patience
from sapwood.search.terms.translation import to_form
from sapwood.search.terms.yardstick import Yardstick

if TYPE_CHECKING:
    from sapwood.search.terms.settings import Terms

_PROGRESS = 2.0  # nats by which the best score must fall to count as progress
_AS_GOOD_AS_EXACT = 1e-20  # of the variance
_NOISY, _FEW_ROWS = 1e-4, 60  # a share of the variance, and rows, above which rules are looked for
_ANY_TABLE_PAYS = 15.0  # nats
# Shares of the usual effort. A longer search made no classifier more accurate, and seldom improves
# on a curve of shapes.
_LIKELIHOOD_SHARE, _CURVE_SHARE = 0.15, 0.25
_OF_LATE = 0.3  # of the run so far: progress within that means that the schedule is working


class Round(NamedTuple):
    """What the next round does."""

    effort: float  # of one island, had no others joined
    shapes: bool = False  # whether they are grown
    reshaping: bool = False  # whether the leader is reshaped
    attempts: int = 0  # at a relation


class State(NamedTuple):
    """A run between rounds."""

    rounds: int
    evaluations: int
    effort: float  # of one island, had no others joined
    progress_at: float  # the effort at which the best score last fell
    loss: float
    archive: NDArray[Any]
    reports: tuple[NDArray[Any], ...]
    knowledge: Knowledge
    schedule: Plan
    shifts: tuple[Shift, ...]  # what the symbols after the problem's columns stand for
    next: Round
    growth: Growth = Growth()
    reshaped: tuple[Formula, ...] = ()  # what reshaping has found
    reshaped_at: float = 0.0  # the effort at which the leader was last tried with shapes
    stalled: bool = False  # whether the climbs have stalled. Shapes may still be due.


class Outcome(NamedTuple):
    """What an island brings back: its `Report`, and the archive entries that it improved."""

    record: NDArray[Any]
    places: tuple[NDArray[np.intp], ...]
    entries: NDArray[Any]
    growth: Growth | None = None  # These come from the first island's companions.
    law: Formula | None = None
    reshaped: Formula | None = None


def _first_report(number: int) -> NDArray[Any]:
    """That of an island which has yet to climb. A negative number gives it a fixed opening."""
    report = np.zeros(1, Report.dtype)
    report["climb"]["number"], report["climb"]["score"] = number, math.inf
    return report


def _best_of(entries: NDArray[Any]) -> Any:
    return entries[entries["score"].argmin()]


class TermsSearch:
    """The default search on one problem."""

    default_evaluations = 50_000_000

    def __init__(self, settings: Terms, problem: Problem) -> None:
        run_round.compile_ahead()
        self.islands, self.problem = settings.islands or USUAL_ISLANDS, problem
        self.adds_islands = settings.islands is None
        self.setup = Setup(problem, settings.snap)
        self.default_evaluations *= self.setup.gpu.enlargement
        self.learner = Learner(problem, self.setup, settings.learning_rate)
        self.finisher = Finisher(problem, self.setup)
        self.companions = Companions(problem)
        self.is_likelihood = not problem.loss.has_scale
        self.mean = problem.loss.best_constant(self.setup.rows)
        self.most_cost = _ANY_TABLE_PAYS + most_information(self.setup.rows.y)
        """An exact fit that costs more than the targets' own digits may be chance."""
        self.yardstick = Yardstick(problem, self.setup.rows, self.setup.formula)

    def start(self, seed: int) -> State:
        """Return the state before the first round."""
        archive = np.zeros((self.setup.error_scales, self.setup.max_size + 1), Entry.dtype)
        archive["loss"] = archive["score"] = math.inf
        reports = tuple(_first_report(-1 - island) for island in range(self.islands))
        knowledge = self.learner.start()
        run_round(self.setup.island(), 0, 0)  # to compile it
        plant(self.problem.guesses, self.problem, self.setup, archive, reports)
        self._purge(archive)
        schedule, shifts = self._schedule(archive, 0, working=True), self.setup.columns.shifts
        first = Round(round_effort(0, 0.0, self.islands))
        return State(0, 0, 0.0, 0.0, math.inf, archive, reports, knowledge, schedule, shifts, first)

    def adopt(self, state: State) -> State:
        """Refit the archive on these rows, keep what was learned, and begin new climbs."""
        fresh = self.start(0)
        if state.shifts != fresh.shifts:
            state = self._without_shifts(state)
        with raising_operator_errors():
            carry_over(state.archive, fresh.archive, self.setup.island())
        self._purge(fresh.archive)  # The columns' ranges may have grown.
        state = state._replace(
            loss=self._least_loss(fresh.archive),
            archive=fresh.archive,
            reports=fresh.reports,
            shifts=fresh.shifts,
            growth=self.companions.grower.adopt(state.growth),
            knowledge=self.learner.adopt(state.knowledge, state.rounds),
            schedule=self._schedule(fresh.archive, state.rounds, working=True),
        )
        return self._with_next_round(state)

    def _without_shifts(self, state: State) -> State:
        """Forget all that is about shifted columns, which these rows count from elsewhere."""
        archive = raw(state.archive).copy().view(Entry.dtype)
        archive["score"][self.setup.columns.uses_a_shift(archive["form"])] = math.inf
        knowledge = self.learner.without_shifts(state.knowledge)
        return state._replace(archive=archive, knowledge=knowledge)

    def portion(self, state: State, islands: range) -> State:
        """A step reads the archive, the model and its own report. Island 0 reads the shapes too."""
        reports: list[Any] = [r if k in islands else None for k, r in enumerate(state.reports)]
        knowledge = Knowledge(np.empty(0), np.empty(0), state.knowledge.model)
        growth = state.growth if 0 in islands else Growth()
        return state._replace(reports=tuple(reports), knowledge=knowledge, growth=growth)

    def step(self, state: State, island: int, seed: int) -> Outcome:
        """Run one island for one round."""
        records = self.setup.island()
        report, archive = records["report"], records["archive"]["entries"][0]
        archive = archive[: self.setup.error_scales, : self.setup.max_size + 1]
        raw(report)[:], raw(archive)[:] = raw(state.reports[island]), raw(state.archive)
        raw(records["request"]["model"])[:] = raw(state.knowledge.model)
        report["lesson_count"] = report["part_count"] = 0
        records["schedule"] = state.schedule
        self.setup.restore_addresses(report["climb"]["window"][0])
        effort = self.islands * state.next.effort
        with raising_operator_errors():
            report["evaluations"] = run_round(records, seed >> 1, int(effort / len(state.reports)))
        self.setup.number_addresses(report["climb"]["window"][0])
        self.setup.gpu.check(records)
        places = np.nonzero(archive["score"] < state.archive["score"])
        outcome = Outcome(
            raw(report).copy().view(Report.dtype), places, raw(archive)[places].view(Entry.dtype)
        )
        return self._with_companions(outcome, state) if island == 0 else outcome

    def _with_companions(self, outcome: Outcome, state: State) -> Outcome:
        if state.next.attempts:
            leaders = self.finisher.candidates(state.archive) or [self.best(state)]
            law = self.companions.law(leaders, state.evaluations, state.next.attempts)
            outcome = outcome._replace(law=law)
        if state.next.reshaping:
            outcome = outcome._replace(reshaped=self.companions.reshaped(self.best(state)))
        if state.next.shapes:
            growth = self.companions.grower.step(state.growth, self.best(state))
            outcome = outcome._replace(growth=growth)
        return outcome

    def merge(self, state: State, reports: Sequence[Outcome]) -> State:
        """Keep the best entry of each size, and learn from all islands."""
        archive = self._merged(state.archive, reports)
        records = [report.record[0] for report in reports]
        effort = state.effort + state.next.effort
        progress = self._is_progress(state.archive, archive)
        progress_at = effort if progress else state.progress_at
        working = bool(effort - progress_at <= _OF_LATE * effort)

        islands = island_count(round_effort(state.rounds + 1, effort, self.islands))
        joining = [_first_report(0) for _ in range(len(reports), islands) if self.adds_islands]
        state = state._replace(
            rounds=state.rounds + 1,
            evaluations=state.evaluations + sum(int(record["evaluations"]) for record in records),
            effort=effort,
            progress_at=progress_at,
            loss=min(state.loss, self._least_loss(archive)),
            archive=archive,
            reports=(*(report.record for report in reports), *joining),
            knowledge=self.learner.update(state.knowledge, records, state.rounds + 1),
            schedule=self._schedule(archive, state.rounds + 1, working),
            growth=reports[0].growth or state.growth,
            reshaped_at=state.effort if state.next.reshaping else state.reshaped_at,
        )
        if found := reports[0].reshaped:
            state = self._with_planted(state, found)._replace(reshaped=(*state.reshaped, found))
        if reports[0].law:
            state = self._with_planted(state, reports[0].law)
        if progress and state.growth.leads:
            growth = self.companions.grower.compared(state.growth, self.best(state))
            state = state._replace(growth=growth)
        return self._with_next_round(state)

    def _with_next_round(self, state: State) -> State:
        stalled, is_exact = self._has_stalled(state), self._is_exact(state)
        leader = self.setup.formula(self._best_form(state))
        shapes = not is_exact and self.companions.shapes_are_due(
            state.growth, state.effort, stalled, leader
        )
        is_new = state.progress_at > state.reshaped_at and not is_exact
        reshaping = is_new and self.companions.reshaping_is_due(
            state.reshaped_at, state.effort, stalled, leader
        )
        usual = round_effort(state.rounds, state.effort, self.islands)
        effort = WAITING_EFFORT if stalled and (shapes or reshaping) else usual
        attempts = relation_attempts(state.effort + effort) - relation_attempts(state.effort)
        attempts *= self.companions.relations.are_possible
        if attempts:
            attempts = self.companions.worthwhile(attempts, self.best(state), is_exact)
        return state._replace(next=Round(effort, shapes, reshaping, attempts), stalled=stalled)

    def _with_planted(self, state: State, law: Formula) -> State:
        """Planting refits a formula. If it then breaks a constraint, it displaces no entry."""
        archive = raw(state.archive).copy().view(Entry.dtype)
        reports = tuple(raw(report).copy().view(Report.dtype) for report in state.reports)
        plant([law], self.problem, self.setup, archive, reports)
        places = np.nonzero(archive["score"] < state.archive["score"])
        planted = Outcome(reports[0], places, raw(archive)[places].view(Entry.dtype))
        archive = self._merged(state.archive, [planted])
        loss = min(state.loss, self._least_loss(archive))
        if self._is_progress(state.archive, archive):
            state = state._replace(progress_at=state.effort)
        return state._replace(archive=archive, reports=reports, loss=loss)

    def _is_progress(self, before: NDArray[Any], after: NDArray[Any]) -> bool:
        scores = self.yardstick.scores
        return bool(scores(after).min() < scores(before).min() - _PROGRESS)

    def _has_stalled(self, state: State) -> bool:
        share = (
            _LIKELIHOOD_SHARE if self.is_likelihood else _CURVE_SHARE if state.growth.leads else 1.0
        )
        cost = self.yardstick.leader(state.archive)["cost"]
        wait = patience(cost, self._unexplained(state.archive))
        rows, efforts = len(self.setup.rows.y), (state.effort, state.progress_at)
        return is_stalled(rows, _best_of(state.archive[-1])["loss"], share, *efforts, wait)

    def _is_exact(self, state: State) -> bool:
        is_short = _best_of(state.archive[PLAIN])["cost"] < self.most_cost
        return bool(is_short and self._unexplained(state.archive) <= _AS_GOOD_AS_EXACT)

    def _unexplained(self, archive: NDArray[Any]) -> float:
        return self.yardstick.unexplained(_best_of(archive[PLAIN]))

    def _merged(self, archive: NDArray[Any], reports: Sequence[Outcome]) -> NDArray[Any]:
        archive = raw(archive).copy().view(Entry.dtype)
        for report in reports:
            better = report.entries["score"] < archive["score"][report.places]
            if self.problem.constraints is not None:
                better[better] = [self.finisher.admits(f) for f in report.entries["form"][better]]
            places = tuple(index[better] for index in report.places)
            raw(archive)[places] = raw(report.entries)[better]
        return archive

    def _purge(self, archive: NDArray[Any]) -> None:
        """Drop the entries that break a constraint."""
        if self.problem.constraints is None:
            return
        for entry in (entry for entries in archive for entry in entries):
            if entry["score"] < math.inf and not self.finisher.admits(entry["form"]):
                entry["loss"] = entry["score"] = math.inf

    def _least_loss(self, archive: NDArray[Any]) -> float:
        return self.yardstick.mean_loss(archive[PLAIN][archive["loss"][PLAIN].argmin()])

    def _schedule(self, archive: NDArray[Any], rounds: int, working: bool) -> Plan:
        return choose_schedule(self._unexplained(archive), rounds, working, self.is_likelihood)

    def status(self, state: State) -> Status:
        """Say where the run stands."""
        best, efforts = _best_of(state.archive[-1]), (state.effort, state.progress_at)
        solved = is_solved(self.yardstick.left_to_explain(best), best["cost"], *efforts)
        solved = solved and best["cost"] < self.most_cost
        stalled = state.stalled and not (state.next.shapes or state.next.reshaping)
        return Status(state.evaluations, state.loss, solved, stalled, len(state.reports))

    def _best_form(self, state: State) -> Form:
        leader = self.yardstick.leader(state.archive)
        if leader["score"] == math.inf:
            return to_form(Formula.constant(self.mean), (), ())
        return leader["form"]

    def best(self, state: State) -> Formula:
        """The formula that describes the search rows most briefly."""
        return self.finisher.written(self._best_form(state))

    def finish(self, state: State) -> list[Formula]:
        """Propose the formulas of shapes, and the archive's contenders."""
        found = [*state.growth.formulas, *state.reshaped, *self.finisher.candidates(state.archive)]
        is_noisy = self._unexplained(state.archive) > _NOISY
        is_table = len(self.problem.columns) > 1 and len(self.problem.rows.y) > _FEW_ROWS
        if self.is_likelihood or (is_noisy and is_table):
            found += scorecards(self.problem, found)
        return found

    def distribution(self, state: State) -> Distribution:
        """What the run has learned."""
        return self.learner.distribution(state.knowledge, self._best_form(state))
