"""Rows as points: with their error bars, and with those that the fit set aside marked."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.sample import Array, Sample, spread
from sapwood.report.figures import Axis, Line, Mark, Points, axis_for, spans_decades

MOST_POINTS = 600
"""In one chart. More would hide each other, and swell the page."""
_MOST_ASIDE = 100  # of those points
_FEW_POINTS = 40  # which are drawn large
_ROOM = 0.35  # of the rows' range: how far an axis grows, at either end, to show more than them


def is_aside(rows: Sample) -> NDArray[np.bool_]:
    """Mark the rows that the fit set aside."""
    return np.zeros(len(rows.y), bool) if rows.trust is None else rows.trust == 0


def thinned(rows: Sample) -> Sample:
    """Return the rows to draw. Those that were set aside are few, and are kept by preference."""
    if len(rows.y) <= MOST_POINTS:
        return rows
    aside, sound = np.flatnonzero(is_aside(rows))[:_MOST_ASIDE], np.flatnonzero(~is_aside(rows))
    return rows.take(np.r_[sound[spread(len(sound), MOST_POINTS - len(aside))], aside])


def axis_around(label: str, rows: Sample, values: Array, *more: Any, even: bool = False) -> Axis:
    """Return an axis for the sound rows' values, with as much of the rest as crowds them little."""
    sound = values[~is_aside(rows)]
    axis = axis_for(label, sound, log=not even and spans_decades(sound))
    low, high = stretched(axis, *axis.ends, _ROOM)
    near = (np.clip(each, low, high) for each in (values, *more))
    return axis_for(label, *near, log=axis.log)


def stretched(axis: Axis, low: float, high: float, share: float) -> tuple[float, float]:
    """Return a range that is longer at either end by a share of its length along an axis."""
    if axis.log:
        return low * (low / high) ** share, high * (high / low) ** share
    return low - share * (high - low), high + share * (high - low)


def marks_of(
    rows: Sample, at: Array, values: Array, x: Axis, y: Axis, bars: Any = None
) -> list[Mark]:
    """Return the rows' marks. One that was set aside and lies off the chart is put at its edge."""
    aside, marks = is_aside(rows), list[Mark]()
    if bars is not None:
        ends = (values[:, None] + np.outer(bars, [-1, 1, np.nan]))[~aside]
        marks.append(Line(np.repeat(at[~aside], 3), ends.ravel(), "faint", "error bars"))
    marks.append(Points(at[~aside], values[~aside], "data", large=len(at) <= _FEW_POINTS))
    if aside.any():
        true = at[aside], values[aside]
        drawn = [
            np.clip(v, *stretched(a, *a.ends, -0.02)) for v, a in zip(true, (x, y), strict=True)
        ]
        label = "set aside" if np.array_equal(drawn, true) else "set aside (at the edge if beyond)"
        marks.append(Points(drawn[0], drawn[1], "aside", label, large=True))
    return marks
