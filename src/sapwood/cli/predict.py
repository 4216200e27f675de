"""`sapwood predict`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from sapwood.cli.console import DecimalOption, FileArgument, ModelArgument, SizeOption, tell


def predict(
    model: ModelArgument,
    file: FileArgument,
    size: SizeOption = None,
    decimal: DecimalOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write to this file instead of printing.")
    ] = None,
) -> None:
    """Print a model's prediction for each row of a table, as CSV.

    Columns are matched by name. A row that lacks a value which the formula needs gets nan.
    """
    import numpy as np

    from sapwood.cli.tables import read_inputs
    from sapwood.estimators.files import check_writable, write_atomically
    from sapwood.estimators.saved import read_formula

    formula = read_formula(model, size)
    if out:
        check_writable(out, inputs=[model, file])
    X = read_inputs(file, formula, decimal and decimal.mark)
    values = formula.with_columns(formula.variables)(X)
    incomplete = np.isnan(X).any(axis=1)
    values[incomplete] = np.nan  # A comparison would otherwise turn a missing cell into 0.

    text = "\n".join(["prediction", *map(repr, values.tolist()), ""])
    if out:
        write_atomically(out, text)
    else:
        sys.stdout.write(text)
    for rows, cause in (
        (incomplete, "a cell that the formula needs is empty"),
        (~np.isfinite(values) & ~incomplete, "the formula is undefined or infinite"),
    ):
        if rows.any():
            tell(f"In {rows.sum():,} of {len(X):,} rows {cause}; see row {rows.argmax() + 1}.")
