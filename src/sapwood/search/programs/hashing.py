"""Hashes of programs, by which GP and BOAP tell duplicates."""

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import mix
from sapwood.search.programs.space import Batch


@helper(allocates=False)
def program_hash(batch: Batch, index: int) -> np.uint64:
    """The hash of one program, which must have the constant 0 beside every other symbol."""
    result = np.uint64(0)
    for place in range(batch.starts[index], batch.starts[index + 1]):
        bits = np.float64(batch.constants[place]).view(np.uint64)
        result = mix(result ^ bits, batch.symbols[place])
    return result


@kernel
def program_hashes(batch: Batch) -> NDArray[np.uint64]:
    """The hash of each program."""
    hashes = np.empty(len(batch.starts) - 1, np.uint64)
    for index in range(len(hashes)):
        hashes[index] = program_hash(batch, index)
    return hashes
