"""The BOAP paper's sunspots, and the rolling validation that chose our settings for them."""

from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.running import Runner
from sapwood import Boap, Gp, Pipe
from sapwood.experiments.runs import Run
from sapwood.experiments.summary import summarise
from sapwood.experiments.sunspots import (
    FIRST_YEAR,
    LAGS,
    OPERATORS,
    SCALE,
    SETTINGS,
    period,
    sunspots,
)
from sapwood.language.operators import resolve_operators
from sapwood.search.programs.objective import Objective

ALGORITHMS = {
    "**Sapwood's BOAP**": SETTINGS,
    "with `edges=false`": replace(SETTINGS, edges=False),
    "with `crossover=0`": replace(SETTINGS, crossover=0),
    "Sapwood's GP": Gp(),
    "Sapwood's PIPE": Pipe(),
}
LINEAR = "Least squares on the 12 lags"
PEAK_YEARS = 4  # with which the last period starts

# The last year trained on, and validated on. No year after 1920 is used.
FOLDS = ((1775, 1800), (1830, 1875), (1875, 1920))
FOLD_SEEDS = range(105, 110)  # apart from those of the published runs
ALTERNATIVES = {
    "**As above**": (OPERATORS, SETTINGS),
    "Longer genomes: `max_genes=64 reach=4`": (OPERATORS, replace(SETTINGS, max_genes=64, reach=4)),
    "Wider steps: `constant_noise=0.05`": (OPERATORS, replace(SETTINGS, constant_noise=0.05)),
    "Weaker selection: `population_size=1000 tournament=2`": (
        OPERATORS,
        replace(SETTINGS, population_size=1000, tournament=2),
    ),
    "Operators `+ - *`": ("+ - *", SETTINGS),
    "Operators `+ - * %`": ("+ - * %", SETTINGS),
    "`Boap(tournament=2)`, with `+ - * %`": ("+ - * %", Boap(tournament=2, duplicates="fitness")),
}


def sunspot_table(runner: Runner) -> None:
    task = sunspots()
    results = {name: runner.runs(task, each, range(task.runs)) for name, each in ALGORITHMS.items()}
    rows = [[f"The paper's {name}", *row.values(), ""] for name, row in task.published.items()]
    for name, runs in results.items():
        *errors, _ = summarise(task, runs).values()
        rows.append([name, *errors, f"{np.median([run.size for run in runs]):.0f}"])
    linear = [_linear_error(task.train, years) for years in (task.train, *task.tests.values())]
    rows.append([LINEAR, *(f"{error:.3f}" for error in linear), ""])
    print_table(["", "Training, to 1920", *task.tests, "Median nodes"], rows)
    _print_details(next(iter(results.values())), task.tests["1956-1979"])


def _print_details(runs: list[Run], last: Objective) -> None:
    misses = np.array([last.y - run.formula(last.X) for run in runs])
    peak, seconds = misses[:, :PEAK_YEARS], [run.seconds for run in runs]
    print(
        f"\nBOAP's best run has {(misses**2 @ last.weight).min():.3f} on 1956-1979. 1956-1959 make "
        f"{np.sum(peak**2) / np.sum(misses**2):.0%} of its error there, and are forecast "
        f"{SCALE * peak.mean():.0f} too low. A run takes {np.mean(seconds):.1f} s, from "
        f"{min(seconds):.1f} to {max(seconds):.1f}."
    )


def validation_table(runner: Runner) -> None:
    task, errors = sunspots(), {}
    folds = [(period(FIRST_YEAR + LAGS, end), period(end + 1, last)) for end, last in FOLDS]
    for name, (operators, settings) in ALTERNATIVES.items():
        space, errors[name] = replace(task.space, operators=resolve_operators(operators)), []
        for train, held_out in folds:
            fold = replace(task, space=space, train=train, tests={"": held_out})
            runs = runner.runs(fold, settings, FOLD_SEEDS)
            errors[name].append(np.mean([run.test_errors[""] for run in runs]))
    errors[LINEAR] = [_linear_error(*fold) for fold in folds]
    print_table(
        ["Settings", *(f"{end + 1}-{last}" for end, last in FOLDS), "Mean"],
        [[name, *(f"{e:.3f}" for e in (*row, np.mean(row)))] for name, row in errors.items()],
    )


def _linear_error(train: Objective, test: Objective) -> float:
    fitted = np.linalg.lstsq(np.c_[train.X, np.ones(len(train.y))], train.y, rcond=None)[0]
    return float(test.weight @ (test.X @ fitted[:-1] + fitted[-1] - test.y) ** 2)
