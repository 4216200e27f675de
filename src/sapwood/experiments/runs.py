"""One run of a bare algorithm on an experiment: one island, and no fitting of constants."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from sapwood.experiments.experiment import Experiment
from sapwood.language.formula import Formula
from sapwood.search.programs.record import empty_record
from sapwood.search.programs.scoring import Scorer
from sapwood.search.programs.settings import ModelSettings

# Compiled code hands back this often, so that progress moves and Ctrl-C is heard.
PAUSE_EVALUATIONS = 10_000


class Run(NamedTuple):
    """The best program of a run, and what it scored."""

    formula: Formula
    size: int
    evaluations: int
    """The count at the first solution. If there was none, all that were made."""
    error: float
    test_errors: dict[str, float]
    seconds: float
    """Processor time."""


def run(
    experiment: Experiment,
    settings: ModelSettings,
    seed: int,
    watcher: Callable[[int], object] = lambda evaluations: None,
) -> Run:
    """Run until the task is solved or the budget spent, to the very evaluation."""
    started = time.thread_time()
    record = empty_record(experiment.space.max_size, experiment.target, experiment.evaluations)
    scorer = Scorer(experiment.space, experiment.train, record=record)
    model = settings.model(experiment.space, seed)
    while scorer.evaluations < experiment.evaluations and not scorer.solved:
        model.advance(scorer, min(scorer.evaluations + PAUSE_EVALUATIONS, experiment.evaluations))
        watcher(scorer.evaluations)
    seconds = time.thread_time() - started

    formula, error = scorer.best()
    batch = experiment.space.encode([formula])
    test_errors = {
        name: float(Scorer(experiment.space, objective, -math.inf).score(batch)[0])
        for name, objective in experiment.tests.items()
    }
    evaluations = scorer.found_at if scorer.solved else scorer.evaluations
    return Run(formula, formula.size, evaluations, error, test_errors, seconds)


def warm_up(experiment: Experiment, settings: ModelSettings) -> None:
    """Compile or load the kernels. BOAP has used them all only by its third batch."""
    scorer, model = Scorer(experiment.space, experiment.train), settings.model(experiment.space, 0)
    for _ in range(3):
        model.advance(scorer, scorer.evaluations + 1)
