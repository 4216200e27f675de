"""Test R² and formula size on regression tables, on one core, beside the peers' saved runs.

Each table has one fixed split. Means count an R² below 0 as 0, and a fit has failed if its R² is
under -0.5 or not finite. Tune with --validation, which never scores the test rows. Runs without
--only are saved.
"""

import argparse
import csv
import math
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks import store
from benchmarks.common import (
    add_batch_options,
    data_folder,
    options,
    print_table,
    run_all,
    selected,
)
from benchmarks.method import MODULES, Array, Predictor, method
from benchmarks.store import Record, Run

KINDS = ("real", "friedman", "synthetic")
LIMITS = {"sapwood": 1.0, "operon": 30.0, "gplearn": 10.0, "boosting": 0.0}
TRAINING_SHARE = 0.75
MAX_TRAINING_ROWS = 10_000
FAILED_BELOW = -0.5


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("--method", choices=MODULES, default="sapwood")
    add("--time", type=float, metavar="S", help="default: sapwood 1, operon 30, gplearn 10")
    add("--validation", action="store_true", help="split the training rows again, and use those")
    add_batch_options(parser)
    store.add_results_option(parser)
    args = parser.parse_args(argv)
    args.time = args.time or LIMITS[args.method]

    with (data_folder(args.data, "tables") / "index.csv").open(encoding="utf-8") as index:
        kinds = {row["name"]: row["kind"] for row in csv.DictReader(index)}
    names = selected(kinds, args)
    folder, part = args.results / "tables", "validation" if args.validation else "test"
    runs = []
    for seed in args.seed:
        records = []
        for record in run_all(partial(attempt, args, kinds, seed), names, args.jobs):
            print(f"{record['name']}, seed {seed}: {_cell([record])}", flush=True)
            records.append(record)
        conditions = {"method": args.method, "part": part, "time": args.time, "seed": seed}
        runs.append(Run(conditions | {"every": args.every}, method(args.method).SETTINGS, records))
        if not args.only:
            store.save(folder, runs[-1])
    others = [r for r in store.load(folder, part=part) if r.conditions["method"] != args.method]
    summarise(pooled(runs + others), names)


def split(table: Array, validation: bool) -> tuple[Array, Array]:
    """Return the rows to fit and the rows to score."""
    shuffled = table[np.random.default_rng(0).permutation(len(table))]
    training, test = np.split(shuffled, [round(TRAINING_SHARE * len(table))])
    training = training[:MAX_TRAINING_ROWS]
    return split(training, validation=False) if validation else (training, test)


def attempt(args: argparse.Namespace, kinds: dict[str, str], seed: int, name: str) -> Record:
    """Fit one table, and score the chosen model and the front."""
    path: Path = args.data / "tables" / f"{name}.csv"
    training, scored = split(np.loadtxt(path, delimiter=",", skiprows=1), args.validation)
    fitter = method(args.method)
    if fitter.STANDARDISED:
        centre, scale = training.mean(axis=0), training.std(axis=0)
        scale[scale == 0] = 1
        training, scored = (training - centre) / scale, (scored - centre) / scale
    chosen, front, seconds = fitter.regress(training[:, :-1], training[:, -1], args.time, seed)
    return {
        "name": name,
        "kind": kinds[name],
        "r2": r_squared(chosen, scored),
        "size": chosen.size,
        **seconds,
        "front": [[entry.size, r_squared(entry, scored)] for entry in front],
    }


def r_squared(model: Predictor, rows: Array) -> float | None:
    """Return R² on rows whose last column is the target, or None if it is not finite."""
    X, y = rows[:, :-1], rows[:, -1]
    with np.errstate(all="ignore"):
        score = float(1 - np.mean((model.predict(X) - y) ** 2) / y.var())
    return round(score, 5) if math.isfinite(score) else None


def clipped(r2: float | None) -> float:
    return max(r2 or 0.0, 0.0)


def pooled(runs: list[Run]) -> dict[str, list[Record]]:
    """Gather the records of all seeds under a label for each method and limit."""
    groups: dict[str, list[Record]] = defaultdict(list)
    for run in runs:
        name, limit = run.conditions["method"], run.conditions["time"]
        groups[f"{name}, {limit:g} s" if limit else name] += run.records
    return groups


def summarise(groups: dict[str, list[Record]], names: list[str]) -> None:
    print_table(
        ["R² (size)", *groups],
        (
            [name, *(_cell([r for r in group if r["name"] == name]) for group in groups.values())]
            for name in names
        ),
    )
    print_table(
        [
            "Tables",
            "Method",
            "Mean R²",
            "Median R²",
            "Mean size",
            "Median size",
            "Failed",
            "CPU, s",
        ],
        (
            [kind, label, *_statistics(records)]
            for kind in (*KINDS, "all")
            for label, group in groups.items()
            if (records := [r for r in group if r["name"] in names and kind in (r["kind"], "all")])
        ),
    )


def _scores(records: list[Record]) -> list[float]:
    return [-math.inf if record["r2"] is None else record["r2"] for record in records]


def _sizes(records: list[Record]) -> list[int]:
    return [record["size"] for record in records if record["size"] is not None]


def _cell(records: list[Record]) -> str:
    """The medians over seeds for one table."""
    if not records:
        return ""
    sizes = _sizes(records)
    return f"{median(_scores(records)):.4g}" + (f" ({median(sizes):g})" if sizes else "")


def _statistics(records: list[Record]) -> list[str]:
    scores, sizes = _scores(records), _sizes(records)
    failed = sum(score < FAILED_BELOW for score in scores)
    return [
        f"{mean(map(clipped, scores)):.3f}",
        f"{median(scores):.3f}",
        *(f"{average(sizes):.1f}" if sizes else "" for average in (mean, median)),
        f"{failed} of {len(scores)} ({failed / len(scores):.1%})",
        f"{mean(record['cpu'] for record in records):.2f}",
    ]


if __name__ == "__main__":
    main()
