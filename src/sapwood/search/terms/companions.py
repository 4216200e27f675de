"""The searches that run beside the climbs: shapes and relations.

They are Python, so one island's step takes them both, while other threads climb without the GIL.
"""

from __future__ import annotations

from collections.abc import Sequence

from sapwood.language.formula import Formula
from sapwood.search.problem import Problem
from sapwood.search.relations.search import Relations
from sapwood.search.shapes.growth import MOST_INPUTS, Grower, Growth
from sapwood.search.shapes.reshaping import reshaped

# The effort from which shapes are grown, for one column, two, three and more.
_FIRST_SHAPES = 2e7, 3e8, 6e8, 2.4e9
_SHAPE_ROWS = 256  # More make shapes slower to grow, and so put them off in a table.
# The effort from which a leader is reshaped, and the factor by which it must grow before the next.
_FIRST_RESHAPING, _RESHAPING_GROWTH = 2e8, 2.0
# Targets without noise are better served by sweeps and relations, so reshaping starts later.
_FIRST_RESHAPING_WHEN_COMPUTED = 2e9
# An exact formula of over so many nodes still gets attempts at a relation, but so many times fewer.
_SHORT, _FEWER_WHEN_EXACT = 30, 3


class Companions:
    """Says when each is due on one problem, and runs it."""

    def __init__(self, problem: Problem) -> None:
        self.grower, self.relations = Grower(problem), Relations(problem)
        width = len(problem.columns)
        self.first_shapes = _FIRST_SHAPES[min(width, len(_FIRST_SHAPES)) - 1]
        if width > 1:
            self.first_shapes *= max(len(self.grower.fitter.rows.y) / _SHAPE_ROWS, 1)
        self.has_shapes = problem.loss.has_scale or width == 1  # Otherwise scorecards serve.

    def shapes_are_due(self, growth: Growth, effort: float, stalled: bool, leader: Formula) -> bool:
        """The more columns, the longer the climbs are tried first, unless they have stalled.

        A wide table is grown only if its leader reads few columns, and is otherwise just reshaped.
        """
        is_due = (stalled or effort >= self.first_shapes) and len(leader.variables) <= MOST_INPUTS
        return self.has_shapes and (growth.started or is_due) and not growth.is_done

    def reshaping_is_due(self, last: float, effort: float, stalled: bool, leader: Formula) -> bool:
        """Whether to reshape a new leader. `last` is the effort at the previous reshaping."""
        if not (self.has_shapes and len(self.grower.problem.columns) > 1):
            return False
        if stalled:
            return True
        if effort < max(_FIRST_RESHAPING, _RESHAPING_GROWTH * last):
            return False
        looks_computed = self.relations.are_possible and self.relations.are_promising(leader)
        return effort >= _FIRST_RESHAPING_WHEN_COMPUTED or not looks_computed

    def reshaped(self, leader: Formula) -> Formula | None:
        """Return a better formula, with shapes in place of what imitates them."""
        return reshaped(leader, self.grower.placer, self.grower.fitter)

    def worthwhile(self, attempts: int, leader: Formula, is_exact: bool) -> int:
        """How many of the scheduled attempts at a relation are made."""
        if is_exact:  # Another relation may write it more briefly.
            return attempts // _FEWER_WHEN_EXACT * (leader.size > _SHORT)
        return attempts * self.relations.are_promising(leader)

    def law(self, leaders: Sequence[Formula], first: int, attempts: int) -> Formula | None:
        """Return an exact law, if one of some attempts finds it. They are numbered from `first`."""
        found = (self.relations.attempt(leaders, first + k) for k in range(attempts))
        return next(filter(None, found), None)
