"""Regression: a formula for each numeric target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sapwood.estimators.fitted import Fitted
from sapwood.estimators.frames import Frame
from sapwood.estimators.sample import Array, leaves_of
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table
from sapwood.language.formula import Formula, Variable

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher


@dataclass(frozen=True, kw_only=True)
class Regression(Fitted):
    """A fitted regressor."""

    kind: ClassVar[str] = "regressor"

    def intervals(
        self, frame: Frame, level: float, noise: bool = True, weight: Array | None = None
    ) -> list[Array]:
        """Return for each target the two ends on each row. See `Uncertainty.interval`."""
        ends = []
        for result in self.results:
            formula, uncertainty = result.selected.formula, result.required_uncertainty()
            leaves = leaves_of([formula])
            values = self.encoding.values([Formula([leaf]) for leaf in leaves], frame)
            columns = dict(zip(leaves, values, strict=True)) or {Variable(""): np.zeros(frame.rows)}
            ends.append(uncertainty.interval(formula, columns, level, noise, weight))
        return ends

    def interval_columns(self, frame: Frame, level: float) -> dict[str, Array]:
        """Return the columns that `sapwood predict --interval` adds."""
        prefixes = [f"{name} " for name in self.formulas] if len(self.results) > 1 else [""]
        return {
            prefix + side: column
            for prefix, ends in zip(prefixes, self.intervals(frame, level), strict=True)
            for side, column in zip(("lower", "upper"), ends.T, strict=True)
        }


def fit_regression(table: Table, settings: Settings, watcher: Watcher | None = None) -> Regression:
    """Search for each target in turn, on the rows that have it."""
    from sapwood.estimators.fitting import start_fit  # Loads Numba.

    targets = {target.name: target.numbers() for target in table.targets}
    with start_fit(settings, len(targets), watcher) as fit:
        results = tuple(fit.search(table, y, name) for name, y in targets.items())
    return Regression(
        settings=settings, encoding=table.encoding, results=results, notes=table.notes
    )
