"""A result in words and as JSON, for `summary()` and the commands."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sapwood.estimators.constant_words import constant_lines, constant_report
from sapwood.estimators.result import Result
from sapwood.estimators.scorecard import card_lines, has_rule
from sapwood.estimators.text import printable
from sapwood.estimators.verdict import no_relation_lines, verdict_of
from sapwood.fitting.front import Entry
from sapwood.language.constants import USUAL_DIGITS, legible
from sapwood.language.formula import Formula, Reading, Variable

DISPLAY_DIGITS = USUAL_DIGITS
OUTLIERS_LISTED, RIVALS_LISTED = 10, 4

_ENDINGS = {
    "solved": "found an exact fit",
    "stalled": "stopped improving",
    "evaluations": "used up its evaluations",
    "time": "used up its time",
    "interrupted": "was interrupted",
}
_TEST_ROWS = {
    "random": "{:,} held-out rows, before the final refit",
    "ordered": "the last {:,} rows, held out, before the final refit",
    "groups": "{:,} rows of held-out groups, before the final refit",
    "cv": "the {:,} held-out rows of the last split, before the final refit",
    "given": "the {:,} rows of your test set",
}


class Section(NamedTuple):
    """A part of a summary, which a terminal shows in colour and anything else as plain text."""

    front: Sequence[Entry] = ()
    selected_size: int = 0
    equations: Sequence[str] = ()
    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    verdict: Sequence[str] = ()
    """It comes first."""


def display(formula: Formula) -> str:
    """Return the formula for reading: constants rounded, or named if they differ by group."""
    letters = {leaf: Variable(name) for leaf, name in letters_of(formula).items()}
    return str(legible(formula.replaced(letters)))


def letters_of(formula: Formula, taken: Collection[str] = ()) -> dict[Reading, str]:
    """Name the constants that differ by group c1, c2 and so on."""
    names = (f"c{number}" for number in itertools.count(1))
    free = (name for name in names if name not in formula.variables and name not in taken)
    return dict(zip((r for r in formula.readings if r.kind == "by"), free, strict=False))


def r_squared(loss: float | None, variance: float | None) -> float | None:
    """Return the share of the variance that is explained, if there is any variance."""
    return 1 - loss / variance if loss is not None and variance else None


def tested_on(result: Result) -> str:
    """Say which rows the test was on, to follow the word "On"."""
    return _TEST_ROWS[result.scheme].format(result.test_rows)


def section_of(result: Result, first_row: int = 0) -> Section:
    """Return the summary of a search for a numeric target."""
    is_card = has_rule(result.selected.formula) and not result.findings.conditional
    return Section(
        result.front,
        result.selected_size,
        [f"{result.target} = {display(result.selected.formula)}"],
        [
            *error_lines(result),
            *(card_lines if is_card else constant_lines)(result),
            *rival_lines(result),
            *search_lines(result),
        ],
        _outlier_lines(result, first_row),
        verdict_of(result).lines,
    )


def error_lines(result: Result) -> list[str]:
    """Say how well the selected formula fits."""
    entry = result.selected
    which = "all" if result.kept_rows == result.rows else "the other"
    lines = [
        f"On {which} {result.kept_rows:,} rows: {_error(result, entry.loss, result.variance)}."
    ]
    if result.test_rows:
        error = _error(result, entry.test_loss, result.test_variance, result.test_errors)
        lines.append(f"On {tested_on(result)}: {error}.")
    if result.chi_square is not None:
        lines.append(
            f"Against the error bars: chi-square {result.chi_square:.4g}, or "
            f"{result.chi_square / result.kept_rows:.3g} for each row, where about 1 is expected."
        )
    return lines


def rival_lines(result: Result) -> list[str]:
    """List the other forms that the data allow, with their weights."""
    own, *others = result.rivals_in_use[:RIVALS_LISTED]
    if not others:
        return []
    return [
        f"The data give this form a weight of {own.weight:.0%}. Its rivals:",
        *(f"  {r.weight:4.0%}  {display(r.formula)}" for r in others),
    ]


def search_lines(result: Result) -> list[str]:
    """Say how the selected formula was arrived at."""
    lines = []
    if result.choice_rows:
        lines.append(f"Another {result.choice_rows:,} held-out rows vetted the choice of formula.")
    if result.selected_size != result.chosen_size:
        lines.append(f"On the evidence alone, the fit would choose size {result.chosen_size}.")
    if result.findings.known_model:
        return [
            *lines,
            f"It was fitted from many starts ({result.seconds:.1f} s, seed {result.seed}).",
        ]
    lines.append(
        f"The search {_ENDINGS[result.stop_reason]} after {result.evaluations:,} evaluations "
        f"({result.seconds:.1f} s, seed {result.seed})."
    )
    return lines


def warning_lines(result: Result, first_row: int = 0) -> list[str]:
    """Warn of a lack of any relation, and of outliers. A file's `first_row` is 1."""
    return [*no_relation_lines(result, result.target), *_outlier_lines(result, first_row)]


