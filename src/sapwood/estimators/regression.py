"""Regression: a formula for each numeric target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from sapwood.estimators.fitted import Fitted
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher


@dataclass(frozen=True, kw_only=True)
class Regression(Fitted):
    """A fitted regressor."""

    kind: ClassVar[str] = "regressor"


def fit_regression(table: Table, settings: Settings, watcher: Watcher | None = None) -> Regression:
    """Search for each target in turn, on the rows that have it."""
    from sapwood.estimators.fitting import start_fit  # Loads Numba.

    targets = {target.name: target.numbers() for target in table.targets}
    with start_fit(settings, len(targets), watcher) as fit:
        results = tuple(fit.search(table, y, name) for name, y in targets.items())
    return Regression(
        settings=settings, encoding=table.encoding, results=results, notes=table.notes
    )
