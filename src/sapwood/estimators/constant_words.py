"""A formula's constants and their errors, in words and as JSON."""

from __future__ import annotations

import itertools
import math
import sys
from typing import Any

from sapwood.estimators.result import Result
from sapwood.fitting.uncertainty.errors import USUAL_LEVEL, Constant, Uncertainty
from sapwood.language.constants import is_named, names_of
from sapwood.language.formula import Formula

CAVEAT = "if the form is right"
_STRONG, _CORRELATIONS_LISTED = 0.9, 6
_ERROR_DIGITS, _USUAL_DIGITS = 2, 6


def with_error(value: float, error: float, sign: str = "+/-") -> str:
    """Write a value and its error, both to the error's second digit."""
    if math.isinf(error):
        return f"{value:.{_USUAL_DIGITS}g} (not determined)"
    spread = _figure(error, _ERROR_DIGITS)
    if error := float(spread):  # Both are rounded first, as either may reach a power of ten.
        decimals = _ERROR_DIGITS - 1 - math.floor(math.log10(error))
        if not (value := round(float(value), decimals)) and "e" not in spread:
            return f"{0:.{max(decimals, 0)}f} {sign} {spread}"
    return f"{rounded_to(value, error)} {sign} {spread}"


def rounded_to(value: float, error: float) -> str:
    """Write a value to the second digit of a finite error."""
    if not (value and error):
        return _figure(value, _USUAL_DIGITS) if value else "0"
    certain = math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
    return _figure(value, min(max(certain + _ERROR_DIGITS, 1), sys.float_info.dig))


def constant_lines(result: Result) -> list[str]:
    """Give the standard errors of the formula in use. An exact fit has none to speak of."""
    uncertainty, formula = result.uncertainty(), result.selected.formula
    if uncertainty is None or uncertainty.exact:
        return []
    constants = [each for each in uncertainty.constants(formula) if not each.name.endswith("]")]
    if any(map(is_named, formula.nodes)):
        return _table(constants, uncertainty, formula)
    written = {name: formula.nodes[place] for place, name in reversed(names_of(formula).items())}
    reach = uncertainty.student(USUAL_LEVEL)
    fitted = [with_error(c.value, (c.high - c.value) / reach) for c in constants if c.fitted]
    snapped = [
        with_error(c.value, (c.high - c.value) / reach)
        for c in constants
        if getattr(written[c.name], "snapped", False) and c.high < math.inf
    ]
    return [
        f"{heading}: {', '.join(listed)}."
        for heading, listed in [
            (f"Standard errors, {CAVEAT}", fitted),
            ("Not fitted but snapped, within what the data allow", snapped),
        ]
        if listed
    ]


def _table(constants: list[Constant], uncertainty: Uncertainty, formula: Formula) -> list[str]:
    """A template's constants by name, their strong correlations, and the model of the noise."""
    fitted = [each for each in constants if each.standard_error is not None]
    width = max((len(each.name) for each in fitted), default=0)
    lines = [f"Constants and their standard errors, {CAVEAT}:"] * bool(fitted)
    lines += [
        f"  {c.name:<{width}} = {with_error(c.value, c.standard_error or 0.0)}" for c in fitted
    ]
    names = [each.name for each in uncertainty.constants(formula)]
    covariance, strong = uncertainty.covariance(formula), []
    for a, b in itertools.combinations((names.index(each.name) for each in fitted), 2):
        size = math.sqrt(covariance[a, a]) * math.sqrt(covariance[b, b])
        if 0 < size < math.inf and abs(correlation := covariance[a, b] / size) > _STRONG:
            strong.append((-abs(correlation), f"{names[a]} and {names[b]} {correlation:+.3f}"))
    if strong:
        listed = ", ".join(text for _, text in sorted(strong)[:_CORRELATIONS_LISTED])
        lines.append(f"Strong correlations: {listed}.")
    return lines + ([f"Noise: {_noise_words(uncertainty)}."] if uncertainty.noise else [])


def _noise_words(uncertainty: Uncertainty) -> str:
    noise = uncertainty.noise
    assert noise
    if noise.error_bars:
        factor = noise.scale * math.sqrt(noise.weight or 1)
        return "as the error bars say" + f", times {factor:.3g}" * (not math.isclose(factor, 1))
    growth = {0.5: "growing with the root of the value", 1.0: "in proportion to the value"}
    pattern = growth.get(noise.power, f"even, with a deviation of {noise.scale:.3g}")
    return pattern + ", and falling with the weight" * (noise.weight is not None)


def constant_report(result: Result) -> list[dict[str, Any]] | None:
    """Return the constants of the formula in use as JSON data."""
    uncertainty = result.uncertainty()
    if uncertainty is None:
        return None
    return [
        {
            "name": each.name,
            "value": each.value,
            "fitted": each.fitted,
            "standard_error": None if each.standard_error == math.inf else each.standard_error,
        }
        for each in uncertainty.constants(result.selected.formula)
    ]


def _figure(value: float, digits: int) -> str:
    """Keep the zeros that are significant, and spare an everyday number its exponent."""
    if 10**digits <= abs(value) < 1e9:
        return f"{float(f'{value:.{digits}g}'):.0f}"
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".")
