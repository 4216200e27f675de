"""Whether many rows support a formula's gain, or only the few that it was bent through."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.language.intervals import is_regular
from sapwood.language.nodes import subtree_starts
from sapwood.language.operators import OPERATORS
from sapwood.search.protocol import Problem, Rows
from sapwood.search.ranges import Ranges

Array = NDArray[np.float64]
Nats = Callable[[Array, Rows], float]
"""What it takes to describe some rows' targets, given fitted values."""

_SINGULAR = {OPERATORS[name] for name in ("div", "pow", "log")}
_LEAST_FOR_A_POLE = 12.0  # nats from the other rows: about what a term with a pole costs
_FEW_ROWS, _FEW_SHARE = 3, 0.02  # A pole can be placed to reach this many rows, or this share.
_ROWS_TO_SPARE_ONE = 8


class Support:
    """Weighs fitted values against each other on a problem's rows."""

    def __init__(self, problem: Problem, rows: Rows, nats: Nats) -> None:
        self.problem, self.rows, self.nats = problem, rows, nats

    def values(self, formula: Formula) -> Array:
        """A formula's values on the rows."""
        return formula.with_columns(self.problem.columns)(self.rows.X)

    def gain_without(self, count: int, ours: Array, theirs: Array) -> float:
        """The nats by which `ours` beats `theirs`, without the rows where it does so most."""
        of_rows, (_, y, weight) = self.problem.loss.of_rows, self.rows
        gains = weight * (of_rows(theirs, y) - of_rows(ours, y))
        kept = np.argsort(gains, kind="stable")[: len(y) - count]
        rest = Rows(np.empty((len(kept), 0)), y[kept], weight[kept])
        return self.nats(theirs[kept], rest) - self.nats(ours[kept], rest)

    def hides_a_pole(self, formula: Formula, ranges: Ranges) -> bool:
        """Whether a part that may have a pole is as good as a constant on all but a few rows."""
        rows = len(self.rows.y)
        few = max(min(_FEW_ROWS, rows // _ROWS_TO_SPARE_ONE), int(_FEW_SHARE * rows))
        fitted, nodes = self.values(formula), formula.nodes
        for start, stop in _singular_parts(formula) if few else ():
            part = Formula(nodes[start:stop])
            typical = float(np.median(self.values(part)))
            if not np.isfinite(typical):
                continue
            flat = self.values(Formula([*nodes[:start], typical, *nodes[stop:]]))
            idle = self.gain_without(few, fitted, flat) < _LEAST_FOR_A_POLE
            if idle and not is_regular(part, ranges):
                return True
        return False


def _singular_parts(formula: Formula) -> Iterator[tuple[int, int]]:
    """Where each quotient, power and logarithm starts and stops among the nodes."""
    for place, start in enumerate(subtree_starts(formula.nodes)):
        if formula.nodes[place] in _SINGULAR:
            yield start, place + 1
