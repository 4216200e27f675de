"""Which column of a table each variable reads."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_NUMBERED = re.compile(r"x(0|[1-9][0-9]{0,5})")  # from x1000000 on, a name like any other


def default_columns(variables: Sequence[str]) -> tuple[str, ...]:
    """Make `xk` column k, and put the other names after those, in their order."""
    numbers = [int(match[1]) for name in variables if (match := _NUMBERED.fullmatch(name))]
    numbered = [f"x{k}" for k in range(max(numbers, default=-1) + 1)]
    return tuple(dict.fromkeys([*numbered, *variables]))


def checked_columns(columns: Iterable[str], variables: Sequence[str]) -> tuple[str, ...]:
    """Return `columns` as a tuple, if they are distinct and include every variable."""
    if isinstance(columns, str):
        raise TypeError(f"columns must be a sequence of names, not the one text {columns!r}.")
    names = tuple(columns)
    distinct = set(names)
    if len(distinct) < len(names):
        raise ValueError(f"columns names {Counter(names).most_common(1)[0][0]!r} more than once.")
    for name in variables:
        if name not in distinct:
            raise ValueError(f"The formula uses {name!r}, which is not among its columns.")
    return names


def gather(table: Any, columns: Sequence[str], variables: Sequence[str]) -> NDArray[np.float64]:
    """Return the values of `variables`, one column each.

    A frame or a mapping is read by name. An array's columns are taken to be `columns`.
    """
    import numpy as np

    labels = list(table if isinstance(table, Mapping) else getattr(table, "columns", ()))
    if any(isinstance(label, str) for label in labels):
        counts = Counter(labels)
        for name in variables:
            if counts[name] != 1:
                raise ValueError(f"X needs one column named {name!r}, and has {counts[name]}.")
        keys: Sequence[Any] = variables
        rows = len(table[labels[0]])
    else:
        array = np.asarray(table)
        if array.ndim != 2:
            raise ValueError(
                f"X must have rows and columns, but its shape is {array.shape}. "
                "Use X.reshape(-1, 1) for one column or X.reshape(1, -1) for one row."
            )
        positions = {name: position for position, name in enumerate(columns)}
        keys = [positions[name] for name in variables]
        rows, width = array.shape
        for name, position in zip(variables, keys, strict=True):
            if position >= width:
                raise ValueError(
                    f"{name!r} is column {position}, counting from 0, but X has {width} columns."
                )
        table = array.T
    values = np.empty((rows, len(variables)), order="F")
    for position, (name, key) in enumerate(zip(variables, keys, strict=True)):
        try:
            values[:, position] = np.asarray(table[key], dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name!r} must hold {rows} numbers: {error}") from None
    return values
