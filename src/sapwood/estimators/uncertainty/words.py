"""A formula's constants and their errors, in words and as JSON."""

from __future__ import annotations

import math
import sys
from typing import Any

from sapwood.estimators.result import Result

CAVEAT = "if the form is right"
_ERROR_DIGITS, _USUAL_DIGITS = 2, 6


def with_error(value: float, error: float, sign: str = "+/-") -> str:
    """Write a value and its error, both to the error's second digit."""
    if math.isinf(error):
        return f"{value:.{_USUAL_DIGITS}g} (not determined)"
    return f"{rounded_to(value, error)} {sign} {_figure(error, _ERROR_DIGITS)}"


def rounded_to(value: float, error: float) -> str:
    """Write a value to the second digit of a finite error."""
    if not (value and error):
        return _figure(value, _USUAL_DIGITS)
    certain = math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
    return _figure(value, min(max(certain + _ERROR_DIGITS, 1), sys.float_info.dig))


def constant_lines(result: Result) -> list[str]:
    """Give the standard errors of the formula in use. An exact fit has none to speak of."""
    uncertainty = result.uncertainty()
    if uncertainty is None or uncertainty.exact:
        return []
    formula = result.selected.formula
    by_group = {value for leaf in formula.readings for _, value in leaf.constants}
    constants = [each for each in uncertainty.distinct(formula) if each[0] not in by_group]
    fitted = [with_error(value, error) for value, is_fitted, error in constants if is_fitted]
    snapped = [with_error(v, e) for v, is_fitted, e in constants if not is_fitted and e < math.inf]
    return [
        f"{heading}: {', '.join(listed)}."
        for heading, listed in [
            (f"Standard errors, {CAVEAT}", fitted),
            ("Not fitted but snapped, within what the data allow", snapped),
        ]
        if listed
    ]


def constant_report(result: Result) -> list[dict[str, Any]] | None:
    """Return the constants of the formula in use as JSON data."""
    uncertainty = result.uncertainty()
    if uncertainty is None:
        return None
    return [
        {
            "value": value,
            "fitted": fitted,
            "standard_error": error if fitted and math.isfinite(error) else None,
        }
        for value, fitted, error in uncertainty.distinct(result.selected.formula)
    ]


def _figure(value: float, digits: int) -> str:
    """Keep the zeros that are significant, and spare an everyday number its exponent."""
    if 10**digits <= abs(value) < 1e9:
        return f"{float(f'{value:.{digits}g}'):.0f}"
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".")
