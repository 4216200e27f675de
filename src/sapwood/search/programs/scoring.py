"""Scoring batches of programs on a table in compiled code, in float64."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.charges import FITTED
from sapwood.kernels.custom import raising_operator_errors
from sapwood.kernels.interpreter import Machine, aligned, machine, run
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.loops import VECTOR_BYTES
from sapwood.kernels.pointers import pointer
from sapwood.search.constraints.spot_checks import passes_spot_checks
from sapwood.search.programs.compiled_loss import (
    PLAIN_SQUARES,
    CompiledLoss,
    likeliest_line,
    total_deviance,
)
from sapwood.search.programs.constraints import (
    CompiledConstraints,
    compiled_constraints,
    is_well_built,
)
from sapwood.search.programs.metrics import best_line, total_error
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.record import (
    EVALUATIONS,
    FOUND_AT,
    Entry,
    Record,
    empty_record,
    entries,
    note,
)
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.validation import check_batch

LANES = VECTOR_BYTES // 8


class Scoring(NamedTuple):
    """A `Scorer` as compiled code sees it."""

    machine: Machine
    columns: NDArray[np.float64]
    """A row for each variable, padded to whole vectors."""
    y: NDArray[np.float64]
    weight: NDArray[np.float64]
    metric: int
    outputs: NDArray[np.float64]
    record: Record
    loss: CompiledLoss
    constraints: CompiledConstraints
    spot_values: NDArray[np.float64]
    stack: NDArray[np.int64]


class Scorer:
    """Scores batches on one thread, and keeps the record of what it has scored.

    The run is solved at a fitness of `target` or less. A given `record` is continued in place.
    """

    def __init__(
        self,
        space: Space,
        objective: Objective,
        target: float = -math.inf,
        record: Record | None = None,
    ) -> None:
        X, y, weight, metric, loss, constraints = objective
        padded = -(-len(y) // LANES) * LANES
        columns = aligned((X.shape[1], padded), np.float64)
        columns[:, : len(y)], columns[:, len(y) :] = X.T, X.T[:, -1:]
        self.space, constraints = space, constraints or compiled_constraints(None, space)
        self.record = empty_record(space.max_size, target) if record is None else record
        self._scoring = Scoring(
            machine(space.operators, np.float64, space.max_size),
            columns,
            np.array(y, np.float64),
            np.array(weight, np.float64),
            int(metric),
            aligned((padded,), np.float64),
            self.record,
            (loss or PLAIN_SQUARES).for_a_thread(),
            constraints,
            aligned((max(constraints.spot_checks.shape[1], LANES),), np.float64),
            np.empty(space.max_size, np.int64),
        )

    @property
    def evaluations(self) -> int:
        """How many programs were scored."""
        return int(self.record.counts[EVALUATIONS])

    @property
    def found_at(self) -> int:
        """The count of evaluations at which the lowest fitness first appeared."""
        return int(self.record.counts[FOUND_AT])

    @property
    def solved(self) -> bool:
        """Whether some program has reached the target."""
        return bool(self.record.to_beat[-1] <= self.record.target)

    def best(self) -> Entry:
        """Return the formula of lowest fitness, the smallest of those, with its fitness."""
        front = entries(self.record, self.space)
        if not front:
            raise ValueError(f"None of {self.evaluations:,} programs had a finite fitness.")
        return front[-1]

    def score(self, batch: Batch) -> NDArray[np.float64]:
        """Return the fitness of each program."""
        batch = check_batch(batch, self.space)
        fitness = np.empty(len(batch.starts) - 1)
        with self.compiled() as scoring:
            score_batch(scoring, batch, fitness)
        return fitness

    @contextmanager
    def compiled(self) -> Iterator[Scoring]:
        """Lend the arrays to a kernel that calls `score_batch`."""
        with raising_operator_errors():
            yield self._scoring


@helper(allocates=False, inline=True)
def _fitness(scoring: Scoring) -> float:
    loss = scoring.loss
    if not len(loss.vectors):
        return total_error(scoring.metric, scoring.outputs, scoring.y, scoring.weight)
    if scoring.metric != Metric.RESCALED:
        return total_deviance(loss, scoring.outputs)
    likeliest_line(loss, scoring.outputs)
    return total_deviance(loss, loss.vectors[FITTED])


@helper(allocates=False, inline=False)
def _obeys(scoring: Scoring, batch: Batch, index: int) -> bool:
    """Whether the program that was last run meets the constraints, as its best line if rescaled."""
    constraints, spot_values = scoring.constraints, scoring.spot_values
    symbols = batch.symbols[batch.starts[index] : batch.starts[index + 1]]
    if not is_well_built(symbols, constraints, scoring.stack):
        return False
    if not len(constraints.spot_checks):
        return True
    slope, intercept = 1.0, 0.0
    if scoring.metric == Metric.RESCALED and len(scoring.loss.vectors):
        slope, intercept = likeliest_line(scoring.loss, scoring.outputs)
    elif scoring.metric == Metric.RESCALED:
        slope, intercept = best_line(scoring.outputs, scoring.y, scoring.weight)
    run(scoring.machine, batch, index, constraints.spot_checks, spot_values)
    for row in range(len(spot_values)):
        spot_values[row] = slope * spot_values[row] + intercept
    return passes_spot_checks(
        pointer(spot_values), len(spot_values), constraints.low, constraints.high
    )


@kernel(allocates=False)
def score_batch(scoring: Scoring, batch: Batch, fitness: NDArray[np.float64]) -> None:
    """Fill in the fitness of each program of a well-formed batch, and note it in the record."""
    for index in range(len(fitness)):
        fitness[index] = math.inf
        if batch.starts[index + 1] - batch.starts[index] < len(scoring.record.to_beat):
            run(scoring.machine, batch, index, scoring.columns, scoring.outputs)
            if not scoring.constraints.stated or _obeys(scoring, batch, index):
                fitness[index] = _fitness(scoring)
        note(scoring.record, batch, index, fitness[index])
