"""The rows whose prediction the user should not take on trust."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import Frame
from sapwood.language.cells import empty
from sapwood.language.formula import Reading


class Doubts:
    """Counts the rows that the fit has not met, or that have no prediction, by cause."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._rows = encoding, 0
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}

    def add(self, frame: Frame, predictions: Mapping[str, NDArray[Any]]) -> None:
        """Take in the next rows of the file."""
        undefined = np.zeros(frame.rows, dtype=bool)
        for column in predictions.values():
            undefined |= ~np.isfinite(column) if column.dtype.kind == "f" else False
        unmet = _unmet(self._encoding, frame)
        for rows, cause in (*unmet, (undefined, "the formula is undefined or infinite")):
            if rows.any():
                self._counts[cause] += int(rows.sum())
                self._first.setdefault(cause, self._rows + int(rows.argmax()) + 1)
        self._rows += frame.rows

    def lines(self) -> list[str]:
        """Return a line for each cause."""
        return [
            f"In {count:,} of {self._rows:,} rows {cause}; see row {self._first[cause]}."
            for cause, count in self._counts.items()
        ]


def _unmet(encoding: Encoding, frame: Frame) -> Iterator[tuple[NDArray[np.bool_], str]]:
    labels = encoding.labels
    for name, column in frame.columns.items():
        gaps = empty(column)
        if name in encoding.kinds and Reading(name, "missing") not in encoding.inputs:
            meaning = "no known category" if name in labels else "its median in the fit"
            yield gaps, f"{name!r} is empty, and counts as {meaning}"
        if name in labels:
            known = np.array([cell in labels[name] for cell in column.tolist()], dtype=bool)
            yield ~known & ~gaps, f"{name!r} is none of the categories that the fit knows"
