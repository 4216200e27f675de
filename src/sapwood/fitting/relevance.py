"""How likely each column is to matter at all, judged by itself against the target.

Where most columns are plainly related to the target, each has some effect beside the others, and
leaving the weak ones out predicts worse. Where few are, the rest are probably idle. This is the
two-groups model of empirical Bayes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np

from sapwood.fitting.dependence import copies
from sapwood.fitting.rows import Array, Rows

_RELATED_VARIANCE = 10.0  # of a related column's z-score. An idle one's is 1.
_IDLE_COST, _RELATED_SAVING = 3.5, 3.5  # nats, on top of the usual price of naming a column
MOST_SAVINGS = 11  # Past so many columns a formula is hard to read, and each must pay in full.
_DENSE = (0.4, 0.65)  # the shares of related columns between which that saving sets in
_ROUNDS = 20


@np.errstate(all="ignore")
def column_costs(rows: Rows) -> Array:
    """Return the nats that each column adds to a formula that reads it. They may be negative."""
    share = rows.weight / rows.weight.sum()
    X, y = rows.X - share @ rows.X, rows.y - share @ rows.y
    pulls = share * y
    squares = np.nan_to_num((pulls @ X) ** 2 / (share @ X**2) / (pulls @ pulls), posinf=0)
    squares *= copies(rows.X, rows.y).share
    evidence = (squares * (1 - 1 / _RELATED_VARIANCE) - math.log(_RELATED_VARIANCE)) / 2
    related = np.full(len(squares), 0.5)
    for _ in range(_ROUNDS):
        usual = (related.sum() + 1) / (len(related) + 2)
        related = 1 / (1 + (1 - usual) / usual * np.exp(-evidence))
    saving = np.interp(related.mean(), _DENSE, (0, _RELATED_SAVING))
    costs = _IDLE_COST * (1 - related) - saving * related
    return np.maximum(costs, -math.log(len(costs)))


def cost_of_columns(costs: Mapping[str, float], names: Iterable[str]) -> float:
    """Return what reading some columns adds to a formula, given the cost of each by itself."""
    each = sorted(costs.get(name, 0.0) for name in names)
    # The first column saves nothing, so that a relation has to stand on its own evidence.
    return sum(c if 0 < k < MOST_SAVINGS else max(c, 0.0) for k, c in enumerate(each))
