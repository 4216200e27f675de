"""Reading saved models of version 1, which do not say which of their numbers were fitted."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from sapwood.estimators.encoding import Encoding
from sapwood.estimators.findings import Findings
from sapwood.estimators.fitting.knowledge import inputs_of
from sapwood.estimators.result import Result
from sapwood.fitting.uncertainty.rivalry import Rival
from sapwood.language.constants import UNNAMED, held_by, name_of, with_nodes
from sapwood.language.formula import Formula
from sapwood.language.nodes import Node
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter
from sapwood.search.informed.templates import Template, read_template

# A constant was not fitted if it has this few digits, or if it or its square is a fraction with
# terms up to this size, perhaps times a power of pi. Noise gives neither by chance.
_FEW_DIGITS, _SMALL_TERM, _POWERS_OF_PI = 7, 1_000, (0, 1, -1, 2, -2)
_ROUNDING = 1e-13


def with_marks(
    result: Result, template: str | None, own: dict[str, Operator], encoding: Encoding
) -> Result:
    """Return a result whose formulas' numbers are marked as that version's error bars took them."""
    outer = None
    if template:
        with suppress(ValueError):  # A forecaster's template was over other columns.
            outer = read_template(template, inputs_of(encoding), list(own.values()))
    front = []
    for entry in result.front:
        uncertainty = result.uncertainties.get(entry.size)
        formula = _marked(entry.formula, uncertainty.fitted if uncertainty else None)
        front.append(entry._replace(formula=_named(formula, outer, encoding) if outer else formula))
    findings = Findings(conditional=bool(template), known_model=bool(outer and not outer.slots))
    chosen = next(entry.formula for entry in front if entry.size == result.chosen_size)
    return replace(result, front=front, findings=findings, rivals=(Rival(chosen, 1.0),))


def _marked(formula: Formula, fitted: Sequence[bool] | None) -> Formula:
    """Fitted numbers of one magnitude were one constant. Exponents and 1 were exact."""
    changes: dict[int, Node] = {}
    signs: dict[float, bool] = {}
    number = 0
    for place, (node, following) in enumerate(itertools.pairwise([*formula.nodes, None])):
        if isinstance(node, float):
            if fitted[number] if fitted else formula.size == 1 or not is_simple(node):
                negated = signs.setdefault(abs(node), node < 0) != (node < 0)
                changes[place] = Parameter(node, f"{UNNAMED}{abs(node)}", negated=negated)
            elif following is not OPERATORS["pow"] and abs(node) != 1:
                changes[place] = Parameter(node, snapped=True)
        number += len(held_by(node)) if node is not None else 0
    return with_nodes(formula, changes)


def _named(formula: Formula, template: Template, encoding: Encoding) -> Formula:
    """With a template's own names, and its typed numbers exact."""
    coded = encoding.encoded(formula)
    if not (found := template.parts_of(coded)):
        return formula
    names = {k: name_of(node) for k, node in enumerate(template.outer.nodes) if name_of(node)}
    leaves = {k: found[name].root for k, name in names.items()}
    leaves = {k: Parameter(n, names[k]) if isinstance(n, float) else n for k, n in leaves.items()}
    named = template.filled(template.parts(coded), with_nodes(template.outer, leaves))
    return encoding.decoded(named) if named == coded else formula


def is_simple(value: float) -> bool:
    """Return whether a constant is such as snapping, algebra or a person would write."""
    if math.isclose(float(f"{value:.{_FEW_DIGITS}g}"), value, rel_tol=_ROUNDING):
        return True
    for number in (abs(value), value * value):
        for ratio in (number / math.pi**power for power in _POWERS_OF_PI):
            if 1 / _SMALL_TERM <= ratio <= _SMALL_TERM:
                near = Fraction(ratio).limit_denominator(int(_SMALL_TERM / max(ratio, 1)))
                if abs(near - ratio) <= _ROUNDING * ratio:
                    return True
    return False
