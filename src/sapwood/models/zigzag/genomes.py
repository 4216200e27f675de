"""A batch of zigzag genomes as flat arrays.

Section 3 of the paper encodes a zigzag tree as N leaves and N - 1 directions. Here a gene packs a
leaf's symbol with its direction, so that two genomes are compared in a few vector instructions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper

# The symbols that are no part of a program: the end mark, and the rewrite rules B and T.
END, COMPOSE, SWAP, FIRST_PRIMITIVE = range(4)
MARK_NAMES = ("end", "B", "T")
RIGHT, LEFT = range(2)


class Genomes(NamedTuple):
    """One genome a row. Past its length a row's genes are 0, which is END and RIGHT."""

    genes: NDArray[np.int32]
    constants: NDArray[np.float64]
    """Meaningful only where the gene's symbol is that of a constant."""
    lengths: NDArray[np.int64]

    @classmethod
    def empty(cls, count: int, max_genes: int) -> "Genomes":
        """Room for `count` genomes, each of length 0."""
        shape = (count, max_genes)
        return cls(np.zeros(shape, np.int32), np.zeros(shape), np.zeros(count, np.int64))

    def take(self, rows: NDArray[np.integer]) -> "Genomes":
        """A copy of some rows."""
        return Genomes(self.genes[rows], self.constants[rows], self.lengths[rows])

    def put(self, rows: NDArray[np.integer], others: "Genomes") -> None:
        """Overwrite some rows."""
        self.genes[rows], self.constants[rows], self.lengths[rows] = others


@helper(allocates=False)
def gene(symbol: int, direction: int) -> int:
    return 2 * symbol + direction


@helper(allocates=False)
def symbol_of(gene: int) -> int:
    return gene >> 1


@helper(allocates=False)
def direction_of(gene: int) -> int:
    return gene & 1


@helper(allocates=False)
def copy_genome(source: Genomes, row: int, target: Genomes, slot: int) -> None:
    for position in range(source.genes.shape[1]):
        target.genes[slot, position] = source.genes[row, position]
        target.constants[slot, position] = source.constants[row, position]
    target.lengths[slot] = source.lengths[row]
