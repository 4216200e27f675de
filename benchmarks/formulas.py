"""CPU time of everything that is done to a formula, at several sizes and in several shapes.

python -m benchmarks.formulas [--sizes 100 1000 10000] [--only parse simplify] [--each]
"""

import argparse
import copy
import gc
import json
import pickle
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sapwood
from benchmarks.common import ROOT
from sapwood import Formula
from sapwood.language.export.symbolic import to_sympy_text
from sapwood.language.intervals import bounds, is_regular
from sapwood.language.proofs import is_monotone
from sapwood.language.units.inference import with_units
from sapwood.language.units.unit import read_unit

ROWS = 100
HOST = ROOT / "tests/released/models/regressor_v1.json"


def _terms(count: int) -> list[str]:
    numbers = random.Random(0)
    return [f"{numbers.uniform(0.5, 1.5)}*x{k}" for k in range(count)]


def _bushy(parts: list[str], level: int = 0) -> str:
    if len(parts) == 1:
        return parts[0]
    half, sign = len(parts) // 2, "+*+/"[level % 4]
    return f"({_bushy(parts[:half], level + 1)} {sign} {_bushy(parts[half:], level + 1)})"


def _nested(openings: list[str]) -> str:
    return "".join(openings) + "x0" + ")" * len(openings)


SHAPES: dict[str, Callable[[int], str]] = {
    "sum, left": lambda n: " + ".join(_terms(n // 4)),
    "sum, right": lambda n: _nested([f"{term} - (" for term in _terms(n // 4)]),
    "product, left": lambda n: "*".join(f"x{k}" for k in range(n // 2)),
    "product, right": lambda n: _nested([f"x{k}/(" for k in range(n // 2)]),
    "balanced": lambda n: _bushy(_terms(n // 4)),
    "calls": lambda n: _nested([("sin(", "atan(", "tanh(")[k % 3] for k in range(n - 1)]),
    "Horner": lambda n: _nested([f"{1 / (k + 2)} + x0*(" for k in range(n // 4)]),
    "fraction": lambda n: _nested([f"x{k % 5}/(1 + " for k in range(n // 4)]),
    "sum of calls": lambda n: " + ".join(f"sin({term})" for term in _terms(n // 5)),
    "sum of cases": lambda n: " - ".join(f"pdiv(x{k} > 1, x0 + {k})" for k in range(n // 8)),
    "cases": lambda n: _nested([f"if(x0 > {k}, x1, " for k in range(n // 5)]),
    "protected": lambda n: _nested([f"pdiv(x{k % 5}, 2 + " for k in range(n // 4)]),
}
"""For each shape, the text of a formula of about so many nodes."""


def model_with(formula: Formula, path: Path) -> Path:
    """Write a saved model that holds the formula."""
    model = json.loads(HOST.read_bytes())
    model["encoding"] |= {
        "columns": formula.columns,
        "kinds": dict.fromkeys(formula.columns, "number"),
        "inputs": dict.fromkeys(formula.columns, 1.0),
    }
    entry = {"size": formula.size, "loss": 0.0, "test_loss": None, "formula": str(formula)}
    model["results"][0] |= {"front": [entry], "chosen_size": formula.size}
    model["results"][0]["selected_size"] = formula.size
    path.write_text(json.dumps(model), encoding="utf-8")
    return path


def actions(text: str, folder: Path) -> dict[str, Callable[[], Any]]:
    """Return each thing to time, on a formula that has not been used before."""
    f, twin = Formula.parse(text), Formula.parse(text)
    X, box = np.full((ROWS, len(f.columns)), 0.9), dict.fromkeys(f.columns, (0.9, 1.0))
    metre, path = read_unit("m"), model_with(twin, folder / "model.json")
    return {
        "parse": partial(Formula.parse, text),
        "print": partial(str, f),
        "equality": lambda: f == twin,
        "hash": partial(hash, f),
        "pickle": lambda: pickle.loads(pickle.dumps(f)),
        "deepcopy": partial(copy.deepcopy, f),
        "call": partial(f, X),
        "simplify": f.simplify,
        "bounds": lambda: (bounds(f, box), is_regular(f, box)),
        "monotone": partial(is_monotone, f, box, "x0", True),
        "units": partial(with_units, f, dict.fromkeys(f.columns, metre), read_unit("s")),
        "load, save": lambda: sapwood.load(path).save(path),
        **{to: getattr(f, f"to_{to}") for to in ("python", "c", "sql", "excel", "latex", "sympy")},
        "sympy text": partial(to_sympy_text, f),
    }


def milliseconds(action: Callable[[], Any]) -> tuple[float, bool]:
    """Return the CPU time, and whether the action ended in a refusal."""
    started, refused = time.process_time(), False
    try:
        action()
    except ValueError:
        refused = True
    return 1e3 * (time.process_time() - started), refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 10_000])
    parser.add_argument("--only", nargs="+", help="the names of some rows")
    parser.add_argument("--each", action="store_true", help="a row for each shape, not the slowest")
    options = parser.parse_args()
    rows: dict[str, dict[int, list[tuple[float, bool]]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for text_of in SHAPES.values():
            for action in actions(text_of(10), Path(folder)).values():
                action()  # Imports and compiling are not counted.
        gc.freeze()  # Nor are the collector's passes over what was imported.
        for shape, text_of in SHAPES.items():
            for size in options.sizes:
                for name, action in actions(text_of(size), Path(folder)).items():
                    if name in (options.only or [name]):
                        row = rows.setdefault(f"{name}: {shape}" if options.each else name, {})
                        row.setdefault(size, []).append(milliseconds(action))
    print("| Milliseconds |", " | ".join(f"{size:,} nodes" for size in options.sizes), "|")
    print("|---" * (1 + len(options.sizes)) + "|")
    for name in sorted(rows) if options.each else rows:
        print(f"| {name} |", " | ".join(map(_cell, rows[name].values())), "|")


def _cell(runs: list[tuple[float, bool]]) -> str:
    refusals = sum(refused for _, refused in runs)
    return f"{float(f'{max(runs)[0]:.2g}'):,g}" + f" ({refusals} refused)" * (refusals > 0)


if __name__ == "__main__":
    main()
