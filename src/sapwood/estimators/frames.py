"""A user's table as it comes, and what each of its columns holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.language import cells

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d.*)?$")
NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
# Words among numbers are slips, not categories, if they fill at most this share of the cells,
STRAY_SHARE = 0.1
# or if they are this few, such as "<LOD", among more different numbers than categories would have.
FEW_WORDS, MANY_NUMBERS = 5, 20


class Frame(NamedTuple):
    """Named columns of any type, from an array, a data frame or a file."""

    columns: dict[str, NDArray[Any]]
    rows: int
    named: bool = True
    """Whether the names are the user's own, rather than x0, x1 and so on."""
    categorical: frozenset[str] = frozenset()
    """The columns that are known to hold categories, even if those look like numbers."""
    matrix: NDArray[Any] | None = None
    """The array whose columns these are, if there is one. It may save a copy."""


def default_names(count: int) -> tuple[str, ...]:
    """Return the names of an array's columns."""
    return tuple(f"x{index}" for index in range(count))


def finite_matrix(frame: Frame) -> NDArray[Any] | None:
    """Return the columns as one array of finite floats, if that takes no copy.

    Reading it once in its own order is many times faster than reading each of its columns.
    """
    matrix = _underlying(list(frame.columns.values())) if frame.matrix is None else frame.matrix
    if matrix is None or matrix.dtype not in (np.float32, np.float64):
        return None
    return matrix if np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all() else None


def _underlying(columns: list[NDArray[Any]]) -> NDArray[Any] | None:
    """The array of which these are evenly spaced views, as in most pandas frames of floats."""
    if len({(id(column.base), column.dtype, column.strides) for column in columns}) != 1:
        return None
    first, spacings = columns[0], {*np.diff([column.ctypes.data for column in columns]).tolist()}
    if first.base is None or first.dtype.kind != "f" or len(spacings) != 1:
        return None
    shape, strides = (len(first), len(columns)), (*first.strides, *spacings)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def kind_of(name: str, values: NDArray[Any], categorical: bool = False) -> str:
    """Return "number", "text" or "date". Text that spells numbers or ISO dates counts as those."""
    if categorical and cells.are_long_codes(values[~cells.empty(values)]):
        return "text"
    if values.dtype.kind in "biufm":
        return "number"
    if values.dtype.kind == "M":
        return "date"
    if values.dtype.kind == "c":
        raise ValueError(f"Column {name!r} holds {values.dtype}. Convert it to real numbers.")
    filled = values[~cells.empty(values)].tolist()
    kinds = {_kind_of_type(name, each) for each in set(map(type, filled))}
    if "text" not in kinds and len(kinds) < 2:
        return kinds.pop() if kinds else "number"
    if categorical:
        return "text"
    counts = Counter(map(str, filled))
    for kind, pattern in (("date", ISO_DATE.match), ("number", NUMBER.fullmatch)):
        words = [text for text in counts if not pattern(text)]
        if not words:
            return kind
        if are_strays(sum(map(counts.__getitem__, words)), len(filled), len(words), len(counts)):
            row = [str(cell) for cell in values.tolist()].index(words[0])
            raise ValueError(
                f"Column {name!r} holds {cells.PLURALS[kind]}, but row {row} has {words[0]!r}. "
                "Correct or empty the cell, or make the column categorical."
            )
    return "text"


def are_strays(words: int, filled: int, different_words: int, different: int) -> bool:
    """Return whether this many of a column's filled cells are slips among its numbers or dates."""
    if words == filled:
        return False
    if words <= max(1, STRAY_SHARE * filled):
        return True
    return different_words <= FEW_WORDS and different - different_words > MANY_NUMBERS


def converted(
    name: str, values: NDArray[Any], kind: str, labels: Collection[Any] = ()
) -> NDArray[Any]:
    """Return a column as float64 numbers, as strings or as moments. It may not hold an infinity."""
    try:
        result = cells.convert(values, kind, labels)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {name!r} must hold {cells.PLURALS[kind]}, as in the rows that are fitted, "
            f"but {str(error).rstrip('.')}. Correct it, or fit again."
        ) from None
    if kind == "number" and (infinite := np.isinf(result)).any():
        raise ValueError(
            f"Column {name!r} has an infinity in row {infinite.argmax()}. "
            "Drop the row, or empty the cell."
        )
    return result


def listed(names: Iterable[str], most: int = 6) -> str:
    """Quote some names for a message."""
    quoted = list(map(repr, names))
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def _kind_of_type(name: str, cell_type: type) -> str:
    if issubclass(cell_type, str):
        return "text"
    if issubclass(cell_type, date | np.datetime64):
        return "date"
    if (
        issubclass(cell_type, Real | Decimal | np.bool_ | timedelta)
        and cell_type is not np.timedelta64
    ):
        return "number"
    raise TypeError(
        f"Column {name!r} has a cell of type {cell_type.__name__}. Each cell of this argument "
        "must be a string, a date or a number: convert the column, or leave it out."
    )
