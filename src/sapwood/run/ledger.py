"""All that an `Evolution` has been told, as plain data that a checkpoint can hold."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from operator import le
from typing import Any, NamedTuple

import numpy as np

from sapwood.run.fitness import Outcome
from sapwood.search.programs import record
from sapwood.search.programs.space import Batch, taken

# What a model is told in place of a lower fitness, so that its differences stay finite.
LOWEST_FITNESS = -1e300


class Gain(NamedTuple):
    """A new best program, and the evaluations and seconds by which it was found."""

    formula: Any
    fitness: float
    evaluations: int
    seconds: float


class Tradeoff(NamedTuple):
    """A program that no other matches on every objective."""

    formula: Any
    objectives: tuple[float, ...]


@dataclass
class Ledger:
    """In `history` and `pareto`, a formula is still a batch of one program."""

    record: record.Record
    objectives: int
    history: list[Gain] = field(default_factory=list)
    pareto: list[Tradeoff] = field(default_factory=list)
    seconds: float = 0.0
    cases: int | None = None
    batch: Batch | None = None
    waiting: list[int] = field(default_factory=list)
    """The programs of the batch that have no outcome yet, last first."""
    outcomes: list[Outcome] = field(default_factory=list)
    is_sampled: bool = True
    """Whether the batch is the model's, and not the programs to start from."""

    def open(self, batch: Batch) -> None:
        """Begin a batch. A program that is too large counts as failed."""
        fits = np.diff(batch.starts) < len(self.record.to_beat)
        self.batch, self.waiting = batch, np.flatnonzero(fits)[::-1].tolist()
        self.outcomes = [Outcome(math.inf)] * len(fits)
        self.record.counts[record.EVALUATIONS] += len(fits) - len(self.waiting)

    def check(self, outcomes: list[Outcome]) -> None:
        """Refuse outcomes that do not all have the same number of cases."""
        finite = (each for each in outcomes if math.isfinite(each.fitness))
        counts = {1 if errors is None else len(errors) for _, errors in finite}
        if len(counts := counts | {self.cases} - {None}) > 1:  # type: ignore[assignment]
            raise ValueError(f"A fitness must always return as many numbers, not {sorted(counts)}.")
        self.cases = counts.pop() if counts else None

    def is_news(self, outcome: Outcome) -> bool:
        """Whether the next program would be reported, with this outcome."""
        assert self.batch is not None
        index = self.waiting[-1]
        size = self.batch.starts[index + 1] - self.batch.starts[index]
        return outcome.fitness < self.record.to_beat[size] or self._is_tradeoff(outcome, size)

    def take(self, outcome: Outcome) -> None:
        """Count the next program, and keep it if it is news."""
        assert self.batch is not None
        is_news, index, (fitness, errors) = self.is_news(outcome), self.waiting.pop(), outcome
        self.outcomes[index] = Outcome(max(fitness, LOWEST_FITNESS), errors)
        if not is_news:
            self.record.counts[record.EVALUATIONS] += 1
            return
        program, is_best = taken(self.batch, [index]), fitness < self.record.to_beat[-1]
        record.note(self.record, self.batch, index, fitness)
        if is_best:
            evaluations = int(self.record.counts[record.EVALUATIONS])
            self.history.append(Gain(program, fitness, evaluations, self.seconds))
        if errors is not None and self._is_tradeoff(outcome, len(program.symbols)):
            kept = [each for each in self.pareto if not (errors <= each.objectives).all()]
            self.pareto = [*kept, Tradeoff(program, tuple(map(float, errors)))]

    def _is_tradeoff(self, outcome: Outcome, size: int) -> bool:
        if self.objectives == 1 or outcome.errors is None:
            return False
        values = tuple(outcome.errors.tolist())
        return not any(
            len(program.symbols) <= size if theirs == values else all(map(le, theirs, values))
            for program, theirs in self.pareto
        )
