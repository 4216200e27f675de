"""What doubt about a row's inputs does to its target: error bars on columns, and filled cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sapwood.fitting.model import Batch, Model
from sapwood.fitting.rows import Array, Provenance, Rows
from sapwood.fitting.scatter import Scatter

_TYPICAL = (0.07, 0.3, 0.7, 0.93)  # quantiles of a column, which stand for what an empty cell held
_NUDGE = 1e-3  # of an error bar, for a slope


class InputNoise:
    """Works on a model's batch, whose rows are in `order`."""

    def __init__(self, rows: Rows, columns: Sequence[str], provenance: Provenance) -> None:
        self.errors = provenance.input_errors
        self.flags = set(provenance.filled.values())
        self.gaps: dict[str, tuple[Any, Array]] = {}
        for name, flag in provenance.filled.items():
            empty = rows.X[:, columns.index(flag)] > 0
            if empty.any() and not empty.all():
                self.gaps[name] = empty, np.quantile(rows.X[~empty, columns.index(name)], _TYPICAL)

    def variances(self, model: Model, batch: Batch, order: Any, values: Array) -> Array | None:
        """Return each row's effective variance, in the rows' own order, or None if none has any."""
        if not any(name in self.gaps or name in self.errors for name in model.columns):
            return None
        total = np.zeros(len(batch.y))
        for _, error, slope in self._slopes(model, batch, order, values):
            total += (error * slope) ** 2
        # The doubt is that of a row with its cell in place, so a flag cannot switch it off.
        batch = batch._replace(
            data=batch.data * [[name not in self.flags] for name in model.columns]
        )
        fitted = model(batch, values)
        for place, name in enumerate(model.columns):
            if name in self.gaps:
                empty, typical = self.gaps[name]
                others = (_moved(model, batch, values, place, cell) for cell in typical)
                changes = np.nan_to_num([other - fitted for other in others], posinf=0, neginf=0)
                total += empty[order] * np.mean(changes**2, axis=0)
        variances = np.empty_like(total)
        variances[order] = total
        return variances

    def adjusted(
        self, model: Model, batch: Batch, order: Any, values: Array, scatter: Scatter
    ) -> Batch:
        """Return the rows moved to the nearest point of the formula, in units of their errors.

        Least squares on those is orthogonal distance regression (Britt and Luecke 1973). On the
        rows as they are, noise in a column would flatten the formula's slope in it.
        """
        if not any(name in self.errors for name in model.columns):
            return batch
        pull = (batch.y - model(batch, values)) / (scatter.variances * scatter.unit)
        data, y = batch.data.copy(), batch.y.copy()
        for place, error, slope in self._slopes(model, batch, order, values):
            data[place] += error**2 * slope * pull
        moved = batch._replace(data=data)
        for place, _, slope in self._slopes(model, moved, order, values):
            y += slope * (data[place] - batch.data[place])
        defined = np.isfinite(model(moved, values) + y)
        return batch._replace(
            data=np.where(defined, data, batch.data), y=np.where(defined, y, batch.y)
        )

    def _slopes(
        self, model: Model, batch: Batch, order: Any, values: Array
    ) -> Iterator[tuple[int, Array, Array]]:
        """Each uncertain column's place, its error bars, and the formula's slope in it."""
        for place, name in enumerate(model.columns):
            if name in self.errors:
                error, column = self.errors[name][order], batch.data[place]
                above, below = (
                    _moved(model, batch, values, place, column + sign * _NUDGE * error)
                    for sign in (1, -1)
                )
                yield (
                    place,
                    error,
                    np.nan_to_num((above - below) / (2 * _NUDGE * error), posinf=0, neginf=0),
                )


def _moved(model: Model, batch: Batch, values: Array, place: int, column: Any) -> Array:
    data = batch.data.copy()
    data[place] = column
    return model(batch._replace(data=data), values)
