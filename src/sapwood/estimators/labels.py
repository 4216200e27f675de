"""A target's labels as classes, and the weight of each."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.frames import listed
from sapwood.estimators.table import Table
from sapwood.language import cells
from sapwood.language.checks import SettingError

# Each class takes a search of its own.
MOST_CLASSES = 100
# Fractions are amounts, not labels, if there are more different ones than this.
MOST_FRACTIONS = 5
NO_CLASS = -1


def read_classes(table: Table) -> tuple[tuple[Any, ...], NDArray[np.intp]]:
    """Return the classes of the training rows in order, and the class of every row."""
    name, values = table.targets[0]
    if len(table.targets) > 1:
        raise ValueError(
            f"y has {len(table.targets)} columns. Fit each column of labels by itself."
        )
    values = cells.as_dates(values) if values.dtype.kind == "M" else values
    distinct = {_plain(label) for label in set(values[table.training].tolist())}
    fractions = [label for label in distinct if isinstance(label, float) and label % 1 != 0]
    if len(fractions) > MOST_FRACTIONS or not all(map(math.isfinite, fractions)):
        raise ValueError(
            f"Unknown label type: the target {name!r} is continuous or infinite, with values such "
            f"as {listed(map(str, fractions), 3)}. Use SymbolicRegressor, or group it into classes."
        )
    try:
        classes = tuple(sorted(distinct))
    except TypeError:
        classes = tuple(sorted(distinct, key=str))
    if len(classes) == 1:
        raise ValueError(
            f"The target {name!r} has only one class, {classes[0]!r}. Give rows of two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MOST_CLASSES}. "
            "Merge the rare ones, or treat it as a number."
        )
    if len(set(map(str, classes))) < len(classes):
        raise ValueError(f"The target {name!r} has a label both as text and as a number. Use one.")
    codes = {label: code for code, label in enumerate(classes)}
    return classes, np.fromiter(map(codes.get, values.tolist(), repeat(NO_CLASS)), np.intp)


def as_array(classes: Sequence[Any]) -> NDArray[Any]:
    """Return the classes with their own type, or as objects if they have several."""
    return np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)


def class_weights(given: Any, classes: Sequence[Any], totals: NDArray[Any]) -> NDArray[np.float64]:
    """Return what `class_weight` asks for, given each class's total weight in the table."""
    if given is None:
        return np.ones(len(classes))
    if isinstance(given, str) and given == "balanced":
        return totals.mean() / totals
    if not isinstance(given, Mapping):
        raise SettingError("class_weight", given, '"balanced", or a dict from label to weight')
    unknown = [label for label in given if label not in classes]
    if unknown and not all(label in given for label in classes):
        raise ValueError(
            f"class_weight names {listed(unknown)}, but the classes are {listed(classes)}."
        )
    weights = [given.get(label, 1.0) for label in classes]
    if not all(isinstance(weight, Real) and 0 < float(weight) < math.inf for weight in weights):
        raise SettingError("class_weight", given, "finite weights above 0")
    return np.array(weights, dtype=np.float64)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label
