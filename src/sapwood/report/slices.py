"""The fit along one column, with the others held at typical values."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sapwood.estimators.encoding import Input
from sapwood.estimators.frames import listed
from sapwood.estimators.text import printable
from sapwood.fitting.sample import Array, Columns, leaves_of, values_of
from sapwood.fitting.uncertainty.errors import USUAL_LEVEL
from sapwood.language.formula import Formula, Reading
from sapwood.language.writing import shortest
from sapwood.report.charts import MOST_POINTS, chance
from sapwood.report.figures import Band, Chart, Line, Mark, Points, axis_for, clipped, spans_decades
from sapwood.report.views import View

_GRID = 120  # points of a curve
_HALF_WIDTH = 0.3  # of a category's mark, where categories are 1 apart
_MOST_NAMED, _NAME_LETTERS = 24, 36  # categories along an axis, and the letters of each


class Direction(NamedTuple):
    """A number that a formula reads, or a column whose categories it tests."""

    name: str
    leaves: list[Input]
    levels: dict[str, list[float]]
    """For categories, the leaves' values at each."""

    def places(self, columns: Columns) -> Array:
        """Return each row's number, or the position of its category."""
        if not self.levels:
            return columns[self.leaves[0]]
        rows = np.column_stack([columns[leaf] for leaf in self.leaves])
        return (rows[:, None] == np.array(list(self.levels.values()))).all(axis=2).argmax(axis=1)

    def columns(self, places: Array) -> dict[Input, Array]:
        """Undo `places`."""
        if not self.levels:
            return {self.leaves[0]: places}
        rows = np.array(list(self.levels.values()))[places.astype(np.intp)]
        return dict(zip(self.leaves, rows.T, strict=True))

    def typical(self, columns: Columns) -> float:
        """Return the median, or the commonest category."""
        places = self.places(columns)
        return float(np.bincount(places.astype(int)).argmax() if self.levels else np.median(places))


def directions_of(formula: Formula, columns: Columns) -> list[Direction]:
    """Return all that the formula reads, in its order."""
    directions, tests = [], dict[str, list[Reading]]()
    for leaf in leaves_of([formula]):
        if not isinstance(leaf, Reading) or leaf.kind == "number":
            directions.append(Direction(leaf.name, [leaf], {}))
        elif leaf.labels:
            tests.setdefault(leaf.name, []).append(leaf)
        else:
            levels = {"filled": [0.0], "empty": [1.0]} if leaf.kind == "missing" else {}
            directions.append(Direction(str(Formula([replace(leaf, fill=None)])), [leaf], levels))
    return directions + [_categories(name, leaves, columns) for name, leaves in tests.items()]


def along(view: View, column: str | None = None) -> Chart:
    """Return the chart for a column, or for a part such as "month(sold)". By default the first."""
    directions = directions_of(view.formula, view.rows.columns)
    named = [d for d in directions if column in (None, d.name)]
    found = named or [d for d in directions if d.leaves[0].name == column]
    if not directions:
        raise ValueError("The formula is a constant, and reads no column. Select a larger one.")
    if not found:
        names = listed(direction.name for direction in directions)
        raise ValueError(f"The formula does not read {column!r}. Choose one of: {names}.")
    return chart_along(view, found[0], directions)


def chart_along(view: View, direction: Direction, directions: list[Direction]) -> Chart:
    """Return the curve with the other columns typical. Each point is that plus a row's residual."""
    rows, uncertainty = view.rows.thinned(MOST_POINTS), view.result.uncertainty()
    typical = [(other, other.typical(rows.columns)) for other in directions]

    def held(places: Array) -> Columns:
        """Rows at these places along the direction, and typical in all others."""
        parts = [other.columns(np.full(len(places), place)) for other, place in typical]
        return {k: v for part in (*parts, direction.columns(places)) for k, v in part.items()}

    places = direction.places(rows.columns)
    x = axis_for(direction.name, places, log=spans_decades(places) and not direction.levels)
    grid = (np.geomspace if x.log else np.linspace)(places.min(), places.max(), _GRID)
    drawn_at, points_at = grid, places
    if count := len(direction.levels):
        grid = np.repeat(np.arange(count, dtype=np.float64), 3)
        drawn_at = grid + np.tile([-_HALF_WIDTH, _HALF_WIDTH, np.nan], count)
        points_at = places + np.linspace(-_HALF_WIDTH, _HALF_WIDTH, len(places))
        names = [clipped(name, _NAME_LETTERS) for name in direction.levels]
        names = names if len(set(names)) == count else list(map(printable, direction.levels))
        ticks = list(enumerate(names))[:: -(-count // _MOST_NAMED)]
        x = x._replace(low=-0.5, high=count - 0.5, ticks=ticks)

    curve, ends = values_of([view.formula], held(grid))[0], None
    if uncertainty and not uncertainty.exact:
        ends = uncertainty.interval(view.formula, held(grid), USUAL_LEVEL, noise=True).T
    if view.has_labels:
        curve, ends, points = chance(curve), None if ends is None else chance(ends), rows.y
        y = axis_for(f"probability that {view.subject}", 0, 1)
    else:
        values, moved = rows.values(view.formula), values_of([view.formula], held(places))[0]
        noise = uncertainty and uncertainty.noise
        stretch = noise.size(moved) / noise.size(values) if noise else 1
        points = moved + stretch * (rows.y - values)
        y = axis_for(view.subject, points, log=spans_decades(points))
    marks: list[Mark] = [
        Points(points_at, points, "data"),
        Line(drawn_at, curve, "model", "formula"),
    ]
    if ends is not None:
        marks.insert(0, Band(drawn_at, ends[0], ends[1], "model", f"{USUAL_LEVEL:.0%} interval"))
    others = ", all else typical" if len(directions) > 1 else ""
    return Chart(f"Along {printable(direction.name)}{others}", x, y, marks)


def _categories(name: str, leaves: list[Reading], columns: Columns) -> Direction:
    """The leaves test a column for labels, or give it a constant for each group."""
    tables = [dict(leaf.constants) or dict.fromkeys(leaf.labels, 1.0) for leaf in leaves]
    levels = {
        label if isinstance(label, str) else shortest(label): [t.get(label, 0.0) for t in tables]
        for each in leaves
        for label in each.labels
    }
    if not leaves[0].constants and not np.any([columns[leaf] for leaf in leaves], axis=0).all():
        levels["(other)"] = [0.0] * len(leaves)
    return Direction(name, list(leaves), levels)
