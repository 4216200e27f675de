"""Whether more cores, or a GPU beside them, recover the formulas that one core misses.

It takes the misses of Sapwood's saved `recovery` runs at their longest limit, or those in --only.
"""

import argparse
from functools import partial
from itertools import product as combinations
from typing import Any

from benchmarks import judge, product, store, suites
from benchmarks.common import add_batch_options, count, options, print_table, run_all, selected
from benchmarks.workload import friedman
from sapwood import Terms

DEVICES = ("cpu", "cuda")


def missed(args: argparse.Namespace) -> list[str]:
    runs = store.load(args.results / "recovery", method="sapwood", suite=args.suite, noise=0)
    if not runs:
        raise SystemExit(f"No saved run on {args.suite}. Run benchmarks.recovery, or give --only.")
    longest = max(run.conditions["time"] for run in runs)
    records = (each for run in runs if run.conditions["time"] == longest for each in run.records)
    return list(dict.fromkeys(record["name"] for record in records if not record["recovered"]))


def passes(args: argparse.Namespace, found: tuple[str, Any]) -> bool:
    name, formula = found
    return judge.recovered(suites.problems(args.suite, args.data)[name], formula)


def main() -> None:
    parser = options(__doc__)
    suites.add_suite_option(parser, "feynman")
    add = parser.add_argument
    add("--threads", type=count, default=16, help="and as many islands (default: 16)")
    add("--time", type=float, default=5.0, metavar="S", help="default: 5")
    add_batch_options(parser)
    store.add_results_option(parser)
    args = parser.parse_args()

    problems = suites.problems(args.suite, args.data)
    names = selected(problems if args.only else missed(args), args)
    shared = {"algorithm": Terms(islands=args.threads), "n_jobs": args.threads}
    fits, found, seconds = list(combinations(names, args.seed, DEVICES)), [], []
    product.fit(*friedman(100, 5), 0, max_time=0.1, device="cuda")  # starts the driver
    for name, seed, device in fits:
        X, y = suites.training_rows(problems[name], 0.0, seed)
        model, clocks = product.fit(X, y, seed, max_time=args.time, device=device, **shared)
        found.append((name, model.formula_.to_sympy()))
        seconds.append(clocks["wall"])
    verdicts = list(run_all(partial(passes, args), found, args.jobs))
    cells = [f"{s:.1f} s" if hit else "missed" for hit, s in zip(verdicts, seconds, strict=True)]
    print_table(
        ["Formula", "Seed", f"{args.threads} cores", "With the GPU"],
        ([*fits[first][:2], *cells[first : first + 2]] for first in range(0, len(fits), 2)),
    )
    print(
        f"\nOf {len(fits) // 2}: {sum(verdicts[::2])} without the GPU, {sum(verdicts[1::2])} with"
    )


if __name__ == "__main__":
    main()
