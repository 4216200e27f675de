"""Whole fits of every kind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import sapwood
from benchmarks.features.inputs import SHAPES, inputs_of, table, table_file
from benchmarks.features.timing import Bench, print_header
from sapwood import (
    Constraints,
    Dynamics,
    Forecaster,
    Hints,
    Invariant,
    SymbolicClassifier,
    SymbolicTransformer,
)

TARGETS = {100: 3, 10_000: 15}
"""Seconds for a fit with the default algorithm and no limit."""
SMALL, _, TENFOLD = SHAPES
# At ten times the size a search is cut short. The time beyond this limit is then what the rows cost
# around it: reading, encoding, refitting and measuring.
TENFOLD_SECONDS = 0.5
_WITHOUT_INPUTS = (Forecaster, Dynamics, Invariant)


class Fit(NamedTuple):
    """One fit, as the API and as the command ask for it."""

    target: str
    flags: Sequence[str] = ()
    estimator: Any = sapwood.SymbolicRegressor
    arguments: Mapping[str, Any] = {}
    fit_arguments: Mapping[str, Any] = {}
    more_inputs: Sequence[str] = ()

    def file(self, bench: Bench, rows: int) -> Path:
        """Write the table for the command. Without inputs, it has only the target's columns."""
        has_inputs = self.estimator not in _WITHOUT_INPUTS
        times = ["t"] * (self.estimator is Dynamics)
        columns = () if has_inputs else (*times, *self.target.split(","))
        return table_file(rows, bench.seed, bench.folder, columns)

    def call(self, frame: pd.DataFrame, **settings: Any) -> object:
        model = self.estimator(**self.arguments, **settings)
        if self.estimator is Forecaster:
            return model.fit(frame[self.target])
        if self.estimator in _WITHOUT_INPUTS:
            times = [frame["t"]] * (self.estimator is Dynamics)
            return model.fit(frame[self.target.split(",")], *times)
        X, y = frame[[*inputs_of(frame), *self.more_inputs]], frame[self.target.split(",")]
        return model.fit(X, y.squeeze(), **self.fit_arguments)

    def command(self, frame: pd.DataFrame) -> list[str]:
        if self.estimator is Forecaster:
            return ["forecast", "--target", self.target]
        if self.estimator in _WITHOUT_INPUTS:
            return [self.estimator.__name__.lower(), *self.flags]
        columns = ",".join(
            [*inputs_of(frame), *(n for n in self.more_inputs if n not in self.flags)]
        )
        return ["fit", "--target", self.target, "--columns", columns, *self.flags]


_TEMPLATE, _KNOWN = "f(x0, x1)/(k + x2)", "a*x0*x1^b/(k + x2)"
FITS = {
    "Regression": Fit("y"),
    "A short law": Fit("law"),
    "Categories, dates, gaps": Fit("decay", more_inputs=["kind", "day", "patchy"]),
    "Two targets": Fit("y,law"),
    "Two classes": Fit("two", estimator=SymbolicClassifier),
    "Three classes": Fit("three", estimator=SymbolicClassifier),
    "Transformer": Fit("law", ["--features", "3"], SymbolicTransformer),
    "Forecasting": Fit("series", estimator=Forecaster),
    "Units": Fit(
        "law",
        ["--units", "x0=kg,x1=m/s", "--target-unit", "J"],
        fit_arguments={"units": {"x0": "kg", "x1": "m/s"}, "target_unit": "J"},
    ),
    "Template": Fit(
        "law", ["--template", _TEMPLATE], arguments={"prior": Hints(template=_TEMPLATE)}
    ),
    "Known model": Fit("law", ["--template", _KNOWN], arguments={"prior": Hints(template=_KNOWN)}),
    "Tolerance": Fit("y", ["--tolerance", "2.5"], arguments={"tolerance": 2.5}),
    "Dynamics": Fit("u,v", ["--along", "t"], Dynamics),
    "Invariant": Fit("p,q", estimator=Invariant),
    "Groups": Fit(
        "decay", ["--groups", "kind"], fit_arguments={"groups": "kind"}, more_inputs=["kind"]
    ),
    "Huber's loss": Fit("decay", ["--loss", "huber"], arguments={"loss": "huber"}),
    "Constraints": Fit(
        "law",
        ["--rising", "x0", "--bounds", "0:"],
        arguments={"constraints": Constraints(rising="x0", bounds=(0, None))},
    ),
    **{
        name.upper(): Fit("y", ["--algorithm", name], arguments={"algorithm": name})
        for name in ("pipe", "boap", "gp")
    },
}


def measure(bench: Bench) -> None:
    """Print a line for each kind of fit."""
    lengths, header = bench.lengths(SHAPES), ["Fit, s"]
    for rows in lengths:
        aim = f"target {TARGETS[rows]}" if rows in TARGETS else f"limited to {TENFOLD_SECONDS}"
        header += [f"{rows:,} x {SHAPES[rows]}, {aim}: API", "command"]
    print_line = print_header(header)
    for name in filter(bench.wants, FITS):
        largest = table(max(lengths, default=SMALL), bench.seed)
        FITS[name].call(largest, max_evaluations=1)  # loads the kernels
        print_line([name, *(cell for rows in lengths for cell in _cells(bench, name, rows))])
    if bench.wants("evolve"):
        _evolve(table(SMALL, bench.seed), max_evaluations=2000)
        print_line(["`evolve`", *(cell for rows in lengths for cell in _evolved(bench, rows))])


def _cells(bench: Bench, name: str, rows: int) -> list[str]:
    fit, frame = FITS[name], table(rows, bench.seed)
    target = None if "algorithm" in fit.arguments else TARGETS.get(rows)
    limit = TENFOLD_SECONDS if rows == TENFOLD else None
    call = bench.call(lambda: fit.call(frame, random_state=bench.seed, max_time=limit))
    path, flags = fit.file(bench, rows), ["--time", limit] if limit else []
    command = bench.command(*fit.command(frame), path, "--seed", bench.seed, *flags)
    return [bench.judged(call, target), bench.judged(command, target)]


def _evolved(bench: Bench, rows: int) -> list[str]:
    frame, limit = table(rows, bench.seed), TENFOLD_SECONDS if rows == TENFOLD else None
    seconds = bench.call(lambda: _evolve(frame, random_state=bench.seed, max_time=limit))
    return [bench.judged(seconds, None), ""]


def _evolve(frame: pd.DataFrame, **settings: Any) -> object:
    X, y = frame[inputs_of(frame)].to_numpy(), frame["y"].to_numpy()
    with np.errstate(all="ignore"):
        return sapwood.evolve(lambda f: np.abs(f(X) - y).mean(), variables=X.shape[1], **settings)
