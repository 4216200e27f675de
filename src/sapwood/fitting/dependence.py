"""How many independent rows a table is worth.

Copies and replicates, residuals that drift along the rows or are smooth in the inputs, and uneven
weights all make the rows say less than their number suggests.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sapwood.fitting.prices import roughness
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.rows import Array, Positions, sites_of

_LEAST_ROWS, _FEW_ROWS = 5, 8  # that any correlation leaves, and that are too few to show one
_SIGNIFICANT = 2.5  # standard errors
_MOST_NEIGHBOURS, _MOST_COLUMNS = 2048, 8  # among which each row's nearest is sought
_UNEVEN = 0.9  # Weights matter where they leave under this share of the rows.


class Dependence(NamedTuple):
    """The effective rows as a share of all, and the main reason why that is below 1."""

    share: float = 1.0
    cause: str = ""
    """"copies", "replicates", "drift", "smooth" or "weights"."""
    correlation: float = 0.0
    """Between neighbouring residuals, for a drift or a smooth pattern."""


class Residuals(NamedTuple):
    """What the leading formula leaves."""

    scores: Array
    """Each row's residual over its noise."""
    fitted: Array
    inputs: Array
    """The columns that the formula reads."""
    constants: int
    unexplained: float
    """As a share of the variance."""

    def take(self, rows: Positions) -> Residuals:
        """Return those of some rows."""
        return self._replace(
            scores=self.scores[rows], fitted=self.fitted[rows], inputs=self.inputs[rows]
        )


def copies(X: Array, y: Array) -> Dependence:
    """Rows that are the same throughout count once, unless the columns are only flags."""
    distinct = sites_of(X).max() + 1
    if (
        distinct == len(y)
        or two_valued(X).all()
        or sites_of(np.column_stack([X, y])).max() >= distinct
    ):
        return Dependence()
    return Dependence(distinct / len(y), "copies")


def replicates(X: Array, left: Residuals, least_variance: float) -> Dependence:
    """Rows at the same inputs count for less as far as their residuals agree."""
    sites, scores = sites_of(X), left.scores
    count = int(sites.max()) + 1
    if count == len(sites) or count <= left.constants:
        return Dependence()
    between = np.square(np.bincount(sites, scores)).sum() * count / (count - left.constants)
    effect = between / max(scores @ scores, least_variance * len(scores), 1e-300)
    if not effect > 1 + math.sqrt(2 / (count - left.constants)):
        return Dependence()
    return Dependence(max(1 / effect, count / len(sites)), "replicates")


def drift(position: Positions, left: Residuals) -> Dependence:
    """Residuals that follow each other along the rows."""
    order = np.argsort(position)
    return _of_pairs(order[:-1], order[1:], left, "drift")


def smoothness(left: Residuals) -> Dependence:
    """Residuals that are like those of the nearest row. A rough table always has some of that."""
    inputs = left.inputs[:_MOST_NEIGHBOURS]
    if inputs.shape[1] == 1:
        order = np.argsort(left.inputs[:, 0], kind="stable")
        return _of_pairs(order[:-1], order[1:], left, "smooth")
    if not 0 < inputs.shape[1] <= _MOST_COLUMNS or roughness(10 * left.unexplained) == 1:
        return Dependence()
    points = ((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-300)).astype(np.float32)
    distances = (points**2).sum(axis=1) - 2 * points[: _MOST_NEIGHBOURS // 4] @ points.T
    np.fill_diagonal(distances, np.inf)
    return _of_pairs(np.arange(len(distances)), distances.argmin(axis=1), left, "smooth")


def _of_pairs(first: Positions, second: Positions, left: Residuals, cause: str) -> Dependence:
    """The inflation of a slope's variance, if its column and the noise are both AR(1)."""
    count, scores = len(left.scores), left.scores.clip(*np.quantile(left.scores, (0.01, 0.99)))
    correlation = _correlation(scores[first], scores[second]) if count > _FEW_ROWS else 0.0
    # Each fitted constant has taken some of the correlation out.
    excess = correlation + left.constants / count * (left.inputs.shape[1] == 1)
    if not (correlation > 0 and excess * math.sqrt(len(first)) > _SIGNIFICANT):
        return Dependence()
    correlation = min(
        correlation + (1 + correlation) * (left.constants + 2 * correlation) / count, 1.0
    )
    joint = correlation * max(_correlation(left.fitted[first], left.fitted[second]), 0.0)
    share = max((1 - joint) / (1 + joint), min(_LEAST_ROWS / count, 1.0))
    return Dependence(share, cause, correlation)


def _correlation(a: Array, b: Array) -> float:
    a, b = a - a.mean(), b - b.mean()
    size = math.sqrt((a @ a) * (b @ b))
    return float(a @ b / size) if size > 0 else 1.0 * bool(not a.any() and not b.any())


def weights(weight: Array, residuals: Array | None) -> Dependence:
    """Kish's effective rows, unless the residuals show the weights to be their precision."""
    share = float(weight.mean() ** 2 / np.mean(weight**2))
    if share > _UNEVEN:
        return Dependence()
    if residuals is not None:
        sizes, root = abs(residuals) + 1e-300, np.sqrt(weight)
        if math.log(np.mean(sizes * root)) - np.log(root).mean() < math.log(sizes.mean()):
            return Dependence()
    return Dependence(share, "weights")
