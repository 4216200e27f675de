"""The report of a system or of an invariant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from sapwood.estimators.dynamics.models import Law, Motion
from sapwood.estimators.dynamics.simulation import solution
from sapwood.estimators.text import printable
from sapwood.fitting.rows import Array
from sapwood.fitting.sample import spread
from sapwood.report import cards, svg
from sapwood.report.cards import card, remarks
from sapwood.report.figures import Chart, Line, Mark, Points, axis_for
from sapwood.report.markup import tag
from sapwood.report.points import MOST_POINTS
from sapwood.search.dynamics.trajectories import Trajectories

_MOST_RUNS, _CURVE_POINTS = 6, 600


def content(fitted: Law, rows: Any) -> tuple[str, Element, Element]:
    """Return the page's title, header and main part. `rows` are the fit's own, or None."""
    if isinstance(fitted, Motion):
        title = f"Equations for {', '.join(fitted.states[: len(fitted.names)])}"
        charts = _simulations(fitted, rows)
    else:
        title, charts = "A quantity that stays constant", _levels(fitted, rows)
    [section] = fitted.sections()
    holds = "no rows" if rows is None else f"the values of up to {MOST_POINTS} rows"
    if rows is None and isinstance(fitted, Motion) and not fitted.inputs:
        holds += ", but simulations from the fitted start of each run"
    holdings = f"The names of columns and groups, the formulas, and {holds}."
    with np.errstate(all="ignore"):
        plots = list(map(svg.figure, charts))
    main = tag(
        "main",
        card(
            None,
            remarks(section.verdict),
            (cards.formula(*each) for each in fitted.formulas.items()),
            remarks(section.lines),
        ),
        card(None, tag("div.plots", plots)) if plots else None,
        cards.exports(fitted) if fitted.rivals else None,
        card("What this page holds", remarks([holdings, *fitted.notes])),
    )
    return printable(title), tag("header", tag("h1", printable(title))), main


def _simulations(fitted: Motion, data: Trajectories | None) -> Iterator[Chart]:
    """Each run from its fitted start, over the data; and the plane of the first two states."""
    if data is None and fitted.inputs:
        return
    curves = []
    for k, (start, span) in enumerate(zip(fitted.starts[:_MOST_RUNS], fitted.spans, strict=False)):
        t = np.linspace(*span, _CURVE_POINTS)
        # Without data the only drive can be time itself, and `float` returns that unchanged.
        drives = data.drives[k] if data else [float] * fitted.time_dependent
        path = solution(fitted, np.array(start), t, drives)
        curves += [np.column_stack([t, path]), np.full((1, 1 + len(start)), np.nan)]
    line, names = np.vstack(curves), (fitted.time, *fitted.states)
    points = np.empty((0, len(names)))
    if data:
        shown = spread(data.runs[: _MOST_RUNS + 1][-1], MOST_POINTS)
        points = np.column_stack([data.t, data.states])[shown]

    def chart(title: str, across: int, up: int) -> Chart:
        seen = points[~np.isnan(points[:, [across, up]]).any(axis=1)]
        measured = Points(seen[:, across], seen[:, up], "data", "measured")
        marks: list[Mark] = [measured] if len(seen) else []
        marks.append(Line(line[:, across], line[:, up], "model", "simulated"))
        ranged = seen if len(seen) else line
        return Chart(
            title,
            axis_for(names[across], ranged[:, across]),
            axis_for(names[up], ranged[:, up]),
            marks,
        )

    yield from (chart("The simulation over the data", 0, k + 1) for k in range(len(fitted.names)))
    if len(fitted.states) > 1:
        yield chart("The phase plane", 1, 2 if fitted.order == 1 else len(fitted.names) + 1)


def _levels(fitted: Law, rows: Array | None) -> Iterator[Chart]:
    if rows is not None and fitted.rivals:
        formula, shown = fitted.rivals[0].formulas[0], rows[spread(len(rows), MOST_POINTS)]
        values = formula(shown)
        for name in formula.variables:
            column = shown[:, formula.columns.index(name)]
            yield Chart(
                "The invariant on each row",
                axis_for(name, column),
                axis_for("invariant", values, 0.0),
                [Points(column, values, "data")],
            )
