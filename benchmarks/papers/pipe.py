"""The PIPE paper's two experiments, and what matters in PIPE."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.running import Runner
from sapwood import Operator, Pipe
from sapwood.experiments.pipe_paper import PARITY_PIPE, REGRESSION_PIPE, parity, regression
from sapwood.experiments.runs import Run
from sapwood.experiments.summary import median_interval, quartiles, share_interval

PAPERS_BEST, AS_A_CONSTANT = 1.18, 20  # generalisation errors
STUDY = 21  # runs
FURTHER_SEEDS = range(1000, 1000 + 10 * STUDY)

# A setting, its value, and the experiments on which that is tried.
ABLATIONS = [
    ("population_size", 1, {"parity", "regression"}),
    ("learning_rate", 0.003, {"parity"}),
    ("learning_rate", 0.01, {"regression"}),
    ("learning_rate", 0.03, {"parity"}),
    ("learning_rate", 0.05, {"regression"}),
    ("learning_rate", 0.2, {"parity"}),
    ("learning_rate", 0.5, {"regression"}),
    ("elitist_probability", 0, {"parity", "regression"}),
    ("mutation_probability", 0, {"parity", "regression"}),
    ("divide_by_sum", True, {"parity"}),
]


def parity_table(runner: Runner) -> None:
    task, rows, sizes = parity(), [], {}
    for name, settings in task.algorithms.items():
        runs = runner.runs(task, settings, range(200))
        sizes[name] = [run.size for run in _solved(runs)]
        evaluations = _median([run.evaluations for run in _solved(runs)])
        rows.append([f"Sapwood's {name.upper()}", _share(runs), evaluations, _median(sizes[name])])
    print_table(["", "Solved", "Median evaluations", "Median nodes"], rows)
    print(f"\nPIPE's smallest solution has {min(sizes['pipe'], default='no')} nodes.")


def regression_tables(runner: Runner) -> None:
    task, rows, comparisons = regression(), [], []
    for seeds in (range(STUDY), FURTHER_SEEDS):
        label, studies = f"{seeds[0]}-{seeds[-1]}", {}
        for name, settings in task.algorithms.items():
            errors = _errors(runner.runs(task, settings, seeds))
            counts = (errors <= PAPERS_BEST).sum(), (errors >= AS_A_CONSTANT).sum()
            rows.append([name.upper(), label, *_least_and_quartiles(errors), *counts])
            studies[name] = np.resize(errors, (math.ceil(len(errors) / STUDY), STUDY))
        pipe, gp = studies["pipe"], studies["gp"]
        reached = f"{(pipe.min(axis=1) <= PAPERS_BEST).sum()} of {len(pipe)}"
        better = (pipe < gp.min(axis=1, keepdims=True)).mean(axis=1)
        worse = (pipe > gp.max(axis=1, keepdims=True)).mean(axis=1)
        comparisons.append([label, reached, _spread(better), _spread(worse)])
    print_table(["", "Seeds", "Least", "Quartiles", f"At most {PAPERS_BEST}", "20 or more"], rows)
    headings = ["Seeds", f"Studies in which PIPE reaches {PAPERS_BEST}"]
    print_table([*headings, "PIPE's runs better than all of GP's", "Worse than all"], comparisons)


def readings_table(runner: Runner) -> None:
    task, rows = regression(), []
    capped = Operator("capped_exp", 1, _capped_exp)
    operators = tuple(capped if each.name == "exp" else each for each in task.space.operators)
    saturating = replace(task, space=replace(task.space, operators=operators))
    for name, experiment, settings in (
        ("`divide_by_sum=true`", task, replace(REGRESSION_PIPE, divide_by_sum=True)),
        ("`max_depth=10`, as GP has", task, replace(REGRESSION_PIPE, max_depth=10)),
        ("`exp(min(a, 100))`, against overflow", saturating, REGRESSION_PIPE),
    ):
        errors = _errors(runner.runs(experiment, settings, FURTHER_SEEDS))
        median = "{} [{}, {}]".format(*map(_short, (np.median(errors), *median_interval(errors))))
        rows.append([name, _short(errors.min()), median, (errors <= PAPERS_BEST).sum()])
    print_table(["Reading", "Least", "Median", f"At most {PAPERS_BEST}"], rows)


def ablation_table(runner: Runner) -> None:
    def on_parity(settings: Pipe) -> list[str]:
        runs = runner.runs(parity(), settings, range(50))
        solved = [run.evaluations for run in _solved(runs)]
        return [_share(runs), f"{np.median(solved):,.0f}" if solved else ""]

    def on_regression(settings: Pipe) -> list[str]:
        runs = runner.runs(regression(), settings, FURTHER_SEEDS[: 2 * STUDY])
        return _least_and_quartiles(_errors(runs))

    rows, untried = [["None", *on_parity(PARITY_PIPE), *on_regression(REGRESSION_PIPE)]], ["", ""]
    for name, value, tasks in ABLATIONS:
        row, change = [f"`{name}={str(value).lower()}`"], {name: value}
        row += on_parity(replace(PARITY_PIPE, **change)) if "parity" in tasks else untried
        row += (
            on_regression(replace(REGRESSION_PIPE, **change)) if "regression" in tasks else untried
        )
        rows.append(row)
    rows.append(["`Pipe`'s defaults", *untried, *on_regression(Pipe())])
    headings = ["Parity solved", "Median evaluations", "Regression, least", "Quartiles"]
    print_table(["Change", *headings], rows)


def _capped_exp(a: float) -> float:
    return math.exp(min(a, 100.0))


def _solved(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.error == 0]


def _share(runs: Sequence[Run]) -> str:
    solved = len(_solved(runs))
    low, high = share_interval(solved, len(runs))
    return f"{solved / len(runs):.0%} [{100 * low:.0f}, {100 * high:.0f}]"


def _median(counts: Sequence[int]) -> str:
    if not counts:
        return ""
    return "{:,.0f} [{:,}, {:,}]".format(np.median(counts), *median_interval(counts))


def _errors(runs: Sequence[Run]) -> np.ndarray:
    return np.array([run.test_errors["generalisation"] for run in runs])


def _short(error: float) -> str:
    return f"{error:.2f}" if error < 10 else f"{error:.1f}"


def _least_and_quartiles(errors: np.ndarray) -> list[str]:
    least, *middle, _ = map(_short, quartiles(errors))
    return [least, " / ".join(middle)]


def _spread(shares: np.ndarray) -> str:
    ends = f", from {shares.min():.0%} to {shares.max():.0%}" if len(shares) > 1 else ""
    return f"{shares.mean():.0%}{ends}"
