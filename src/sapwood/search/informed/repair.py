"""Making a filled template obey the constraints that fitting ignores."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.snapping import loosened
from sapwood.fitting.solver import MEASURE
from sapwood.language.formula import Formula
from sapwood.language.interval_rules import EVERYTHING
from sapwood.language.parameters import Parameter
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.informed.templates import Template
from sapwood.search.problem import Problem

_IDLE = 1e-100  # a required column's first coefficient, as 0 would drop the column
_MOST_SUBSETS = 32
_HALVINGS = 7  # A formula is then shrunk by at most 1% more than its bounds demand.


def repaired(fit: Fit, template: Template, problem: Problem, fitter: Fitter) -> Fit | None:
    """Return the fit if it may be delivered, or else one like it that may, if any is found."""
    if fit.cost == math.inf:
        return None
    if problem.admits(fit.formula):
        return fit
    if (constraints := problem.constraints) is None:
        return None
    fit = fitter.fit(_with_required(fit.formula, template, constraints))
    unbounded = replace(constraints, bounds=EVERYTHING)
    for trial in _with_constants_held(fit, template, problem):
        if problem.admits(trial.formula):
            return trial
        if unbounded.admits(trial.formula):
            return _within_bounds(trial, problem, fitter, constraints)
    return None


def _with_constants_held(fit: Fit, template: Template, problem: Problem) -> Iterator[Fit]:
    """The fit, and then with some named constants at 0: the nearest to a sign that is barred."""
    yield fit
    if not (problem.constraints and problem.constraints.rising):
        return
    ends = {name: problem.limits.get(name, (0, 0)) for name in template.constants}
    names = [name for name, (low, high) in ends.items() if low <= 0 <= high]
    subsets = (each for count in range(len(names)) for each in combinations(names, count + 1))
    # The parts have to make up for the mean of a term that is held.
    loose = template.with_parts_changed(fit.formula, lambda part: loosened(part, offset=True))
    for subset in islice(subsets, _MOST_SUBSETS):
        held = replace(problem, limits={**problem.limits, **dict.fromkeys(subset, (0.0, 0.0))})
        fitter = held.fitter()
        trials = sorted(map(fitter.fit, (fit.formula, loose)), key=fitter.price)
        yield from (trial for trial in trials if trial.cost < math.inf)


def _with_required(formula: Formula, template: Template, given: ResolvedConstraints) -> Formula:
    """Add a term for each missing column, to the first part that may read it."""
    for columns in given.required:
        places = [
            (slot.part, name)
            for slot in template.slots
            for name, argument in zip(template.inputs[slot.part], slot.arguments, strict=True)
            if set(columns) & set(argument.variables)
        ]
        if places and set(columns).isdisjoint(formula.variables):
            part, name = places[0]
            longer = template.parts(formula)[part] + Parameter(_IDLE) * Formula.variable(name)
            formula = template.refilled(formula, {part: longer})
    return formula


def _within_bounds(
    fit: Fit, problem: Problem, fitter: Fitter, constraints: ResolvedConstraints
) -> Fit | None:
    """Fit the formula to its own values, shrunk toward their mean as little as will do."""
    fitted, rows = fitter.values(fit.formula), fitter.rows
    centre = np.clip(np.mean(rows.weight * fitted), *constraints.bounds)
    found, obeying, breaking = None, 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (obeying + breaking) / 2
        shrunk = rows._replace(y=centre + share * (fitted - centre))
        formula = Fitter(replace(problem, loss=SQUARED), shrunk).fit(fit.formula).formula
        if problem.admits(formula):
            found, obeying = fitter.fit(formula, MEASURE), share
        else:
            breaking = share
    return found
