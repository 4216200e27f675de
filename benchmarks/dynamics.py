"""Differential equations from one noisy trajectory. `judges/dynamics.py` states the verdicts.

The systems are dynamics/ in --data. `tuning` is every second one, from the first, and `check` is
the rest. PySINDy gets slopes from a smoothing spline, and the best by BIC of two degrees and four
thresholds.
"""

import argparse
import itertools
import json
import time
import warnings
from functools import partial

import numpy as np
import sympy as sp
from scipy.interpolate import make_smoothing_spline

from benchmarks.common import (
    add_batch_options,
    data_folder,
    options,
    print_table,
    run_all,
    selected,
)
from benchmarks.judges import dynamics as judge
from sapwood import Dynamics

HALVES = {"tuning": slice(0, None, 2), "check": slice(1, None, 2), "all": slice(None)}
DEGREES, THRESHOLDS = (2, 3), (0.003, 0.01, 0.05, 0.2)


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("suite", nargs="?", choices=("odebench", "chaotic"), default="odebench")
    add("--half", choices=HALVES, default="check")
    add("--method", choices=METHODS, default="sapwood")
    add("--noise", type=float, nargs="+", default=[0.0, 0.01, 0.05])
    add("--dropped", type=float, default=0.0, help="the share of the points to drop")
    add_batch_options(parser)
    args = parser.parse_args(argv)
    path = data_folder(args.data, "dynamics") / f"{args.suite}.json"
    records = json.loads(path.read_text())[HALVES[args.half]]
    names = selected((each["name"] for each in records), args)
    records = [each for each in records if each["name"] in names]
    rows = []
    for noise in args.noise:
        found, runs = [], list(itertools.product(records, args.seed))
        for (record, _), (*figures, text) in zip(
            runs, run_all(partial(attempt, args, noise), runs, args.jobs), strict=True
        ):
            print(f"{record['name'][:24]:24}", *(f"{f:.2g}" for f in figures), text, flush=True)
            found.append(figures)
        *verdicts, seconds = np.array(found).T
        counts = [f"{each.sum():.0f}" for each in verdicts]
        rows.append([noise, len(found), *counts, f"{np.median(seconds):.2f}"])
    print_table(["Noise", "Fits", "Follows", "Carries over", "Right field", "Median CPU, s"], rows)


def attempt(args: argparse.Namespace, noise: float, run: tuple[dict, int]) -> tuple:
    system = judge.System(run[0])
    t, X = system.training(noise, args.dropped, run[1])
    began = time.process_time()
    rates = METHODS[args.method](t, X, run[1])
    seconds = time.process_time() - began
    return *judge.verdicts(system, rates), seconds, [sp.N(each, 3) for each in rates]


def sapwood(t: np.ndarray, X: np.ndarray, seed: int) -> list[sp.Expr]:
    model = Dynamics(n_jobs=1, random_state=seed).fit(X, t=t)
    return [formula.to_sympy() for formula in model.formulas_]


def pysindy(t: np.ndarray, X: np.ndarray, seed: int) -> list[sp.Expr]:
    from pysindy import STLSQ, PolynomialLibrary, SINDy

    splines = [make_smoothing_spline(t, column) for column in X.T]
    smooth, slopes = (np.column_stack([each(t, order) for each in splines]) for order in (0, 1))

    def fitted(degree: int, threshold: float) -> SINDy:
        model = SINDy(
            optimizer=STLSQ(threshold=threshold), feature_library=PolynomialLibrary(degree)
        )
        with warnings.catch_warnings(action="ignore"):
            return model.fit(smooth, t=t, x_dot=slopes)

    def bic(model: SINDy) -> float:
        squares = np.mean((np.asarray(model.predict(smooth)) - slopes) ** 2, axis=0) + 1e-300
        return len(t) * np.log(squares).sum() + np.count_nonzero(model.coefficients()) * np.log(
            len(t)
        )

    best = min(itertools.starmap(fitted, itertools.product(DEGREES, THRESHOLDS)), key=bic)
    terms = [sp.sympify(name.replace(" ", "*")) for name in best.get_feature_names()]
    return [
        sp.Add(*(c * term for c, term in zip(row, terms, strict=True) if c))
        for row in best.coefficients()
    ]


METHODS = {"sapwood": sapwood, "pysindy": pysindy}

if __name__ == "__main__":
    main()
