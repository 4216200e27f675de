"""The count of evaluations, and the best program of each size seen so far."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.language.formula import Formula
from sapwood.search.programs.space import Batch, Space

# The entries of `Record.counts`.
EVALUATIONS, FOUND_AT = range(2)
UNLIMITED = 2**63 - 1


class Entry(NamedTuple):
    """A formula with the fitness that it scored."""

    formula: Formula
    fitness: float

    @property
    def size(self) -> int:
        """The number of nodes in the formula."""
        return self.formula.size

    @property
    def loss(self) -> float:
        """The fitness, under the name that it has on an estimator's front."""
        return self.fitness


class Record(NamedTuple):
    """The program kept for size `s` starts at `s * (s - 1) / 2` in `symbols` and `constants`."""

    to_beat: NDArray[np.float64]
    """For each size, the lowest fitness among programs no larger."""
    symbols: NDArray[np.int32]
    constants: NDArray[np.float64]
    counts: NDArray[np.int64]
    """The evaluations so far, and the one that first reached the lowest fitness."""
    target: float
    budget: int
    """Programs after this many are neither counted nor kept, even in the middle of a batch."""


def empty_record(max_size: int, target: float, budget: int = UNLIMITED) -> Record:
    """Return a record of nothing. The run is solved at a fitness of `target` or less."""
    room = max_size * (max_size + 1) // 2
    return Record(
        to_beat=np.full(max_size + 1, math.inf),
        symbols=np.zeros(room, np.int32),
        constants=np.zeros(room),
        counts=np.zeros(2, np.int64),
        target=float(target),
        budget=min(int(budget), UNLIMITED),
    )


def entries(record: Record, space: Space) -> list[Entry]:
    """Return each program that is better than all smaller ones, smallest first."""
    found = []
    for size in np.flatnonzero(record.to_beat[1:] < record.to_beat[:-1]) + 1:
        span = slice(size * (size - 1) // 2, size * (size + 1) // 2)
        formula = space.formula(record.symbols[span], record.constants[span])
        found.append(Entry(formula, float(record.to_beat[size])))
    return found


@kernel(allocates=False)
def note(record: Record, batch: Batch, index: int, fitness: float) -> None:
    """Count one evaluation, and keep the program if none as small was as good."""
    if record.counts[EVALUATIONS] >= record.budget:
        return
    record.counts[EVALUATIONS] += 1
    start, size = batch.starts[index], batch.starts[index + 1] - batch.starts[index]
    if size >= len(record.to_beat) or not fitness < record.to_beat[size]:
        return
    if fitness < record.to_beat[-1]:
        record.counts[FOUND_AT] = record.counts[EVALUATIONS]
    for larger in range(size, len(record.to_beat)):
        record.to_beat[larger] = min(record.to_beat[larger], fitness)
    offset = size * (size - 1) // 2
    for place in range(size):
        record.symbols[offset + place] = batch.symbols[start + place]
        record.constants[offset + place] = batch.constants[start + place]


@helper(allocates=False)
def is_finished(record: Record, evaluations: int) -> bool:
    """Whether the budget is spent or the target reached."""
    return record.counts[EVALUATIONS] >= evaluations or record.to_beat[-1] <= record.target
