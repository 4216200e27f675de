"""How much sooner a fit reaches the same test error with a GPU than on the same cores alone.

Both sides fit each large table for the same time. The goal is the worse of their lowest test
errors, plus 1%. A side's time is when its best formula so far first reached that.
"""

import csv
import time
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.common import count, data_folder, options, print_table
from benchmarks.method import Array
from benchmarks.workload import friedman
from sapwood import SymbolicRegressor, Terms
from sapwood.search.problem import Problem

LEAST_ROWS = 5000
MARGIN = 1.01
SPACING = 1.2  # between the times at which the best formula is tested
DEVICES = ("cpu", "cuda")

Curve = list[tuple[float, float]]


@dataclass
class Recorder:
    """The default search, with its states kept so that they can be tested after the fit."""

    islands: int
    states: list[tuple[float, Any]] = field(default_factory=list)

    def search(self, problem: Problem) -> Any:
        started, search = time.perf_counter(), Terms(islands=self.islands).search(problem)
        merge, self.best = search.merge, search.best

        def merge_and_keep(*arguments: Any) -> Any:
            state, now = merge(*arguments), time.perf_counter() - started
            if len(self.states) > 1 and self.states[-1][0] < SPACING * self.states[-2][0]:
                self.states.pop()
            self.states.append((now, state))
            return state

        search.merge = merge_and_keep  # type: ignore[method-assign]
        return search


def curve(training: Array, test: Array, threads: int, **arguments: Any) -> Curve:
    """Seconds, and the test error as a share of the variance."""
    recorder = Recorder(threads)
    model = SymbolicRegressor(algorithm=recorder, n_jobs=threads, **arguments)
    model.fit(training[:, :-1], training[:, -1])
    columns, y = {f"x{k}": column for k, column in enumerate(test.T[:-1])}, test[:, -1]
    with np.errstate(all="ignore"):
        errors = [np.mean((recorder.best(s)(columns) - y) ** 2) for _, s in recorder.states]
    shares = np.nan_to_num(np.array(errors) / y.var(), nan=np.inf)
    return [(seconds, share) for (seconds, _), share in zip(recorder.states, shares, strict=True)]


def race(*curves: Curve) -> tuple[list[float], list[float]]:
    """Each curve's lowest error, and its time to the goal."""
    lowest = [min(error for _, error in each) for each in curves]
    goal = MARGIN * max(lowest)
    return lowest, [next(seconds for seconds, error in each if error <= goal) for each in curves]


def large_tables(data: Any, validation: bool) -> dict[str, tuple[Array, Array]]:
    folder = data_folder(data, "tables")
    with (folder / "index.csv").open(encoding="utf-8") as index:
        names = [row["name"] for row in csv.DictReader(index) if int(row["rows"]) >= LEAST_ROWS]
    loaded = {name: np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1) for name in names}
    return {name: tables.split(table, validation) for name, table in loaded.items()}


def main() -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("--threads", type=count, default=16, help="and as many islands (default: 16)")
    add("--time", type=float, default=3.0, metavar="S", help="default: 3")
    add("--seed", type=int, nargs="+", default=[0], help="one run for each (default: 0)")
    add("--validation", action="store_true", help="split the training rows again, and use those")
    args = parser.parse_args()

    for device in DEVICES:  # loads the kernels
        SymbolicRegressor(device=device, max_time=0.1).fit(*friedman(100, 5))
    rows, ratios = [], []
    for name, parts in large_tables(args.data, args.validation).items():
        for seed in args.seed:
            shared = {"max_time": args.time, "random_state": seed}
            lowest, times = race(
                *(curve(*parts, args.threads, device=d, **shared) for d in DEVICES)
            )
            ratios.append(times[0] / times[1])
            cells = [*(f"{e:.4f}" for e in lowest), *(f"{t:.2f}" for t in times)]
            rows.append([name, seed, *cells, f"{ratios[-1]:.2f}x"])
    print_table(["Table", "Seed", "CPU error", "GPU error", "CPU, s", "GPU, s", "Sooner"], rows)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
