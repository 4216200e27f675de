"""Choosing one formula by description length: its own nats, and those of what it leaves unexplained."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.search.losses import Likelihood
from sapwood.search.protocol import Candidate, Problem, Rows

_EXACT = 1e-24  # a relative loss below which only rounding is left
_MOST_ROWS = 4096
_CAUTIOUS_EMPHASIS = 1.5  # Up to this, labels that are noise get a constant.
_OPERATOR_COST, _FITTED_COST = 1.5, 2.5
# A formula that may be undefined inside the data's range must explain this much more, in nats and
# in nats a row. The data then shows the pole, or avoids the region.
_IRREGULAR_COST, _IRREGULAR_COST_PER_ROW = 4.0, 0.1


def ranges_of(X: NDArray[np.float64], columns: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each column."""
    bounds = zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
    return dict(zip(columns, bounds, strict=True))


def description_cost(formula: Formula, problem: Problem) -> float:
    """The nats of a formula whose constants all count as fitted."""
    rows, width = problem.rows.X.shape
    constants = sum(isinstance(node, float) for node in formula.nodes)
    columns = sum(
        not isinstance(node, float) and not hasattr(node, "arity") for node in formula.nodes
    )
    return (
        _OPERATOR_COST * formula.size
        + constants * (_FITTED_COST + 0.5 * math.log(rows))
        + columns * math.log(width)
    )


def _misfit(fitted: NDArray[np.float64], rows: Rows) -> float:
    scale = float(np.mean(rows.weight * rows.y**2)) or 1.0
    plain = np.mean(rows.weight * (fitted - rows.y) ** 2) / scale
    result = 0.5 * len(rows.y) * math.log(plain + _EXACT)
    sizes = abs(rows.y[rows.y != 0])
    if plain < 1e-6 and len(sizes):
        size = abs(rows.y) + np.quantile(sizes, 0.02)
        relative = np.mean(rows.weight * ((fitted - rows.y) / size) ** 2)
        other = (
            0.5 * len(rows.y) * math.log(relative + _EXACT) + np.log(size / math.sqrt(scale)).sum()
        )
        result = min(result, other)
    return result if result < math.inf else math.inf


def _likeliest(
    candidates: Sequence[Candidate], problem: Problem, rows: Rows, loss: Likelihood
) -> int:
    """The choice under a likelihood. Its emphasis applies only once a relation is established."""
    formulas = [c.formula.with_columns(problem.columns) for c in candidates]
    nats = len(rows.y) * np.array([loss.mean(formula(rows.X), rows) for formula in formulas])
    costs, emphasis = np.array([c.cost for c in candidates]), loss.emphasis(len(rows.y))
    cautious = int(np.argmin(min(emphasis, _CAUTIOUS_EMPHASIS) * nats + costs))
    return int(np.argmin(emphasis * nats + costs)) if formulas[cautious].variables else cautious


def choose(candidates: Sequence[Candidate], problem: Problem) -> int:
    """Return the index of the candidate that describes the search rows most briefly."""
    rows = Rows(*(array[:_MOST_ROWS] for array in problem.rows))
    if isinstance(problem.loss, Likelihood):
        return _likeliest(candidates, problem, rows, problem.loss)
    with np.errstate(all="ignore"):
        scores = [
            _misfit(c.formula.with_columns(problem.columns)(rows.X), rows) + c.cost
            for c in candidates
        ]
    return int(np.argmin(scores))
