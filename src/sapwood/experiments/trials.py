"""`trials`: one problem under many seeds, and how much effort it takes to solve."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from sapwood.experiments.summary import share_interval
from sapwood.language.checks import whole_number
from sapwood.run.evolution import DEFAULT_EVALUATIONS
from sapwood.run.evolve import evolve
from sapwood.run.fitness import Fitness

RESAMPLES = 2000
KOZA_CONFIDENCE = 0.99


class Trial(NamedTuple):
    """How one run ended. `best` is None if no program had a finite fitness."""

    seed: int
    solved: bool
    evaluations: int
    seconds: float
    fitness: float
    best: Any


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"


@dataclass(frozen=True)
class Trials:
    """The result of `trials`. A figure has a `value`, and a 95% interval from `low` to `high`."""

    runs: tuple[Trial, ...]
    budget: int

    def success(self, evaluations: float = math.inf) -> Estimate:
        """Return the share of runs that were solved within so many calls, by Wilson's interval."""
        solved = sum(run.solved and run.evaluations <= evaluations for run in self.runs)
        return Estimate(solved / len(self.runs), *share_interval(solved, len(self.runs)))

    @property
    def curve(self) -> list[tuple[int, Estimate]]:
        """The success curve: each count of calls at which a run was solved, with `success`."""
        steps = sorted({run.evaluations for run in self.runs if run.solved})
        return [(evaluations, self.success(evaluations)) for evaluations in steps]

    @property
    def calls(self) -> Estimate:
        """The geometric mean of the calls to a solution. No solution counts twice the budget."""
        return self._bootstrap(
            lambda n: np.exp(np.log(np.minimum(n, 2 * self.budget)).mean(axis=1))
        )

    @property
    def effort(self) -> Estimate:
        """Koza's effort: the fewest calls, over restarts of any one length, for a 99% chance."""

        def least(counts: np.ndarray[Any, Any]) -> Any:
            shares = np.arange(1, counts.shape[1] + 1) / counts.shape[1]
            with np.errstate(divide="ignore"):
                restarts = np.ceil(math.log(1 - KOZA_CONFIDENCE) / np.log(1 - shares))
            return (np.sort(counts) * np.maximum(restarts, 1)).min(axis=1)

        return self._bootstrap(least)

    def _bootstrap(self, statistic: Any) -> Estimate:
        counts = np.array([run.evaluations if run.solved else math.inf for run in self.runs])
        resampled = statistic(np.random.default_rng(0).choice(counts, (RESAMPLES, len(counts))))
        low, high = np.quantile(resampled, [0.025, 0.975], method="inverted_cdf").tolist()
        return Estimate(float(statistic(counts[None])[0]), low, high)

    def __str__(self) -> str:
        return (
            f"solved {self.success():.0%} of {len(self.runs)} runs, "
            f"calls {self.calls:,.0f}, effort {self.effort:,.0f}"
        )


def trials(
    fitness: Fitness,
    *,
    target: float,
    seeds: int | Iterable[int] = 20,
    max_evaluations: int = DEFAULT_EVALUATIONS,
    n_jobs: int = 1,
    **arguments: Any,
) -> Trials:
    """Run `evolve` once for each seed, until the fitness reaches `target`.

    `seeds` is a count or the seeds themselves, and `n_jobs` processes share the runs. The other
    arguments are those of `evolve`, but for `random_state` and `checkpoint`.
    """
    if given := {"random_state", "checkpoint"} & arguments.keys():
        raise TypeError(f"trials() takes no {given.pop()}, as it makes many runs. Give seeds.")
    if isinstance(seeds, Integral):
        seeds = range(whole_number("seeds", seeds, 1))
    if not (seeds := list(seeds)):  # type: ignore[arg-type]
        raise ValueError("seeds is empty. Give a count, or at least one seed.")
    budget = whole_number("max_evaluations", max_evaluations, 1)
    arguments |= {"target": target, "max_evaluations": budget}
    runs = Parallel(n_jobs)(delayed(_trial)(fitness, seed, arguments) for seed in seeds)
    return Trials(tuple(runs), budget)


def _trial(fitness: Fitness, seed: int, arguments: dict[str, Any]) -> Trial:
    search = evolve(fitness, random_state=seed, **arguments)
    best, lowest = search.best if search.front else None, search.best_fitness
    return Trial(
        seed, lowest <= arguments["target"], search.evaluations, search.seconds, lowest, best
    )
