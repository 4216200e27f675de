"""What a step in a formula gains, to second order, at each cut point of some sorted columns."""

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel

Array = NDArray[np.float64]


@kernel(allocates=False)
def step_gain(pull: float, curvature: float, whole: tuple[float, float, float]) -> float:
    """Return the nats that a level of their own gains, for rows with these sums of the gradient.

    `whole` has the same sums over all rows, and the curvature that the prior gives a step.
    """
    share = curvature * (1 / whole[1])
    return (pull - share * whole[0]) ** 2 / (curvature * (1 - share) + whole[2]) / 2


@kernel(allocates=False)
def scan_steps(
    order: NDArray[np.intp],
    gaps: NDArray[np.intp],
    open_: Array,
    sure: tuple[float, float],
    whole: tuple[float, float, float],
    gains: Array,
) -> None:
    """Find the gain of the rows below each gap, and that of the rows above it.

    `order` has each column's rows in order, end to end, and `gaps` the place in it below each gap.
    `open_` has the pull and the curvature of each row, and the `sure` sums count on either side.
    """
    rows, open_pull, open_curvature = open_.shape[1], 0.0, 0.0
    for row in range(rows):
        open_pull += open_[0, row]
        open_curvature += open_[1, row]
    place, end, pull, curvature = 0, 0, 0.0, 0.0
    for number, gap in enumerate(gaps):
        if gap >= end:  # It is a column's first.
            place, pull, curvature = gap - gap % rows, 0.0, 0.0
            end = place + rows
        while place <= gap:
            pull += open_[0, order[place]]
            curvature += open_[1, order[place]]
            place += 1
        gains[0, number], gains[1, number] = pull, curvature
    for number in range(len(gaps)):  # This loop is apart so that it vectorises.
        pull, curvature = gains[0, number], gains[1, number]
        gains[0, number] = step_gain(sure[0] + pull, sure[1] + curvature, whole)
        pull, curvature = open_pull - pull, open_curvature - curvature
        gains[1, number] = step_gain(sure[0] + pull, sure[1] + curvature, whole)
