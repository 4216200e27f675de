"""Between what the kernels measure of a form, and the loss that a user asked for."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import Array, Loss
from sapwood.fitting.noise_growth import GROWTH_COST
from sapwood.fitting.rows import Rows
from sapwood.kernels.charges import RESOLUTION
from sapwood.kernels.forms.nodes import Form
from sapwood.language.formula import Formula
from sapwood.search.problem import Problem
from sapwood.search.terms.archive import Entry
from sapwood.search.terms.targets import softness


def measured_constant(loss: Loss, rows: Rows) -> float:
    """What the kernels measure of the best constant, if that is a scale for other forms."""
    if loss.is_quadratic:
        variance = loss.baseline(rows)
        return variance / float(np.mean(rows.weight * rows.y**2)) if variance else math.inf
    if not loss.has_scale:
        return math.inf
    nats = loss.nats(np.full(len(rows.y), loss.best_constant(rows)), rows)
    return RESOLUTION**2 * math.exp(2 * nats / len(rows.y))


class Yardstick:
    """Reads the entries of an archive."""

    def __init__(self, problem: Problem, rows: Rows, write: Callable[[Form], Formula]) -> None:
        self.loss, self.rows, self.columns, self.write = problem.loss, rows, problem.columns, write
        self.mean_square = float(np.mean(rows.weight * rows.y**2))
        self.is_coded = self.loss.has_scale and not self.loss.is_quadratic
        """Whether the kernels measure a code length, from which the mean loss does not follow."""
        self.baseline = (
            measured_constant(self.loss, rows) if self.is_coded else self.loss.baseline(rows)
        )
        sizes = (abs(rows.y) + softness(rows.y)[0]) / math.sqrt(self.mean_square or 1.0)
        self.offsets = np.array([0.0, np.log(sizes).sum() + GROWTH_COST])
        """What makes scores on the plain and the relative error scale comparable."""

    def scores(self, archive: NDArray[Any]) -> Array:
        """The scores of all entries, as nats of the same targets."""
        return np.asarray(archive["score"] + self.offsets[: len(archive), None])

    def leader(self, archive: NDArray[Any]) -> Entry:
        """The best entry, on the error scale that the noise seems to follow."""
        return cast(Entry, archive.flat[self.scores(archive).argmin()])

    def mean_loss(self, entry: Entry) -> float:
        """The problem's loss on the search rows."""
        measured = float(entry["loss"])
        if measured == math.inf:
            return measured
        if self.is_coded:
            return self.loss.mean(self._values(entry), self.rows)
        if self.loss.is_quadratic:
            return measured * self.mean_square
        return math.log(measured) / 2

    def unexplained(self, entry: Entry) -> float:
        """The loss as a share of a constant's, on the scale of a mean square."""
        loss = float(entry["loss"]) if self.is_coded else self.mean_loss(entry)
        return loss / self.baseline if self.baseline else 0.0

    def left_to_explain(self, entry: Entry) -> float:
        """What the kernels measure, or 0 if that comes only from a few gross outliers."""
        coded = self.is_coded and entry["loss"] < math.inf
        exact = coded and self.loss.fits_exactly(self._values(entry), self.rows)
        return 0.0 if exact else entry["loss"]

    def _values(self, entry: Entry) -> Array:
        return self.write(entry["form"]).with_columns(self.columns)(self.rows.X)
