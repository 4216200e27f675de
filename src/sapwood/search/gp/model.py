"""Koza's GP as a `Model`, whose "distribution" is the population itself."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sapwood.search.gp.breeding import breed
from sapwood.search.gp.planting import Rules, ramped_half_and_half
from sapwood.search.gp.selection import selection_probabilities
from sapwood.search.gp.settings import Gp
from sapwood.search.programs.model import Model
from sapwood.search.programs.space import Batch, Space


class GpModel(Model):
    """One run of GP. A batch is a generation, and replaces the last one entirely."""

    def __init__(self, settings: Gp, space: Space, seed: int) -> None:
        self.over_selection = settings.over_selection
        self.random = np.random.default_rng(seed)
        self.rules = Rules(
            population_size=int(settings.population_size),
            crossover_rate=float(settings.crossover_rate),
            max_depth=int(settings.max_depth),
            min_initial_depth=int(min(settings.min_initial_depth, settings.max_depth)),
            max_initial_depth=int(min(settings.max_initial_depth, settings.max_depth)),
            max_size=int(space.max_size),
            first_terminal=len(space.operators),
            constant=space.constant,
            arities=space.arities,
        )
        self.population = self._first_population()

    def sample(self) -> Batch:
        return self.population

    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        probabilities = selection_probabilities(fitness, self.over_selection)
        parents = self.random.choice(len(fitness), len(fitness), p=probabilities)
        self.population = breed(self.rules, self._stream(), batch, parents)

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
