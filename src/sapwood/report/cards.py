"""The parts of the page that are not figures: numbers, tables, remarks and exports."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from sapwood.estimators.classification import Classification
from sapwood.estimators.constant_words import CAVEAT, rounded_to, with_error
from sapwood.estimators.exports.formats import CODE
from sapwood.estimators.exports.texts import class_output, export
from sapwood.estimators.exports.workbook import workbook
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import Frame
from sapwood.estimators.result import Result
from sapwood.estimators.tallies import Tally
from sapwood.estimators.text import printable
from sapwood.language.formula import Formula
from sapwood.report.equations import equation, uncluttered
from sapwood.report.markup import tag

_EXPORTS = {
    "text": "Text",
    "python": "Python",
    "c": "C",
    "sql": "SQL",
    "excel": "Excel",
    "torch": "PyTorch",
    "jax": "JAX",
    "latex": "LaTeX",
    "sympy": "SymPy",
}
_MEASURES = {
    "size": ("Size", "d"),
    "shown_r2": ("R², rows shown", ".5f"),
    "shown_skill": ("Loss saved on a constant, rows shown", ".1%"),
    "test_r2": ("R², held out", ".5f"),
    "r2": ("R², fitted rows", ".5f"),
    "test_balanced_accuracy": ("Balanced accuracy, held out", ".3f"),
    "balanced_accuracy": ("Balanced accuracy, fitted rows", ".3f"),
    "test_loss": ("Loss, held out", ".4g"),
    "loss": ("Loss, fitted rows", ".4g"),
}
_WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MOST_LETTERS = 200_000  # of one export. More are for a file, not for a page.


def card(title: str | None, *content: Any) -> Element:
    """Return a box on the page."""
    return tag("section.card", title and tag("h3", title), content)


def button(content: Any, pressed: bool, classes: str = "", **data: Any) -> Element:
    """Return a button that shows one part of the page. `data` tells the page's script which."""
    return tag(
        f"button{classes}", content, type="button", aria_pressed=str(pressed).lower(), **data
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    """Return a table of text."""
    head = tag("thead", tag("tr", (tag("th", printable(cell)) for cell in header)))
    body = (tag("tr", (tag("td", printable(cell)) for cell in row)) for row in rows)
    return tag("div.scrolls", tag("table", head, tag("tbody", body)))


def remarks(lines: Iterable[str], kind: str = "note") -> list[Element]:
    """Return a paragraph for each line. One that is indented is a row of a table."""
    return [
        tag(f"p.{kind}.row" if line.startswith(" ") else f"p.{kind}", printable(line))
        for line in lines
    ]


def formula(name: str, shown: Formula) -> Element:
    """Return an equation, with what its empty cells count as below it."""
    plain, lines = uncluttered(shown)
    return tag("div.formula", equation(name, plain), remarks(lines))


def measures(report: Mapping[str, Any]) -> Element:
    """Return the main numbers of a `Fitted.report`."""
    items = (
        tag("div", tag("dt", name), tag("dd.bad" if value < 0 else "dd", format(value, style)))
        for key, (name, style) in _MEASURES.items()
        if (value := report.get(key)) is not None and math.isfinite(value)
    )
    return tag("dl", items)


def constants(result: Result) -> Element | None:
    """Return the table of the constants in use, unless there is no error to tell."""
    uncertainty = result.uncertainty()
    if uncertainty is None or uncertainty.exact:
        return None
    formula, rows = result.selected.formula, []
    # A constant that differs by group is no node of its own, and is listed with its groups.
    shown = [each for each in uncertainty.constants(formula) if not each.name.endswith("]")]
    for value, _, error, low, high, name in shown:
        ends = "not determined"
        if math.isfinite(reach := high - value):
            ends = " to ".join(rounded_to(end, reach) for end in (low, high))
        spread = with_error(value, error, "±") if error is not None else "not fitted"
        rows.append([f"{name} = {value:.6g}", spread, ends])
    note = f"These hold {CAVEAT}."
    if not all(each.fitted for each in shown):
        note += " A simple number was snapped to, not fitted. Its interval is what the data allow."
    header = ["In the formula", "With its standard error", "95% interval"]
    return card("Constants", table(header, rows), remarks([note])) if rows else None


def scores(fitted: Classification) -> Element | None:
    """Return each class's precision and recall, if they were measured at these sizes."""
    if not (measured := fitted.selected_scores()):
        return None
    tallies: dict[str, Tally | None] = {"": measured.fitted, ", held out": measured.test}
    columns = {
        f"{name.capitalize()}{rows}": getattr(tally, name)
        for rows, tally in tallies.items()
        for name in ("precision", "recall")
        if tally
    }
    rows = [
        [name, *("-" if share is None else f"{share:.3f}" for share in shares)]
        for name, *shares in zip(fitted.names, *columns.values(), strict=True)
    ]
    rule = f"{fitted.names[1]} is predicted from a probability of {fitted.threshold}."
    notes = [] if fitted.threshold is None else [rule]
    return card("Classes", table(["Class", *columns], rows), remarks(notes))


def exports(fitted: Fitted, whole: bool = True, future: Frame | None = None) -> Element:
    """Return a tab for each text export, and for a `whole` model a link to its workbook."""
    panes = {name: _export_pane(fitted, to) for to, name in _EXPORTS.items()}
    tabs = [button(name, k == 0, data_format=name) for k, name in enumerate(panes)]
    shown = (
        tag("div", pane, data_pane=n, hidden=k > 0) for k, (n, pane) in enumerate(panes.items())
    )
    # A forecaster's workbook starts from the last values of its series.
    is_private = isinstance(fitted, Forecast) and fitted.results[0].sample is None
    link = _workbook_link(fitted, future) if whole and not is_private else None
    return card("Exports" if whole else "This formula alone", tag("div.tabs", tabs, link), shown)


def _export_pane(fitted: Fitted, to: str) -> list[Element]:
    outputs: dict[str, str | None] = {"": None}
    if isinstance(fitted, Classification):
        outputs = {f"The probability of {', '.join(fitted.formulas)}:": None}
        outputs |= {"The predicted class:": class_output(fitted)} if to in CODE else {}
    parts = []
    for heading, only in outputs.items():
        parts += remarks([heading] if heading else [])
        try:
            text = export(fitted, to, only).rstrip("\n")
        except ValueError as error:  # A user's operator lacks this form, or a limit is passed.
            parts += remarks([str(error)], "warning")
            continue
        if len(text) > _MOST_LETTERS:
            parts += remarks([f"This is too long for a page. Use: sapwood export MODEL --to {to}"])
        else:
            parts.append(
                tag("div.code", tag("pre", text), tag("button.copy", "Copy", type="button"))
            )
    return parts


def _workbook_link(fitted: Fitted, future: Frame | None) -> Element | None:
    try:
        content = base64.b64encode(workbook(fitted, future)).decode()
    except ValueError:  # The Excel tab says why.
        return None
    address = f"data:{_WORKBOOK_TYPE};base64,{content}"
    return tag("a.download", "Download a workbook", href=address, download="model.xlsx")
