"""Drawing a figure as SVG. The page's style sheet colours it, so it follows light and dark."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from sapwood.fitting.sample import Array
from sapwood.report import figures
from sapwood.report.figures import (
    LETTER_WIDTH,
    LINE_HEIGHT,
    Axis,
    Band,
    Chart,
    Diagram,
    Line,
    Points,
    clipped,
)
from sapwood.report.markup import tag
from sapwood.report.ticks import ticks_of

CHART_WIDTH, _HEIGHT = 380, 260
_TOP, _RIGHT, _BOTTOM, _LABEL_ROOM = 6, 12, 40, 26  # a chart's margins, in pixels
_X_LETTERS, _Y_LETTERS = 48, 33  # that fit along each axis
_FAR = 5_000  # pixels. Browsers draw nothing of a line that runs much further out.
_LEAST_SCALE = 0.85  # of a diagram, beyond which it scrolls
_UP = "rotate(-90)"

Scale = Callable[[Any], Array]


def figure(shown: figures.Figure, width: int = CHART_WIDTH) -> Element:
    """Return a figure with its title, and its legend if it has one."""
    title = tag("figcaption", shown.title)
    if isinstance(shown, Diagram):
        return tag("figure", title, tag("div.scrolls", _diagram(shown)))
    keys = [
        tag("span", tag(f"i.{mark.tone}.{type(mark).__name__.lower()}"), mark.label)
        for mark in reversed(shown.marks)
        if mark.label
    ]
    return tag("figure", title, _chart(shown, width), tag("div.legend", keys) if keys else None)


def _scale(axis: Axis, start: float, end: float) -> Scale:
    """From values to pixels. On a log axis, a value of 0 or less lies far outside the chart."""

    def even(values: Any) -> Array:
        numbers = np.asarray(values, dtype=np.float64)
        return np.log10(np.maximum(numbers, axis.low / 1e3)) if axis.log else numbers

    low, high = even(axis.ends)
    return lambda values: np.clip(
        start + (even(values) - low) / (high - low) * (end - start), -_FAR, _FAR
    )


def _chart(chart: Chart, width: int) -> Element:
    across, up = ticks_of(chart.x), ticks_of(chart.y)
    left = _LABEL_ROOM + LETTER_WIDTH * max((len(text) for _, text in up), default=0)
    inner, height = width - left - _RIGHT, _HEIGHT - _TOP - _BOTTOM
    x, y = _scale(chart.x, 0, inner), _scale(chart.y, height, 0)
    xs, ys = ([(float(scale(p)), t) for p, t in ticks] for scale, ticks in ((x, across), (y, up)))
    grid = [f"M{p:.1f} 0V{height}" for p, _ in xs] + [f"M0 {p:.1f}H{inner}" for p, _ in ys]

    def within(place: float, text: str) -> float:
        return min(left + place, width - LETTER_WIDTH * len(text) / 2)

    level = [tag("text.tick", text, x=within(p, text), y=_TOP + height + 12) for p, text in xs]
    turned = [
        tag("text.tick.end", text, transform=f"translate({left + p:.1f} {_TOP + height + 5}) {_UP}")
        for p, text in xs
    ]
    crowded = chart.x.is_crowded(inner)
    bottom = _HEIGHT + crowded * LETTER_WIDTH * (max((len(t) for _, t in xs), default=0) - 2)
    upright = f"translate(11 {_TOP + height / 2}) {_UP}"
    return tag(
        "svg.chart",
        tag(
            "svg",
            tag("path.grid", d="".join(grid)),
            (_mark(mark, x, y) for mark in chart.marks),
            x=left, y=_TOP, width=inner, height=height,
        ),
        tag("path.rule", d=f"M{left} {_TOP}v{height}h{inner}"),
        turned if crowded else level,
        (tag("text.tick.end", text, x=left - 5, y=_TOP + p) for p, text in ys),
        tag("text", clipped(chart.x.label, _X_LETTERS), x=left + inner / 2, y=bottom - 9),
        tag("text", clipped(chart.y.label, _Y_LETTERS), transform=upright),
        viewBox=f"0 0 {width} {bottom:.0f}",
        role="img",
        aria_label=chart.title,
    )  # fmt: skip


def _runs(*coordinates: Array) -> Iterator[Array]:
    """The stretches in which all coordinates are known, with a column for each."""
    rows = np.column_stack(coordinates)
    for run in np.split(rows, np.flatnonzero(np.isnan(rows).any(axis=1))):
        if len(run := run[~np.isnan(run).any(axis=1)]):
            yield run


def _through(points: Any) -> str:
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _mark(mark: Points | Line | Band, x: Scale, y: Scale) -> Any:
    if isinstance(mark, Band):
        runs = _runs(x(mark.x), y(mark.low), y(mark.high))
        outlines = (_through([*run[:, :2].tolist(), *run[::-1, ::2].tolist()]) for run in runs)
        return tag(f"path.band.{mark.tone}", d="Z".join(outlines))
    runs = _runs(x(mark.x), y(mark.y))
    if isinstance(mark, Line):
        return tag(f"path.line.{mark.tone}", d="".join(_through(run.tolist()) for run in runs))
    points = [point for run in runs for point in run.tolist()]
    if not mark.large:  # One path of strokes without length, which the style sheet makes round.
        pixels = dict.fromkeys(f"M{a:.0f} {b:.0f}h0" for a, b in points)
        return tag(f"path.cloud.{mark.tone}", d="".join(pixels))
    dot = f"circle.dot.{mark.tone}"
    if not mark.keys:
        return [tag(dot, cx=a, cy=b, r=3) for a, b in points]
    radius = float(np.clip(0.9 * (x(1) - x(0)), 1.5, 4.5))  # so that none hides a neighbour
    return [
        tag(dot, tag("title", f"Size {key}"), cx=a, cy=b, r=radius, data_size=key)
        for (a, b), key in zip(points, mark.keys, strict=True)
    ]


def _diagram(diagram: Diagram) -> Element:
    boxes = []
    for box in diagram.boxes:
        place = {"x": box.x, "y": box.y, "width": box.width, "height": box.height}
        first = box.y + box.height / 2 - LINE_HEIGHT * (len(box.text) - 1) / 2
        lines = [
            tag("text", line, x=box.x + box.width / 2, y=first + LINE_HEIGHT * number)
            for number, line in enumerate(box.text)
        ]
        shape = tag(f"rect.{box.tone}", **place, rx=4, fill_opacity=box.opacity)
        boxes.append(tag("g", tag("title", box.hint) if box.hint else None, shape, lines))
    return tag(
        "svg.diagram",
        tag("path.link", d="".join(map(_through, diagram.links))),
        boxes,
        (tag("text.end", text, x=x, y=y) for x, y, text in diagram.captions),
        viewBox=f"0 0 {diagram.width:.0f} {diagram.height:.0f}",
        style=f"max-width:{diagram.width:.0f}px;min-width:{_LEAST_SCALE * diagram.width:.0f}px",
        role="img",
        aria_label=diagram.title,
    )
