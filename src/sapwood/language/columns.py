"""Which column of a table each variable reads."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from sapwood.language.nodes import Variable
from sapwood.language.printer import write
from sapwood.language.readings import Reading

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


def stand_ins(readings: Iterable[Reading], taken: Iterable[str]) -> dict[Reading, Variable]:
    """Name a plain variable for each reading, for code that knows only columns of numbers."""
    names, variables = set(taken), {}
    for reading in dict.fromkeys(readings):
        is_free = reading.kind == "number" and reading.name not in names
        name = reading.name if is_free else write([reading])
        while name in names:
            name += "'"
        names.add(name)
        variables[reading] = Variable(name)
    return variables
