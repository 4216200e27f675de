"""`tolerance=`: the shortest formula whose error is small enough."""

from __future__ import annotations

from dataclasses import replace

from sapwood.estimators.result import Result
from sapwood.fitting.front import Entry
from sapwood.fitting.scaled import resolve_loss


def shortest(result: Result, tolerance: float | None) -> Result:
    """Select the first entry that is good enough. If none is, the fit's own choice stands."""
    good = (e.size for e in result.front if tolerance and _error(result, e) <= tolerance)
    return replace(result, selected_size=next(good, result.selected_size))


def is_met(result: Result, tolerance: float) -> bool:
    """Return whether the formula in use is good enough."""
    return _error(result, result.selected) <= tolerance


def lines(result: Result, tolerance: float | None) -> list[str]:
    """Say whether it is."""
    if tolerance is None:
        return []
    error, least = _error(result, result.selected), _error(result, result.front[-1])
    if least > tolerance:
        return [
            f"No formula was found within the tolerance of {tolerance:g}. This one has an error of "
            f"{error:.3g}, and the least is {least:.3g}, at size {result.front[-1].size}."
        ]
    relation = "within" if is_met(result, tolerance) else "not within"
    return [f"With an error of {error:.3g}, it is {relation} the tolerance of {tolerance:g}."]


def _error(result: Result, entry: Entry) -> float:
    """Of a user's function only the name is kept, and its mean is the error."""
    return entry.loss if result.loss.endswith("()") else resolve_loss(result.loss).error(entry.loss)
