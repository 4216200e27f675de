"""Any loss as least squares, one step at a time.

Near some fitted values, twice a loss is a sum of squares of `residual - slope * change`, where the
slope is the root of the curvature. A loss is given as three addresses: the routines of its value,
its gradient and its curvature, each a function of the fitted value and the target.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.loops import call
from sapwood.kernels.pointers import pointer

VALUE, GRADIENT, CURVATURE = range(3)
_FLAT = 1e-30  # added to a curvature, so that a row which no longer matters divides by something


@helper(allocates=False, reorder=True, inline=False)
def deviance(loss: Any, fitted: Any, y: Any, root_weight: Any, spare: Any, rows: int) -> float:
    """Twice the weighted sum of the loss."""
    call(loss[VALUE], spare, fitted, y, y, rows)
    total = 0.0
    for row in range(rows):
        total += root_weight[row] * root_weight[row] * spare[row]
    return 2 * total


@helper(allocates=False, reorder=True, inline=False)
def linearise_loss(
    loss: Any, fitted: Any, y: Any, root_weight: Any, residual: Any, slope: Any, rows: int
) -> None:
    """Set the residuals and slopes whose least squares is Newton's step on the deviance."""
    call(loss[GRADIENT], residual, fitted, y, y, rows)
    call(loss[CURVATURE], slope, fitted, y, y, rows)
    for row in range(rows):
        root = math.sqrt(slope[row] + _FLAT)
        residual[row] *= -root_weight[row] / root
        slope[row] = root_weight[row] * root


@kernel(allocates=False)
def row_losses(loss: Any, fits: NDArray[np.float64], y: NDArray[np.float64]) -> None:
    """Replace the values of several fits with their losses."""
    for fit in range(len(fits)):
        values = pointer(fits[fit])
        call(loss[VALUE], values, values, pointer(y), pointer(y), len(y))


@kernel(allocates=False)
def newton_terms(loss: Any, vectors: NDArray[np.float64]) -> None:
    """`linearise_loss` on its five vectors, which are the rows of an array."""
    fitted, y, root_weight = pointer(vectors[0]), pointer(vectors[1]), pointer(vectors[2])
    residual, slope = pointer(vectors[3]), pointer(vectors[4])
    linearise_loss(loss, fitted, y, root_weight, residual, slope, vectors.shape[1])
