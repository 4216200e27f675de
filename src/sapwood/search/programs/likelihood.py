"""The fitness of one program's outputs under a likelihood."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.likelihood import deviance, linearise_loss
from sapwood.kernels.pointers import pointer
from sapwood.search.losses import SQUARED, Likelihood
from sapwood.search.programs.losses import Vector, best_line
from sapwood.search.protocol import Rows

# Newton steps toward a program's best line. They rank programs well; polishing does the rest.
LINE_STEPS = 4
Y, ROOT_WEIGHT, FITTED, RESIDUAL, SLOPE = range(5)


class Weighing(NamedTuple):
    """A likelihood on some rows, as compiled code sees it."""

    routines: tuple[int, ...]
    constant: float
    """The best one."""
    vectors: NDArray[np.float64]
    """`Y`, `ROOT_WEIGHT` and scratch space."""


def weighing(likelihood: Likelihood | None, rows: Rows) -> Weighing:
    """Lay the rows out for one thread. Without a likelihood, the routines are zeros."""
    if likelihood is None:
        return Weighing(SQUARED.routines(), 0.0, np.empty((0, 0)))
    vectors = np.empty((SLOPE + 1, len(rows.y)))
    vectors[Y], vectors[ROOT_WEIGHT] = rows.y, np.sqrt(rows.weight)
    return Weighing(likelihood.routines(), likelihood.best_constant(rows), vectors)


@kernel(allocates=False, reorder=True, inline=False)
def likeliest_line(rows: Weighing, outputs: Vector) -> tuple[float, float]:
    """The slope and intercept that make the outputs likeliest. Leaves that line in `FITTED`."""
    y, weight, fitted = rows.vectors[Y], rows.vectors[ROOT_WEIGHT], rows.vectors[FITTED]
    residuals, slopes = rows.vectors[RESIDUAL], rows.vectors[SLOPE]
    slope, intercept = 0.0, rows.constant
    for row in range(len(y)):
        fitted[row] = intercept
    for _ in range(LINE_STEPS):
        linearise_loss(
            rows.routines,
            pointer(fitted),
            pointer(y),
            pointer(weight),
            pointer(residuals),
            pointer(slopes),
            len(y),
        )
        for row in range(len(y)):
            residuals[row] /= slopes[row]
            slopes[row] *= slopes[row]
        steeper, higher = best_line(outputs, residuals, slopes)
        slope, intercept = slope + steeper, intercept + higher
        for row in range(len(y)):
            fitted[row] = slope * outputs[row] + intercept
    return slope, intercept


@helper(allocates=False, inline=False)
def total_deviance(rows: Weighing, outputs: Vector, rescaled: bool) -> float:
    """The deviance of the outputs, or of their best line. Infinite if any is not finite."""
    vectors = rows.vectors
    if rescaled:
        likeliest_line(rows, outputs)
    fitted = pointer(vectors[FITTED]) if rescaled else pointer(outputs)
    y, weight, spare = (
        pointer(vectors[Y]),
        pointer(vectors[ROOT_WEIGHT]),
        pointer(vectors[RESIDUAL]),
    )
    total = deviance(rows.routines, fitted, y, weight, spare, vectors.shape[1])
    return total if total < math.inf else math.inf
