"""The suites of known formulas, as the judge's problems."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from benchmarks import judge
from benchmarks.common import data_folder

PUBLISHED = ("feynman", "srsd", "strogatz")
HALVED = ("livermore2", "phybench", "classic")
"""Published too. Tune on NAME, which is every second formula, and report NAME_check, the rest."""
OWN = ("textbook", "textbook_check")
LAWS = Path(__file__).parent / "laws"

# The judge's thresholds assume these sizes.
CLEAN_ROWS = 300
NOISY_ROWS = 1000


def add_suite_option(parser: argparse.ArgumentParser, default: str) -> None:
    choices = (*PUBLISHED, *(name + half for name in HALVED for half in ("", "_check")), *OWN)
    parser.add_argument("--suite", choices=choices, default=default, help=f"default: {default}")


@cache
def problems(suite: str, data: Path | None = None) -> dict[str, judge.Problem]:
    """Return a published suite or a table in laws/, by problem name."""
    whole = suite.removesuffix("_check")
    if published := whole in PUBLISHED + HALVED:
        judge.DATA = data_folder(data, "equations").parent
    found = list(judge.problems(whole if published else LAWS / f"{suite}.csv"))
    chosen = found[suite != whole :: 2] if whole in HALVED else found
    return {problem.name: problem for problem in chosen}


def training_rows(
    problem: judge.Problem, noise: float, seed: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return problem.training(NOISY_ROWS if noise else CLEAN_ROWS, noise, seed)


def brief(expression: sp.Expr) -> str:
    """Print a formula with constants short enough to read."""
    return str(expression.xreplace({c: sp.Float(c, 7) for c in expression.atoms(sp.Float)}))
