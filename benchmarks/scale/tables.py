"""Time, memory and recovery on long and on wide tables."""

import multiprocessing
import resource
import tempfile
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from itertools import product as each_of
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from benchmarks import judge, product
from benchmarks.common import print_table
from benchmarks.method import Array, method
from benchmarks.process import BYTES_PER_RSS_UNIT, COMMAND, python

LAWS = ("x0*x1/x2 + 2.5*sin(x3)", "17*x0*exp(-0.8*x1) + x2**2*x3/4", "x0*x1/(x2 + x3)")
NOISE = 0.03  # of the target's root mean square
LONG_COLUMNS, WIDE = 10, (1000, 5000)
TEST_ROWS = 100_000
SAME_ERROR = 1.01  # An error within this factor of another is the same.


def _problem(law: str) -> judge.Problem:
    return judge.Problem(law, sp.sympify(law), [(1, 3, "uniform", "pos")] * 4)


def table(law: str, rows: int, width: int, seed: int) -> tuple[Array, Array, list[int]]:
    """Return a noisy table, and the law's columns, never holding much more than the table."""
    random, function = np.random.default_rng(seed), _problem(law).f
    places = np.random.default_rng(0).choice(width, 4, replace=False).tolist()
    X, y = random.uniform(1, 3, (rows, width)), np.empty(rows)
    deviation = NOISE * np.sqrt(np.mean(function(*X[:1000, places].T) ** 2))
    for start in range(0, rows, 2**16):
        clean = function(*X[start : start + 2**16, places].T)
        y[start : start + 2**16] = clean + random.normal(0, deviation, len(clean))
    return X, y, places


