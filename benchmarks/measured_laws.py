"""Whether ten known laws are on the front, and chosen, from small noisy sets of measurements."""

import argparse
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import product
from benchmarks.common import (
    add_batch_options,
    data_folder,
    options,
    print_table,
    run_all,
    selected,
)
from benchmarks.forms import LAWS, matches


class Outcome(NamedTuple):
    on_front: bool
    chosen: bool
    formula: str
    front: list[str]


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--time", type=float, default=10.0, metavar="S", help="default: 10")
    add_batch_options(parser)
    args = parser.parse_args(argv)
    args.folder = data_folder(args.data, "measured_laws")

    names = selected(LAWS, args)
    for seed in args.seed:
        found = run_all(partial(attempt, args, seed), names, args.jobs)
        outcomes = dict(zip(names, found, strict=True))
        for name, outcome in outcomes.items():
            if not outcome.on_front:
                print(f"{name}: not on this front", *outcome.front, sep="\n  ")
        print_table(
            ["Law", "On the front", "Chosen", "Chosen formula"],
            (
                [name, "yes" if o.on_front else "no", "yes" if o.chosen else "no", o.formula]
                for name, o in outcomes.items()
            ),
        )
        on_front = sum(outcome.on_front for outcome in outcomes.values())
        chosen = sum(outcome.chosen for outcome in outcomes.values())
        print(f"\nSeed {seed}: {on_front} of {len(names)} on the front, {chosen} chosen")


def attempt(args: argparse.Namespace, seed: int, name: str) -> Outcome:
    table = np.loadtxt(args.folder / f"{name}.csv", delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    model, _ = product.fit(X, y, seed, max_time=args.time)
    front = [entry.formula for entry in model.front_]
    return Outcome(
        on_front=any(matches(LAWS[name], formula.to_sympy(), X) for formula in front),
        chosen=matches(LAWS[name], model.formula_.to_sympy(), X),
        formula=str(model.formula_.rounded(5)),
        front=[str(formula.rounded(5)) for formula in front],
    )


if __name__ == "__main__":
    main()
