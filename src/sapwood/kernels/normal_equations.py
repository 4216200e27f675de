"""The normal equations of many small least-squares problems, one for each segment of some rows.

A Gram matrix holds the dot products among the residual and, after it, the slopes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.kernels.pointers import pointer

Array = NDArray[np.float64]


@kernel(allocates=False, reorder=True)
def add_normal_equations(
    vectors: Array, scale: Array, losses: Array, edges: NDArray[np.intp], grams: Array, sums: Array
) -> None:
    """Scale the slopes in `vectors`, and add up each segment's dot products and its losses.

    The first of the vectors is the residual, which is taken as it is.
    """
    for number in range(1, len(vectors)):
        for row in range(len(scale)):
            vectors[number, row] *= scale[row]
    for segment in range(len(sums)):
        first, rows = edges[segment], edges[segment + 1] - edges[segment]
        total, each = 0.0, pointer(losses[first:])
        for row in range(rows):
            total += each[row]
        sums[segment] += total
        for one in range(len(vectors)):
            for other in range(one + 1):
                a, b, total = pointer(vectors[one, first:]), pointer(vectors[other, first:]), 0.0
                for row in range(rows):
                    total += a[row] * b[row]
                grams[segment, one, other] += total
                grams[segment, other, one] = grams[segment, one, other]


@kernel(allocates=False)
def solve_damped(
    grams: Array, free: NDArray[np.intp], damping: Array, factor: Array, steps: Array, gains: Array
) -> None:
    """Find each segment's step in the `free` constants, and the fall in squares that it promises.

    Damping multiplies the diagonal, as Marquardt's does. `factor` is room for Cholesky's factor,
    with a last row for the right-hand side. A constant that others make redundant takes no step.
    """
    count = len(free)
    for segment in range(len(grams)):
        gram, step, gains[segment] = grams[segment], steps[segment], 0.0
        for column in range(count):
            for row in range(column, count + 1):
                rest = gram[free[row] + 1 if row < count else 0, free[column] + 1]
                rest *= 1 + damping[segment] * (row == column)
                for inner in range(column):
                    rest -= factor[row, inner] * factor[column, inner]
                if row > column:
                    factor[row, column] = rest * factor[column, column]
                else:  # The diagonal is kept inverted.
                    factor[row, row] = 1 / math.sqrt(rest) if 0 < rest < math.inf else 0.0
        for row in range(count - 1, -1, -1):
            rest = factor[count, row]
            for later in range(row + 1, count):
                rest -= factor[later, row] * step[free[later]]
            step[free[row]] = rest * factor[row, row]
            gains[segment] += step[free[row]] * gram[0, free[row] + 1]
