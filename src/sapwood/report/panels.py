"""The part of the page for one search: its front, and a panel for each formula on it."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from sapwood.estimators import summary, verdict
from sapwood.estimators.classification import Classification
from sapwood.estimators.constant_words import constant_lines
from sapwood.estimators.construction import Construction
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.regression import Regression
from sapwood.estimators.text import printable
from sapwood.report import cards, charts, series, slices, svg, trees
from sapwood.report.cards import card, remarks
from sapwood.report.distributions import diagram_of
from sapwood.report.equations import uncluttered
from sapwood.report.figures import clipped
from sapwood.report.markup import tag
from sapwood.report.points import MOST_POINTS
from sapwood.report.views import View

_MOST_SLICES = 6  # columns along which a panel plots its formula
_MOST_RESIDUALS = 12  # columns against which the chosen formula's residuals are plotted
_MOST_STEPS = 240  # of a forecast, which every panel works out afresh
_LISTED_LETTERS = 200  # of a formula in the list of the front
_FRONT_WIDTH = 340  # pixels


def is_whole_model(view: View) -> bool:
    """Return whether the one formula is all of the model."""
    return len(view.fitted.results) == 1 and not isinstance(view.fitted, Construction)


def equation_of(view: View) -> Element:
    """Return `name = formula`, with any units, and names for constants that differ by group."""
    fitted, result = view.fitted, view.result
    if isinstance(fitted, Regression):
        return cards.formula(*fitted.naming(result).readable())
    return cards.formula(_name(view), view.formula)


def _name(view: View) -> str:
    return f"log-odds({view.subject})" if view.has_labels else view.subject


def verdict_of(view: View) -> Element:
    """Return the banner that says whether to trust the formula."""
    judged = view.verdict()
    reasons = (f" {line}" for line in judged.lines[1:])
    return tag(
        f"p.verdict.{judged.grade}",
        tag("strong", printable(judged.opening)),
        map(printable, reasons),
    )


def search(view: View, outlook: series.Outlook, first_row: int) -> list[Element]:
    """Return the front beside the panels, and below them how the search went."""
    result, outlook, entries = view.result, outlook.at_most(_MOST_STEPS), []
    for entry in result.front:
        text = clipped(str(uncluttered(entry.formula)[0].rounded()), _LISTED_LETTERS)
        cells = tag("span", str(entry.size)), tag("span", f"{entry.loss:.3g}"), tag("code", text)
        classes = ".entry.chosen" if entry.size == result.chosen_size else ".entry"
        pressed = entry.size == result.selected_size
        entries.append(cards.button(cells, pressed, classes, data_size=entry.size))
    front = card(
        None,
        svg.figure(charts.front(view), _FRONT_WIDTH),
        remarks(["The best formula at each size. Click one to see it."]),
        tag("div.entry.heads", (tag("span", head) for head in ("Size", "Loss", "Formula"))),
        tag("div.entries", entries),
    )
    panels = [
        tag(
            "article",
            _panel(view.at(entry.size), outlook, first_row),
            data_panel=entry.size,
            hidden=entry.size != result.selected_size,
        )
        for entry in result.front
    ]
    lines = summary.search_lines(result.select(None))
    # What was learned names the labels of all columns, even of those that no formula reads.
    is_private = view.sample is None and view.fitted.encoding.labels
    learned = None if is_private else diagram_of(result.distribution)
    story = card(
        "How the search went",
        remarks(lines),
        tag("div.story", svg.figure(charts.history(view)), learned and svg.figure(learned)),
    )
    return [tag("div.sides", tag("aside", front), tag("div", panels)), story]


def _panel(view: View, outlook: series.Outlook, first_row: int) -> Iterator[Element | None]:
    """The cards for one entry of a front. One of several formulas is shown as a regression."""
    fitted, result, whole = view.fitted, view.result, is_whole_model(view)
    alone = Regression(settings=fitted.settings, encoding=fitted.encoding, results=(result,))
    model = fitted if whole else alone
    report = result.selected._asdict()
    lines, warnings = list[str](), list[str]()
    if whole or not view.has_labels:
        report, section = model.report(first_row), model.sections(first_row)[0]
        elsewhere = {*constant_lines(result), *summary.search_lines(result)}
        elsewhere |= {*summary.rival_lines(result), *verdict.verdict_of(result).lines}
        lines = [line for line in (*section.verdict, *section.lines) if line not in elsewhere]
        lines = [*section.equations[1:], *lines]
        warnings = [line for line in section.warnings if line != view.verdict().opening]
    if view.given:
        name = "shown_r2" if result.loss == "squared" else "shown_skill"
        report[name] = view.skill()
    is_chosen = result.selected_size == result.chosen_size
    status = "The chosen formula" if is_chosen else f"The fit chose size {result.chosen_size}"
    yield card(
        None,
        tag("p.status.chosen" if is_chosen else "p.status", status),
        verdict_of(view),
        equation_of(view),
        cards.measures(report),
        remarks(warnings, "warning"),
        remarks(lines),
    )
    if isinstance(fitted, Forecast):
        yield _forecast(fitted, outlook)
    if isinstance(fitted, Classification) and whole:
        yield cards.scores(fitted)
    yield card("How it fits", _fit(view))
    yield _rivals(view)
    yield cards.constants(result)
    if view.formula.size <= trees.MOST_NODES:
        yield card(None, svg.figure(trees.formula_tree(uncluttered(view.formula)[0])))
    yield cards.exports(model, whole, outlook.future)


def _rivals(view: View) -> Element | None:
    """The other forms that the data allow. They are rivals to the fit's own choice only."""
    result = view.result
    if not summary.rival_lines(result):
        return None
    own, *others = result.rivals[: summary.RIVALS_LISTED]
    note = f"The data give the formula above a weight of {own.weight:.0%}. They also allow these."
    listed = (
        (
            tag("p.status", slices.rival_name(number, rival)),
            cards.formula(_name(view), rival.formula),
        )
        for number, rival in enumerate(others, 1)
    )
    return card("Rivals", remarks([note]), listed)


