"""PIPE as a `Model`: the state, its memory, and the compiled loop over generations."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.models.prototype import empty_tree, enlarged
from sapwood.search.pipe.distribution import PipeDistribution
from sapwood.search.pipe.learning import learn
from sapwood.search.pipe.sampling import sample_population
from sapwood.search.pipe.settings import Pipe
from sapwood.search.pipe.state import ROOT, PipeState, Rules
from sapwood.search.pipe.transfer import describe, with_prior
from sapwood.search.programs.model import Model
from sapwood.search.programs.record import is_finished
from sapwood.search.programs.scoring import Scorer, Scoring, score_batch
from sapwood.search.programs.space import Batch, Space

# The most probabilities that a tree holds (32 MB). The paper's experiments stay far below it.
MOST_CELLS = 2**22
# The least pool, in programs of the largest size: the elite's nodes and those of a new program.
LEAST_PROGRAMS = 3


class PipeModel(Model):
    """One run of PIPE. A batch is a generation."""

    def __init__(self, settings: Pipe, space: Space, seed: int) -> None:
        self.space = space
        self.population_size = settings.population_size
        self.state = _first_state(settings, space, np.random.default_rng(seed))

    def sample(self) -> Batch:
        self._grow_pool()
        batch = _empty_batch(self.population_size, self.space.max_size)
        sample_population(self.state, batch)
        end = batch.starts[-1]
        return Batch(batch.symbols[:end], batch.constants[:end], batch.starts)

    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        learn(self.state, batch, fitness)

    def advance(self, scorer: Scorer, evaluations: int) -> None:
        batch = _empty_batch(self.population_size, self.space.max_size)
        fitness = np.empty(self.population_size)
        while scorer.evaluations < evaluations and not scorer.solved:
            reserve = self._grow_pool()
            with scorer.compiled() as scoring:
                _generations(self.state, scoring, batch, fitness, evaluations, reserve)

    def rescore(self, score: Callable[[Batch], NDArray[np.float64]]) -> None:
        symbols, constants, starts = self.state.elite
        if size := starts[1]:
            self.state.elite_fitness[:] = score(Batch(symbols[:size], constants[:size], starts))

    def distribution(self) -> PipeDistribution:
        return describe(self.state, self.space)

    def start_from(self, prior: object) -> None:
        if not isinstance(prior, PipeDistribution):
            raise ValueError(
                f"prior is a {type(prior).__name__}, which PIPE cannot start from. "
                "Give the distribution of an earlier PIPE run, or leave prior out."
            )
        self.state = with_prior(self.state, self.space, prior)

    def _grow_pool(self) -> int:
        """Enlarge the tree's pool as far as allowed. Return how many nodes to keep in reserve."""
        tree = self.state.tree
        # What a generation can use: its programs, and regrowing the best one and the elite.
        reserve = (self.population_size + LEAST_PROGRAMS) * self.space.max_size
        capacity, largest = len(tree.free), MOST_CELLS // len(self.space.arities)
        if tree.free_count[0] < reserve and capacity < largest:
            capacity = min(capacity + max(capacity // 2, reserve), largest)
            self.state = self.state._replace(tree=enlarged(tree, capacity))
        return reserve if capacity < largest else 0


def _empty_batch(programs: int, size: int) -> Batch:
    room = programs * size
    return Batch(np.zeros(room, np.int32), np.zeros(room), np.zeros(programs + 1, np.int64))


def _first_state(settings: Pipe, space: Space, random: np.random.Generator) -> PipeState:
    is_terminal = space.arities == 0
    terminals, operators = is_terminal.sum(), len(space.operators)
    share = settings.terminal_probability
    initial = np.where(is_terminal, share / terminals, (1 - share) / operators)  # Equation 1

    tree = empty_tree(LEAST_PROGRAMS * space.max_size, len(initial), int(space.arities.max()))
    tree.free_count[0] -= 1  # "Initially the PPT contains only the root node."
    tree.probabilities[ROOT], tree.constants[ROOT] = initial, random.random()

    given = vars(settings) | {
        "max_depth": space.max_size if settings.max_depth is None else settings.max_depth,
        "max_size": space.max_size,
        "first_terminal": operators,
        "constant": space.constant,
    }
    return PipeState(
        rules=Rules._make(given[name] for name in Rules._fields),
        arities=space.arities,
        initial=initial,
        tree=tree,
        elite=_empty_batch(1, space.max_size),
        elite_fitness=np.array([math.inf]),
        random=random.bit_generator.random_raw(1),
        nodes=np.zeros(space.max_size, np.int32),
        stack=np.zeros((space.max_size, 3), np.int32),
    )


@kernel
def _generations(
    state: PipeState,
    scoring: Scoring,
    batch: Batch,
    fitness: NDArray[np.float64],
    evaluations: int,
    reserve: int,
) -> None:
    """Run generations until the "Termination Criterion" holds, or the pool should grow."""
    while True:
        sample_population(state, batch)
        score_batch(scoring, batch, fitness)
        learn(state, batch, fitness)
        if is_finished(scoring.record, evaluations) or state.tree.free_count[0] < reserve:
            return
