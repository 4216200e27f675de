"""The figures of a set of runs, in the form in which the papers give theirs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sapwood.experiments.experiment import Experiment
from sapwood.experiments.runs import Run

Z_95 = 1.96


def summarise(experiment: Experiment, runs: Sequence[Run]) -> dict[str, str]:
    """Return each figure under its heading. `legend` says how to read them."""
    if experiment.target > -math.inf:
        return _solutions([run for run in runs if run.error <= experiment.target], len(runs))
    describe = _quartiles if experiment.skewed else _mean
    errors = {"training": [run.error for run in runs]} | {
        name: [run.test_errors[name] for run in runs] for name in experiment.tests
    }
    figures = {name: describe(values) for name, values in errors.items()}
    return figures | {"nodes": _range([run.size for run in runs])}


def legend(experiment: Experiment) -> str:
    """Say what the figures of `summarise` are."""
    if experiment.target > -math.inf:
        return "Brackets are 95% intervals. Counts are least / median / most, over solved runs."
    errors = "least / quartiles / most" if experiment.skewed else "mean ± standard deviation"
    return f"Errors are {errors}. Nodes are least / median / most."


def compare(experiment: Experiment, results: Mapping[str, Sequence[Run]]) -> list[str]:
    """Set PIPE against GP as section 4.1 of the PIPE paper does, if both ran on its regression."""
    if experiment.name != "regression" or not {"pipe", "gp"} <= results.keys():
        return []
    pipe, gp = (
        np.array([run.test_errors["generalisation"] for run in results[name]])
        for name in ("pipe", "gp")
    )
    return [
        f"{np.mean(pipe < gp.min()):.0%} of PIPE's runs generalised better than all of GP's, and "
        f"{np.mean(pipe > gp.max()):.0%} worse. The paper has 24% and 33%."
    ]


def _solutions(solved: Sequence[Run], runs: int) -> dict[str, str]:
    low, high = share_interval(len(solved), runs)
    figures = {
        "solved": f"{len(solved)} of {runs}, {len(solved) / runs:.0%} [{low:.0%}, {high:.0%}]"
    }
    if solved:
        evaluations = [run.evaluations for run in solved]
        figures["evaluations"] = _range(evaluations)
        figures["median evaluations"] = "[{:,.0f}, {:,.0f}]".format(*median_interval(evaluations))
        figures["nodes"] = _range([run.size for run in solved])
    return figures


def share_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return max(centre - spread, 0) / (trials + Z_95**2), (centre + spread) / (trials + Z_95**2)


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The order statistics that hold the median with 95% confidence; of few values, the ends."""
    ordered, count = sorted(values), len(values)
    rank = max(round((count - Z_95 * math.sqrt(count)) / 2), 1)
    return ordered[rank - 1], ordered[-rank]


def _range(counts: Sequence[int]) -> str:
    return f"{min(counts):,} / {np.median(counts):,.0f} / {max(counts):,}"


def quartiles(errors: Sequence[float]) -> list[float]:
    """The least, the quartiles and the most. Each is some run's, as a neighbour may be infinite."""
    return np.quantile(errors, [0, 0.25, 0.5, 0.75, 1], method="inverted_cdf").tolist()


def _quartiles(errors: Sequence[float]) -> str:
    return " / ".join(f"{value:.3g}" for value in quartiles(errors))


def _mean(errors: Sequence[float]) -> str:
    with np.errstate(all="ignore"):
        mean = np.mean(errors)
        spread = f" ± {np.std(errors, ddof=1):.3f}" if len(errors) > 1 and mean < math.inf else ""
    return f"{mean:.3f}{spread}"
