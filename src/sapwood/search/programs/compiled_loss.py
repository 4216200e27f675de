"""The fitness of one program's outputs under a likelihood, or a loss of unknown scale."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import SQUARED, Loss
from sapwood.fitting.rows import Rows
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
from sapwood.search.programs.metrics import Vector, best_line

# Newton steps toward a program's best line. They rank programs well; polishing does the rest.
LINE_STEPS = 4
_QUADRATIC = 1e-3  # how far a loss's curvature may vary, if it is to count as constant


class CompiledLoss(NamedTuple):
    """A loss on some rows, as compiled code sees it."""

    routines: tuple[int, ...]
    constant: float
    """The best one."""
    vectors: NDArray[np.float64]
    """`Y`, `ROOT_WEIGHT` and scratch space. Empty for the squared loss."""
    charges: NDArray[Any]
    """The record of a loss of unknown scale, or none."""
    first_step: NDArray[np.float64]
    """The errors and weights whose least squares is the step from the constant, for any program."""
    steps: int = LINE_STEPS
    mean_weight: float = 1.0

    def for_a_thread(self) -> CompiledLoss:
        """Return a copy that has scratch space of its own."""
        return self._replace(vectors=self.vectors.copy())


PLAIN_SQUARES = CompiledLoss(
    SQUARED.routines(), 0.0, np.empty((0, 0)), np.zeros(0, CHARGE), np.empty((0, 0))
)
"""Stands for the squared loss."""


def compiled_loss(loss: Loss, rows: Rows) -> CompiledLoss:
    """Lay a loss out on some rows."""
    vectors = np.empty((SPARE + 1, len(rows.y)))
    vectors[Y], vectors[ROOT_WEIGHT] = rows.y, np.sqrt(rows.weight)
    constant = loss.best_constant(rows)
    with np.errstate(all="ignore"):
        residual, slope = loss.linearised(np.full(len(rows.y), constant), rows.y)
        first_step = np.nan_to_num(np.array([residual / slope, rows.weight * slope**2]))
        result = CompiledLoss(loss.routines(), constant, vectors, PLAIN_SQUARES.charges, first_step)
        if (charges := loss.record(rows.y)) is None:
            return result
        # If rows weigh the same at quite other errors, the first step is exact.
        ratios = loss.linearised(rows.y + (rows.y - constant)[::-1], rows.y)[1] / slope
        steps = 1 if np.allclose(ratios, ratios[0], rtol=_QUADRATIC, atol=0) else LINE_STEPS
    mean_weight = float(rows.weight.mean())
    return result._replace(charges=charges, steps=steps, mean_weight=mean_weight)


@helper(allocates=False, inline=False)
def _linearise(loss: CompiledLoss) -> bool:
    """Set `RESIDUAL` and `SLOPE` at `FITTED`. Returns False if the loss is undefined there."""
    vectors = loss.vectors
    if len(loss.charges):
        return linearise_fit(loss.charges, vectors) < math.inf
    fitted, y, weight = pointer(vectors[FITTED]), pointer(vectors[Y]), pointer(vectors[ROOT_WEIGHT])
    residuals, slopes = pointer(vectors[RESIDUAL]), pointer(vectors[SLOPE])
    linearise_loss(loss.routines, fitted, y, weight, residuals, slopes, vectors.shape[1])
    return True


@kernel(allocates=False, reorder=True, inline=False)
def likeliest_line(loss: CompiledLoss, outputs: Vector) -> tuple[float, float]:
    """The slope and intercept that make the outputs likeliest. Leaves that line in `FITTED`."""
    fitted, residuals, slopes = loss.vectors[FITTED], loss.vectors[RESIDUAL], loss.vectors[SLOPE]
    slope, intercept, steeper, higher = 0.0, loss.constant, 0.0, 0.0
    for step in range(loss.steps):
        if step == 0:
            steeper, higher = best_line(outputs, loss.first_step[0], loss.first_step[1])
        elif _linearise(loss):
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
def total_deviance(loss: CompiledLoss, outputs: Vector) -> float:
    """Twice the weighted sum of the loss. Infinite if any output is not finite."""
    vectors, fitted, total = loss.vectors, pointer(outputs), 0.0
    y, weight, count = pointer(vectors[Y]), pointer(vectors[ROOT_WEIGHT]), vectors.shape[1]
    out, spare = pointer(vectors[RESIDUAL]), pointer(vectors[SPARE])
    if len(loss.charges):
        charge_rows(loss.charges[0], out, fitted, y, weight, spare, count)
        for row in range(count):
            total += 2 * loss.mean_weight * out[row]
    else:
        total = deviance(loss.routines, fitted, y, weight, spare, count)
    return total if total < math.inf else math.inf
