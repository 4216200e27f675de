"""The two experiments of the PIPE paper (section 4)."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sapwood.experiments.experiment import Experiment
from sapwood.language.operators import resolve_operators
from sapwood.search.gp.settings import Gp
from sapwood.search.pipe.settings import Pipe
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.space import LARGEST_SIZE, Space

OPERATORS = resolve_operators("+ - * % sin cos exp rlog")

REGRESSION_PIPE = Pipe(
    terminal_probability=0.8,
    epsilon=1,
    elitist_probability=0.2,
    population_size=10,
    learning_rate=0.2,
    mutation_probability=0.2,
    mutation_rate=0.4,
    constant_threshold=0.3,
    prune_threshold=0.999999,
)
PARITY_PIPE = replace(
    REGRESSION_PIPE,
    terminal_probability=0.6,
    elitist_probability=0.05,
    population_size=12,
    learning_rate=0.01,
    mutation_probability=0.4,
)
GP = Gp(
    population_size=2000,
    crossover_rate=0.9,
    max_depth=10,
    min_initial_depth=2,
    max_initial_depth=6,
    over_selection=True,
)


def regression() -> Experiment:
    """Section 4.1: fit a damped wave at 101 points, and test halfway between them."""
    return Experiment(
        name="regression",
        title="Function regression (PIPE paper, section 4.1)",
        space=Space(OPERATORS, ("x",), LARGEST_SIZE),
        train=_wave(np.linspace(0, 10, 101)),
        tests={"generalisation": _wave(np.linspace(0.05, 10.05, 101))},
        evaluations=100_000,
        runs=21,
        algorithms={"pipe": REGRESSION_PIPE, "gp": GP},
        published={"PIPE": {"generalisation": "1.18 and 9.89 (two examples)"}},
        skewed=True,
    )


def _wave(x: NDArray[np.float64]) -> Objective:
    y = x**3 * np.exp(-x) * np.cos(x) * np.sin(x) * (np.sin(x) ** 2 * np.cos(x) - 1)
    return Objective(x.reshape(-1, 1), y, np.ones(len(x)), Metric.ABSOLUTE)


def parity() -> Experiment:
    """Section 4.2: say whether an odd number of six bits is set."""
    X = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
    return Experiment(
        name="parity",
        title="6-bit parity (PIPE paper, section 4.2)",
        space=Space(OPERATORS, tuple(f"x{k}" for k in range(6)), LARGEST_SIZE),
        train=Objective(X, X.sum(axis=1) % 2, np.ones(len(X)), Metric.WRONG_SIGN),
        tests={},
        evaluations=500_000,
        runs=50,
        algorithms={"pipe": PARITY_PIPE, "gp": GP},
        published={  # Table 1. Of PIPE's share and sizes, only what the text says is given here.
            "PIPE": {
                "solved": "more than GP",
                "evaluations": "9,432 / 52,476 / 482,545",
                "nodes": "from 22",
            },
            "GP": {
                "solved": "60%",
                "evaluations": "64,000 / 120,000 / 396,000",
                "nodes": "24 / 90 / 161",
            },
        },
        target=0,
    )
