"""Whether ordinary flaws of data make a fit invent a law.

`laws` crosses six laws, one of them pure noise, with each flaw and each number of rows. `pairs`
gives each table two flaws. A fit passes if `judge.recovered` accepts it and it has no more fitted
constants than the law, or if it is a constant where there is only noise. `noise` counts formulas
for pure noise, and `coverage` how often a slope's 95% interval holds the truth.
"""

import argparse
import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import sympy as sp

from benchmarks import judge, product
from benchmarks.common import add_batch_options, count, options, print_table, run_all, selected
from benchmarks.suites import brief
from sapwood import Hints

LAWS = {  # with their numbers of columns and of constants
    "line": ("2.3*x0 + 1.6", 1, 2),
    "product": ("2.7*x0*x1 + 1.3", 2, 2),
    "ratio": ("1.7*x0/x1", 3, 1),
    "decay": ("8.3*exp(-0.9*x0)", 1, 2),
    "wave": ("1.9*x0*sin(x1)", 2, 1),
    "noise": ("0", 3, 1),
}
ROWS, NOISE_ROWS = (12, 40, 200, 5000), (5, 12, 30, 100, 1000)
LOW, HIGH = 0.5, 3.0
NOISE = 0.005  # of the law's root mean square
REPEATS, DRIFT = 3, 0.8


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    known: dict


def flawed(law: str, rows: int, flaws: tuple[str, ...], random: np.random.Generator) -> Table:
    """Return noisy rows of a law. `known` holds further arguments of `fit`."""
    text, width, _ = LAWS[law]
    X, noise, known = random.uniform(LOW, HIGH, (rows, width)), random.normal(size=rows), {}
    if "skewed" in flaws:
        noise = np.exp(noise) - np.exp(0.5)
    if "drift" in flaws:
        X = X[np.argsort(X[:, 0])]
        for row in range(1, rows):
            noise[row] = DRIFT * noise[row - 1] + np.sqrt(1 - DRIFT**2) * noise[row]
    if "smooth error" in flaws:
        waves = random.normal(0, 2, (width, 8))
        noise = np.sin(X @ waves + random.uniform(0, 7, 8)).sum(axis=1) / 2
    if "copies" in flaws or "replicates" in flaws:
        X, noise = X.repeat(REPEATS, axis=0), noise.repeat(REPEATS)
    if "replicates" in flaws:  # Each specimen has an error of its own, and is measured again.
        noise = noise + 0.3 * random.normal(size=len(noise))
    clean = sp.lambdify(sp.symbols(f"x0:{width}"), sp.sympify(text))(*X.T) + np.zeros(len(X))
    size = NOISE * np.sqrt(np.mean(clean**2)) or 1.0
    y = clean + size * noise

    def some(share: float) -> np.ndarray:
        return random.choice(len(y), max(round(share * len(y)), 1), replace=False)

    if "typing error" in flaws:
        y[some(0.005)] = random.choice([10, 100]) * (np.abs(y).max() + size)
    if "wild input" in flaws:
        X[some(0.005), -1] = -999
    if "gaps" in flaws:
        X[some(0.05), 0] = np.nan
    if "weights" in flaws:
        known["sample_weight"] = random.lognormal(0, 1.5, len(y))
    if "error bars" in flaws:
        known["sigma"] = np.full(len(y), 1.4 * size)
    return Table(X, y, known)


FLAWS = (
    "none",
    "copies",
    "replicates",
    "gaps",
    "typing error",
    "wild input",
    "weights",
    "drift",
    "smooth error",
    "error bars",
)


def attempt(case: tuple) -> tuple[bool, str]:
    """Whether a fit gives the law and nothing more."""
    flaws, law, rows, seed = case
    X, y, known = flawed(law, rows, flaws, np.random.default_rng(list(repr(case).encode())))
    model, spent = product.fit(X, y, seed, known)
    text, width, constants = LAWS[law]
    found = model.formula_.to_sympy()
    found = found.subs({s: sp.Symbol("x0") for s in found.free_symbols if "fill" in s.name})
    shown = f"{spent['cpu']:.1f} s  {brief(found)}"
    if law == "noise":
        return not found.free_symbols, shown
    problem = judge.Problem(law, sp.sympify(text), [(LOW, HIGH, "uniform", "pos")] * width)
    is_short = sum(constant.fitted for constant in model.constants()) <= constants
    # A few rows cannot give the constants as closely as the judge asks, so it allows more noise.
    return is_short and judge.recovered(problem, found, 10 * NOISE), shown


def covered(case: tuple) -> tuple[bool, str]:
    """Whether the interval of a line's slope, fitted as a known model, holds the truth."""
    flaws, law, rows, seed = case
    random = np.random.default_rng(list(repr(case).encode()))
    X, y, known = flawed(law, rows, flaws, random)
    if "errors in x" in flaws:
        known = {"sigma": NOISE * np.sqrt(np.mean(y**2)), "sigma_x": {"x0": 0.2}}
        X = X + random.normal(0, 0.2, X.shape)
    model, _ = product.fit(X, y, seed, known, prior=Hints(template="slope*x0 + level"))
    [slope] = (constant for constant in model.constants() if constant.name == "slope")
    return slope.low <= 2.3 <= slope.high, f"{slope.value:.5f} +/- {slope.standard_error:.5f}"


def cases(args: argparse.Namespace) -> list[tuple]:
    """Each is some flaws, a law, a number of rows and a seed."""
    singles, seeds = [(flaw,) for flaw in FLAWS], range(args.trials)
    axes = {
        "laws": (singles, LAWS, ROWS, args.seed),
        "pairs": (itertools.combinations(FLAWS[1:], 2), LAWS, ROWS, args.seed),
        "noise": (
            itertools.product(("normal", "skewed"), ("none", "copies", "weights")),
            ["noise"],
            NOISE_ROWS,
            seeds,
        ),
        "coverage": (
            [("none",), ("replicates",), ("drift",), ("errors in x",)],
            ["line"],
            (40, 200),
            seeds,
        ),
    }
    named = {" ".join(map(str, (*c[0], *c[1:]))): c for c in itertools.product(*axes[args.measure])}
    # With no law, a smooth error would itself be a true relation.
    named = {name: c for name, c in named.items() if c[1] != "noise" or "smooth error" not in c[0]}
    return [named[name] for name in selected(named, args)]


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add = parser.add_argument
    add("measure", nargs="?", choices=("laws", "pairs", "noise", "coverage"), default="laws")
    add("--trials", type=count, default=20, help="for noise and coverage (default: 20)")
    add_batch_options(parser)
    args = parser.parse_args(argv)
    todo, passes = cases(args), defaultdict(list)
    work = covered if args.measure == "coverage" else attempt
    for case, (passed, text) in zip(todo, run_all(work, todo, args.jobs), strict=True):
        passes[", ".join(case[0])].append(passed)
        if not passed and args.measure != "coverage":
            print(*case, text, flush=True)
    passes["all"] = [passed for each in passes.values() for passed in each]
    print_table(
        ["Flaws", "Fits", "Right"],
        [[name, len(each), f"{np.mean(each):.1%}"] for name, each in passes.items()],
    )


if __name__ == "__main__":
    main()
