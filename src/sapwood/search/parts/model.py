"""The loop of the default search of `evolve`."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sapwood.search.parts.behaviour import behaviour_of
from sapwood.search.parts.distribution import PartsDistribution, learn
from sapwood.search.parts.memory import CONFIRMATIONS, Memory, Score
from sapwood.search.parts.moves import Sources, changed
from sapwood.search.parts.population import Population
from sapwood.search.parts.schedule import FEW_VALUES, Start
from sapwood.search.programs.model import LOCAL_REPEATS, MOST_REPEATS, Model
from sapwood.search.programs.trees import Grammar, Tree, call

if TYPE_CHECKING:
    from sapwood.search.parts.settings import Parts
    from sapwood.search.programs.space import Batch, Space

FIRST_STEPS, FIRST_SIZE = 64, 15  # Each start draws so many programs afresh, up to about this size.
REVIEW_STEPS = 100
TEACHERS = 10  # the best members, from which the distribution is learned
# Starts are independent, or they would all fall into one trap. But every few, the best programs of
# all earlier starts meet, and that one lasts as long as the others together.
REUNION, ELDERS = 4, 10
FURTHER_MOVE = 0.2  # the chance of one more in the same step
# After so many estimates one program is scored all the same. That tests the estimates, and bounds
# the time between two calls. An estimate from a truth table is quicker, and spares more.
AUDIT_STEPS, BIT_AUDIT_STEPS = 15, 100
MOST_CASES = 1024  # that selection looks at


class PartsModel(Model):
    """A step changes one good program. If the new one's fitness is known, it needs no call."""

    knows_types = True

    def __init__(self, settings: Parts, space: Space, seed: int) -> None:
        self.settings, self.grammar, self.random = settings, Grammar(space), Random(seed)
        sources = ["alike"] * settings.equivalents + ["weights", "answers"] * settings.infer
        behaviour = behaviour_of(self.grammar) if sources else None
        self.memory = Memory(behaviour, dict.fromkeys(sources, CONFIRMATIONS))
        self.population, self.start = Population(), Start(0, self.grammar.least[0] + FIRST_SIZE)
        self.elders: dict[float, Tree] = {}
        self.odds: dict[Any, Any] = {}
        self.parts: dict[int, list[Tree]] = {}
        self.to_beat = [math.inf] * (space.max_size + 1)
        self.steps = self.starts = self.estimates = 0
        self.queue = self._simplest()  # to be tried before any other, last first
        self.waiting: list[Tree] = []
        self.errors: list[Any] = []

    def start_with(self, programs: Batch) -> bool:
        self._recall(list(self.grammar.trees(programs, self.random)))
        return True

    def start_from(self, prior: object) -> None:
        if not isinstance(prior, PartsDistribution):
            return super().start_from(prior)
        trees = prior.trees(self.grammar)[:TEACHERS]
        self.odds, self.parts = learn(self.grammar, trees)
        self._recall(trees)

    def sample(self) -> Batch:
        memory, chosen, repeats = self.memory, dict[int, Tree](), 0
        audit = BIT_AUDIT_STEPS if memory.is_on_bits else AUDIT_STEPS
        most = LOCAL_REPEATS if self.exhausted else MOST_REPEATS
        while len(chosen) < self.settings.batch_size and repeats < most:
            tree = (
                self._step() if repeats < LOCAL_REPEATS else self.grammar.any_program(self.random)
            )
            is_new = tree.key not in memory.paid and tree.key not in chosen
            repeats = 0 if is_new else repeats + 1
            if score := memory.estimate(tree):
                self._offer(tree, score, None)
                self.estimates += is_new
                if is_new and self.estimates >= audit:
                    self.estimates = 0
                # Whatever would be reported is scored, so that no result is an estimate.
                elif not (is_new and self._is_record(tree, score.fitness)):
                    continue
            chosen[tree.key] = tree
        self.exhausted, self.waiting = not chosen, list(chosen.values()) or [tree]
        return self.grammar.batch(self.waiting)

    def observe(self, errors: list[Any], objectives: bool) -> None:
        self.errors, self.population.objectives = errors, objectives

    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        memory, errors = self.memory, self.errors or [None] * len(fitness)
        for tree, value, cases in zip(self.waiting, fitness.tolist(), errors, strict=True):
            if memory.learn(tree, value, cases, self.population.objectives):
                self._score_again()
            score = memory.estimate(tree)
            assert score is not None
            self._is_record(tree, score.fitness)
            self._offer(tree, score, None if cases is None or memory.has_answers else _some(cases))
        self.errors = []

    def rescore(self, score: Callable[[Batch], NDArray[np.float64]]) -> None:
        self.memory = Memory(self.memory.behaviour, dict.fromkeys(self.memory.doubts, 1))
        self._score_again()

    def distribution(self) -> PartsDistribution:
        elders = [self.elders[fitness] for fitness in sorted(self.elders)]
        trees = elders[:3] + self.population.leaders(TEACHERS)
        return PartsDistribution.of(self.grammar, trees[:TEACHERS])

    def _step(self) -> Tree:
        """Return the next program to try."""
        self.steps += 1
        if self.steps % REVIEW_STEPS == 0:
            self._review()
        if self.queue:
            return self.queue.pop()
        random = self.random
        if self.steps - self.start.began <= FIRST_STEPS or not self.population.ranked:
            return self.grammar.random_program(random, FIRST_SIZE, self.odds)
        sources = Sources(self.grammar, random, self.odds, self.parts)
        limit = min(int(self.start.size_limit), self.grammar.space.max_size)
        judge_at = self.memory.judge_at if self.memory.has_answers else None
        tree = changed(sources, self.population.parent(random).tree, limit, judge_at)
        while random.random() < FURTHER_MOVE:
            tree = changed(sources, tree, limit, judge_at)
        return tree

    def _offer(self, tree: Tree, score: Score, errors: Any) -> None:
        opened = self.population.offer(tree, score, errors, self.random)
        # Only a real fitness is held to `schedule.VALUES`: errors and bits have many of their own.
        self.start.values += opened and errors is None and not self.memory.is_on_bits

    def _review(self) -> None:
        """Learn from the best programs, and start again if those have long stood still."""
        population, max_size = self.population, self.grammar.space.max_size
        quick = self.memory.is_on_bits or len(population.ranked) < FEW_VALUES
        gained = self.start.review(self.steps, population.best, max_size, quick)
        population.growing = not gained and self.random.random() < 0.5
        if self.start.is_over(self.steps) and population.ranked and not population.objectives:
            self.elders[population.best] = population.leaders(1)[0]
            self.elders = dict(sorted(self.elders.items())[:ELDERS])
            self.population = Population()
            self.start = Start(self.steps, self.grammar.least[0] + FIRST_SIZE)
            self.starts, self.queue = self.starts + 1, self._simplest()
            if self.starts % REUNION == 0:
                self._recall(list(self.elders.values()))
        if self.settings.learn:
            self.odds, self.parts = learn(self.grammar, self.population.leaders(TEACHERS))

    def _recall(self, trees: list[Tree]) -> None:
        """Go on from programs that are known to be good, the first of them most of all."""
        self.queue += reversed(trees)
        self.start.size_limit += trees[0].size if trees else 0
        self.start.endurance = REUNION - 1

    def _is_record(self, tree: Tree, fitness: float) -> bool:
        """Note a fitness, and return whether no program as small has been as good."""
        if not fitness < self.to_beat[tree.size]:
            return False
        self.to_beat[tree.size :] = [min(each, fitness) for each in self.to_beat[tree.size :]]
        return True

    def _score_again(self) -> None:
        self.queue += reversed(self.population.leaders(TEACHERS))
        self.population = Population(self.population.objectives)
        self.start = Start(self.start.began, self.start.size_limit)
        self.to_beat = [math.inf] * len(self.to_beat)

    def _simplest(self) -> list[Tree]:
        """Each leaf on its own, or as every one of several outputs."""
        grammar, root = self.grammar, self.grammar.symbols.get((0, True), [0])[0]
        kinds = (0,) if (0, False) in grammar.symbols else grammar.space.signatures[root][0]
        if len(set(kinds)) > 1:
            return []
        symbols = grammar.symbols.get((kinds[0], False), [])[:FIRST_STEPS]
        leaves = [grammar.leaf(self.random, symbol, kinds[0]) for symbol in reversed(symbols)]
        if kinds != (0,):
            leaves = [call(root, 0, (each,) * len(kinds)) for each in leaves]
        return list(filter(grammar.fits, leaves))


def _some(errors: NDArray[Any]) -> NDArray[np.float64]:
    """The same cases each time. They are random, as a regular choice could miss an input."""
    if len(errors) > MOST_CASES:
        errors = errors[np.random.default_rng(0).integers(len(errors), size=MOST_CASES)]
    return errors.astype(np.float64)
