"""A model's constants as an export needs them: named for training, or rounded for print."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from sapwood.estimators.constant_words import rounded_to
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.result import Result
from sapwood.estimators.summary import DISPLAY_DIGITS
from sapwood.language.export.trainable import named
from sapwood.language.formula import Formula, Node, Reading
from sapwood.language.parameters import Parameter, is_fitted

_MOST_TYPED_DIGITS = 12  # An exact number with more is a fraction or a root, such as 1/3.


def with_names(fitted: Fitted) -> Fitted:
    """Name every fitted constant. Of several formulas, each puts its target in front."""
    prefixes = [re.sub(r"\W", "_", result.target) + "_" for result in fitted.results]
    if len(set(prefixes)) < len(prefixes):
        prefixes = [f"{prefix}{number}_" for number, prefix in enumerate(prefixes)]
    prefix_of = dict(zip(fitted.formulas, prefixes if prefixes[1:] else [""], strict=True))
    return _with_formulas(
        fitted, lambda result: named(result.selected.formula, prefix_of[result.target])
    )


def rounded_for_print(fitted: Fitted) -> Fitted:
    """End each fitted constant at the second digit of its error, unless the fit needs more."""

    def rounded(result: Result) -> Formula:
        formula, errors = result.selected.formula, _errors(result)

        def short(node: Node) -> Node:
            if isinstance(node, Reading):
                pairs = ((label, _rounded(v, errors.get(abs(v)))) for label, v in node.constants)
                return replace(node, constants=tuple(pairs))
            return _rounded(node, errors.get(abs(node))) if isinstance(node, float) else node

        return formula.like(map(short, formula.nodes))

    return _with_formulas(fitted, rounded)


def _rounded(value: float, error: float | None) -> float:
    needed = value.digits if isinstance(value, Parameter) else 0
    if error and math.isfinite(error):
        text = rounded_to(value, error)
        if (digits := len(Decimal(text).as_tuple().digits)) >= needed:
            return Parameter(float(text), digits=digits)
        return Parameter(float(f"{value:.{needed}g}"), digits=needed)
    is_typed = not is_fitted(value) and value == float(f"{value:.{_MOST_TYPED_DIGITS}g}")
    if is_typed or abs(value) == math.pi:
        return float(value)
    return float(f"{value:.{max(needed, DISPLAY_DIGITS)}g}")


def _errors(result: Result) -> dict[float, float | None]:
    """The standard error of each fitted constant, by its size. An exact fit has none."""
    uncertainty = result.uncertainty()
    if uncertainty is None:
        return {}
    constants = (each for each in uncertainty.constants(result.selected.formula) if each.fitted)
    return {abs(c.value): None if uncertainty.exact else c.standard_error for c in constants}


def _with_formulas(fitted: Fitted, change: Callable[[Result], Formula]) -> Fitted:
    def changed(result: Result) -> Result:
        new = result.selected._replace(formula=change(result))
        return replace(result, front=[new if e.size == new.size else e for e in result.front])

    return replace(fitted, results=tuple(map(changed, fitted.results)))
