"""Whether to trust a formula: what it is, how it was tested, and what speaks against it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, NamedTuple

from sapwood.estimators.result import Result
from sapwood.language.constants import free_constants

if TYPE_CHECKING:
    from sapwood.estimators.series.backtest import Backtest

Kind = Literal["exact", "law", "description", "doubtful", "none"]
Grade = Literal["good", "doubtful", "bad"]

_LAWFUL = 0.05  # the most of the variance that a law leaves unexplained
_LAW_SIZE = 45
_ROWS_PER_CONSTANT, _ROWS_PER_NODE = 3, 0.5  # that a formula could have absorbed, with a margin
_CLEAR = 0.6  # the least weight of a clear winner
_TEST_SLACK, _LEAST_TEST_SHARE = 4.0, 0.02  # times the fitted loss, and a share of the variance
# Shares of a constant's loss that a formula leaves. For squared errors that is 1 - R².
_WEAK = 0.8
_MOST_RISE = 0.2  # from the fitted rows to others, beyond which the formula has learned noise
_MISFIT = 3.0  # standard deviations, of a chi-square
_OPENINGS = {
    "exact": "An exact law: the formula gives every row to within rounding.",
    "law": "This looks like a law: a short formula leaves little, and that is only noise.",
    "description": "A fair description of these rows, which need not be the law behind them.",
    "doubtful": "Do not rely on this formula.",
}
_DEPENDENCE = {
    "copies": "Rows are repeated",
    "replicates": "Rows at the same inputs agree with each other more than with the formula",
    "drift": "The residuals hold a pattern: they drift along the rows",
    "smooth": "The residuals hold a pattern: neighbouring rows miss alike",
    "weights": "The weights are uneven",
}


class Verdict(NamedTuple):
    """What the formula in use amounts to."""

    kind: Kind
    opening: str
    test: str
    doubts: list[str]
    grade: Grade
    """How the report colours it."""

    @property
    def lines(self) -> list[str]:
        """All of it, a sentence to a line."""
        return [line for line in (self.opening, self.test, *self.doubts) if line]


def verdict_of(result: Result, statement: str = "") -> Verdict:
    """Judge the formula in use. That of a class gives the log-odds of a `statement`."""
    entry, findings = result.selected, result.findings
    rows = result.kept_rows * findings.share
    worth, subject = _worth(result, rows), f"whether {statement}" if statement else result.target
    if entry.size == result.chosen_size and (unrelated := no_relation_lines(result, subject)):
        return Verdict("none", unrelated[0], "", worth, "bad")
    tested, test = _test(result, is_class=bool(statement))
    unexplained = _share(entry.loss, result.variance)
    is_weak = max(unexplained, _held_out_share(result) if tested == "good" else 0) > _WEAK
    doubts = [f"It explains little of {subject}."] * is_weak
    kind: Kind = "description"
    if not statement:
        constants = len(free_constants(entry.formula))
        absorbed = _ROWS_PER_CONSTANT * constants + _ROWS_PER_NODE * entry.size
        is_few = rows < absorbed + 2 and (bool(entry.formula.variables) or rows < 2)
        doubts += _doubts(result) + ["The rows are few for a formula of this size."] * is_few
        uncertainty = result.uncertainty()
        if not is_few and (not result.variance or (uncertainty and uncertainty.exact)):
            kind = "exact"
        elif not doubts and findings.cause not in ("drift", "smooth", "replicates"):
            # A formula that is smaller than the fit's choice leaves more than noise.
            is_short = result.chosen_size <= entry.size <= _LAW_SIZE
            kind = "law" if unexplained < _LAWFUL and is_short else kind
    grade: Grade = "doubtful" if doubts else tested if kind == "description" else "good"
    if tested == "bad" or unexplained > 1:
        kind, grade = "doubtful", "bad"
    return Verdict(kind, _OPENINGS[kind], test, [*worth, *doubts], grade)


def verdict_of_forecast(result: Result, backtest: Backtest | None) -> Verdict:
    """Judge a forecaster against the naive forecast."""
    if not backtest or result.selected_size != result.chosen_size:
        why = "Only the fit's own choice was tested." if backtest else "No steps were held out."
        return Verdict("description", "Untested.", why, [], "doubtful")
    test = f"The test was of a second fit, on the last {backtest.rows:,} steps."
    wins = [h.error < min(h.naive_error, h.last_error or math.inf) for h in backtest.horizons]
    if not any(wins):
        return Verdict("doubtful", "It is no better than the naive forecast.", test, [], "bad")
    opening = f"It {'beats' if all(wins) else 'does not always beat'} the naive forecast."
    return Verdict("description", opening, test, [], "good" if all(wins) else "doubtful")


def lowered(own: Verdict, result: Result, share: float, rows: str) -> Verdict:
    """Take in further `rows`, on which the formula leaves a `share` of a constant's loss.

    They may be the fitted ones, so they only count against it.
    """
    grade, test = _carried_over(result, share, rows)
    if own.grade == "bad" or grade == "good":
        return own
    earlier = f"On the fit's own rows: {own.opening} {own.test}"
    return own._replace(opening=test, test=earlier, grade=grade)


def no_relation_lines(result: Result, subject: str) -> list[str]:
    """Say so if the fit chose a constant for a `subject` that varies."""
    if result.select(None).selected.formula.variables or not (
        result.variance and result.evaluations
    ):
        return []
    return [
        f"No relation was found: no formula explains {subject} better than a constant, "
        "by enough to pay for its size."
    ]


def _worth(result: Result, rows: float) -> list[str]:
    if (cause := _DEPENDENCE.get(result.findings.cause)) is None:
        return []
    counts = f", so the {result.kept_rows:,} rows count as about {rows:,.0f}" * (
        result.findings.share < 1
    )
    return [f"{cause}{counts}."]


def _share(loss: float, baseline: float) -> float:
    return loss / baseline if baseline else 0.0


def _held_out_share(result: Result) -> float:
    """It is not made worse by held-out rows that happen to vary little."""
    loss, baseline = result.selected.test_loss, max(result.test_variance or 0, result.variance)
    return math.nan if loss is None else _share(loss, baseline)


def _test(result: Result, is_class: bool) -> tuple[Grade, str]:
    if not result.test_rows:
        return (
            "doubtful",
            "There are too few rows to hold any out, so it rests on its evidence alone.",
        )
    if is_class and not result.test_variance:
        return "doubtful", "The held-out rows all had one class, so a good score may be chance."
    entry, rows = result.selected, f"{result.test_rows:,} rows that the search did not see"
    # One wrong row can multiply a log loss that is near 0.
    allowed = _TEST_SLACK * entry.loss + _LEAST_TEST_SHARE * result.variance
    if not is_class and (entry.test_loss or 0) > allowed:
        return "bad", f"It fails on {rows}."
    return _carried_over(result, _held_out_share(result), rows)


def _carried_over(result: Result, share: float, rows: str) -> tuple[Grade, str]:
    if not math.isfinite(share):
        return "bad", f"It is undefined on some of {rows}."
    if share >= 1:
        return "bad", f"It does no better than a constant on {rows}."
    if share > _share(result.selected.loss, result.variance) + _MOST_RISE:
        return "doubtful", f"It carries over poorly to {rows}."
    return "good", f"It holds on {rows}."


def _doubts(result: Result) -> list[str]:
    findings, uncertainty, doubts = result.findings, result.uncertainty(), []
    if result.selected_size == result.chosen_size:
        if len(result.rivals) > 1 and findings.support < _CLEAR:
            doubts.append(
                f"There is no clear winner: {len(result.rivals)} forms fit about as well."
            )
        if findings.approximate:
            doubts.append(
                "It may be only an approximation: the targets look exact, and what it leaves is no "
                "noise. A longer search may find the law."
            )
        if findings.pole_nearby:
            doubts.append("It may have a pole, or be undefined, in or near the columns' ranges.")
    doubts += [f"{name} is at its limit, and counts as exact." for name in findings.at_limits]
    if findings.reached_once:
        doubts.append(
            "The best fit was reached only once, so a better one may exist. Try start values."
        )
    if uncertainty and not uncertainty.exact:
        constants = uncertainty.constants(result.selected.formula)
        if loose := [c.name for c in constants if c.standard_error == math.inf]:
            doubts.append(f"The data do not determine {', '.join(loose)}.")
    rows = result.kept_rows
    if result.chi_square is not None and result.chi_square > rows + _MISFIT * math.sqrt(2 * rows):
        doubts.append("It misses the rows by more than their error bars allow.")
    return doubts
