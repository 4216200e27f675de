"""How often a classifier is right: counts for each class, and the measures that they give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tally(NamedTuple):
    """For each class, the weight of the rows that have it, that are given it, and both."""

    actual: tuple[float, ...]
    predicted: tuple[float, ...]
    right: tuple[float, ...]

    @property
    def precision(self) -> list[float | None]:
        """None for a class that was never predicted."""
        return _shares(self.right, self.predicted)

    @property
    def recall(self) -> list[float | None]:
        """None for a class that no row has."""
        return _shares(self.right, self.actual)

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean recall."""
        known = [recall for recall in self.recall if recall is not None]
        return sum(known) / len(known) if known else None

    def report(self, names: Sequence[str], prefix: str = "") -> dict[str, Any]:
        """Return the measures as JSON data."""
        return {
            f"{prefix}balanced_accuracy": self.balanced_accuracy,
            f"{prefix}precision": dict(zip(names, self.precision, strict=True)),
            f"{prefix}recall": dict(zip(names, self.recall, strict=True)),
        }

    def lines(self, names: Sequence[str], rows: str, count: int = 0) -> list[str]:
        """Return the measures in words, with standard errors if the rows' `count` is given.

        `rows` says what they were taken on.
        """
        width, scale = max(map(len, names)), count / (sum(self.actual) or 1.0)
        precisions, recalls = (
            [
                _error(scale * right, scale * all_)
                for right, all_ in zip(self.right, wholes, strict=True)
            ]
            for wholes in (self.predicted, self.actual)
        )
        overall = math.hypot(*recalls) / (sum(map(bool, recalls)) or 1)
        return [
            f"On {rows}: balanced accuracy {_figure(self.balanced_accuracy, overall)}.",
            *(
                f"  {name:<{width}}  precision {_figure(self.precision[k], precisions[k])}"
                f"  recall {_figure(self.recall[k], recalls[k])}"
                for k, name in enumerate(names)
            ),
        ]


def tally(
    actual: NDArray[np.intp], predicted: NDArray[np.intp], weight: NDArray[Any], classes: int
) -> Tally:
    """Count rows. A negative `actual` is a label that the model does not know."""
    pairs = np.maximum(actual + 1, 0) * classes + predicted
    counts = np.bincount(pairs, weight, (classes + 1) * classes).reshape(-1, classes)
    totals = counts[1:].sum(axis=1), counts.sum(axis=0), counts[1:].diagonal()
    return Tally(*(tuple(each.astype(float).tolist()) for each in totals))


def _shares(parts: Sequence[float], wholes: Sequence[float]) -> list[float | None]:
    return [part / whole if whole else None for part, whole in zip(parts, wholes, strict=True)]


def _error(right: float, count: float) -> float:
    """Agresti and Coull's, which is not 0 where every row was right."""
    share = (right + 2) / (count + 4)
    return math.sqrt(share * (1 - share) / (count + 4)) if count else 0.0


def _figure(value: float | None, error: float) -> str:
    if value is None:
        return "  -  "
    return f"{value:.3f} +/- {error:.3f}" if error else f"{value:.3f}"
