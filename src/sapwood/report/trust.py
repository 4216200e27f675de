"""Whether to trust a formula, from how it did on rows that it was not fitted to."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.summary import r_squared
from sapwood.estimators.verdict import verdict_of
from sapwood.fitting.losses import LOGISTIC, SQUARED
from sapwood.fitting.rows import Rows
from sapwood.fitting.scaled import resolve_loss
from sapwood.report.views import View

# A skill is the share of a constant's loss that a formula removes. For squared errors it is R².
_WEAK_SKILL = 0.2
_SKILL_LOST = 0.2  # from the fitted rows to others, beyond which the formula has learned noise
_FEW_ROWS = 10  # On fewer, chance alone often gives a high skill.


class Verdict(NamedTuple):
    """A grade, a few words for it, and the reason."""

    grade: Literal["good", "doubtful", "bad"]
    heading: str
    reason: str


def verdict(view: View) -> Verdict:
    """Return the summary's verdict on a regression, with what other rows say of any formula."""
    if isinstance(view.fitted, Forecast):
        return _of_forecast(view.fitted)
    tested = _by_other_rows(view)
    if view.has_labels or tested.grade == "bad":
        return tested
    kind, opening, test, doubts = verdict_of(view.result)
    if kind == "doubtful":
        return Verdict("bad", opening, " ".join([test, *doubts]))
    grade = "doubtful" if doubts else tested.grade
    return Verdict(grade, opening, " ".join([tested.heading, tested.reason, *doubts]))


def _by_other_rows(view: View) -> Verdict:
    """Judge by the held-out rows. Given rows may be the fitted ones, so they only count against."""
    result, entry = view.result, view.result.selected
    if not result.variance:
        return Verdict("doubtful", "Nothing to explain.", "The target has one value on all rows.")
    if not entry.formula.variables:
        return Verdict("bad", "No relation.", "This formula is a constant, and explains nothing.")
    fitted_skill = 1 - entry.loss / result.variance
    if view.given and (skill := shown_skill(view)) is not None:
        shown = _judged(skill, fitted_skill, f"the {view.rows.total:,} rows given for this page")
        if shown.grade != "good":
            return shown
    if not (result.test_rows and result.test_variance):
        why = "The held-out rows all had one value" if result.test_rows else "No rows were held out"
        return Verdict("doubtful", "Untested.", f"{why}, so a good score may be chance.")
    skill = r_squared(entry.test_loss, result.test_variance)
    rows = f"{result.test_rows:,} held-out rows"
    held_out = _judged(np.nan if skill is None else skill, fitted_skill, rows)
    if held_out.grade == "good" and result.test_rows < _FEW_ROWS:
        return held_out._replace(grade="doubtful", heading="Barely tested.")
    return held_out


def shown_skill(view: View) -> float | None:
    """Return the skill on the rows in the plots, if their target varies."""
    name = view.result.loss  # Of a user's function only the name is kept.
    loss = LOGISTIC if view.has_labels else SQUARED if name.endswith("()") else resolve_loss(name)
    values, y = view.rows.values(view.formula), view.rows.y
    if loss.is_minimax:
        return r_squared(abs(values - y).max(), np.ptp(y) / 2)
    rows = Rows(values[:, np.newaxis], y, view.rows.weight)
    return r_squared(loss.mean(values, rows), loss.baseline(rows)) if np.ptp(y) else None


def _judged(skill: float, fitted_skill: float, rows: str) -> Verdict:
    if not np.isfinite(skill):
        return Verdict("bad", "Do not trust it.", f"It is undefined on some of {rows}.")
    if skill <= 0:
        return Verdict("bad", "Do not trust it.", f"On {rows} it does no better than a constant.")
    reason = f"On {rows} its loss is {_percent(1 - skill)} of a constant's"
    if skill < fitted_skill - _SKILL_LOST:
        reason += f", against {_percent(1 - fitted_skill)} on the rows that it was fitted to."
        return Verdict("doubtful", "It carries over poorly.", reason)
    if skill < _WEAK_SKILL:
        return Verdict("doubtful", "It explains little.", f"{reason}.")
    return Verdict("good", "It holds on new rows.", f"{reason}.")


def _of_forecast(fitted: Forecast) -> Verdict:
    [result] = fitted.results
    if not fitted.backtest:
        return Verdict("doubtful", "Untested.", "No steps were held out for a test.")
    if result.selected_size != result.chosen_size:
        return Verdict("doubtful", "Untested.", "Only the fit's own choice was put to a test.")
    reason = f"The test was of a second fit, on the last {fitted.backtest.rows:,} steps."
    wins = [horizon.error < horizon.naive_error for horizon in fitted.backtest.horizons]
    if all(wins):
        return Verdict("good", "It beats the naive forecast.", reason)
    if any(wins):
        return Verdict("doubtful", "It does not always beat the naive forecast.", reason)
    return Verdict("bad", "It is no better than the naive forecast.", reason)


def _percent(share: float) -> str:
    return (
        "under 0.1%" if share < 0.001 else f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
    )
