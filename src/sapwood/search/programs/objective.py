"""A fitness that compiled code can compute: an error, summed over the rows of a table."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sapwood.search.programs.compiled_loss import CompiledLoss
    from sapwood.search.programs.constraints import CompiledConstraints


class Metric(IntEnum):
    """What a program pays on one row."""

    SQUARED = 0
    ABSOLUTE = 1
    WRONG_SIGN = 2
    """1 unless a negative output meets a target of 0, or any other output a target of 1."""
    RESCALED = 3
    """The squared error of `a*output + b`, with the `a` and `b` that make the total least."""


class Objective(NamedTuple):
    """The fitness is the sum of `weight * metric`, and infinite if any output is not finite."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    weight: NDArray[np.float64]
    metric: Metric
    loss: CompiledLoss | None = None
    """Twice this takes the place of the squared error, in `SQUARED` and `RESCALED`."""
    constraints: CompiledConstraints | None = None
    """A program that does not meet these has an infinite fitness."""
