"""The first population, by Koza's ramped half-and-half method (PIPE paper, section 4.1)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below, uniform
from sapwood.search.programs.hashing import program_hash
from sapwood.search.programs.space import Batch

# After this many duplicates in a row one is let in: a small space may have no new program left.
MOST_TRIES = 20


class Rules(NamedTuple):
    """The settings, as `Gp` documents them, and what they need from the `Space`."""

    population_size: int
    crossover_rate: float
    max_depth: int
    min_initial_depth: int
    max_initial_depth: int
    max_size: int
    first_terminal: int
    constant: int
    arities: NDArray[np.int64]
    types: NDArray[np.int64]
    """What each symbol returns. A constant, at -1, takes the type that is wanted of it."""


@kernel
def ramped_half_and_half(rules: Rules, random: NDArray[np.uint64], batch: Batch) -> None:
    """Fill a batch with different programs: equally many of each depth, half of them full."""
    depths = rules.max_initial_depth - rules.min_initial_depth + 1
    seen = {np.uint64(0)}
    waiting = np.empty(rules.max_size, np.int64)
    for index in range(rules.population_size):
        depth, full = rules.min_initial_depth + index // 2 % depths, index % 2 == 0
        start = batch.starts[index]
        for _ in range(MOST_TRIES):
            stop = _random_program(rules, random, depth, full, batch, start, waiting)
            batch.starts[index + 1] = stop
            key = program_hash(batch, index)
            if key not in seen:
                break
        seen.add(key)


@helper(allocates=False)
def _random_program(
    rules: Rules,
    random: NDArray[np.uint64],
    depth: int,
    full: bool,
    batch: Batch,
    start: int,
    waiting: NDArray[np.int64],
) -> int:
    """Write one program at `start`, and return where it stops.

    Its root is an operator. Above `depth`, "full" draws among operators and "grow" among all
    symbols. `waiting` holds the levels of the arguments still to be drawn.
    """
    operators, symbols = rules.first_terminal, len(rules.arities)
    waiting[0], count, stop = 0, 1, start
    while count > 0:
        count -= 1
        level = waiting[count]
        symbol = below(random, operators if full or level == 0 else symbols)
        if level == depth or stop - start + 1 + count + rules.arities[symbol] > rules.max_size:
            symbol = operators + below(random, symbols - operators)
        batch.symbols[stop] = symbol
        batch.constants[stop] = uniform(random) if symbol == rules.constant else 0.0
        stop += 1
        for _ in range(rules.arities[symbol]):
            waiting[count] = level + 1
            count += 1
    for left in range(start, (start + stop) // 2):  # It was drawn root first.
        right = start + stop - 1 - left
        batch.symbols[left], batch.symbols[right] = batch.symbols[right], batch.symbols[left]
        batch.constants[left], batch.constants[right] = (
            batch.constants[right],
            batch.constants[left],
        )
    return stop
