"""The first population: random genomes (step 1 in section 2), or ones drawn from a prior."""

import numpy as np

from sapwood.models.network.description import BayesianNetwork
from sapwood.models.zigzag.genomes import FIRST_PRIMITIVE, Genomes
from sapwood.search.boap.variables import (
    DIRECTION,
    PER_POSITION,
    SYMBOL,
    VALUE,
    read_table,
    symbol_names,
    variable_names,
)
from sapwood.search.programs.space import Space

# The shares of a random genome's leaves. They are ours, and near those of a well-typed program.
RULES, OPERATORS, INPUTS, CONSTANTS = 0.05, 0.45, 0.40, 0.10
SHORTEST = 3  # genes: an operator and two arguments


def random_genomes(
    space: Space, count: int, longest: int, max_genes: int, rng: np.random.Generator
) -> Genomes:
    """Genomes with uniform lengths up to `longest`, fair directions and constants in [0, 1)."""
    longest = min(longest, max_genes)
    table = np.empty((longest, PER_POSITION, count))
    table[:, SYMBOL] = _random_symbols(space, (longest, count), rng)
    table[:, DIRECTION] = rng.integers(2, size=(longest, count))
    table[:, VALUE] = rng.random((longest, count))
    table[0, DIRECTION] = 0
    lengths = rng.integers(min(SHORTEST, longest), longest + 1, count)
    table[:, DIRECTION][np.arange(longest)[:, None] >= lengths] = np.nan
    return _genomes(table, max_genes)


def prior_genomes(
    prior: object, space: Space, count: int, max_genes: int, rng: np.random.Generator
) -> Genomes:
    """Genomes drawn from another run's network. A symbol that this space lacks is drawn anew."""
    names = [v.name for v in prior.variables] if isinstance(prior, BayesianNetwork) else []
    positions = len(names) // PER_POSITION
    if not (isinstance(prior, BayesianNetwork) and names and names == variable_names(positions)):
        raise ValueError(
            f"prior is a {type(prior).__name__} that BOAP did not learn. "
            'Give the distribution_ of a fit with algorithm="boap", or leave prior out.'
        )
    table = prior.sample(count, int(rng.integers(2**63))).reshape(positions, PER_POSITION, count)
    ours = {name: number for number, name in enumerate(symbol_names(space))}
    for position in range(positions):
        theirs = prior.variables[PER_POSITION * position + SYMBOL].values or ()
        translation = np.array([ours.get(name, -1) for name in theirs])
        symbols = translation[np.nan_to_num(table[position, SYMBOL]).astype(np.int64)]
        table[position, SYMBOL] = np.where(symbols < 0, _random_symbols(space, count, rng), symbols)
    values = table[:, VALUE]
    table[:, VALUE] = np.where(np.isnan(values), rng.random(values.shape), values)
    return _genomes(table, max_genes)


def _random_symbols(
    space: Space, shape: int | tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    shares = [0.0, RULES, OPERATORS, INPUTS, CONSTANTS]
    counts = [1, FIRST_PRIMITIVE - 1, len(space.operators), len(space.variables), space.constants]
    weights = np.repeat(shares / np.maximum(counts, 1), counts)
    return rng.choice(len(weights), shape, p=weights / weights.sum())


def _genomes(table: np.ndarray, max_genes: int) -> Genomes:
    genomes = Genomes.empty(table.shape[-1], max_genes)
    read_table(table.reshape(-1, table.shape[-1]), genomes)
    return genomes
