"""Time to recovery: the first of a series of limits at which a fresh fit passes the judge."""

import argparse
from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from benchmarks import judge, product, suites
from benchmarks.method import Array

FIRST_LIMIT = 0.03


class Timing(NamedTuple):
    """An unsolved problem counts as twice the cap, on both clocks."""

    solved: bool
    limit: float
    wall: float
    """What the passing fit really took. It differs if the fit stopped early or overran."""


def add_cap_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cap", type=float, default=4.0, metavar="S", help="the last limit (4)")


def limits(cap: float) -> list[float]:
    """Rise from the first limit to the cap in equal ratios, as near to 2 as fits."""
    steps = max(round(np.log2(cap / FIRST_LIMIT)), 0)
    return sorted(np.geomspace(cap, FIRST_LIMIT, steps + 1).tolist())


def with_idle_columns(X: Array, idle: int, seed: int) -> tuple[Array, list[int]]:
    """Hide X's columns among shuffled copies of them, which only their bearing on y tells apart.

    Also return where each of X's columns went.
    """
    rng = np.random.default_rng([seed, idle])
    real = X.shape[1]
    places = sorted(rng.choice(real + idle, real, replace=False).tolist())
    wide = rng.permuted(X[:, np.arange(real + idle) % real], axis=0)
    wide[:, places] = X
    return wide, places


def time_to_recovery(
    problem: judge.Problem, seed: int, cap: float, idle: int = 0, **arguments: Any
) -> Timing:
    """Climb the limits, giving `arguments` to the estimator."""
    X, y = suites.training_rows(problem, 0.0, seed)
    X, places = with_idle_columns(X, idle, seed)
    original = {f"x{place}": sp.Symbol(f"x{k}") for k, place in enumerate(places)}
    for limit in limits(cap):
        model, seconds = product.fit(X, y, seed, max_time=limit, **arguments)
        found = model.formula_.to_sympy()
        if any(symbol.name not in original for symbol in found.free_symbols):
            continue
        renamed = found.xreplace({symbol: original[symbol.name] for symbol in found.free_symbols})
        if judge.recovered(problem, renamed):
            return Timing(True, limit, seconds["wall"])
    return Timing(False, 2 * cap, 2 * cap)


def describe(timing: Timing) -> str:
    return f"{timing.limit:.2g} s" if timing.solved else "unsolved"


def comparison_header(first: str, second: str) -> list[str]:
    """Name the cells of `comparison`."""
    solved = [f"Solved, {first}", f"Solved, {second}"]
    return [*solved, f"Time, {first}", f"Time, {second}", "Gain", "Gain in wall time"]


def comparison(pairs: Sequence[tuple[Timing, Timing]]) -> list[str]:
    """Set two ways of fitting side by side, by geometric means. A gain over 1 favours the first."""
    sides = list(zip(*pairs, strict=True))
    return [
        *(f"{sum(timing.solved for timing in side)} of {len(side)}" for side in sides),
        *(f"{geometric_mean(timing.limit for timing in side):.3f} s" for side in sides),
        f"{geometric_mean(second.limit / first.limit for first, second in pairs):.2f}x",
        f"{geometric_mean(second.wall / first.wall for first, second in pairs):.2f}x",
    ]
