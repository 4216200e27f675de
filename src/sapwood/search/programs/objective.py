"""A fitness that compiled code can compute: a loss, summed over the rows of a table."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sapwood.search.programs.likelihood import Weighing
    from sapwood.search.programs.obedience import Demands


class Loss(IntEnum):
    """What a program pays on one row."""

    SQUARED = 0
    ABSOLUTE = 1
    WRONG_SIGN = 2
    """1 unless a negative output meets a target of 0, or any other output a target of 1."""
    RESCALED = 3
    """The squared error of `a*output + b`, with the `a` and `b` that make the total least."""


class Objective(NamedTuple):
    """The fitness is the sum of `weight * loss`, and infinite if any output is not finite."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    weight: NDArray[np.float64]
    loss: Loss
    likelihood: Weighing | None = None
    """Twice this takes the place of the squared error, in `SQUARED` and `RESCALED`."""
    demands: Demands | None = None
    """A program that does not meet these has an infinite fitness."""
