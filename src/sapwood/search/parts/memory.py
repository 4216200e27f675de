"""What is known of a program's fitness without calling for it.

Each source of knowledge rests on an assumption about the fitness. It is used only after calls have
borne it out, is checked on every later call, and is dropped for good when one disagrees.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from sapwood.search.parts.behaviour import TruthTables
from sapwood.search.parts.inference import MOST_COLUMNS, Answers, RowWeights
from sapwood.search.programs.trees import Path, Tree

CONFIRMATIONS = 3
MOST_PROGRAMS = 500_000  # that are remembered: about 200 MB
_MODULUS = 0xC3A5C85C97CB3127_9AE16A3B2F90404F  # any large odd number without a pattern


class Score(NamedTuple):
    """A fitness, and a label that is the same for programs that the fitness cannot tell apart."""

    fitness: float
    niche: float


@dataclass
class Memory:
    """The scores that were paid for, and what follows from them."""

    behaviour: Callable[[Tree], int | None] | None
    doubts: dict[str, int]
    """For each source that is still trusted, how many more calls must bear it out."""
    paid: dict[int, Score] = field(default_factory=dict)
    alike: dict[int, Score] = field(default_factory=dict)

    def __post_init__(self) -> None:
        tables = self.behaviour if isinstance(self.behaviour, TruthTables) else None
        width = tables.width if tables else 0
        self.digits = 9 if tables else 12  # What rounding leaves of an inferred, or any, fitness.
        self.weights = RowWeights(min(width, MOST_COLUMNS))
        self.answers = Answers(width, bool(tables and tables.is_sample))
        if not tables or tables.is_sample or width > MOST_COLUMNS:
            self.doubts.pop("weights", None)
        if not tables:
            self.doubts.pop("answers", None)
        self.last: dict[int, int | None] = {}

    @property
    def is_on_bits(self) -> bool:
        return isinstance(self.behaviour, TruthTables)

    @property
    def has_answers(self) -> bool:
        return "answers" in self.doubts and self.answers.cases is not None

    def estimate(self, tree: Tree) -> Score | None:
        """Return the score of a program, if it is known."""
        if self.has_answers:
            fitness = self.answers.estimate(self.behaviour(tree))  # type: ignore[arg-type, misc]
            return Score(fitness, fitness)
        if score := self.paid.get(tree.key):
            return score
        if (outputs := self._outputs(tree)) is None:
            return None
        if self.doubts.get("alike") == 0 and (score := self.alike.get(_short(outputs))):
            return score
        if self.doubts.get("weights") == 0:
            inferred = self.weights.estimate(outputs, tree.size)
            return None if inferred is None else self._score(inferred, None)
        return None

    def judge_at(self, path: Path) -> Callable[[Tree], int] | None:
        """Return a count of the bits that a part would make wrong at a site, once the answers are
        known. None if no part could mend a bit there."""
        tables: Any = self.behaviour
        if not path:
            return None
        (parent, slot), ones, answers = path[-1], (1 << tables.rows) - 1, self.answers
        low, high = tables.with_site(path, 0), tables.with_site(path, ones)
        shift = path[0][1] * tables.rows if tables.width > tables.rows else 0
        matters, wanted = ((low ^ high) & answers.mask) >> shift, (low ^ answers.right) >> shift
        if not (tables(parent.arguments[slot]) ^ wanted) & matters:
            return None
        return lambda part: ((tables(part) ^ wanted) & matters).bit_count()

    def learn(self, tree: Tree, fitness: float, errors: Any, objectives: bool) -> bool:
        """Take what the fitness returned. Return whether earlier estimates are now void."""
        if len(self.paid) >= MOST_PROGRAMS:
            self.paid, self.alike = {}, {}
        score = self.paid[tree.key] = self._score(fitness, errors)
        if errors is not None:  # Selection needs the errors, which a sum does not give.
            self.doubts.pop("weights", None)
        if objectives or (errors is None and math.isfinite(fitness)):
            self.doubts.pop("answers", None)
        if (outputs := self._outputs(tree)) is None:
            return False
        if self.has_answers:
            agrees = errors is not None and self.answers.agrees(outputs, errors)
            return self._check("answers", agrees)
        void = False
        if "alike" in self.doubts:
            earlier = self.alike.setdefault(_short(outputs), score)
            agrees = earlier == score if objectives else _close(earlier.fitness, fitness)
            void |= earlier is not score and self._check("alike", agrees)
        if "weights" in self.doubts:
            if (inferred := self.weights.estimate(outputs, tree.size)) is None:
                self.weights.learn(outputs, tree.size, fitness)
            else:
                void |= self._check("weights", _close(inferred, fitness))
        if "answers" in self.doubts and errors is not None:
            void |= self.answers.learn(outputs, errors)
        return void

    def _outputs(self, tree: Tree) -> int | None:
        if not (self.behaviour and self.doubts):
            return None
        if tree.key not in self.last:  # A program is estimated, and soon after learned from.
            if len(self.last) > 64:
                self.last.clear()
            self.last[tree.key] = self.behaviour(tree)
        return self.last[tree.key]

    def _check(self, source: str, agrees: bool) -> bool:
        if agrees:
            self.doubts[source] = max(self.doubts[source] - 1, 0)
            return False
        return self.doubts.pop(source) == 0 or source == "answers"

    def _score(self, fitness: float, errors: Any) -> Score:
        fitness = float(f"{fitness:.{self.digits}g}")
        if errors is None:
            return Score(fitness, fitness)
        with np.errstate(over="ignore"):  # Single precision hides differences of rounding.
            return Score(fitness, crc32(errors.astype(np.float32, order="C")))


def _short(outputs: int) -> int:
    """Python's own hash of a table would confuse rows that lie 61 apart."""
    return outputs % _MODULUS


def _close(expected: float, actual: float) -> bool:
    return math.isclose(expected, actual, rel_tol=1e-6, abs_tol=1e-9)
