"""Noisy laws in tables: a usual shape of one column times another column, plus a second term.

The laws are drawn at random, with constants that are no round numbers.
"""

import argparse
from functools import partial
from statistics import mean, median

import numpy as np
import sympy as sp

from benchmarks import judge, product
from benchmarks.common import count, options, print_table, run_all
from benchmarks.suites import brief

COLUMNS, LOW, HIGH = 5, 0.5, 3.0
POWERS = ("{x}", "1/{x}", "{x}**2")
SHAPES = (  # with the range of k. A peak's centre is c.
    ("{x}**{k}", 0.55, 0.9),
    ("exp(-{k}*{x})", 0.5, 1.3),
    ("exp(-{k}/{x})", 1.5, 4),
    ("1/({x} + {k})", 0.4, 2),
    ("log({x})", 1, 1),
    ("sin({k}*{x})", 1.3, 3),
    ("(1 - exp(-{k}*{x}))", 0.5, 1.2),
    ("exp(-{k}*({x} - {c})**2)", 1, 3),
)


def law(number: int) -> judge.Problem:
    """Return a sum of two terms of like spread. The second has a shape in half of the laws."""
    random = np.random.default_rng([number, 1])
    columns = iter(f"x{place}" for place in random.permutation(COLUMNS))
    rows, symbols = random.uniform(LOW, HIGH, (COLUMNS, 1000)), sp.symbols(f"x0:{COLUMNS}")

    def factor(is_shape: bool) -> str:
        if not is_shape:
            return random.choice(POWERS).format(x=next(columns))
        text, low, high = SHAPES[random.integers(len(SHAPES))]
        k, c = random.uniform((low, 1.3), (high, 2.2)).round(3)
        return text.format(x=next(columns), k=k, c=c)

    total = 0
    for is_shape in (True, random.random() < 0.5):
        term = sp.sympify(f"{factor(is_shape)}*{factor(False)}")
        total += (
            float(f"{random.uniform(1, 3) / sp.lambdify(symbols, term)(*rows).std():.3g}") * term
        )
    return judge.Problem(str(number), total, [(LOW, HIGH, "uniform", "pos")] * COLUMNS)


def attempt(args: argparse.Namespace, number: int) -> tuple[bool, int, float]:
    """Whether a default fit recovers a law, the size of its formula, and its CPU time."""
    problem, random = law(number), np.random.default_rng(number)
    X, clean = problem.draw(args.rows, random)
    size = abs(clean) if args.growing else np.sqrt(np.mean(clean**2))
    model, seconds = product.fit(X, clean + args.noise * size * random.normal(size=len(clean)), 0)
    found = model.formula_.to_sympy()
    if not (recovered := judge.recovered(problem, found, args.noise)):
        print(f"{number}: truth {brief(problem.truth)}\n  found {brief(found)}", flush=True)
    return recovered, model.formula_.size, seconds["cpu"]


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("--laws", type=int, nargs=2, default=(0, 40), metavar=("FROM", "TO"))
    add("--rows", type=count, default=1000)
    add("--noise", type=float, default=0.01, help="its deviation over the RMS of y (default: 0.01)")
    add("--growing", action="store_true", help="noise in proportion to each value")
    add("--jobs", type=count, default=1)
    args = parser.parse_args(argv)
    results = run_all(partial(attempt, args), range(*args.laws), args.jobs)
    hits, sizes, seconds = zip(*results, strict=True)
    row = [f"{sum(hits)} of {len(hits)}", f"{mean(sizes):.1f}", f"{median(seconds):.2f}"]
    print_table(["Recovered", "Mean size", "Median CPU, s"], [row])


if __name__ == "__main__":
    main()
