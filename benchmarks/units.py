"""The units of the Feynman problems, as a user would state them."""

import csv
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from benchmarks import judge
from benchmarks.common import data_folder

# The table's base units, by their column in it.
BASES = {"m": "m", "s": "s", "kg": "kg", "T": "K", "V": "V"}


def feynman_units(problem: judge.Problem, data: Path | None) -> dict[str, Any]:
    """Return the arguments of `fit`. The table does not name targets, so their units follow from
    the laws. A few laws do not agree with the table, which gives a name one unit throughout."""
    variables, powers = _tables(data_folder(data, "equations"))
    units = [powers[name] for name in variables[problem.name]]
    target = _powers_of(problem.truth, dict(zip(problem.symbols, units, strict=True)))
    return {"units": list(map(_text, units)), "target_unit": _text(target)}


@cache
def _tables(folder: Path) -> tuple[dict[str, list[str]], dict[str, NDArray[np.float64]]]:
    def rows(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines()))

    variables = {
        row["name"]: [each.split(":")[0] for each in row["variables"].split(";")]
        for row in rows("feynman.csv")
    }
    powers = {
        row["Variable"]: np.array([float(row[base]) for base in BASES])
        for row in rows("feynman_units.csv")
        if row["Variable"]
    }
    return variables, powers


def _powers_of(law: sp.Expr, units: dict[sp.Symbol, NDArray[np.float64]]) -> NDArray[np.float64]:
    """A sum has the unit of its first term, and a function gives a pure number."""
    if law.is_Add:
        return _powers_of(law.args[0], units)
    if law.is_Mul:
        return np.sum([_powers_of(factor, units) for factor in law.args], axis=0)
    if law.is_Pow and law.exp.is_number:
        return float(law.exp) * _powers_of(law.base, units)
    return units.get(law, np.zeros(len(BASES)))


def _text(powers: NDArray[np.float64]) -> str:
    pairs = zip(BASES.values(), powers, strict=True)
    return "*".join(f"{base}^{power:g}" for base, power in pairs if power)
