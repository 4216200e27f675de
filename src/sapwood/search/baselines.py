"""The two searches that any other should beat: random search, and a hill climber."""

import math
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, ClassVar

from sapwood.language.checks import Within
from sapwood.search.programs.model import LOCAL_REPEATS, MOST_REPEATS, Model
from sapwood.search.programs.settings import ModelSettings
from sapwood.search.programs.space import Batch, Space
from sapwood.search.programs.trees import Grammar, Tree, mutated


@dataclass(frozen=True, kw_only=True)
class RandomSearch(ModelSettings):
    """Draw programs of uniformly random size, and score each distinct one once."""

    batch_size: Annotated[int, Within(1, 100_000)] = 100

    takes_objectives: ClassVar[bool] = True

    def model(self, space: Space, seed: int) -> Model:
        return _Baseline(self, space, seed)


@dataclass(frozen=True, kw_only=True)
class HillClimber(RandomSearch):
    """Replace a random subtree of one program, and keep the result unless it is worse.

    A program that was scored before costs no second call.
    """

    batch_size: Annotated[int, Within(1, 100_000)] = 1
    """The changed programs that are scored before the best of them is kept."""
    subtree_size: Annotated[int, Within(1)] = 8
    """The most nodes in a new subtree."""
    patience: Annotated[int, Within(1)] = 5000
    """The steps without a gain after which it starts again."""

    takes_objectives: ClassVar[bool] = False


class _Baseline(Model):
    knows_types = True

    def __init__(self, settings: RandomSearch, space: Space, seed: int) -> None:
        self.settings, self.grammar, self.random = settings, Grammar(space), Random(seed)
        self.known: dict[int, float] = {}
        self.queue: list[Tree] = []
        self.waiting: list[Tree] = []
        self.current: Tree | None = None
        self.fitness, self.stalled = math.inf, 0

    def start_with(self, programs: Batch) -> bool:
        self.queue += reversed(list(self.grammar.trees(programs, self.random)))
        return True

    def sample(self) -> Batch:
        chosen, repeats = dict[int, Tree](), 0
        most = LOCAL_REPEATS if self.exhausted else MOST_REPEATS
        while len(chosen) < self.settings.batch_size and repeats < most:
            tree = (
                self._step() if repeats < LOCAL_REPEATS else self.grammar.any_program(self.random)
            )
            repeats = repeats + 1 if tree.key in self.known or tree.key in chosen else 0
            if tree.key in self.known:
                self._consider(tree)
            else:
                chosen[tree.key] = tree
        self.exhausted, self.waiting = not chosen, list(chosen.values()) or [tree]
        return self.grammar.batch(self.waiting)

    def update(self, batch: Batch, fitness: Any) -> None:
        for tree, value in zip(self.waiting, fitness.tolist(), strict=True):
            self.known[tree.key] = value
            self._consider(tree)

    def rescore(self, score: Any) -> None:
        self.queue += [self.current] * (self.current is not None)  # type: ignore[list-item]
        self.known, self.fitness = {}, math.inf

    def _step(self) -> Tree:
        settings, grammar = self.settings, self.grammar
        if self.queue:
            return self.queue.pop()
        if not isinstance(settings, HillClimber):
            return grammar.any_program(self.random)
        if self.current is None or self.stalled >= settings.patience:
            self.current, self.fitness, self.stalled = None, math.inf, 0
            return grammar.random_program(self.random, 2 * settings.subtree_size)
        return mutated(grammar, self.current, settings.subtree_size, self.random)

    def _consider(self, tree: Tree) -> None:
        fitness = self.known[tree.key]
        self.stalled = 0 if fitness < self.fitness else self.stalled + 1
        if fitness <= self.fitness:
            self.current, self.fitness = tree, fitness
