"""Reading the arrays and frames that users pass to an estimator."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from sapwood.estimators.frames import Frame, default_names
from sapwood.estimators.table import Examples, Target, equal_weights
from sapwood.language.cells import as_array

# The types of columns, as pandas and polars print them.
_CATEGORICAL_TYPES = ("category", "Categorical", "Enum")
_NUMBER_TYPE = re.compile(r"(?i)(float|u?int)\d+")
_UNREAD = np.empty(0)


def read_frame(X: Any, unused: Container[int] = ()) -> Frame:
    """Return the columns of a pandas or polars frame, or of anything like a 2-D array.

    A frame's numeric columns at the positions in `unused` are left empty, which saves time.
    """
    if not _is_frame(X):
        X = as_array(X) if isinstance(X, list | tuple) else X
        matrix = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        columns = dict(zip(default_names(matrix.shape[1]), matrix.T, strict=True))
        return Frame(columns, len(matrix), named=False, matrix=matrix)
    labels = _labels(X)
    if not (labels and len(X)):
        raise ValueError(f"X has the shape {X.shape}. Give it at least one row and one column.")
    named = all(isinstance(label, str) for label in labels)
    if not named and any(isinstance(label, str) for label in labels):
        raise TypeError("Only some columns of X are named by text. Use X.rename(columns=str).")
    names = list(map(str, labels)) if named else default_names(len(labels))
    columns, categorical = {}, set[str]()
    for dtype, places in _places_by_type(X):
        is_number = _NUMBER_TYPE.fullmatch(str(dtype))
        read = [place for place in places if not (is_number and place in unused)]
        columns |= {names[place]: as_array(X[labels[place]]) for place in read}
        if str(dtype).startswith(_CATEGORICAL_TYPES):
            categorical.update(names[place] for place in places)
    return Frame(dict.fromkeys(names, _UNREAD) | columns, len(X), named, frozenset(categorical))


def _places_by_type(frame: Any) -> Iterator[tuple[Any, list[int]]]:
    """Each run of columns of one type. To print the type of every column would be slow."""
    types = list(frame.dtypes)
    for dtype, places in groupby(range(len(types)), types.__getitem__):
        yield dtype, list(places)


def read_examples(X: Any, y: Any) -> Examples:
    """Return the columns of `X`, and a target for each column of `y`."""
    frame = read_frame(X)
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if _is_frame(y):
        names = [n if isinstance(n, str) else f"y{k}" for k, n in enumerate(_labels(y))]
        columns = [as_array(y[label]) for label in _labels(y)]
    else:
        values = np.asarray(y)
        if values.dtype.kind == "U" and not isinstance(y, np.ndarray) and "nan" in values:
            values = as_array(y)  # NumPy has turned an empty cell into a word.
        if values.ndim not in (1, 2) or values.dtype.kind == "c":
            check_array(y, dtype=None, input_name="y")  # Says what is wrong, in the usual words.
        columns = [values] if values.ndim == 1 else list(values.T)
        names = [target_name(y)] if len(columns) == 1 else [f"y{k}" for k in range(len(columns))]
    if not columns or len(columns[0]) != frame.rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: y has the shape {np.shape(y)}. "
            f"Give it a value for each of the {frame.rows} rows of X."
        )
    return Examples(frame, tuple(map(Target, names, columns)))


def read_test(test: Any, examples: Examples) -> Examples:
    """Return the rows of `fit`'s argument `test`, which must have the columns of `examples`."""
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise ValueError("test must be a pair. Give test=(X_test, y_test).")
    rows = read_examples(*test[:2])
    if list(rows.frame.columns) != list(examples.frame.columns):
        raise ValueError("The test set's columns differ from those of X. Give it the same.")
    return rows


def target_name(y: Any) -> str:
    """Return the name of a pandas or polars series, or else "y"."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def read_weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    """Return one weight for each row."""
    if sample_weight is None:
        return equal_weights(rows)
    weight = np.asarray(sample_weight, dtype=np.float64)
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


def read_sigma(sigma: Any, rows: int) -> NDArray[np.float64]:
    """Return one error bar for each row."""
    try:
        return np.broadcast_to(np.asarray(sigma, dtype=np.float64), rows)
    except (TypeError, ValueError):
        raise ValueError(f"sigma must be one number, or one for each of the {rows} rows.") from None


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _labels(frame: Any) -> list[Any]:
    labels = list(frame.columns)
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {label!r}. Give each its own name.")
    return labels
