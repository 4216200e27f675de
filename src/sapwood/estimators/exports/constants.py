"""A model's constants as an export needs them: named for training, or rounded for print."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np

from sapwood.estimators.constant_words import rounded_to
from sapwood.estimators.construction import Construction
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.result import Result
from sapwood.language.constants import held_by, legible
from sapwood.language.export.trainable import named
from sapwood.language.formula import Formula, Node, Reading
from sapwood.language.parameters import Parameter, is_fitted

_MOST_TYPED_DIGITS = 12  # An exact number with more is a fraction or a root, such as 1/3.
_MOST_SHIFT = 0.5  # standard errors, by which rounding may move the constants in any direction


def with_names(fitted: Fitted) -> Fitted:
    """Name every fitted constant. Of several formulas, each puts its own name in front."""
    prefixes = [re.sub(r"\W", "_", name) + "_" for name in fitted.formulas]
    if len(set(prefixes)) < len(prefixes):
        prefixes = [f"{prefix}{number}_" for number, prefix in enumerate(prefixes)]
    formulas = map(named, fitted.formulas.values(), prefixes if prefixes[1:] else [""])
    return _with_formulas(fitted, formulas)


def rounded_for_print(fitted: Fitted) -> Fitted:
    """End each fitted constant at the second digit of its error, unless the fit needs more."""
    known = {r.target: _by_errors(r) for r in fitted.results if r.target in fitted.formulas}
    return _with_formulas(
        fitted,
        (_rounded(formula, known.get(name, {})) for name, formula in fitted.formulas.items()),
    )


def _by_errors(result: Result) -> dict[float, str]:
    """Each constant to suit its error, by its size. Those that hang closely together need more."""
    uncertainty, formula = result.uncertainty(), result.selected.formula
    if uncertainty is None or uncertainty.exact:
        return {}
    covariance = uncertainty.covariance(formula)
    errors = np.sqrt(np.diag(covariance))
    if not np.isfinite(covariance).all() or not errors.any():
        return {}
    kept = np.flatnonzero(errors)
    values, errors = np.array([c.value for c in uncertainty.constants(formula)])[kept], errors[kept]
    correlation = covariance[np.ix_(kept, kept)] / np.outer(errors, errors)
    correlation += np.finfo(float).eps * len(kept) * np.eye(len(kept))
    for extra in range(_MOST_TYPED_DIGITS):
        texts = list(map(rounded_to, values, errors / 10**extra))
        shift = (np.array(texts, float) - values) / errors
        if 0 <= shift @ np.linalg.solve(correlation, shift) <= _MOST_SHIFT**2:
            break
    return {abs(value): text.lstrip("-") for value, text in zip(values, texts, strict=True)}


def _rounded(formula: Formula, by_errors: Mapping[float, str]) -> Formula:
    def short(value: float) -> float:
        if is_fitted(value) and (text := by_errors.get(abs(value))):
            digits = len(Decimal(text).as_tuple().digits)
            return Parameter(math.copysign(float(text), value), digits=digits)
        is_typed = not is_fitted(value) and value == float(f"{value:.{_MOST_TYPED_DIGITS}g}")
        return float(value) if is_typed else held_by(legible(Formula([value])).root)[0]

    def changed(node: Node) -> Node:
        if isinstance(node, Reading):
            return replace(node, constants=tuple((k, short(v)) for k, v in node.constants))
        return short(node) if isinstance(node, float) else node

    return formula.like(map(changed, formula.nodes))


def _with_formulas(fitted: Fitted, formulas: Iterable[Formula]) -> Fitted:
    """The model with these in place of its `formulas`."""
    if isinstance(fitted, Construction):
        return replace(fitted, features=tuple(formulas))
    results = (
        replace(
            result,
            front=[
                e._replace(formula=formula) if e.size == result.selected_size else e
                for e in result.front
            ],
        )
        for result, formula in zip(fitted.results, formulas, strict=True)
    )
    return replace(fitted, results=tuple(results))
