"""Between what the kernels measure of a form, and the loss that a user asked for."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sapwood.fitting.losses import Array, Likelihood, Loss
from sapwood.fitting.rows import Rows
from sapwood.fitting.scaled import Scaled
from sapwood.kernels.charges import RESOLUTION
from sapwood.kernels.forms.nodes import Form
from sapwood.language.formula import Formula
from sapwood.search.problem import Problem


def measured_constant(loss: Loss, rows: Rows) -> float:
    """What the kernels measure of the best constant, if that is a scale for other forms."""
    if isinstance(loss, Scaled):
        nats = loss.nats(np.full(len(rows.y), loss.best_constant(rows)), rows)
        return RESOLUTION**2 * math.exp(2 * nats / len(rows.y))
    variance = 0.0 if isinstance(loss, Likelihood) else loss.baseline(rows)
    return variance / float(np.mean(rows.weight * rows.y**2)) if variance else math.inf


class Yardstick:
    """Reads the entries of an archive."""

    def __init__(self, problem: Problem, rows: Rows, write: Callable[[Form], Formula]) -> None:
        self.loss, self.rows, self.columns, self.write = problem.loss, rows, problem.columns, write
        self.mean_square = float(np.mean(rows.weight * rows.y**2))
        scaled = isinstance(self.loss, Scaled)
        self.baseline = measured_constant(self.loss, rows) if scaled else self.loss.baseline(rows)

    def mean_loss(self, entry: Any) -> float:
        """The problem's loss on the search rows."""
        measured = float(entry["loss"])
        if isinstance(self.loss, Likelihood):
            return math.log(measured) / (2 * self.loss.emphasis(len(self.rows.y)))
        if isinstance(self.loss, Scaled) and measured < math.inf:
            return self.loss.mean(self._values(entry), self.rows)
        return measured * self.mean_square if measured < math.inf else math.inf

    def unexplained(self, entry: Any) -> float:
        """The loss as a share of a constant's, on the scale of a mean square."""
        loss = float(entry["loss"]) if isinstance(self.loss, Scaled) else self.mean_loss(entry)
        return loss / self.baseline if self.baseline else 0.0

    def left_to_explain(self, entry: Any) -> float:
        """What the kernels measure, or 0 if that comes only from a few gross outliers."""
        scaled = isinstance(self.loss, Scaled) and entry["loss"] < math.inf and self.loss
        return (
            0.0 if scaled and scaled.fits_exactly(self._values(entry), self.rows) else entry["loss"]
        )

    def _values(self, entry: Any) -> Array:
        return self.write(entry["form"]).with_columns(self.columns)(self.rows.X)
