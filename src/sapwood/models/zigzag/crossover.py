"""Subtree crossover of zigzag genomes.

The paper (section 3) asks for "a traditional GP crossover operator". How it acts on a genome is our
reconstruction: a subtree of a zigzag tree is a single leaf or a prefix of the genome, and one that
lands on a leaf is encoded as `trees.encode` would, with the rewrite rules.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below, uniform
from sapwood.models.zigzag.genomes import (
    COMPOSE,
    END,
    LEFT,
    RIGHT,
    SWAP,
    Genomes,
    direction_of,
    gene,
    symbol_of,
)

INNER_POINTS = 0.9  # Koza's share of crossover points that are inner nodes


class Subtree(NamedTuple):
    """The genes `start:stop` of one genome: a single leaf, or else a prefix."""

    row: int
    start: int
    stop: int


@kernel(allocates=False)
def cross(parents: Genomes, children: Genomes, random: NDArray[np.uint64]) -> None:
    """Cross rows 0 and 1, 2 and 3, and so on, into the empty `children`.

    A child that would be too long gets length 0.
    """
    for row in range(0, len(parents.lengths) - 1, 2):
        first = _pick(parents, row, random)
        second = _pick(parents, row + 1, random)
        graft(parents, first, second, children)
        graft(parents, second, first, children)


@helper(allocates=False)
def _pick(genomes: Genomes, row: int, random: NDArray[np.uint64]) -> Subtree:
    length = genomes.lengths[row]
    if length > 1 and uniform(random) < INNER_POINTS:
        return Subtree(row, 0, 2 + below(random, length - 1))
    leaf = below(random, length)
    return Subtree(row, leaf, leaf + 1)


@helper(allocates=False, inline=False)
def graft(parents: Genomes, old: Subtree, new: Subtree, children: Genomes) -> None:
    """Write the genome of `old`, with `new` in its place, to the same row of `children`."""
    row = old.row
    side = direction_of(parents.genes[row, old.start])
    _copy(parents, row, 0, old.start, children, row)
    if old.start == 0 or new.stop - new.start == 1:
        _copy_leaf(parents, new.row, new.start, side, children, row)
        _copy(parents, new.row, new.start + 1, new.stop, children, row)
    else:
        if side == LEFT:
            _append(children, row, gene(SWAP, LEFT), 0.0)
        _feed(parents, new, children, row)
    _copy(parents, row, old.stop, parents.lengths[row], children, row)

    if children.lengths[row] > children.genes.shape[1]:
        children.lengths[row] = 0
        for position in range(children.genes.shape[1]):
            children.genes[row, position] = END


@helper(allocates=False)
def _feed(parents: Genomes, prefix: Subtree, children: Genomes, row: int) -> None:
    """Append the prefix's tree in preorder, with a B on the left for each inner node."""
    for position in range(prefix.stop - 1, 0, -1):
        _append(children, row, gene(COMPOSE, LEFT), 0.0)
        if direction_of(parents.genes[prefix.row, position]) == LEFT:
            _copy_leaf(parents, prefix.row, position, RIGHT, children, row)
    for position in range(prefix.stop):
        if direction_of(parents.genes[prefix.row, position]) == RIGHT:
            _copy_leaf(parents, prefix.row, position, RIGHT, children, row)


@helper(allocates=False)
def _copy(
    parents: Genomes, source: int, start: int, stop: int, children: Genomes, row: int
) -> None:
    for position in range(start, stop):
        _append(children, row, parents.genes[source, position], parents.constants[source, position])


@helper(allocates=False)
def _copy_leaf(
    parents: Genomes, source: int, position: int, side: int, children: Genomes, row: int
) -> None:
    symbol = symbol_of(parents.genes[source, position])
    _append(children, row, gene(symbol, side), parents.constants[source, position])


@helper(allocates=False)
def _append(genomes: Genomes, row: int, new_gene: int, constant: float) -> None:
    """Past the end of the row this only counts."""
    length = genomes.lengths[row]
    if length < genomes.genes.shape[1]:
        genomes.genes[row, length] = new_gene
        genomes.constants[row, length] = constant
    genomes.lengths[row] = length + 1
