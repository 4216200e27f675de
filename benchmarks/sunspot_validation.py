"""Judge BOAP's open settings on the sunspots by rolling validation, using no year after 1920.

    python -m benchmarks.sunspot_validation --operators "add sub mul" --set max_genes=48

Each fold is a whole run at the paper's budget. The first fold's years reach higher than any that
it trains on, so it shows how a setting extrapolates.
"""

import argparse
import ast
from dataclasses import replace

import numpy as np

from sapwood.experiments.runs import run
from sapwood.experiments.sunspots import FIRST_YEAR, LAGS, OPERATORS, SETTINGS, period, sunspots
from sapwood.language.operators import resolve_operators
from sapwood.search.programs.objective import Objective

FOLDS = ((1775, 1800), (1830, 1875), (1875, 1920))  # the last year trained on, and validated on
FIRST_SEED = 105  # apart from the seeds of the published runs


def linear_error(train: Objective, test: Objective) -> float:
    """The error of least squares on all the lags."""
    fitted = np.linalg.lstsq(np.c_[train.X, np.ones(len(train.y))], train.y, rcond=None)[0]
    return float(test.weight @ (test.X @ fitted[:-1] + fitted[-1] - test.y) ** 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", default=OPERATORS)
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    changes = (change.split("=", 1) for change in options.set)
    settings = replace(SETTINGS, **{name: ast.literal_eval(value) for name, value in changes})
    whole = sunspots()
    space = replace(whole.space, operators=resolve_operators(options.operators))

    print("years      training (linear)  validation: mean, median, worst (linear)")
    for trained, validated in FOLDS:
        train, held_out = period(FIRST_YEAR + LAGS, trained), period(trained + 1, validated)
        fold = replace(whole, space=space, train=train, tests={"held out": held_out})
        runs = [run(fold, settings, FIRST_SEED + index) for index in range(options.runs)]
        errors = [result.test_errors["held out"] for result in runs]
        print(
            f"{trained + 1}-{validated}  {np.mean([result.error for result in runs]):.3f} "
            f"({linear_error(train, train):.3f})      {np.mean(errors):.3f}, "
            f"{np.median(errors):.3f}, {max(errors):.3f} ({linear_error(train, held_out):.3f})"
        )


if __name__ == "__main__":
    main()
