"""Growing a rule one condition at a time, against the gradient of the loss."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from operator import mul

import numpy as np

from sapwood.fitting.rows import Array
from sapwood.fitting.rule_prior import Test, rule_cost
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem
from sapwood.search.rules.cuts import Condition, Gradient, SortedColumns

Rule = tuple[tuple[Condition, ...], ...]
"""It holds if all conditions of any one clause do."""

_MOST_CONDITIONS = 3
_MOST_CELLS, _LEAST_COLUMNS = 24_000, 16  # that are scanned for each condition


class RuleGrower:
    """Grows rules on some rows."""

    def __init__(self, problem: Problem, X: Array, gradient: Gradient) -> None:
        """Of a wide table, it keeps the columns in which a step gains most under `gradient`."""
        self.X, self.names = X, problem.columns
        self.is_flag = ((X == 0) | (X == 1)).all(axis=0)
        self.sorted = SortedColumns(X, np.arange(X.shape[1]))
        if X.shape[1] > (most := max(_MOST_CELLS // len(X), _LEAST_COLUMNS)):
            best, gains = np.zeros(X.shape[1]), self._gains(gradient, (), 0)
            np.maximum.at(best, self.sorted.owners, gains[0])
            self.sorted = SortedColumns(X, np.sort(np.argsort(-best, kind="stable")[:most]))

    def grown(self, gradient: Gradient) -> Iterator[Rule]:
        """Yield the best rule of one condition, of two, and so on while each pays for itself."""
        if not len(self.sorted.owners):
            return
        worth = cache(partial(self._worth, gradient))
        extended = cache(partial(self._extended, gradient))
        rule = extended((), 0)
        yield rule
        for count in range(2, _MOST_CONDITIONS + 1):
            longer = max(_longer(rule, extended), key=worth)
            # The earlier conditions were chosen without the new one.
            for _ in range(count):
                before, longer = longer, max(longer, *_revised(longer, extended), key=worth)
                if longer is before:
                    break
            # A pair may pay only as a step toward a rule of three.
            if count > 2 and worth(longer) <= worth(rule):
                return
            yield (rule := longer)

    def values(self, rule: Rule) -> Array:
        """Return 1 for each row on which a rule holds, and 0 for the others."""
        clauses = (reduce(mul, (each.holds(self.X) for each in clause), 1.0) for clause in rule)
        return reduce(np.maximum, clauses, np.zeros(len(self.X)))

    def cost(self, rule: Rule) -> float:
        """Return the nats of a rule's form."""
        columns = (condition.column for clause in rule for condition in clause)
        tests = [Test(self.names[column], not self.is_flag[column]) for column in columns]
        return rule_cost(tests, len(self.names))

    def written(self, rule: Rule, gradient: Gradient) -> Formula:
        """Return the shorter of a rule and its opposite. Of equals, the one that adds points."""

        def formula(rule: Rule) -> Formula:
            ordered = (sorted(clause, key=lambda c: (c.column, c.cut)) for clause in sorted(rule))
            clauses = (reduce(mul, map(self._written, clause)) for clause in ordered)
            return reduce(partial(Formula.apply, "max"), clauses)

        def length(rule: Rule) -> tuple[int, int, int, float]:
            digits = (f"{each.cut:g}".strip("-0.") for clause in rule for each in clause)
            return (
                formula(rule).size,
                len(rule),
                sum(map(len, digits)),
                -float(gradient.pull @ self.values(rule)),
            )

        return formula(min(_senses(rule), key=length))

    def _written(self, condition: Condition) -> Formula:
        column = Formula.variable(self.names[condition.column])
        if self.is_flag[condition.column]:
            return column if condition.above else 1 - column
        cut = Parameter(condition.cut, snapped=True)
        return Formula.apply("gt" if condition.above else "lt", column, cut)

    def _worth(self, gradient: Gradient, rule: Rule) -> float:
        return gradient.gain(self.values(rule)) - self.cost(rule)

    def _extended(self, gradient: Gradient, rule: Rule, place: int) -> Rule:
        """With the best further condition in one clause, which may be a new one."""
        gains = self._gains(gradient, rule, place)
        clause = (*(rule[place] if place < len(rule) else ()), self.sorted.best(gains))
        return (*rule[:place], clause, *rule[place + 1 :])

    def _gains(self, gradient: Gradient, rule: Rule, place: int) -> Array:
        sure = self.values((*rule[:place], *rule[place + 1 :]))
        open_ = self.values(rule[place : place + 1] or ((),)) * (1 - sure)
        return self.sorted.gains(gradient, sure, open_)


def _longer(rule: Rule, extended: Callable[[Rule, int], Rule]) -> Iterator[Rule]:
    """With an "and" in each clause, or with an "or"."""
    for sense in _senses(rule):
        is_single = len(sense) == len(sense[0]) == 1
        # An "or" on one condition would repeat the "and" on its opposite.
        for place in range(len(sense) + (not is_single)):
            yield extended(sense, place)


def _revised(rule: Rule, extended: Callable[[Rule, int], Rule]) -> Iterator[Rule]:
    """With the best condition in place of each."""
    for place, clause in enumerate(rule):
        for condition in clause:
            rest = tuple(each for each in clause if each is not condition)
            yield extended((*rule[:place], rest, *rule[place + 1 :]), place)


def _senses(rule: Rule) -> list[Rule]:
    """The rule, and its opposite if that takes no more conditions."""
    opposites = tuple(condition.negated() for clause in rule for condition in clause)
    if len(rule) == 1:
        return [rule, tuple((each,) for each in opposites)]
    return [rule, (opposites,)] if len(rule) == len(opposites) else [rule]
