"""How the prototype tree learns from a scored population (PIPE, section 3)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import uniform
from sapwood.models.prototype import prune, reinforce
from sapwood.search.pipe.sampling import keep_room, locate
from sapwood.search.pipe.state import PipeState
from sapwood.search.programs.space import Batch

STEP_SHARE = 0.1  # The paper's c^lr: one round of adapting moves by this share of the rate.
MOST_ROUNDS = 2**24  # Ends the search for a target that rounding has put out of reach.


@kernel(allocates=False, inline=False)
def learn(state: PipeState, batch: Batch, fitness: NDArray[np.float64]) -> None:
    """Finish a generation (phases 2 to 5), then take the elitist steps that follow it."""
    best = _best_of(batch, fitness)
    _update_elite(state, batch, best, fitness[best])
    size = adapt(state, batch, best, fitness[best])
    mutate(state, size)
    _prune(state, size)
    while uniform(state.random) < state.rules.elitist_probability:  # "Learning Framework"
        _prune(state, adapt(state, state.elite, 0, state.elite_fitness[0]))  # "Elitist Learning"


@helper(allocates=False)
def _size(batch: Batch, index: int) -> int:
    return batch.starts[index + 1] - batch.starts[index]


@helper(allocates=False)
def _is_better(fitness: float, size: int, other_fitness: float, other_size: int) -> bool:
    """Lower fitness wins, and then fewer nodes (phase 2, "Occam's razor")."""
    return fitness < other_fitness or (fitness == other_fitness and size < other_size)


@helper(allocates=False)
def _best_of(batch: Batch, fitness: NDArray[np.float64]) -> int:
    best = 0
    for index in range(1, len(fitness)):
        if _is_better(fitness[index], _size(batch, index), fitness[best], _size(batch, best)):
            best = index
    return best


@helper(allocates=False)
def _update_elite(state: PipeState, batch: Batch, index: int, fitness: float) -> None:
    elite, size = state.elite, _size(batch, index)
    if _size(elite, 0) == 0 or _is_better(fitness, size, state.elite_fitness[0], _size(elite, 0)):
        for place in range(size):
            elite.symbols[place] = batch.symbols[batch.starts[index] + place]
            elite.constants[place] = batch.constants[batch.starts[index] + place]
        elite.starts[1], state.elite_fitness[0] = size, fitness


@helper(allocates=False)
def relative_quality(fitness: float, elite_fitness: float, epsilon: float) -> float:
    """The fraction (ε + FIT(elite)) / (ε + FIT(program)) of equation 3.

    The paper's fitness is never negative. Written with the gap between the two and the elite's
    magnitude, the fraction is the same there, and stays within [0, 1] for any sign.
    """
    if fitness == elite_fitness:
        return 1.0
    scale = epsilon + abs(elite_fitness)
    return scale / (scale + (fitness - elite_fitness))


@helper(allocates=False, inline=False)
def adapt(state: PipeState, batch: Batch, index: int, fitness: float) -> int:
    """Make one program more probable (phase 3). Return its size, with its nodes located."""
    keep_room(state)
    size = locate(state, batch, index)
    if fitness == math.inf:
        return size
    rules, start = state.rules, batch.starts[index]
    symbols = batch.symbols[start : start + size]

    probability = _probability(state, symbols, 1.0)  # Equation 2
    quality = relative_quality(fitness, state.elite_fitness[0], rules.epsilon)
    target = probability + (1 - probability) * rules.learning_rate * quality  # Equation 3
    keep = _share_kept(state, symbols, target) if target > probability else 1.0
    for place in range(size):
        node, symbol = state.nodes[place], symbols[place]
        # The paper does not say how the other symbols give way. They shrink in proportion.
        kept = keep
        if rules.divide_by_sum:  # The sum would be 1 plus what the symbol gained.
            kept = 1 / (1 + (1 - state.tree.probabilities[node, symbol]) * (1 - keep))
        reinforce(state.tree, node, symbol, kept)
        if symbol == rules.constant:  # The end of phase 3
            state.tree.constants[node] = batch.constants[start + place]
    return size


@helper(allocates=False, inline=True)
def _probability(state: PipeState, symbols: NDArray[np.int32], keep: float) -> float:
    """The located program's probability, were each node's other symbols scaled by `keep`."""
    product = 1.0
    for place in range(len(symbols)):
        product *= 1 - (1 - state.tree.probabilities[state.nodes[place], symbols[place]]) * keep
    return product


@helper(allocates=False, inline=True)
def _share_kept(state: PipeState, symbols: NDArray[np.int32], target: float) -> float:
    """The effect of the paper's REPEAT loop, which scales every 1 - p by `step` in each round.

    Doubling and bisection find the round at which it stops. Run literally, it takes thousands of
    rounds, and never ends once a round is too small to change a probability.
    """
    step = 1 - STEP_SHARE * state.rules.learning_rate
    too_few, enough = 0, 1
    while enough < MOST_ROUNDS and _probability(state, symbols, step**enough) < target:
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if _probability(state, symbols, step**middle) < target:
            too_few = middle
        else:
            enough = middle
    return step**enough


@helper(allocates=False, inline=False)
def mutate(state: PipeState, size: int) -> None:
    """Raise random probabilities at the nodes of the program last located (phase 4)."""
    rules, probabilities, symbols = state.rules, state.tree.probabilities, len(state.initial)
    chance = rules.mutation_probability / (symbols * math.sqrt(size))  # Equation 4
    for node in state.nodes[:size]:
        mutated = False
        for symbol in range(symbols):
            if uniform(state.random) < chance:
                gain = rules.mutation_rate * (1 - probabilities[node, symbol])  # Equation 5
                probabilities[node, symbol] += gain
                mutated = True
        if mutated:
            total = 0.0
            for symbol in range(symbols):
                total += probabilities[node, symbol]
            for symbol in range(symbols):
                probabilities[node, symbol] /= total


@helper(allocates=False, inline=False)
def _prune(state: PipeState, size: int) -> None:
    """Drop the subtrees that a near-certain symbol does not use (phase 5; section 2, "Pruning").

    Only the nodes of the program last located can have changed. Postfix order visits a node before
    the ancestors whose pruning could free it.
    """
    for node in state.nodes[:size]:
        for symbol in range(len(state.initial)):
            if state.tree.probabilities[node, symbol] > state.rules.prune_threshold:
                prune(state.tree, node, state.arities[symbol])