def _fit(view: View) -> list[Element]:
    if view.sample is None:
        return remarks(["A saved model holds no rows, and this page was made without any."])
    directions, shown = slices.directions_of([view.formula], view.sample.columns), []
    directions = directions or slices.all_directions(view)[:1]
    for each in directions[:_MOST_SLICES]:
        shown.append(slices.chart_along(view, each))
        shown += [] if view.has_labels else [slices.residuals_along(view, each)]
    shown += [charts.observed(view), charts.residuals(view)]
    if not view.has_labels and view.result.selected_size == view.result.chosen_size:
        plotted = {each.name for each in directions[:_MOST_SLICES]}
        others = [each for each in slices.all_directions(view) if each.name not in plotted]
        shown += [slices.residuals_along(view, e) for e in others[: _MOST_RESIDUALS - len(plotted)]]
    notes = []
    if view.sample.total > MOST_POINTS:
        notes.append(f"The points are {MOST_POINTS} of the {view.sample.total:,} rows.")
    if len(directions) > 1:
        moved = "" if view.has_labels else ", and each point is moved to match"
        notes.append(f"Along one column, the others are held at typical values{moved}.")
    return [tag("div.plots", map(svg.figure, shown)), *remarks([" ".join(notes)] if notes else [])]


def _forecast(fitted: Forecast, outlook: series.Outlook) -> Element:
    if fitted.regressors and not outlook.future:
        return card(
            None, remarks(["A forecast needs the regressors' future, which was not given."])
        )
    values, ends = outlook.of(fitted)
    when = fitted.labels(fitted.end + np.arange(len(values)))
    rows = [
        [label, *(f"{v:.6g}" for v in row)]
        for label, *row in zip(when, values, *ends.T, strict=True)
    ]
    level = f"{100 * outlook.level:g}%"
    header = ["Date" if fitted.calendar else "Step", "Forecast", f"Lower {level}", f"Upper {level}"]
    chart = series.forecast(fitted, values, ends, outlook.level, private=True)
    return card(
        None,
        tag("div.wide", svg.figure(chart, 2 * svg.CHART_WIDTH)),
        tag("div.narrow", svg.figure(chart)),
        tag("details", tag("summary", "As a table"), cards.table(header, rows)),
    )
