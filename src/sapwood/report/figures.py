"""What a figure holds, apart from how it is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from sapwood.estimators.text import printable

Tone = Literal["model", "data", "faint", "aside", "rival1", "rival2", "rival3"]

TEXT_SIZE = 12
LINE_HEIGHT, LETTER_WIDTH = 15, 7.0
"""In pixels, as are a diagram's places. They are enough for most text of `TEXT_SIZE`."""

_MARGIN = 0.05  # of an axis's range, at either end
_ROUNDING = 1e-13  # Values that differ by less than this share are one value to an axis.
_SMALLEST, _LARGEST = 1e-250, 1e250  # magnitudes that leave room for an axis's margins and ticks
# Positive values get a log axis if the middle nine tenths of them span this factor.
_WIDE_RANGE = 100


class Axis(NamedTuple):
    """A chart's horizontal or vertical scale."""

    label: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()
    """Places with their names, instead of round numbers."""

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value that it shows."""
        return self.low, self.high

    def is_crowded(self, pixels: float) -> bool:
        """Return whether its named ticks would touch, if they were written level."""
        longest = max((len(name) for _, name in self.ticks), default=0)
        return LETTER_WIDTH * longest * len(self.ticks) > pixels


class Points(NamedTuple):
    """A cloud, or with `keys` a few large points that the page lets one click."""

    x: Any
    y: Any
    tone: Tone
    label: str = ""
    large: bool = False
    keys: Sequence[int] = ()


class Line(NamedTuple):
    """It has a gap where `y` is not finite."""

    x: Any
    y: Any
    tone: Tone
    label: str = ""


class Band(NamedTuple):
    """The area between two lines."""

    x: Any
    low: Any
    high: Any
    tone: Tone
    label: str = ""


Mark = Points | Line | Band


class Chart(NamedTuple):
    """Marks on two axes, the last on top."""

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]


class Box(NamedTuple):
    """A rectangle, by its top left corner, with lines of text in its middle."""

    x: float
    y: float
    width: float
    height: float
    text: Sequence[str]
    tone: Tone
    strength: float = 0.5
    """How deeply it is coloured, from 0 to 1."""
    hint: str = ""
    """What the page shows under the pointer."""

    @property
    def opacity(self) -> float:
        """Of its colour, which is never too deep for the text."""
        return 0.1 + 0.4 * self.strength


class Caption(NamedTuple):
    """Text that ends at a place."""

    x: float
    y: float
    text: str


class Diagram(NamedTuple):
    """Boxes and the links between them. `y` runs downwards."""

    title: str
    width: float
    height: float
    boxes: Sequence[Box]
    links: Sequence[Sequence[tuple[float, float]]] = ()
    captions: Sequence[Caption] = ()


Figure = Chart | Diagram


def axis_for(label: str, *values: Any, log: bool = False) -> Axis:
    """Return an axis that holds the finite values. It is a log axis only if all are positive."""
    shown = np.concatenate([np.ravel(each) for each in values]).astype(np.float64)
    shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else np.zeros(1)
    shown = np.sign(shown) * np.clip(abs(shown), _SMALLEST, _LARGEST)
    log = bool(log and shown.min() > 0)
    low, high = np.log10([shown.min(), shown.max()]) if log else (shown.min(), shown.max())
    size = max(abs(low), abs(high))
    margin = _MARGIN * (high - low) if high - low > _ROUNDING * size else _MARGIN * size or 0.5
    ends = np.array([low - margin, high + margin])
    low, high = (10**ends if log else ends).tolist()
    return Axis(printable(label), low, high, log)


def spans_decades(values: Any) -> bool:
    """Return whether the values would crowd into one corner of an even axis."""
    low, high = np.quantile(values, [0.05, 0.95])
    return bool(np.min(values) > 0 and high > _WIDE_RANGE * low)


def clipped(text: str, letters: int) -> str:
    """Return printable text of at most so many letters. Names often differ only at their ends."""
    text, end = printable(text), letters // 3
    return (
        text if len(text) <= letters else f"{text[: letters - end - 1]}…{text[len(text) - end :]}"
    )
