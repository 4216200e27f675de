"""From genomes to the programs that are scored: the "evaluation scheme" of section 3."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.models.zigzag.genomes import FIRST_PRIMITIVE, Genomes, symbol_of
from sapwood.models.zigzag.reduction import new_workspace, reduce_genome
from sapwood.search.programs.space import Batch, Space


class _Alphabet(NamedTuple):
    arities: NDArray[np.int64]  # by a gene's symbol
    constant: int  # this and the next are symbols of the space
    empty: int


def express(genomes: Genomes, space: Space) -> Batch:
    """Reduce each genome to a program. One that would pass `max_size` loses its last genes.

    A genome that reduces to nothing is the constant 0, or the first variable if none is allowed.
    """
    arities = np.concatenate([np.zeros(FIRST_PRIMITIVE, np.int64), space.arities])
    empty = space.constant if space.constants else len(space.operators)
    return _express(genomes, _Alphabet(arities, space.constant, empty), space.max_size)


@kernel
def _express(genomes: Genomes, alphabet: _Alphabet, max_size: int) -> Batch:
    count, max_genes = genomes.genes.shape
    work = new_workspace(max_genes)
    symbols, constants = np.empty(count * max_genes, np.int32), np.empty(count * max_genes)
    starts = np.zeros(count + 1, np.int64)
    for row in range(count):
        genes, length, size = genomes.genes[row], genomes.lengths[row], max_size
        while length > 0:
            size = reduce_genome(genes[:length], alphabet.arities, work)
            if size <= max_size:
                break
            length -= size - max_size

        start = starts[row]
        symbols[start], constants[start] = alphabet.empty, 0.0
        size = size if length > 0 else 0
        for place in range(size):
            position = work.program[place]
            symbol = symbols[start + place] = symbol_of(genes[position]) - FIRST_PRIMITIVE
            value = genomes.constants[row, position]
            constants[start + place] = value if symbol == alphabet.constant else 0.0
        starts[row + 1] = start + max(size, 1)
    return Batch(symbols[: starts[count]], constants[: starts[count]], starts)
