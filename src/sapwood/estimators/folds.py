"""The splits of a table's rows that an estimator's `cv` argument asks for."""

from __future__ import annotations

import warnings
from collections import deque
from numbers import Integral
from typing import Any

import numpy as np

from sapwood.estimators.table import Fold, Table


def read_folds(cv: Any, table: Table, has_classes: bool) -> list[Fold]:
    """Return the last two splits of a splitter, a count or a list. Any other `cv` has none."""
    if isinstance(cv, str) and cv == "groups" and table.groups is None:
        raise ValueError('cv="groups" holds out whole groups. Give fit their labels, as groups=.')
    if cv is None or isinstance(cv, str):
        return []
    from sklearn.model_selection import GroupKFold, check_cv  # Slow to import.

    rows = len(table.weight) - table.test_rows
    y = table.targets[0].values[:rows]
    if has_classes:  # A splitter would refuse empty labels.
        y = np.unique(y.astype(str), return_inverse=True)[1]
    if isinstance(cv, Integral) and table.groups is not None:
        splitter = GroupKFold(cv)
    else:
        splitter = check_cv(cv, y, classifier=has_classes)
    with warnings.catch_warnings():  # Groups that the splitter ignores may still have constants.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        last = deque(splitter.split(table.X[:rows], y, table.groups), maxlen=2)
    if not last:
        raise ValueError("cv gave no split. A generator works only once: make it a list.")
    positions = np.arange(rows)
    folds = [(positions[train], positions[test]) for train, test in last]
    if any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("A split of cv tests on rows that it trains on. Keep them apart.")
    return folds
