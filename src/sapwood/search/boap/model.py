"""The loop of BOA Programming. Step numbers are those of section 2 of the paper."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sapwood.models.network.learning import learn
from sapwood.models.network.sampling import sample
from sapwood.models.zigzag.crossover import cross
from sapwood.models.zigzag.genomes import FIRST_PRIMITIVE, Genomes
from sapwood.search.boap import variables
from sapwood.search.boap.first_population import prior_genomes, random_genomes
from sapwood.search.boap.population import Population, default_window, merge, select
from sapwood.search.boap.programs import express
from sapwood.search.programs.hashing import program_hashes
from sapwood.search.programs.model import Model

if TYPE_CHECKING:
    from sapwood.models.network.arrays import Network
    from sapwood.models.network.description import BayesianNetwork
    from sapwood.search.boap.settings import Boap
    from sapwood.search.programs.space import Batch, Space

# Of the first population. The rest is random, as sampling never brings back a missing symbol.
PRIOR_SHARE = 0.5


class BoapModel(Model):
    """A generation is two batches: the network's offspring, then the children of crossover."""

    def __init__(self, settings: Boap, space: Space, seed: int) -> None:
        self.settings, self.space = settings, space
        self.rng = np.random.default_rng(seed)
        self.random = self.rng.integers(2**64, size=1, dtype=np.uint64)  # for compiled code
        # No program within max_size needs more genes than this.
        self.max_genes = min(settings.max_genes, max(2 * space.max_size - 2, 1))
        self.layout = variables.layout(space, self.max_genes, settings.reach, settings.edges)
        self.window = settings.window or default_window(settings.population_size, len(self.layout))

        self.members: Population | None = None
        self.proposed: Genomes | None = random_genomes(  # step 1
            space, settings.population_size, settings.initial_genes, self.max_genes, self.rng
        )
        self.parents: NDArray[np.int64] | None = None  # the rows that proposed children replace

    def start_from(self, prior: object) -> None:
        assert self.proposed is not None
        count = round(PRIOR_SHARE * self.settings.population_size)
        drawn = prior_genomes(prior, self.space, count, self.max_genes, self.rng)
        self.proposed.put(np.arange(count), drawn)

    def sample(self) -> Batch:
        if self.proposed is None:
            network = self._learn(self.random)  # step 2
            table = sample(network, self.settings.population_size, self.random)  # step 3
            self.proposed = Genomes.empty(self.settings.population_size, self.max_genes)
            variables.read_table(table, self.proposed)
        return express(self.proposed, self.space)

    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        assert self.proposed is not None
        scored, parents = self._scored(self.proposed, batch, fitness), self.parents
        self.proposed = self.parents = None
        if self.members is None:
            self.members = scored
        elif parents is not None:
            self.members.put(parents, scored)  # better or not, which is why the best is spared
        else:
            merge(self.members, scored, self.window, self.random)  # step 4
            self._propose_children(self.members)

    def rescore(self, score: Callable[[Batch], NDArray[np.float64]]) -> None:
        if self.members is not None:
            batch = express(self.members.genomes, self.space)
            self.members = self._scored(self.members.genomes, batch, score(batch))

    def distribution(self) -> BayesianNetwork | None:
        """The network that the present population would give the next generation."""
        if self.members is None:
            return None
        return variables.describe(self._learn(self.random.copy()), self.space)

    def _scored(self, genomes: Genomes, batch: Batch, fitness: NDArray[np.float64]) -> Population:
        fitness = fitness + 0.0  # a copy, in which -0.0 has the key of 0.0
        by_fitness = self.settings.duplicates == "fitness"
        keys = fitness.view(np.uint64).copy() if by_fitness else program_hashes(batch)
        return Population(genomes, fitness, keys)

    def _learn(self, random: NDArray[np.uint64]) -> Network:
        assert self.members is not None
        genomes, settings = self.members.genomes, self.settings
        rows = select(self.members, settings.tournament, random)
        positions = genomes.lengths[rows].max() + 1  # one more, for the END of the longest
        layout = self.layout[: variables.PER_POSITION * positions]
        table = np.empty((len(layout), len(rows)))
        variables.write_table(genomes, rows, FIRST_PRIMITIVE + self.space.constant, table)
        return learn(layout, table, settings.split_penalty, settings.constant_noise)

    def _propose_children(self, members: Population) -> None:
        """Section 5: cross a random share of the population, but never the single best."""
        others = np.delete(np.arange(len(members.fitness)), members.best())
        count = min(round(self.settings.crossover * len(members.fitness)), len(others)) // 2 * 2
        parents = self.rng.choice(others, count, replace=False)
        children = Genomes.empty(count, self.max_genes)
        cross(members.genomes.take(parents), children, self.random)
        fitting = np.flatnonzero(children.lengths)  # the parent of an overlong child stays
        if len(fitting):
            self.proposed, self.parents = children.take(fitting), parents[fitting]
