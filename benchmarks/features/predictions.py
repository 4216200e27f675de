"""`predict` and its kin, against the NumPy code that the same model exports."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.features.inputs import inputs_of, numbers, table
from benchmarks.features.timing import Bench, print_header
from sapwood import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer

LENGTHS = (1, 100, 10_000, 1_000_000)
FACTOR, ALLOWANCE_MS = 2, 1
FITTED_ROWS, EVALUATIONS = 1_000, 300_000
WIDE, MOST_CELLS = 500, 20_000_000
SHORT = 6  # nodes

LAYOUTS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "float32": lambda frame: np.ascontiguousarray(frame, np.float32),
    "pandas": lambda frame: frame,
    "pandas categories": lambda frame: frame.astype({"kind": "category"}),
    "polars": lambda frame: pl.DataFrame({name: frame[name].to_numpy() for name in frame}),
}
_USUAL = ("C order", "Fortran order", "pandas", "polars")


class Case(NamedTuple):
    """A method of a model, which is fitted to rows like those that it is timed on."""

    X: pd.DataFrame
    y: Any
    layouts: tuple[str, ...] = ("C order", "pandas")
    estimator: Any = SymbolicRegressor
    method: str = "predict"
    short: bool = False


def measure(bench: Bench) -> None:
    """Print a line for each kind of model and of table."""
    lengths = bench.lengths(LENGTHS)
    header = (f"{rows:,} row" + "s" * (rows > 1) for rows in lengths)
    print_line = print_header(["Prediction, ms (target)", *header])
    for name, case in _cases(bench.seed).items():
        for layout in case.layouts:
            if bench.wants(line := f"{name}, {layout}"):
                print_line([line, *_cells(bench, case, LAYOUTS[layout], lengths)])


def _cases(seed: int) -> dict[str, Case]:
    frame, wide = table(FITTED_ROWS, seed), numbers(FITTED_ROWS, WIDE, seed)
    X, y, mixed = frame[inputs_of(frame)], frame["y"], frame[["x0", "x2", "kind"]]
    return {
        "Short formula": Case(X, y, (*_USUAL, "float32"), short=True),
        "Long formula": Case(X, y, _USUAL),
        f"{WIDE} columns": Case(wide[inputs_of(wide)], wide["y"], _USUAL, short=True),
        "Text column": Case(mixed, frame["decay"], ("pandas", "pandas categories", "polars")),
        "Two targets": Case(X, frame[["y", "law"]], ("C order",)),
        "Transformer": Case(X, y, estimator=SymbolicTransformer, method="transform"),
        "Two classes": Case(X, frame["two"], estimator=SymbolicClassifier),
        "Two probabilities": Case(X, frame["two"], _USUAL[:2], SymbolicClassifier, "predict_proba"),
        "Three classes": Case(X, frame["three"], ("pandas",), SymbolicClassifier),
        "Three probabilities": Case(
            X, frame["three"], ("pandas",), SymbolicClassifier, "predict_proba"
        ),
    }


def _cells(bench: Bench, case: Case, lay_out: Any, lengths: list[int]) -> Iterator[str]:
    model = case.estimator(max_evaluations=EVALUATIONS, random_state=bench.seed)
    model.fit(lay_out(case.X), case.y)
    if case.short:
        model.select(size=max(entry.size for entry in model.front_ if entry.size <= SHORT))
    exported: dict[str, Any] = {}
    exec(model.export("python", fill=False), exported)
    for rows in lengths:
        if rows * case.X.shape[1] > MOST_CELLS:
            yield ""
            continue
        X = lay_out(case.X.iloc[np.arange(rows) % FITTED_ROWS].reset_index(drop=True))
        yield _cell(bench, getattr(model, case.method), exported["formula"], X)


def _cell(bench: Bench, predict: Any, exported: Any, X: Any) -> str:
    """The exported code takes only an array, and is not charged for making one."""
    array = X if isinstance(X, np.ndarray) else X.to_numpy()
    target = FACTOR * 1e3 * bench.call(lambda: exported(array)) + ALLOWANCE_MS
    return f"{bench.judged(1e3 * bench.call(lambda: predict(X)), target)} ({target:.1f})"
