"""hBOA's selection, and its restricted tournament replacement.

These are "the promising instances" of step 2, and the merge of step 4, in section 2 of the paper.
It leaves both to hBOA (section 5). The distance between genomes is ours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below
from sapwood.models.zigzag.genomes import Genomes, copy_genome

WINDOW_DIVISOR = 20  # hBOA's window is a twentieth of the population, or the number of variables


class Population(NamedTuple):
    """Scored genomes. The better of two has the lower fitness, or else the shorter genome."""

    genomes: Genomes
    fitness: NDArray[np.float64]
    keys: NDArray[np.uint64]
    """Two genomes with one key count as duplicates."""

    def best(self) -> int:
        """The row of the best genome."""
        fittest = np.flatnonzero(self.fitness == self.fitness.min())
        return int(fittest[self.genomes.lengths[fittest].argmin()])

    def put(self, rows: NDArray[np.integer], others: "Population") -> None:
        """Overwrite some rows."""
        self.genomes.put(rows, others.genomes)
        self.fitness[rows], self.keys[rows] = others.fitness, others.keys


def default_window(population: int, variables: int) -> int:
    return max(1, min(variables, population // WINDOW_DIVISOR))


@kernel
def select(members: Population, tournament: int, random: NDArray[np.uint64]) -> NDArray[np.int64]:
    """The winners of as many tournaments as there are members."""
    count = len(members.fitness)
    winners = np.empty(count, np.int64)
    for index in range(count):
        winner = below(random, count)
        for _ in range(tournament - 1):
            rival = below(random, count)
            winner = rival if _beats(members, rival, members, winner) else winner
        winners[index] = winner
    return winners


@kernel(allocates=False)
def merge(
    members: Population, offspring: Population, window: int, random: NDArray[np.uint64]
) -> None:
    """Let each offspring replace the nearest of `window` random members, if it is better.

    An offspring that duplicates a member is discarded, which is our addition.
    """
    worst = -np.inf
    for fitness in members.fitness:
        worst = max(worst, fitness)
    for row in range(len(offspring.fitness)):
        if offspring.fitness[row] > worst or _contains(members.keys, offspring.keys[row]):
            continue
        rival = _nearest(members.genomes.genes, offspring.genomes.genes[row], window, random)
        if _beats(offspring, row, members, rival):
            copy_genome(offspring.genomes, row, members.genomes, rival)
            members.fitness[rival] = offspring.fitness[row]
            members.keys[rival] = offspring.keys[row]


@helper(allocates=False)
def _beats(first: Population, row: int, second: Population, rival: int) -> bool:
    if first.fitness[row] != second.fitness[rival]:
        return first.fitness[row] < second.fitness[rival]
    return first.genomes.lengths[row] < second.genomes.lengths[rival]


@helper(allocates=False)
def _contains(keys: NDArray[np.uint64], key: np.uint64) -> bool:
    matches = 0
    for index in range(len(keys)):  # no early exit, so that it vectorises
        matches += keys[index] == key
    return matches > 0


@helper(allocates=False)
def _nearest(
    members: NDArray[np.int32], genes: NDArray[np.int32], window: int, random: NDArray[np.uint64]
) -> int:
    """Distance counts the positions whose symbol or direction differs. Constants are ignored."""
    nearest, least = 0, np.int32(len(genes) + 1)
    for _ in range(window):
        member = below(random, len(members))
        distance = np.int32(0)
        for position in range(len(genes)):
            distance = np.int32(
                distance + (members[np.uint64(member), position] != genes[position])
            )
        nearest, least = (member, distance) if distance < least else (nearest, least)
    return nearest
