"""Checks on the arrays and frames that users pass, with errors that name the column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Table(NamedTuple):
    """Finite float64 observations. Weights are not negative, and not all zero."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    weight: NDArray[np.float64]
    columns: tuple[str, ...]
    named: bool
    target: str


def default_names(count: int) -> tuple[str, ...]:
    """Return the names of an array's columns."""
    return tuple(f"x{index}" for index in range(count))


def check_numeric(X: Any) -> None:
    """Refuse a table with a column of text or dates, or with two columns of one name."""
    for name, values in _columns(X):
        fix = "Encode it as numbers, or leave it out."
        if values.dtype.kind in "mM":
            raise ValueError(f"Column {name!r} holds dates or durations. {fix}")
        if values.dtype.kind in "OSUT":
            try:
                values.astype(np.float64)
            except (TypeError, ValueError) as error:
                raise type(error)(f"Column {name!r} is not numeric ({error}). {fix}") from None


def check_finite(X: NDArray[np.float64], columns: Sequence[str]) -> None:
    """Refuse missing and infinite cells."""
    finite = np.isfinite(X)
    if not finite.all():
        row, column = divmod(int(finite.argmin()), X.shape[1])
        what = "a missing value (NaN)" if np.isnan(X[row, column]) else "an infinity"
        raise ValueError(
            f"Column {columns[column]!r} has {what} in row {row}. Drop such rows, or fill them in."
        )


def check_target(y: Any, name: str) -> NDArray[np.float64]:
    """Return the target as finite numbers."""
    if y.dtype.kind in "mM":
        raise ValueError(f"The target {name!r} holds dates or durations. Convert it to numbers.")
    try:
        numbers = y.astype(np.float64, copy=False)
    except ValueError as error:
        raise ValueError(f"The target {name!r} must be numeric ({error}).") from None
    check_finite(numbers[:, np.newaxis], [name])
    return numbers


def check_weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    """Return one weight for each row."""
    weight = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weight.ndim == 0:
        weight = np.full(rows, weight)
    if weight.shape != (rows,):
        raise ValueError(
            f"sample_weight has shape {weight.shape}. Give one weight for each of the {rows} rows."
        )
    valid = np.isfinite(weight) & (weight >= 0)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(f"sample_weight is {weight[row]} in row {row}. Use finite weights >= 0.")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row. Give some rows a weight above zero.")
    return weight


def _columns(X: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the columns of a pandas or polars frame, or of a 2-D array."""
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        for name, count in Counter(X.columns).items():
            if count > 1:
                raise ValueError(f"{count} columns are named {name!r}. Give each its own name.")
            yield name, np.asarray(X[name])
    elif isinstance(X, np.ndarray) and X.ndim == 2:
        yield from zip(default_names(X.shape[1]), X.T, strict=True)
