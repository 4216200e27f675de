"""Koza's GP as a `Model`, whose "distribution" is the population itself."""

from __future__ import annotations

from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.search.gp.breeding import breed
from sapwood.search.gp.planting import Rules, ramped_half_and_half
from sapwood.search.gp.selection import selection_probabilities
from sapwood.search.gp.settings import Gp
from sapwood.search.programs.model import Model
from sapwood.search.programs.selection import lexicase
from sapwood.search.programs.space import Batch, Space, joined, taken
from sapwood.search.programs.trees import Grammar, mutated

MUTATION_SIZE = 8


class GpModel(Model):
    """One run of GP. A batch is a generation, and replaces the last one entirely."""

    def __init__(self, settings: Gp, space: Space, seed: int) -> None:
        self.settings, self.space, self.errors = settings, space, list[Any]()
        self.random = np.random.default_rng(seed)
        self.rules = Rules(
            population_size=settings.population_size,
            crossover_rate=settings.crossover_rate,
            max_depth=settings.max_depth,
            min_initial_depth=min(settings.min_initial_depth, settings.max_depth),
            max_initial_depth=min(settings.max_initial_depth, settings.max_depth),
            max_size=int(space.max_size),
            first_terminal=len(space.operators),
            constant=space.constant,
            arities=space.arities,
            types=np.array([kind for _, kind in space.signatures] + [-1] * space.constants),
        )
        self.population = self._first_population()

    def sample(self) -> Batch:
        return self.population

    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        settings = self.settings
        parents = self._parents(fitness, len(fitness) - settings.elitism)
        children = breed(self.rules, self._stream(), batch, parents)
        if settings.mutation_rate:
            children = self._mutated(children)
        if settings.elitism:
            elite = np.argsort(fitness, kind="stable")[: settings.elitism]
            children = joined(taken(batch, elite), children)
        self.population = children

    def observe(self, errors: list[Any], objectives: bool) -> None:
        self.errors = errors if self.settings.lexicase else []

    def start_with(self, programs: Batch) -> bool:
        both = joined(programs, self.population)
        self.population = taken(
            both, range(max(self.rules.population_size, len(programs.starts) - 1))
        )
        return True

    def _parents(self, fitness: NDArray[np.float64], count: int) -> NDArray[np.int64]:
        if scored := [index for index, errors in enumerate(self.errors) if errors is not None]:
            errors = np.array([self.errors[index] for index in scored])
            return np.array(scored)[lexicase(errors, count, Random(int(self._stream()[0])))]
        if self.settings.tournament:
            rivals = self.random.integers(len(fitness), size=(count, self.settings.tournament))
            return rivals[np.arange(count), fitness[rivals].argmin(axis=1)]
        probabilities = selection_probabilities(fitness, self.settings.over_selection)
        return self.random.choice(len(fitness), count, p=probabilities)

    def _mutated(self, children: Batch) -> Batch:
        chosen = self.random.random(len(children.starts) - 1) < self.settings.mutation_rate
        grammar, random, mutants = Grammar(self.space), Random(int(self._stream()[0])), []
        for tree in grammar.trees(taken(children, np.flatnonzero(chosen)), random):
            mutant = mutated(grammar, tree, MUTATION_SIZE, random)
            mutants.append(mutant if mutant.depth <= self.rules.max_depth + 1 else tree)
        return joined(taken(children, np.flatnonzero(~chosen)), grammar.batch(mutants))

    def _first_population(self) -> Batch:
        count, widest = self.rules.population_size, int(self.rules.arities.max())
        fullest = sum(widest**level for level in range(self.rules.max_initial_depth + 1))
        room = count * min(fullest, self.rules.max_size)
        batch = Batch(np.empty(room, np.int32), np.empty(room), np.zeros(count + 1, np.int64))
        ramped_half_and_half(self.rules, self._stream(), batch)
        end = batch.starts[-1]
        return Batch(batch.symbols[:end].copy(), batch.constants[:end].copy(), batch.starts)

    def _stream(self) -> NDArray[np.uint64]:
        """A fresh random state for compiled code."""
        return self.random.bit_generator.random_raw(1)
