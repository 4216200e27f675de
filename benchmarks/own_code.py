"""The CPU time of a search with a user's compiled operators or loss, against the built-in twin."""

import math
import time
from typing import Any

import numpy as np

from benchmarks.common import count, options, print_table
from sapwood import SymbolicRegressor

ARITHMETIC = ["+", "-", "*", "/"]
EVALUATIONS = {"terms": 1_500_000, "pipe": 40_000, "gp": 40_000}


def sine(x: float) -> float:
    return math.sin(x)


def growth(x: float) -> float:
    return np.exp(x)


def logarithm(x: float) -> float:
    return math.log(x)


def squash(x: float) -> float:
    return math.tanh(x)


def larger(a: float, b: float) -> float:
    return a if a > b else b


def absolute(y: float, prediction: float) -> float:
    return abs(y - prediction)


def deviance(y: float, prediction: float) -> float:
    return 2 * (y * math.log(y / prediction) - y + prediction)


def squared(y: float, prediction: float) -> float:
    return (y - prediction) ** 2


TWINS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "sin, exp, log and tanh": (
        {"operators": [*ARITHMETIC, "sin", "exp", "log", "tanh"]},
        {"operators": [*ARITHMETIC, sine, growth, logarithm, squash]},
    ),
    "max": ({"operators": [*ARITHMETIC, "max"]}, {"operators": [*ARITHMETIC, larger]}),
    "absolute loss": ({"loss": "absolute"}, {"loss": absolute}),
    "Poisson loss": ({"loss": "poisson"}, {"loss": deviance}),
    "squared loss": ({"loss": "squared"}, {"loss": squared}),
}


def seconds_each(algorithm: str, arguments: dict[str, Any], rows: int, seeds: int) -> float:
    """The CPU time of whole fits, for each evaluation. Compiling is left out."""
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (rows, 3))
    y = 2 + np.sin(X[:, 0] * X[:, 1]) + np.exp(-X[:, 2]) + 0.1 * random.normal(size=rows)
    model = SymbolicRegressor(algorithm=algorithm, n_jobs=1, max_evaluations=1, **arguments)
    model.fit(X, y).set_params(max_evaluations=EVALUATIONS[algorithm])
    start = time.process_time()
    done = sum(model.set_params(random_state=s).fit(X, y).n_evaluations_ for s in range(seeds))
    return (time.process_time() - start) / done


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--rows", type=count, default=1000, help="(default: 1000)")
    parser.add_argument("--seeds", type=count, default=2, help="(default: 2)")
    args = parser.parse_args(argv)

    def ratio(algorithm: str, twins: tuple[dict[str, Any], dict[str, Any]]) -> str:
        ours, theirs = (seconds_each(algorithm, twin, args.rows, args.seeds) for twin in twins)
        return f"{theirs / ours:.2f}"

    rows = ([name, *(ratio(a, twins) for a in EVALUATIONS)] for name, twins in TWINS.items())
    print_table(["Written in Python", *EVALUATIONS], rows)


if __name__ == "__main__":
    main()
