"""From a file to the table that `fit` or `predict` needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.cli.header import Header, locate
from sapwood.cli.reader import TableFile
from sapwood.estimators.inputs import Table
from sapwood.language.formula import Formula


class Training(NamedTuple):
    """A file's usable rows."""

    table: Table
    row_numbers: list[int]
    """Where each stands in the file, counted from 1 below the header."""
    notes: list[str]
    """What was left out, a line for each reason."""


def read_training(
    path: Path,
    target: str,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
) -> Training:
    """Read the target and the input `columns`, by default all that are not in `ignore`."""
    file = TableFile(path, [target])
    header = file.header
    output = locate(header, target, path)
    left_out = {output, *_positions(header, ignore, path)}
    wanted = _positions(header, columns, path) or range(len(header.names))
    inputs = [i for i in wanted if i not in left_out and header.names[i]]
    if not inputs:
        raise ValueError(f"{path} has no column to predict {target!r} from. Give it at least one.")
    names = [header.names[i] for i in (*inputs, output)]
    [(commonest, count)] = Counter(names).most_common(1)
    if count > 1:
        raise ValueError(f"{path} has {count} columns named {commonest!r}. Rename all but one.")

    values = file.numbers([*inputs, output], decimal, optional=inputs)
    missing = np.isnan(values)
    usable = ~missing.any(axis=1)
    if not usable.any():
        raise ValueError(f"{path} has no usable rows: {_why_no_rows(missing, names)}.")

    notes = [
        f"Left out column {i + 1}, which has no name."
        for i in wanted
        if not header.names[i] and not file.is_empty(i)
    ]
    if header.rows_above:
        notes.append(f"Skipped what stands above the header, which starts {header.names[0]!r}.")
    if not usable.all():
        notes.append(
            f"Dropped {(~usable).sum():,} of {len(values):,} rows for empty cells, "
            f"most often in column {names[missing.sum(axis=0).argmax()]!r}."
        )
    X, y = values[usable, :-1], values[usable, -1]
    table = Table(X, y, np.ones(len(y)), tuple(names[:-1]), named=True, target=names[-1])
    return Training(table, (np.flatnonzero(usable) + 1).tolist(), notes)


def read_inputs(path: Path, formula: Formula, decimal: str | None = None) -> NDArray[np.float64]:
    """Read the formula's variables by name, in their order, with NaN for missing cells."""
    file = TableFile(path, formula.columns)
    positions = [locate(file.header, name, path, formula.columns) for name in formula.variables]
    return file.numbers(positions, decimal)


def _positions(header: Header, given: Sequence[str], path: Path) -> list[int]:
    """Locate an option's names. Commas separate them, unless the whole text names a column."""
    names = [
        name for text in given for name in ([text] if text in header.names else text.split(","))
    ]
    return list(dict.fromkeys(locate(header, name, path) for name in names))


def _why_no_rows(missing: NDArray[np.bool_], names: Sequence[str]) -> str:
    if not len(missing):
        return "there is nothing below the header. Add some rows"
    counts = missing.sum(axis=0)
    if counts[-1] == len(missing):
        return f"the target {names[-1]!r} is empty. Fill it in, or choose another --target"
    return (
        f"each has an empty cell, {counts.max():,} of {len(missing):,} in column "
        f"{names[counts.argmax()]!r}. Fill them in, or leave columns out with --ignore"
    )
