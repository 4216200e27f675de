"""Any model of whole programs as a `Search`, for the estimator and the command."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sapwood.fitting.losses import SQUARED, Loss
from sapwood.fitting.rows import Rows
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.search.pace import round_length
from sapwood.search.problem import Problem
from sapwood.search.programs.compiled_loss import compiled_loss
from sapwood.search.programs.constraints import compiled_constraints
from sapwood.search.programs.model import Model
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.polish import LINE_SIZE, inside_line, proposals, rescaled, thinned
from sapwood.search.programs.record import EVALUATIONS, Record, empty_record, entries
from sapwood.search.programs.scoring import Scorer
from sapwood.search.programs.settings import ModelSettings
from sapwood.search.programs.space import Space
from sapwood.search.protocol import Status

# Every program is run on every search row, so more rows would only mean fewer programs. The rest
# still count when constants are fitted and a formula is chosen.
MOST_ROWS = 1000
# An island's round, in programs times rows: about 20 ms for programs of 30 nodes.
ROUND_WORK = 2_000_000
# Sampling a program, learning from it and starting its operators cost as much as this many rows.
OVERHEAD_ROWS = 200
# The default budget is that of the BOAP paper. It ends early after so many evaluations without
# a gain of this share of the loss.
DEFAULT_EVALUATIONS = 600_000
PATIENCE = 200_000
LEAST_GAIN = 0.01
DEFAULT_ISLANDS = 4


class Island(NamedTuple):
    """One independent run. Its model holds the random stream, so rounds need no seeds."""

    model: Model
    record: Record


class Archipelago(NamedTuple):
    """The islands, and when their best fitness last improved by much."""

    islands: tuple[Island, ...]
    milestone_fitness: float = math.inf
    milestone_evaluations: int = 0


class ProgramSearch:
    """Runs a model on each island, with the loss on a table as the fitness."""

    default_evaluations = DEFAULT_EVALUATIONS

    def __init__(self, settings: ModelSettings, problem: Problem) -> None:
        if problem.device != "cpu":
            raise ValueError("Only the algorithm terms runs on a GPU. Use it, or stay on the CPU.")
        self.settings, self.problem = settings, problem
        self.islands = int(settings.islands or DEFAULT_ISLANDS)
        constraints = problem.constraints
        inner = constraints and inside_line(constraints)
        self.rescale = (
            settings.rescale
            and (constraints is None or inner is not None)
            and problem.max_size > LINE_SIZE
            and {OPERATORS["add"], OPERATORS["mul"]} <= set(problem.operators)
        )
        constants = constraints is None or constraints.constants
        space = Space(problem.operators, problem.columns, problem.max_size, constants)
        self.space = replace(space, max_size=space.max_size - LINE_SIZE * self.rescale)

        self.rows = thinned(problem.rows, MOST_ROWS * problem.growth)
        metric = Metric.RESCALED if self.rescale else Metric.SQUARED
        objective, unit, self.least_loss = _objective(problem.loss, self.rows, metric)
        self.objective = objective._replace(
            constraints=compiled_constraints(inner if self.rescale else constraints, self.space)
        )
        self.loss_per_fitness = unit / self.rows.weight.sum()
        self.target = problem.loss.least(self.rows) / self.loss_per_fitness
        self.round_evaluations = ROUND_WORK // (len(self.rows.y) + OVERHEAD_ROWS)
        self.round_evaluations //= settings.evaluation_cost

    def start(self, seed: int) -> Archipelago:
        seeds = np.random.SeedSequence(seed).generate_state(self.islands, np.uint64).tolist()
        models = [self.settings.model(self.space, seed) for seed in seeds]
        if self.problem.prior is not None:
            for model in models:
                model.start_from(self.problem.prior)
        islands = [Island(m, empty_record(self.space.max_size, self.target)) for m in models]
        self._advanced(islands[0], 1)  # Compiles.
        return Archipelago(tuple(islands))

    def adopt(self, state: Archipelago) -> Archipelago:
        islands = []
        for model, record in copy.deepcopy(state.islands):
            scorer = Scorer(self.space, self.objective, self.target)
            if found := entries(record, self.space):
                scorer.score(self.space.encode(entry.formula for entry in found))
            model.rescore(scorer.score)
            scorer.record.counts[:] = record.counts
            islands.append(Island(model, scorer.record))
        return Archipelago(tuple(islands), milestone_evaluations=_evaluations(state))

    def portion(self, state: Archipelago, islands: range) -> Archipelago:
        kept: list[Any] = [each if k in islands else None for k, each in enumerate(state.islands)]
        return state._replace(islands=tuple(kept))

    def step(self, state: Archipelago, island: int, seed: int) -> Island:
        done = int(state.islands[island].record.counts[EVALUATIONS])
        default = DEFAULT_EVALUATIONS / self.islands
        length = round_length(self.round_evaluations, done, default, self.islands)
        return self._advanced(state.islands[island], int(length))

    def merge(self, state: Archipelago, reports: Sequence[Island]) -> Archipelago:
        state = state._replace(islands=tuple(reports))
        fitness = _fitness(_leader(state))
        if fitness < state.milestone_fitness * (1 - LEAST_GAIN):
            return Archipelago(state.islands, fitness, _evaluations(state))
        return state

    def status(self, state: Archipelago) -> Status:
        evaluations, fitness = _evaluations(state), _fitness(_leader(state))
        return Status(
            evaluations=evaluations,
            loss=float(fitness * self.loss_per_fitness + self.least_loss),
            solved=bool(fitness <= self.target),
            stalled=evaluations - state.milestone_evaluations >= PATIENCE,
        )

    def best(self, state: Archipelago) -> Formula:
        front = entries(_leader(state).record, self.space)
        formula = front[-1].formula if front else Formula([0.0], self.problem.columns)
        return rescaled(formula, self.problem, self.rows) if self.rescale else formula

    def finish(self, state: Archipelago) -> list[Formula]:
        found = [entry for island in state.islands for entry in entries(island.record, self.space)]
        return proposals(found, self.problem, self.rows, self.rescale)

    def distribution(self, state: Archipelago) -> object | None:
        return _leader(state).model.distribution()

    def _advanced(self, island: Island, evaluations: int) -> Island:
        model, record = island = copy.deepcopy(island)
        scorer = Scorer(self.space, self.objective, record=record)
        model.advance(scorer, scorer.evaluations + evaluations)
        return island


def _objective(loss: Loss, rows: Rows, metric: Metric) -> tuple[Objective, float, float]:
    """Return a loss as a fitness, the loss that counts as 1 on a row, and that which counts as 0.

    The unit is the best constant's loss, so that PIPE's epsilon and GP's 1 / (1 + error) mean the
    same in any unit of measurement. A likelihood has no unit, and its fitness is the deviance.
    """
    X, y, weight = rows
    if not loss.has_scale:
        return Objective(X, y, weight, metric, compiled_loss(loss, rows)), 0.5, 0.0
    if not loss.is_quadratic:
        least = loss.least(rows)
        perfect = loss.floor(rows) - least
        unit = max(loss.baseline(rows) - perfect, least)
        rows = Rows(X, y, weight / (2 * unit))
        return Objective(*rows, metric, compiled_loss(loss, rows)), unit, perfect
    unit = SQUARED.baseline(rows) or SQUARED.best_constant(rows) ** 2 or 1.0
    return Objective(X, y, weight / unit, metric), unit, 0.0


def _fitness(island: Island) -> float:
    return float(island.record.to_beat[-1])


def _leader(state: Archipelago) -> Island:
    return min(state.islands, key=_fitness)


def _evaluations(state: Archipelago) -> int:
    return sum(int(island.record.counts[EVALUATIONS]) for island in state.islands)
