"""A result in words, for `SymbolicRegressor.summary` and the command."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sapwood.estimators.result import Result
from sapwood.estimators.text import printable
from sapwood.language.formula import Formula
from sapwood.search.front import entry_of_size

DISPLAY_DIGITS = 6
OUTLIERS_LISTED = 10

_ENDINGS = {
    "solved": "found an exact fit",
    "stalled": "stopped improving",
    "evaluations": "used up its evaluations",
    "time": "used up its time",
    "interrupted": "was interrupted",
}


def display(formula: Formula) -> str:
    """Return the formula with its constants rounded for reading."""
    return str(formula.rounded(DISPLAY_DIGITS))


def r_squared(loss: float | None, variance: float | None) -> float | None:
    """Return the share of the variance that is explained, if there is any variance."""
    return 1 - loss / variance if loss is not None and variance else None


def error_lines(result: Result) -> list[str]:
    """Say how well the selected formula fits, and how it was arrived at."""
    entry = result.selected
    lines = [f"On all {result.rows:,} rows: {_error(entry.loss, result.variance)}."]
    if entry.test_loss is not None:
        lines.append(
            f"On {result.test_rows:,} held-out rows, before the final refit: "
            f"{_error(entry.test_loss, result.test_variance)}."
        )
    else:
        lines.append(
            "There are too few rows to hold any out, so the choice is by an information "
            "criterion (description length) alone."
        )
    if result.selected_size != result.chosen_size:
        lines.append(
            f"This size was asked for. The fit's own choice has size {result.chosen_size}."
        )
    lines.append(
        f"The search {_ENDINGS[result.stop_reason]} after {result.evaluations:,} evaluations "
        f"({result.seconds:.1f} s, seed {result.seed})."
    )
    return lines


def warning_lines(result: Result, row_numbers: Sequence[int] | None = None) -> list[str]:
    """Say what should give the user pause. `row_numbers` are the rows' numbers in a file."""
    lines = []
    is_constant = not entry_of_size(result.front, result.chosen_size).formula.variables
    if is_constant and result.variance > 0 and result.evaluations:
        lines.append(
            f"No relation was found: no formula explains {result.target} better than a constant, "
            "by enough to pay for its size."
        )
    if result.outliers:
        worst = result.outliers[:OUTLIERS_LISTED]
        listed = ", ".join(str(row if row_numbers is None else row_numbers[row]) for row in worst)
        more = len(result.outliers) - len(worst)
        lines.append(
            f"Gross outliers, which can distort the whole fit, lie in {len(result.outliers):,} of "
            f"the rows (counted from {0 if row_numbers is None else '1, below the header'}): "
            f"{listed}{f' and {more:,} more' if more else ''}. Check them, and fit without them."
        )
    return lines


def summarise(result: Result, row_numbers: Sequence[int] | None = None) -> str:
    """Return the front, the selected formula, its errors and any warnings as plain text."""
    front = [
        f"{'*' if entry.size == result.selected_size else ' '} {entry.size:>4}  "
        f"{entry.loss:<10.4g}  {display(entry.formula)}"
        for entry in result.front
    ]
    lines = [
        f"  size  {'loss':<10}  formula",
        *front,
        "",
        f"{result.target} = {display(result.selected.formula)}",
        *error_lines(result),
        *warning_lines(result, row_numbers),
    ]
    return "\n".join(map(printable, lines))


def _error(loss: float, variance: float | None) -> str:
    explained = r_squared(loss, variance)
    return f"RMSE {math.sqrt(loss):.4g}" + ("" if explained is None else f", R2 {explained:.6f}")
