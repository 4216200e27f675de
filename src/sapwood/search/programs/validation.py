"""Refuse a malformed batch before compiled code, which trusts its arrays, runs it."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.kernels.programs import Programs
from sapwood.search.programs.space import Batch, Space


def check_batch(batch: Batch, space: Space) -> Batch:
    """Return what a model sampled, in the array types that the kernels take."""
    if not isinstance(batch, Programs):
        raise TypeError(
            f"sample() must return a Batch, not a {type(batch).__name__}. "
            "Make one with space.batch(programs)."
        )
    symbols, constants, starts = batch = Batch(
        np.ascontiguousarray(batch.symbols, np.int32),
        np.ascontiguousarray(batch.constants, np.float64),
        np.ascontiguousarray(batch.starts, np.int64),
    )
    if not (
        symbols.ndim == constants.ndim == starts.ndim == 1
        and len(starts) > 1
        and starts[0] == 0
        and starts[-1] <= len(symbols) == len(constants)
        and (starts[1:] > starts[:-1]).all()
    ):
        raise ValueError(
            "sample() must return at least one program, none of them empty, with a constant for "
            "each symbol and `starts` rising from 0. space.batch(programs) lays them out."
        )
    index = _first_malformed(batch, space.arities, space.constant)
    if index >= 0:
        raise ValueError(
            f"Program {index} of sample() is {symbols[starts[index] : starts[index + 1]].tolist()}"
            f", which is not one tree in postfix order over symbols 0 to {len(space.arities) - 1} "
            "with finite constants. Each operator must follow its arguments."
        )
    return batch


@kernel
def _first_malformed(batch: Batch, arities: NDArray[np.int64], constant: int) -> int:
    for index in range(len(batch.starts) - 1):
        values = 0
        for place in range(batch.starts[index], batch.starts[index + 1]):
            symbol = batch.symbols[place]
            if not 0 <= symbol < len(arities) or values < arities[symbol]:
                return index
            if not math.isfinite(batch.constants[place]) and symbol == constant:
                return index
            values += 1 - arities[symbol]
        if values != 1:
            return index
    return -1
