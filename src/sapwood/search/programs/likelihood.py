"""The fitness of one program's outputs under a likelihood, or a loss of unknown scale."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.charges import (
    CHARGE,
    FITTED,
    RESIDUAL,
    ROOT_WEIGHT,
    SLOPE,
    SPARE,
    Y,
    charge_rows,
    linearise_fit,
)
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.likelihood import deviance, linearise_loss
from sapwood.kernels.pointers import pointer
from sapwood.search.losses import SQUARED, Likelihood
from sapwood.search.programs.losses import Vector, best_line
from sapwood.search.protocol import Rows
from sapwood.search.scaled import Scaled

# Newton steps toward a program's best line. They rank programs well; polishing does the rest.
LINE_STEPS = 4


class Weighing(NamedTuple):
    """A likelihood on some rows, as compiled code sees it."""

    routines: tuple[int, ...]
    constant: float
    """The best one."""
    vectors: NDArray[np.float64]
    """`Y`, `ROOT_WEIGHT` and scratch space. Empty for the squared loss."""
    charges: NDArray[Any]
    """The record of a loss of unknown scale, or none."""
    mean_weight: float = 1.0


def weighing(likelihood: Likelihood | Scaled | None, rows: Rows) -> Weighing:
    """Lay the rows out for one thread. Without a likelihood, the routines are zeros."""
    if likelihood is None:
        return Weighing(SQUARED.routines(), 0.0, np.empty((0, 0)), np.zeros(0, CHARGE))
    vectors = np.empty((SPARE + 1, len(rows.y)))
    vectors[Y], vectors[ROOT_WEIGHT] = rows.y, np.sqrt(rows.weight)
    constant = likelihood.best_constant(rows)
    if isinstance(likelihood, Scaled):
        record, mean_weight = likelihood.record(rows.y), float(rows.weight.mean())
        return Weighing(SQUARED.routines(), constant, vectors, record, mean_weight)
    return Weighing(likelihood.routines(), constant, vectors, np.zeros(0, CHARGE))


@helper(allocates=False, inline=False)
def _linearise(rows: Weighing) -> bool:
    """Set `RESIDUAL` and `SLOPE` at `FITTED`. Returns False if the loss is undefined there."""
    vectors = rows.vectors
    if len(rows.charges):
        return linearise_fit(rows.charges, vectors) < math.inf
    fitted, y, weight = pointer(vectors[FITTED]), pointer(vectors[Y]), pointer(vectors[ROOT_WEIGHT])
    residuals, slopes = pointer(vectors[RESIDUAL]), pointer(vectors[SLOPE])
    linearise_loss(rows.routines, fitted, y, weight, residuals, slopes, vectors.shape[1])
    return True


@kernel(allocates=False, reorder=True, inline=False)
def likeliest_line(rows: Weighing, outputs: Vector) -> tuple[float, float]:
    """The slope and intercept that make the outputs likeliest. Leaves that line in `FITTED`."""
    fitted, residuals, slopes = rows.vectors[FITTED], rows.vectors[RESIDUAL], rows.vectors[SLOPE]
    slope, intercept, steeper, higher = 0.0, rows.constant, 0.0, 0.0
    for row in range(len(fitted)):
        fitted[row] = intercept
    for _ in range(LINE_STEPS):
        if _linearise(rows):
            for row in range(len(fitted)):
                residuals[row] = residuals[row] / slopes[row] if slopes[row] else 0.0
                slopes[row] *= slopes[row]
            steeper, higher = best_line(outputs, residuals, slopes)
        else:  # The last step left the loss's domain, so half of it takes its place.
            slope, intercept = slope - steeper, intercept - higher
            steeper, higher = steeper / 2, higher / 2
        slope, intercept = slope + steeper, intercept + higher
        for row in range(len(fitted)):
            fitted[row] = slope * outputs[row] + intercept
    return slope, intercept


@helper(allocates=False, reorder=True, inline=False)
def total_deviance(rows: Weighing, outputs: Vector) -> float:
    """Twice the weighted sum of the loss. Infinite if any output is not finite."""
    vectors, fitted, total = rows.vectors, pointer(outputs), 0.0
    y, weight, count = pointer(vectors[Y]), pointer(vectors[ROOT_WEIGHT]), vectors.shape[1]
    out, spare = pointer(vectors[RESIDUAL]), pointer(vectors[SPARE])
    if len(rows.charges):
        charge_rows(rows.charges[0], out, fitted, y, weight, spare, count)
        for row in range(count):
            total += 2 * rows.mean_weight * out[row]
    else:
        total = deviance(rows.routines, fitted, y, weight, spare, count)
    return total if total < math.inf else math.inf
