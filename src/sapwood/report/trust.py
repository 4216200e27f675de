"""The banner over a formula: the summary's verdict, or for classes and series their own tests."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.summary import r_squared
from sapwood.estimators.verdict import SKILL_LOST, WEAK_SKILL, Grade, verdict_of
from sapwood.fitting.losses import LOGISTIC, SQUARED
from sapwood.fitting.rows import Rows
from sapwood.fitting.scaled import resolve_loss
from sapwood.report.views import View


class Banner(NamedTuple):
    """A grade, a few words for it, and the reason."""

    grade: Grade
    heading: str
    reason: str


def banner(view: View) -> Banner:
    """Return the verdict. Given rows may be the fitted ones, so they only count against."""
    if isinstance(view.fitted, Forecast):
        return _of_forecast(view.fitted)
    if view.has_labels:
        own = _of_class(view)
    else:
        verdict = verdict_of(view.result)
        own = Banner(verdict.grade, verdict.opening, " ".join(verdict.lines[1:]))
    if own.grade != "bad" and view.given and (skill := shown_skill(view)) is not None:
        shown = _judged(view, skill, f"the {view.rows.total:,} rows given for this page")
        if shown.grade != "good":
            return shown._replace(
                reason=f"{shown.reason} On the fit's own rows: {own.heading} {own.reason}"
            )
    return own


def _of_class(view: View) -> Banner:
    result, entry = view.result, view.result.selected
    if not entry.formula.variables:
        return Banner("bad", "No relation.", "This formula is a constant, and explains nothing.")
    if not (result.test_rows and result.test_variance):
        why = "The held-out rows all had one class" if result.test_rows else "No rows were held out"
        return Banner("doubtful", "Untested.", f"{why}, so a good score may be chance.")
    skill = r_squared(entry.test_loss, result.test_variance)
    return _judged(view, np.nan if skill is None else skill, f"{result.test_rows:,} held-out rows")


def shown_skill(view: View) -> float | None:
    """Return the skill on the rows in the plots, if their target varies."""
    name = view.result.loss  # Of a user's function only the name is kept.
    loss = LOGISTIC if view.has_labels else SQUARED if name.endswith("()") else resolve_loss(name)
    values, y = view.rows.values(view.formula), view.rows.y
    if loss.is_minimax:
        return r_squared(abs(values - y).max(), np.ptp(y) / 2)
    rows = Rows(values[:, np.newaxis], y, view.rows.weight)
    return r_squared(loss.mean(values, rows), loss.baseline(rows)) if np.ptp(y) else None


def _judged(view: View, skill: float, rows: str) -> Banner:
    fitted_skill = r_squared(view.result.selected.loss, view.result.variance) or 0.0
    if not np.isfinite(skill):
        return Banner("bad", "Do not trust it.", f"It is undefined on some of {rows}.")
    if skill <= 0:
        return Banner("bad", "Do not trust it.", f"On {rows} it does no better than a constant.")
    reason = f"On {rows} its loss is {_percent(1 - skill)} of a constant's"
    if skill < fitted_skill - SKILL_LOST:
        reason += f", against {_percent(1 - fitted_skill)} on the rows that it was fitted to."
        return Banner("doubtful", "It carries over poorly.", reason)
    if skill < WEAK_SKILL:
        return Banner("doubtful", "It explains little.", f"{reason}.")
    return Banner("good", "It holds on new rows.", f"{reason}.")


def _of_forecast(fitted: Forecast) -> Banner:
    [result] = fitted.results
    if not fitted.backtest:
        return Banner("doubtful", "Untested.", "No steps were held out for a test.")
    if result.selected_size != result.chosen_size:
        return Banner("doubtful", "Untested.", "Only the fit's own choice was put to a test.")
    reason = f"The test was of a second fit, on the last {fitted.backtest.rows:,} steps."
    wins = [h.error < min(h.naive_error, h.last_error or np.inf) for h in fitted.backtest.horizons]
    if all(wins):
        return Banner("good", "It beats the naive forecast.", reason)
    if any(wins):
        return Banner("doubtful", "It does not always beat the naive forecast.", reason)
    return Banner("bad", "It is no better than the naive forecast.", reason)


def _percent(share: float) -> str:
    return (
        "under 0.1%" if share < 0.001 else f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
    )
