"""Measured curves, against an expert who is told the form. `judges/curves.py` states the scores.

The suite `real` is curves/ in --data. The others are the simulated curves of laws/laboratory.csv:
`tuning` is every second one, from the first, and `check` is the rest.
"""

import argparse
import csv
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import sympy as sp

from benchmarks import product
from benchmarks.common import (
    add_batch_options,
    count,
    data_folder,
    options,
    print_table,
    run_all,
    selected,
)
from benchmarks.judges import curves as judge
from benchmarks.suites import LAWS, brief
from sapwood import Hints

SAME_CURVE = 0.3  # of the noise
NEW_UNITS = (39.37, 0.239)  # metres to inches, and joules to calories
BEST_FIT = 1.001  # times the sum of squares that the expert reaches


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("measure", nargs="?", choices=MEASURES, default="scores")
    add("--suite", choices=("real", "tuning", "check"), default="real")
    add("--copies", type=count, default=3, help="of each curve, with fresh noise (default: 3)")
    add_batch_options(parser)
    args = parser.parse_args(argv)
    names = selected(suite(args.suite, args.data), args)
    header = MEASURES[args.measure][1]
    rows = []
    for name, (*figures, text) in zip(
        names, run_all(partial(attempt, args), names, args.jobs), strict=True
    ):
        print(f"{name:24}", *(f"{figure:6.2f}" for figure in figures), text, flush=True)
        rows.append(figures)
    *figures, seconds = np.array(rows).T
    means = [f"{mean(each):.3f}" for mean, each in zip(header.values(), figures, strict=True)]
    print_table(
        ["Curves", *header, "Mean CPU, s", "Median CPU, s"],
        [[len(rows), *means, f"{seconds.mean():.2f}", f"{np.median(seconds):.2f}"]],
    )


def attempt(args: argparse.Namespace, name: str) -> tuple:
    return MEASURES[args.measure][0](suite(args.suite, args.data)[name], args.copies, args.seed[0])


@cache
def suite(name: str, data: Path | None) -> dict[str, judge.Curve]:
    """Return the curves by name. Each also has its `row` of the index."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = data_folder(data, "curves") if name == "real" else Path(scratch)
        with (folder / "index.csv" if name == "real" else LAWS / "laboratory.csv").open() as index:
            rows = list(csv.DictReader(index))
        if name != "real":
            rows = rows[name == "check" :: 2]
            for row in rows:
                np.savetxt(folder / f"{row['name']}.csv", simulated(row), delimiter=",", header="x")
        curves = {row["name"]: judge.Curve(folder, row) for row in rows}
    for row in rows:
        curves[row["name"]].row = row
    return curves


def simulated(row: dict[str, str]) -> np.ndarray:
    """Return the inputs and a noisy target. `noise` is a share of the target's range."""
    random, rows = np.random.default_rng(list(row["name"].encode())), int(row["rows"])
    low, high = (np.array(row[end].split(";"), float) for end in ("low", "high"))
    if row["spacing"] == "random":
        X = random.uniform(low, high, (rows, len(low)))
    else:
        X = (np.geomspace if row["spacing"] == "log" else np.linspace)(low, high, rows)
    constants = {f"b{k + 1}": float(c) for k, c in enumerate(row["constants"].split(";"))}
    y = sp.lambdify(sp.symbols(f"x0:{len(low)}"), sp.sympify(row["model"]).subs(constants))(*X.T)
    return np.column_stack([X, y + float(row["noise"]) * np.ptp(y) * random.normal(size=rows)])


def scores(curve: judge.Curve, copies: int, seed: int) -> tuple:
    """The judge's three scores, and how often 95% intervals hold the truth inside and beyond."""
    models, seconds = [], []

    def method(X: np.ndarray, y: np.ndarray) -> sp.Expr:
        model, spent = product.fit(X, y, seed)
        models.append(model)
        seconds.append(spent["cpu"])
        return model.formula_.to_sympy()

    def coverage(probes: np.ndarray) -> float:
        truth = curve.truth(probes)
        ends = (model.predict_interval(probes, noise=False).T for model in models)
        return np.mean([(low <= truth) & (truth <= high) for low, high in ends])

    judged = judge.score(curve, method, copies, seed)
    text = brief(models[0].formula_.to_sympy())
    return (*judged, *map(coverage, curve.probes()), np.mean(seconds), text)


def rescaled(curve: judge.Curve, copies: int, seed: int) -> tuple:
    """Whether a fit in other units gives the same curve between the rows."""
    y, probes, (x_unit, y_unit) = curve.copy(seed), curve.probes()[0], NEW_UNITS
    model, spent = product.fit(curve.X, y, seed)
    other, _ = product.fit(curve.X * x_unit, y * y_unit, seed)
    gap = np.sqrt(np.mean((other.predict(probes * x_unit) / y_unit - model.predict(probes)) ** 2))
    return gap < SAME_CURVE * curve.noise, spent["cpu"], f"{gap / curve.noise:.2f} of the noise"


def known(curve: judge.Curve, copies: int, seed: int) -> tuple:
    """The accepted model as a template, on the curve's own rows. Errors are against NIST's."""
    hints = Hints(template=curve.row["model"].replace("Max", "max"))
    model, spent = product.fit(curve.X, curve.y, seed, {"sigma": curve.noise}, prior=hints)
    best = curve.f(curve.X.T, curve.expert(curve.y))
    squares, least = (np.sum((each - curve.y) ** 2) for each in (model.predict(curve.X), best))
    text = f"{squares / least:.5f} of the best"
    if certified := curve.row.get("standard_errors"):
        ours = sorted(constant.standard_error for constant in model.constants() if constant.fitted)
        ratios = np.divide(ours, sorted(map(float, certified.split(";"))))
        text += f"; errors {ratios.min():.3f} to {ratios.max():.3f} of NIST's"
    return squares <= BEST_FIT * least + (1e-12 * np.ptp(curve.y)) ** 2, spent["cpu"], text


MEASURES = {
    "scores": (
        scores,
        dict.fromkeys(["Inside", "Beyond", "Size"], judge.overall)
        | dict.fromkeys(["Held inside", "Held beyond"], np.mean),
    ),
    "rescaled": (rescaled, {"The same curve": np.mean}),
    "known": (known, {"The best fit": np.mean}),
}

if __name__ == "__main__":
    main()
