"""The report: one HTML file that holds all it needs, and asks the network for nothing."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from sapwood import __version__
from sapwood.estimators.classification import Classification
from sapwood.estimators.construction import Construction
from sapwood.estimators.dynamics.models import Law
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import listed
from sapwood.estimators.table import Examples
from sapwood.estimators.text import printable
from sapwood.fitting.sample import leaves_of
from sapwood.report import cards, charts, panels, svg
from sapwood.report.cards import button, card, remarks
from sapwood.report.markup import tag
from sapwood.report.points import MOST_POINTS
from sapwood.report.series import Outlook
from sapwood.report.views import View, view_of

_LISTED_COLUMNS = 8
_TITLES = {
    "regressor": "A formula for {}",
    "classifier": "Telling the classes of {} apart",
    "forecaster": "A forecast of {}",
    "transformer": "Features that predict {}",
}


def page(
    fitted: Fitted,
    examples: Examples | None = None,
    outlook: Outlook | None = None,
    first_row: int = 0,
    rows: Any = None,
) -> str:
    """Return the page, with plots of the given rows or else of those that the fit kept.

    A system or an invariant keeps none, and is given its own as `rows`.
    """
    footer = tag("footer", f"Made by Sapwood {__version__}.")
    if isinstance(fitted, Law):
        from sapwood.report.dynamics import content  # Loads Numba.

        return _document(*content(fitted, rows), footer)
    views = [view_of(fitted, result.target, examples) for result in fitted.results]
    targets = ", ".join(result.target for result in fitted.results)
    subject = fitted.target if isinstance(fitted, Classification) else targets
    title = printable(_TITLES[fitted.kind].format(subject))
    with np.errstate(all="ignore"):  # A formula may be undefined between its rows.
        main = tag("main", _content(views, outlook or Outlook(), first_row))
    facts = f"Fitted to {max(view.result.rows for view in views):,} rows."
    if examples is not None:
        facts += " The plots show the rows that were given for this page."
    header = tag("header", tag("h1", title), remarks([facts]))
    main.append(card("The data, and what this page holds", remarks(_holdings(views[0]))))
    return _document(title, header, main, footer)


def _holdings(view: View) -> list[str]:
    """What a reader learns of the data. The fit's notes may quote a cell."""
    fitted, columns = view.fitted, listed(view.fitted.encoding.kinds, _LISTED_COLUMNS)
    lines = [
        f"Columns: {columns}.",
        "This page holds the names of columns and classes, scores, the numbers of outlying rows, "
        "and the formulas with the labels, dates and medians that they use.",
    ]
    if isinstance(fitted, Forecast):
        lines.append(
            "It holds the season, the ranges of the series and its regressors, and forecasts, "
            "from which a reader may work out the last values."
        )
    if view.sample is None:
        return [*lines, "It holds no rows."]
    rows = f"the values of up to {MOST_POINTS} rows"
    rows += ", the end of the series" if isinstance(fitted, Forecast) else ""
    return [*lines, f"It also shows {rows}, and the labels of any column.", *fitted.notes]


def _document(title: str, *content: Element) -> str:
    """Its policy lets the browser run this one script, and load nothing."""
    style, script = (
        files(__package__).joinpath(f"page.{end}").read_text("utf-8") for end in ("css", "js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", style),
    )
    html = tag("html", head, tag("body", content, tag("script", script)), lang="en")
    return f"<!DOCTYPE html>\n{tostring(html, 'unicode', 'html')}\n"


def _content(views: Sequence[View], outlook: Outlook, first_row: int) -> Iterator[Element | None]:
    if not panels.is_whole_model(views[0]):
        yield from _overview(views)
        several = "each formula" if len(views) > 1 else "them"
        yield tag("h2", f"The search behind {several}")
    if len(views) > 1:
        names = (printable(view.result.target) for view in views)
        yield tag("nav.tabs", (button(name, k == 0, data_search=k) for k, name in enumerate(names)))
    for number, view in enumerate(views):
        parts = panels.search(view, outlook, first_row)
        yield tag("div.search", parts, data_searched=number, hidden=number > 0)
    if not panels.is_whole_model(views[0]):
        yield tag("h2", "The whole model")
        yield cards.exports(views[0].fitted)


def _overview(views: Sequence[View]) -> Iterator[Element | None]:
    """The model as a whole, where it is more than one search's formula."""
    fitted, sample = views[0].fitted, views[0].sample
    if isinstance(fitted, Construction):
        features = fitted.formulas.items()
        plots = [
            svg.figure(charts.feature(views[0], name, formula))
            for name, formula in features
            if sample is not None and set(leaves_of([formula])) <= sample.columns.keys()
        ]
        yield card(
            None,
            map(panels.verdict_of, views),
            (cards.formula(*each) for each in features),
            remarks(fitted.sections()[0].warnings, "warning"),
            tag("div.plots", plots),
        )
    else:
        accuracies = {key: v for key, v in fitted.report().items() if key.endswith("accuracy")}
        equations = ((panels.verdict_of(view), panels.equation_of(view)) for view in views)
        yield card(None, equations, cards.measures(accuracies) if accuracies else None)
    if isinstance(fitted, Classification):
        yield cards.scores(fitted)
