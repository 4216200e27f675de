"""A classifier's probabilities and its choice, as formulas in the log-odds."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

from sapwood.estimators.classification import Classification
from sapwood.estimators.exports.pieces import otherwise
from sapwood.language.export.readings import excel_literal, sql_literal
from sapwood.language.export.source import c_comment
from sapwood.language.formula import Formula


def log_odds(fitted: Classification, fill: bool) -> list[Formula]:
    """Return the formulas as `Classification.log_odds` computes them."""
    shares = fitted.shares[-len(fitted.results) :]
    return [
        otherwise(fitted.encoding.filled(formula) if fill else formula, _logit(share))
        for formula, share in zip(fitted.formulas.values(), shares, strict=True)
    ]


def chances(odds: Sequence[Formula]) -> list[Formula]:
    """Return a probability for each formula."""
    each = [Formula.apply("logistic", formula) for formula in odds]
    total = reduce(add, each)
    return each if len(each) == 1 else [chance / total for chance in each]


def position(odds: Sequence[Formula], threshold: float | None) -> Formula:
    """Return the place of the predicted class among all. Of equals the first wins."""
    if len(odds) == 1 and threshold is None:
        return Formula.apply("gt", odds[0], 0)
    if len(odds) == 1:
        return 1 - Formula.apply("lt", chances(odds)[0], threshold or 0)
    choice = Formula.constant(len(odds) - 1)
    for place in reversed(range(len(odds) - 1)):
        beaten = (Formula.apply("gt", rival, odds[place]) for rival in odds[place + 1 :])
        choice = Formula.apply("if", reduce(add, beaten), choice, place)
    return choice


def labelled(code: str, classes: Sequence[Any], to: str) -> str:
    """Turn the export of `position` into one of the class itself."""
    if to == "python":
        return (
            f"{code}\n\nCLASSES = {list(classes)!r}\n\n\ndef predict(X):\n"
            "    return np.array(CLASSES, dtype=object)[formula(X).astype(int)]\n"
        )
    if to == "c":
        meanings = (f"/* Returns {k} for {c_comment(str(c))} */\n" for k, c in enumerate(classes))
        return "".join(meanings) + code
    if to == "sql":
        cases = (f"WHEN {k} THEN {sql_literal(c)}" for k, c in enumerate(alike(classes)))
        return f"CASE {code} {' '.join(cases)} END"
    return f"=CHOOSE(1+{code.removeprefix('=')},{','.join(map(excel_literal, alike(classes)))})"


def alike(classes: Sequence[Any]) -> list[Any]:
    """Return the classes as numbers if all are, and otherwise as text."""
    numeric = all(type(label) in (int, float) for label in classes)
    return list(classes) if numeric else list(map(str, classes))


def _logit(share: float) -> float:
    """Extreme class weights can round a share to 0 or 1, and a formula holds no infinity."""
    tiny = sys.float_info.min
    return math.log(max(share, tiny)) - math.log(max(1 - share, tiny))
