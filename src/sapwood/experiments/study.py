"""Many runs of one experiment, for one algorithm or several."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from importlib import import_module
from threading import Event

from sapwood.experiments.experiment import Experiment
from sapwood.experiments.runs import Run, run, warm_up
from sapwood.run.clock import start_clock
from sapwood.run.workers import thread_count
from sapwood.search.algorithms import WHOLE_PROGRAM_ALGORITHMS, settings_class
from sapwood.search.programs.settings import ModelSettings

# The module that has a function of each experiment's name.
HOMES = {"regression": "pipe_paper", "parity": "pipe_paper", "sunspots": "sunspots"}
# Settings that a bare algorithm never reads.
ESTIMATOR_ONLY = {field.name for field in fields(ModelSettings)}

Results = dict[str, list[Run]]
Watcher = Callable[[int, float | None], object]
"""Takes the count of finished runs and the share done of the next; None when one just ended."""


@dataclass(frozen=True)
class Study:
    """Every algorithm is run once from each seed."""

    experiment: Experiment
    algorithms: dict[str, ModelSettings]
    seeds: range
    changes: Sequence[str] = ()

    @property
    def run_count(self) -> int:
        """The number of runs in all."""
        return len(self.algorithms) * len(self.seeds)

    def run(self, jobs: int | None, watcher: Watcher) -> Results:
        """Return each algorithm's runs in order of seed.

        Ctrl-C keeps those before the first unfinished run, so that quick runs are not favoured.
        """
        plan = [(name, seed) for seed in self.seeds for name in self.algorithms]
        done: list[Run] = []
        stop = Event()

        def work(place: int) -> Run:
            def watch(evaluations: int) -> None:
                if stop.is_set():
                    raise CancelledError
                if place == len(done):
                    watcher(place, min(evaluations / self.experiment.evaluations, 1))

            name, seed = plan[place]
            return run(self.experiment, self.algorithms[name], seed, watch)

        with start_clock(), suppress(KeyboardInterrupt):
            for settings in self.algorithms.values():  # Compiles, so that no run's time does.
                warm_up(self.experiment, settings)
            with ThreadPoolExecutor(thread_count(jobs, len(plan))) as pool:
                try:
                    for finished in pool.map(work, range(len(plan))):
                        done.append(finished)
                        watcher(len(done), None)
                finally:
                    stop.set()
        results: Results = {}
        for (name, _), finished in zip(plan, done, strict=False):
            results.setdefault(name, []).append(finished)
        return results


def plan_study(
    name: str,
    algorithms: Sequence[str] = (),
    changes: Sequence[str] = (),
    runs: int | None = None,
    seed: int = 0,
    evaluations: int | None = None,
) -> Study:
    """Return the paper's study, but for what is given. `changes` are texts like "epsilon=0.1"."""
    experiment = getattr(import_module(f"sapwood.experiments.{HOMES[name]}"), name)()
    experiment = replace(experiment, evaluations=evaluations or experiment.evaluations)
    chosen = {}
    for algorithm in algorithms or list(experiment.algorithms)[:1]:
        if algorithm not in WHOLE_PROGRAM_ALGORITHMS:
            known = ", ".join(WHOLE_PROGRAM_ALGORITHMS)
            raise ValueError(f"--algorithm {algorithm} is not the papers'. Use one of: {known}.")
        settings = experiment.algorithms.get(algorithm) or settings_class(algorithm)()
        chosen[algorithm] = _changed(settings, changes)
    return Study(experiment, chosen, range(seed, seed + (runs or experiment.runs)), changes)


def _changed(settings: ModelSettings, changes: Sequence[str]) -> ModelSettings:
    names = [field.name for field in fields(settings) if field.name not in ESTIMATOR_ONLY]
    values = {}
    for change in changes:
        name, equals, text = change.partition("=")
        if name not in names or not equals:
            raise ValueError(
                f"--set {change} names no setting of {type(settings).__name__}. "
                f"Write NAME=VALUE with one of: {', '.join(names)}."
            )
        try:
            values[name] = json.loads(text.lower().replace("none", "null"))
        except ValueError:
            values[name] = text  # A word, or a mistake that the settings will name.
    return replace(settings, **values)
