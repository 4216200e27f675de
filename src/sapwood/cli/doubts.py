"""The rows whose prediction the user should not take on trust."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import Frame
from sapwood.language.cells import empty
from sapwood.language.formula import Reading


def doubts(encoding: Encoding, frame: Frame, predictions: Mapping[str, NDArray[Any]]) -> list[str]:
    """Return a line for each kind of row that the fit has not met, or that has no prediction."""
    undefined = np.zeros(frame.rows, dtype=bool)
    for column in predictions.values():
        undefined |= ~np.isfinite(column) if column.dtype.kind == "f" else False
    causes = [*_unmet(encoding, frame), (undefined, "the formula is undefined or infinite")]
    return [
        f"In {rows.sum():,} of {frame.rows:,} rows {cause}; see row {rows.argmax() + 1}."
        for rows, cause in causes
        if rows.any()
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