def _outlier_lines(result: Result, first_row: int) -> list[str]:
    if not result.outliers:
        return []
    worst = result.outliers[:OUTLIERS_LISTED]
    listed = ", ".join(str(first_row + row) for row in worst)
    if more := len(result.outliers) - len(worst):
        listed += f" and {more:,} more"
    origin = "1, below the header" if first_row else "0"
    place = f"lie in {len(result.outliers):,} of the rows (counted from {origin}): {listed}."
    if result.findings.set_aside:
        return [f"Gross outliers {place} They were set aside. The squared loss would keep them."]
    if result.loss != "squared":
        return [f"Gross outliers {place} Check them."]
    return [
        f"Gross outliers, which can distort the whole fit, {place} "
        "Check them, and fit without them or with the default loss."
    ]


def report_of(result: Result, first_row: int = 0) -> dict[str, Any]:
    """Return a search as JSON data, with formulas at full precision."""
    entry, squared = result.selected, result.loss == "squared"
    return {
        "formula": str(entry.formula),
        "size": entry.size,
        "loss": entry.loss,
        "loss_name": result.loss,
        "r2": r_squared(entry.loss, result.variance) if squared else None,
        "chi_square": result.chi_square,
        "test_loss": entry.test_loss,
        "test_loss_error": result.test_errors[0] or None,
        "test_r2": r_squared(entry.test_loss, result.test_variance) if squared else None,
        "constants": constant_report(result),
        "rivals": [{"formula": str(r.formula), "weight": r.weight} for r in result.rivals_in_use],
        "front": [
            {"formula": str(e.formula), "size": e.size, "loss": e.loss} for e in result.front
        ],
        "target": result.target,
        "rows": result.rows,
        "test_rows": result.test_rows,
        "outliers": [first_row + row for row in result.outliers],
        "seed": result.seed,
        "evaluations": result.evaluations,
        "seconds": result.seconds,
        "stop_reason": result.stop_reason,
    }


def summarise(sections: Sequence[Section], notes: Sequence[str] = ()) -> str:
    """Return a summary as plain text."""
    paragraphs = [list(notes)]
    for section in sections:
        front = [
            f"{'*' if entry.size == section.selected_size else ' '} {entry.size:>4}  "
            f"{entry.loss:<10.4g}  {display(entry.formula)}"
            for entry in section.front
        ]
        paragraphs.append(list(section.verdict))
        paragraphs.append(front and [f"  size  {'loss':<10}  formula", *front])
        paragraphs.append([*section.equations, *section.lines, *section.warnings])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def doubt(error: float, form: str = ".2g") -> str:
    """Write a standard error to follow its value, if it is known."""
    return f" +/- {error:{form}}" if error else ""


def _error(
    result: Result, loss: float | None, variance: float | None, errors: tuple[float, float] = (0, 0)
) -> str:
    if loss is None:
        return "the formula is undefined on some"
    if result.loss != "squared":
        name = "worst error" if result.loss == "max" else f"mean loss ({result.loss})"
        error = "" if result.loss == "max" else doubt(errors[0])
        return f"{name} {loss:.4g}{error}, against {variance:.4g} for a constant"
    explained = r_squared(loss, variance)
    return (
        "weighted " * (result.precision is not None)
        + f"RMSE {math.sqrt(loss):.4g}{doubt(loss and errors[0] / 2 / math.sqrt(loss))}"
        + ("" if explained is None else f", R2 {explained:.6f}{doubt(errors[1])}")
    )
