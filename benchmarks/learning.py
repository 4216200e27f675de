"""Time to recovery with learning on against off, with and without idle columns.

An unsolved law costs twice the cap on each side, so bound the run with --every and --cap.
"""

import argparse
import itertools
from functools import partial

import sapwood
from benchmarks import ladder, suites
from benchmarks.common import add_batch_options, options, print_table, run_all, selected
from benchmarks.ladder import Timing


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    suites.add_suite_option(parser, "feynman")
    parser.add_argument(
        "--idle", type=int, nargs="+", default=[0, 200, 1000], help="default: 0 200 1000"
    )
    ladder.add_cap_option(parser)
    add_batch_options(parser)
    args = parser.parse_args(argv)

    names = selected(suites.problems(args.suite, args.data), args)
    tasks = list(itertools.product(args.idle, names, args.seed))
    pairs: dict[int, list[tuple[Timing, Timing]]] = {idle: [] for idle in args.idle}
    results = run_all(partial(attempt, args), tasks, args.jobs)
    for (idle, name, seed), (on, off) in zip(tasks, results, strict=True):
        pairs[idle].append((on, off))
        times = f"on {ladder.describe(on)}, off {ladder.describe(off)}"
        print(f"{name}, {idle} idle, seed {seed}: {times}", flush=True)
    print_table(
        ["Idle columns", *ladder.comparison_header("on", "off")],
        ([idle, *ladder.comparison(timings)] for idle, timings in pairs.items()),
    )


def attempt(args: argparse.Namespace, task: tuple[int, str, int]) -> tuple[Timing, Timing]:
    idle, name, seed = task
    problem = suites.problems(args.suite, args.data)[name]
    climb = partial(ladder.time_to_recovery, problem, seed, args.cap, idle)
    return climb(), climb(algorithm=sapwood.Terms(learning_rate=0))


if __name__ == "__main__":
    main()
