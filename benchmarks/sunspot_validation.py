"""Judge BOAP's open settings on the sunspots by rolling validation, using no year after 1920.

    python -m benchmarks.sunspot_validation --operators "add sub mul" --set max_genes=48

Each fold is a whole run at the paper's budget. The first fold's years reach higher than any that
it trains on, so it shows how a setting extrapolates.
"""

import ast
from dataclasses import replace

import numpy as np

from benchmarks.common import count, options, print_table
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
    parser = options(__doc__)
    parser.add_argument("--operators", default=OPERATORS)
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("--runs", type=count, default=5)
    arguments = parser.parse_args()
    changes = (change.split("=", 1) for change in arguments.set)
    settings = replace(SETTINGS, **{name: ast.literal_eval(value) for name, value in changes})
    whole = sunspots()
    space = replace(whole.space, operators=resolve_operators(arguments.operators))

    rows = []
    for trained, validated in FOLDS:
        train, held_out = period(FIRST_YEAR + LAGS, trained), period(trained + 1, validated)
        fold = replace(whole, space=space, train=train, tests={"held out": held_out})
        runs = [run(fold, settings, FIRST_SEED + index) for index in range(arguments.runs)]
        errors = [result.test_errors["held out"] for result in runs]
        figures = [np.mean([result.error for result in runs]), linear_error(train, train)]
        figures += [np.mean(errors), np.median(errors), max(errors), linear_error(train, held_out)]
        rows.append([f"{trained + 1}-{validated}", *(f"{figure:.3f}" for figure in figures)])
    print_table(["Years", "Training", "Linear", "Validation", "Median", "Worst", "Linear"], rows)


if __name__ == "__main__":
    main()
