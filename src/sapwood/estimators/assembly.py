"""From all that the user gave to the table of a fit. The estimators and the command share it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sapwood.estimators.fitted import Fitted
from sapwood.estimators.groups import grouped_table, with_own_constants
from sapwood.estimators.table import (
    Examples,
    Fold,
    Table,
    make_table,
    with_input_errors,
    with_sigma,
)
from sapwood.estimators.units import with_units


def assemble(
    examples: Examples,
    kind: type[Fitted] = Fitted,
    cv: Any = None,
    read_folds: Callable[[Any, Table, bool], list[Fold]] | None = None,
) -> Table:
    """Return the table for a kind of model, with its groups, folds, units and error bars.

    Only the estimators give `read_folds`, which loads scikit-learn for a `cv` that is no word.
    """
    has_classes = kind.has_classes(examples.targets)
    table, name = grouped_table(examples) if examples.groups else (make_table(examples), "")
    table = table._replace(folds=read_folds(cv, table, has_classes)) if read_folds else table
    if examples.groups and kind.has_group_constants:
        if not _holds_out_groups(cv, table):
            table = with_own_constants(table._replace(groups=None), name, examples.groups.values)
        elif table.folds:
            note = "cv holds out whole groups, so all groups share their constants."
            table = table._replace(notes=(*table.notes, note))
    if not has_classes:
        table = with_units(table, examples.units, examples.target_unit)
    elif examples.target_unit is not None:
        raise ValueError("Classes have no unit. Drop the target's unit.")
    elif examples.units is not None:
        table = with_units(table, examples.units, "")  # Log-odds are a pure number.
    if examples.sigma is not None:
        table = with_sigma(table, examples.sigma, examples.first_row)
    return with_input_errors(table, examples.input_errors)


def _holds_out_groups(cv: Any, table: Table) -> bool:
    """Whether the test is on new groups, which cannot have constants of their own."""
    if not table.folds:
        return isinstance(cv, str) and cv == "groups"
    assert table.groups is not None
    train, test = table.folds[-1]
    return not np.isin(table.groups[test], table.groups[train]).any()
