"""The programs to go on from: one for each fitness, or for each pattern of errors."""

from __future__ import annotations

import math
from bisect import bisect, insort
from dataclasses import dataclass, field
from itertools import accumulate
from random import Random
from typing import Any, NamedTuple

import numpy as np

from sapwood.search.parts.memory import Score
from sapwood.search.programs.selection import lexicase, nondominated
from sapwood.search.programs.trees import Tree

CAPACITY = 200
RANK_POWER = 1.5  # The best member is drawn about 4 times in 10, and the tail is long.
SMALL_SHARE = 0.4  # of the parents, that are the best below some size
SMALLEST_RANGE = 4  # of sizes, among which those are drawn
# The chance that the best member gives way to an equal that is larger, or, while growing, smaller.
GROWTH, SHRINKAGE = 0.3, 0.1
_RANKS = list(accumulate((rank + 1) ** -RANK_POWER for rank in range(CAPACITY)))


class Member(NamedTuple):
    tree: Tree
    fitness: float
    errors: Any


@dataclass
class Population:
    """Ties are accepted, so that each member drifts among the programs that are as good."""

    objectives: bool = False
    growing: bool = False
    """Whether the best member drifts towards larger programs, to find a way off a plateau."""
    members: dict[float, Member] = field(default_factory=dict)
    ranked: list[Score] = field(default_factory=list)
    upcoming: list[float] = field(default_factory=list)
    """The niches of the next parents, which are cheaper to draw many at a time."""

    @property
    def best(self) -> float:
        return self.ranked[0].fitness if self.ranked else math.inf

    def leaders(self, count: int) -> list[Tree]:
        return [self.members[score.niche].tree for score in self.ranked[:count]]

    def offer(self, tree: Tree, score: Score, errors: Any, random: Random) -> bool:
        """Let a program join or replace its equal. Return whether it has opened a niche."""
        if held := self.members.get(score.niche):
            growth, is_best = tree.size - held.tree.size, score == self.ranked[0]
            if is_best and self.growing:
                accepted = growth >= 0 or random.random() < SHRINKAGE
            else:
                accepted = growth <= 0 or (is_best and random.random() < GROWTH)
            if accepted:
                self.members[score.niche] = Member(tree, held.fitness, held.errors)
            return False
        if score.fitness == math.inf or (errors is None and score.niche != score.fitness):
            return False
        self.members[score.niche] = Member(tree, score.fitness, errors)
        insort(self.ranked, score)
        if len(self.ranked) > CAPACITY:
            self._thin(random)
        return True

    def parent(self, random: Random) -> Member:
        if not self.upcoming:
            self.upcoming = self._specialists(32, random)
            self.upcoming += [math.nan] * (32 - len(self.upcoming))
        special = self.members.get(self.upcoming.pop())
        return special or self.members[self.ranked[_rank(len(self.ranked), random)].niche]

    def _specialists(self, draws: int, random: Random) -> list[float]:
        """Return the share of so many draws that goes to members which are good in another way:
        on some cases, at one trade-off of the objectives, or for their size."""
        niches = [score.niche for score in self.ranked]
        members = [self.members[niche] for niche in niches]
        if all(member.errors is not None for member in members):
            errors = np.array([member.errors for member in members])
            if self.objectives:
                return random.choices([niches[k] for k in nondominated(errors)], k=draws)
            return [niches[k] for k in lexicase(errors, draws // 2, random)]
        sizes, drawn = [member.tree.size for member in members], []
        low = min(min(sizes) + SMALLEST_RANGE, sizes[0])
        for _ in range(round(draws * SMALL_SHARE)):
            limit = round(low * (sizes[0] / low) ** random.random())
            small = [niche for niche, size in zip(niches, sizes, strict=True) if size <= limit]
            drawn.append(small[_rank(len(small), random)])
        return drawn

    def _thin(self, random: Random) -> None:
        niches = [score.niche for score in self.ranked[: 1 if self.objectives else CAPACITY // 8]]
        niches += self._specialists(2 * CAPACITY, random)
        kept = set(list(dict.fromkeys(niches))[: CAPACITY * 3 // 4])
        self.ranked = [score for score in self.ranked if score.niche in kept]
        self.members = {score.niche: self.members[score.niche] for score in self.ranked}


def _rank(count: int, random: Random) -> int:
    return bisect(_RANKS, random.random() * _RANKS[min(count, CAPACITY) - 1], 0, count - 1)
