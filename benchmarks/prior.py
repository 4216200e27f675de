"""Time to recovery with `prior=` from a related law over the same columns, against none.

The prior is the distribution of one fit to the related law, on other rows and within the cap.
It is used whether or not that fit found its law, and its time is not counted.
"""

import argparse
import itertools
from functools import partial

from benchmarks import ladder, product, suites
from benchmarks.common import add_batch_options, options, print_table, run_all, selected
from benchmarks.ladder import Timing

SOURCE = "_source"  # In laws/related.csv, law `x` takes its prior from law `x_source`.
SOURCE_SEEDS = 1_000_000  # Added to the seed, so that the two fits share no rows.


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    ladder.add_cap_option(parser)
    add_batch_options(parser)
    args = parser.parse_args(argv)

    names = selected((n for n in suites.problems("related") if not n.endswith(SOURCE)), args)
    tasks = list(itertools.product(names, args.seed))
    pairs = []
    results = run_all(partial(attempt, args), tasks, args.jobs)
    for (name, seed), (primed, plain) in zip(tasks, results, strict=True):
        pairs.append((primed, plain))
        times = f"prior {ladder.describe(primed)}, none {ladder.describe(plain)}"
        print(f"{name}, seed {seed}: {times}", flush=True)
    print_table(ladder.comparison_header("prior", "none"), [ladder.comparison(pairs)])


def attempt(args: argparse.Namespace, task: tuple[str, int]) -> tuple[Timing, Timing]:
    name, seed = task
    laws = suites.problems("related")
    X, y = suites.training_rows(laws[name + SOURCE], 0.0, seed + SOURCE_SEEDS)
    source, _ = product.fit(X, y, seed + SOURCE_SEEDS, max_time=args.cap)
    climb = partial(ladder.time_to_recovery, laws[name], seed, args.cap)
    return climb(prior=source.distribution_), climb()


if __name__ == "__main__":
    main()
