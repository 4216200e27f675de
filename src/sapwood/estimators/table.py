"""What every kind of fit starts from: inputs as finite numbers, targets, and weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.columns import offer_of
from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import Frame, converted, finite_matrix, kind_of, listed
from sapwood.language import cells
from sapwood.language.formula import Formula, Variable

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


class Target(NamedTuple):
    """A column to predict, as it came: numbers or labels, perhaps with empty cells."""

    name: str
    values: NDArray[Any]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Marks the rows that have a value."""
        return ~cells.empty(self.values)

    def numbers(self) -> NDArray[np.float64]:
        """Return the values as finite numbers, with NaN for empty cells."""
        try:
            numbers = cells.as_numbers(self.values)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The target {self.name!r} must be numeric ({error}). "
                "Convert it to numbers, or use SymbolicClassifier for labels."
            ) from None
        return converted(self.name, numbers, "number")


class Examples(NamedTuple):
    """Rows as the user gave them, and all that was said of them."""

    frame: Frame
    targets: tuple[Target, ...]
    weight: NDArray[np.float64] | None = None
    groups: Target | None = None
    sigma: NDArray[np.float64] | None = None
    input_errors: Mapping[str, NDArray[np.float64]] = {}
    units: Any = None
    target_unit: Any = None
    keep: Collection[str] = ()
    """The columns that were asked for by name, and are never dropped."""
    notes: tuple[str, ...] = ()
    first_row: int = 0
    """The number by which the user knows the first row."""


class Table(NamedTuple):
    """All of the user's rows, in the user's order. A row that takes no part has the weight 0."""

    X: NDArray[np.floating[Any]]
    """A finite column for each of the encoding's inputs. It may be the user's own memory."""
    encoding: Encoding
    targets: tuple[Target, ...]
    weight: NDArray[np.float64]
    notes: tuple[str, ...] = ()
    """What was dropped or left out, a line for each reason."""
    test_rows: int = 0
    """So many rows at the end are the user's own test set. They are only ever measured on."""
    groups: NDArray[Any] | None = None
    """A label for each other row. Rows of one label are held out together."""
    folds: Sequence[Fold] = ()
    """The last two pairs of training and test rows that the user's splitter gave."""
    seconds: float = 0.0
    """What making the table took. It counts toward a time limit."""
    sigma: NDArray[np.float64] | None = None
    """The target's error bar in each row, which is not yet part of `weight`."""
    input_errors: Mapping[str, NDArray[np.float64]] = {}
    """By column, the error bar of each cell."""

    @property
    def training(self) -> NDArray[np.intp]:
        """The rows that a fit may learn from."""
        return np.flatnonzero(self.weight[: len(self.weight) - self.test_rows])

    def values(self, formula: Formula, rows: Any = slice(None)) -> NDArray[np.float64]:
        """Return a fitted formula's value on some rows."""
        return self.encoding.encoded(formula)(self.X[rows])


def make_table(examples: Examples) -> Table:
    """Learn an encoding from the rows that have a target."""
    began, frame, targets = perf_counter(), examples.frame, examples.targets
    finite, even = finite_matrix(frame), np.broadcast_to(1.0, frame.rows)  # It takes no memory.
    weight = even if examples.weight is None else examples.weight
    weight, notes = drop_unlabelled(targets, weight, "rows")
    used = slice(None) if weight.all() else weight > 0
    kinds, inputs, columns, remarks = {}, {}, {}, defaultdict(list)
    for name, values in frame.columns.items():
        categorical = name in frame.categorical
        kind = kind_of(name, values, categorical)
        plain = finite is not None and not categorical
        column = values if plain else converted(name, values, kind)
        offer = offer_of(name, column[used], kind, categorical, name in examples.keep, plain)
        if offer.inputs:
            kinds[name], columns[name] = kind, column
            inputs.update(offer.inputs)
        if offer.remark:
            remarks[bool(offer.inputs), offer.remark].append(name)
    notes += [_remark(names, *reason) for reason, names in remarks.items()]
    if not inputs:
        raise ValueError(f"No column is left to predict from. {' '.join(notes)} Add another.")

    encoding = Encoding(tuple(frame.columns), frame.named, kinds, inputs)
    as_given = finite is not None and list(inputs) == list(map(Variable, frame.columns))
    X: Any = finite if as_given else encoding.matrix(columns, frame.rows)
    return Table(
        X, encoding, targets, weight, (*examples.notes, *notes), seconds=perf_counter() - began
    )


def drop_unlabelled(
    targets: Sequence[Target], weight: NDArray[np.float64], rows: str
) -> tuple[NDArray[np.float64], list[str]]:
    """Return the weights, with 0 for a row that has no target at all, and a count for each."""
    notes, labelled = [], np.zeros(len(weight), dtype=bool)
    for target in targets:
        present = target.present
        labelled |= present
        if not weight.any(where=present):
            raise ValueError(
                f"There are no usable {rows}: the target {target.name!r} is empty (NaN) in all "
                "that count. Fill it in, or choose another target."
            )
        if not present.all():
            notes.append(
                f"Dropped {(~present).sum():,} of {len(weight):,} {rows} "
                f"that have no value for {target.name!r}."
            )
    return weight if labelled.all() else np.where(labelled, weight, 0.0), notes


def _remark(names: Sequence[str], in_use: bool, remark: str) -> str:
    subject, verb = ("columns", "hold") if len(names) > 1 else ("column", "holds")
    if in_use:
        return f"The {subject} {listed(names)} {verb} {remark}."
    return f"Left out {subject} {listed(names)}, which {verb} {remark}."
