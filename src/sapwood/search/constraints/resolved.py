"""Constraints resolved against one table's columns, and the test of a formula against them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sapwood.language.formula import Formula
from sapwood.language.interval_rules import EVERYTHING, Interval
from sapwood.language.literals import has_constants
from sapwood.language.nodes import fold
from sapwood.language.operators import Operator
from sapwood.language.proofs import is_monotone, stays_within

NATS_PER_COST = 1.5
"""What an operator adds to a description length for each unit that it costs above 1."""


class Nesting(NamedTuple):
    """No path down from an operator `outer` passes more than `most` operators `inner`."""

    outer: str
    inner: str
    most: int


@dataclass(frozen=True, kw_only=True)
class ResolvedConstraints:
    """A user's `Constraints`, on the columns that a search sees. Forbidden ones are not there."""

    max_depth: float = math.inf
    costs: Mapping[str, float] = field(default_factory=dict)
    max_cost: float = math.inf
    nesting: tuple[Nesting, ...] = ()
    constants: bool = True
    required: tuple[tuple[str, ...], ...] = ()
    """A formula uses a column of each group. The tests of one category are such a group."""
    bounds: Interval = EVERYTHING
    rising: Mapping[str, bool] = field(default_factory=dict)
    """True for a column in which a formula never falls, and False where it never rises."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)
    """Of each column, over all rows: where the bounds and directions must hold."""

    @property
    def limits_values(self) -> bool:
        """Whether anything is demanded of a formula's values."""
        return self.bounds != EVERYTHING or bool(self.rising)

    def structural(self) -> ResolvedConstraints:
        """Return only the limits on a formula's shape, which hold for any columns and target."""
        return replace(self, required=(), bounds=EVERYTHING, rising={}, ranges={})

    def admits(self, formula: Formula) -> bool:
        """Return whether the formula is sure to obey."""
        return (
            formula.depth <= self.max_depth
            and formula.size + sum(self._extra_costs(formula)) <= self.max_cost
            and (self.constants or not has_constants(formula))
            and all(any(name in group for name in formula.variables) for group in self.required)
            and all(_deepest(formula, rule) <= rule.most for rule in self.nesting)
            and (self.bounds == EVERYTHING or stays_within(formula, self.ranges, *self.bounds))
            and all(is_monotone(formula, self.ranges, *each) for each in self.rising.items())
        )

    def surcharge(self, formula: Formula) -> float:
        """Return the nats that dear operators add to the formula's description length."""
        return NATS_PER_COST * sum(extra for extra in self._extra_costs(formula) if extra > 0)

    def _extra_costs(self, formula: Formula) -> list[float]:
        return [self.costs.get(n.name, 1.0) - 1 for n in formula.nodes if isinstance(n, Operator)]


def _deepest(formula: Formula, rule: Nesting) -> int:
    """How deep the rule's inner operator is nested in its outer one."""

    def apply(operator: Operator, *arguments: tuple[int, int]) -> tuple[int, int]:
        below, worst = map(max, zip(*arguments, strict=True))
        worst = max(worst, below) if operator.name == rule.outer else worst
        return below + (operator.name == rule.inner), worst

    return fold(formula.nodes, lambda _: (0, 0), apply)[1]