def _fit(law: str, shape: tuple[int, int], seed: int, limit: dict[str, Any]) -> list[Any]:
    product.fit(*table(law, 20_000, 4, seed)[:2], seed, max_evaluations=1)  # Loads the kernels.
    X, y, places = table(law, *shape, seed)
    model, seconds = product.fit(X, y, seed, **limit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6
    found = model.formula_.to_sympy()
    names = {f"x{place}": f"x{k}" for k, place in enumerate(places)}
    renamed = found.xreplace({s: sp.Symbol(names.get(s.name, "idle")) for s in found.free_symbols})
    recovered = all(s.name in names for s in found.free_symbols) and judge.recovered(
        _problem(law), renamed, NOISE
    )
    allowed = 1.5 * (X.nbytes + y.nbytes) / 1e6 + 400
    return [
        *(f"{shape[0]:,} x {shape[1]:,}", law, "yes" if recovered else "NO"),
        *(f"{seconds['wall']:.2f}", f"{seconds['cpu']:.2f}", f"{peak:.0f}", f"{allowed:.0f}"),
    ]


def _recover(shapes: list[tuple[int, int]], args: Namespace) -> None:
    """Each fit has a process of its own, so that the peak of memory is its own."""
    limits = [{"max_time": t, "max_evaluations": args.evaluations} for t in args.time or [None]]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        cases = [(law, *rest) for *rest, law in each_of(shapes, args.seed, limits, LAWS)]
        results = list(pool.map(_fit, *zip(*cases, strict=True)))
    header = ["Table", "Law", "Recovered", "Wall, s", "CPU, s", "Peak, MB", "1.5x data + 400 MB"]
    print_table(header, results)


def rows(args: Namespace) -> None:
    """Recovery, time and peak memory on --rows x 10 columns, by default with no limit given."""
    _recover([(count, LONG_COLUMNS) for count in args.rows], args)


def columns(args: Namespace) -> None:
    """The same on 1,000 rows x 5,000 columns."""
    _recover([WIDE], args)


def regime(args: Namespace) -> None:
    """The error, in noise deviations, where 0.5% or 0.05% of --rows follow another law."""
    results = []
    for count, share, kind, seed in each_of(
        args.rows, (5e-3, 5e-4), ("flag", "step", "ramp"), args.seed
    ):
        random = np.random.default_rng(seed)
        X = random.uniform(1, 3, (count, LONG_COLUMNS))
        depth = np.maximum(X[:, 2] - (3 - 2 * share), 0) / share
        if kind == "flag":
            X[:, 2] = depth > 0
        change = {"flag": X[:, 2] * X[:, 3], "step": 2.0 * (depth > 0), "ramp": 2 * depth}[kind]
        clean = X[:, 0] * X[:, 1] + change
        limit = {"max_time": args.time and args.time[0], "max_evaluations": args.evaluations}
        model, seconds = product.fit(X, clean + random.normal(0, 0.1, count), seed, **limit)
        errors = (model.predict(X) - clean) / 0.1
        inside, outside = (np.sqrt(np.mean(errors[part] ** 2)) for part in (depth > 0, depth == 0))
        figures = (f"{inside:.2f}", f"{outside:.2f}", f"{seconds['cpu']:.1f}")
        results.append([f"{count:,}", f"{share:.2%}", kind, *figures, model.formula_.rounded(3)])
    print_table(["Rows", "Share", "Regime", "Inside", "Outside", "CPU, s", "Formula"], results)


def overrun(args: Namespace) -> None:
    """A fit's wall time against its limit, on --rows x 10 and on 1,000 x 5,000."""
    results, long = [], [(count, LONG_COLUMNS) for count in args.rows]
    product.fit(*table(LAWS[0], 20_000, 4, 0)[:2], 0, max_evaluations=1)
    for shape in (*long, WIDE):
        X, y, places = table(LAWS[0], *shape, args.seed[0])
        # No short formula fits this, so the front is long and finishing takes longest.
        rough = y + 2 * np.sin(X[:, places[0]] * X[:, places[1]] * X[:, places[2]])
        for limit, (name, target) in each_of(
            args.time or (1, 3), {"law": y, "rough": rough}.items()
        ):
            _, seconds = product.fit(X, target, args.seed[0], max_time=limit)
            figures = (seconds["wall"], seconds["cpu"], 1.1 * limit + 0.3)
            results.append(
                [f"{shape[0]:,} x {shape[1]:,}", name, limit, *map("{:.2f}".format, figures)]
            )
    print_table(["Table", "Target", "Limit, s", "Wall, s", "CPU, s", "10% + 0.3 s over"], results)


def operon(args: Namespace) -> None:
    """Operon's test error after --time on --rows, and Sapwood's time to the same error."""
    results = []
    for count, limit in each_of(args.rows, args.time or [60]):
        X, y, _ = table(LAWS[0], count + TEST_ROWS, LONG_COLUMNS, args.seed[0])
        (X, X_test), (y, y_test) = np.split(X, [count]), np.split(y, [count])
        peer = method("operon").regress(X, y, limit, args.seed[0])
        goal = min(np.sqrt(np.mean((each.predict(X_test) - y_test) ** 2)) for each in peer.front)
        for own_limit in (0.1 * 2**k for k in range(8)):
            model, seconds = product.fit(X, y, args.seed[0], max_time=own_limit)
            if (
                error := np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
            ) <= SAME_ERROR * goal:
                break
        ratio = (
            f"{peer.seconds['wall'] / seconds['wall']:.0f}x" if error <= SAME_ERROR * goal else "-"
        )
        times = (f"{peer.seconds['wall']:.1f}", f"{goal:.4f}", f"{seconds['wall']:.2f}")
        results.append([f"{count:,}", *times, f"{error:.4f}", ratio])
    print_table(["Rows", "Operon, s", "Its RMSE", "Sapwood, s", "Its RMSE", "Sooner"], results)


def predict(args: Namespace) -> None:
    """Time and peak memory of `sapwood predict` on a CSV file of --rows x 10."""
    import duckdb  # Only here, or it would count toward the memory of every fit.

    results = []
    with tempfile.TemporaryDirectory() as folder:
        model, file, out = (str(Path(folder) / name) for name in ("law.json", "in.csv", "out.csv"))
        product.fit(*table(LAWS[0], 1000, LONG_COLUMNS, 0)[:2], 0)[0].save(model)
        cells = ", ".join(f"1 + 2 * random() AS x{k}" for k in range(LONG_COLUMNS))
        for count in args.rows:
            duckdb.sql(f"SELECT {cells} FROM range({count})").write_csv(file)
            usage = python((*COMMAND, "predict", model, file, "--out", out))
            figures = (Path(file).stat().st_size / 1e6, usage.wall, usage.cpu, usage.megabytes)
            results.append([f"{count:,}", *map("{:.1f}".format, figures)])
    print_table(["Rows", "File, MB", "Wall, s", "CPU, s", "Peak, MB"], results)
