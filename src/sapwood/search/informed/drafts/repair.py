"""Making a fitted draft obey the constraints that fitting ignores: required columns and bounds."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.interval_rules import EVERYTHING
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.informed.drafts import Draft, Namer
from sapwood.search.informed.drafts.fitter import STEPS, Fitter
from sapwood.search.informed.drafts.least_squares import fit
from sapwood.search.losses import SQUARED

_IDLE = 1e-100  # in place of a required column's coefficient of 0, which would drop the column
_HALVINGS = 7  # A formula is then shrunk by at most 1% more than its bounds demand.


def repaired(draft: Draft, fitter: Fitter) -> Draft | None:
    """Return the draft if it may be delivered, or else one like it that may, if any is found."""
    constraints = fitter.problem.constraints
    if fitter.admits(draft):
        return draft
    if constraints is None or draft.score == math.inf:
        return None
    draft = _with_required(draft, fitter, constraints)
    if fitter.admits(draft):
        return draft
    if replace(constraints, bounds=EVERYTHING).admits(fitter.written(draft)):
        return _within_bounds(draft, fitter, constraints)
    return None


def _with_required(draft: Draft, fitter: Fitter, constraints: ResolvedConstraints) -> Draft:
    """Add a term for each missing column, to the first part that may read it."""
    template, parts = fitter.template, list(draft.parts)
    namer = Namer(draft.values, fitter.count)
    for columns in constraints.required:
        places = [
            (slot.part, name)
            for slot in template.slots
            for name, argument in zip(template.inputs[slot.part], slot.arguments, strict=True)
            if set(columns) & set(argument.variables)
        ]
        if places and set(columns).isdisjoint(template.filled(parts).variables):
            part, name = places[0]
            parts[part] += Formula.variable(namer.named(0.0)) * Formula.variable(name)
    fitted = fitter.fitted(draft._replace(parts=tuple(parts), values=namer.values))
    idle = {n: v + _IDLE for n, v in fitted.values.items() if n not in draft.values and not v.any()}
    return fitted._replace(values=fitted.values | idle)


def _within_bounds(draft: Draft, fitter: Fitter, constraints: ResolvedConstraints) -> Draft | None:
    """Fit the draft to its own values, shrunk toward their mean as little as will do."""
    formula, panel = fitter.template.filled(draft.parts), fitter.panel
    fitted = fit(formula, panel, draft.values, draft.own, 0).fitted
    centre = np.clip(np.sum(panel.weight * fitted), *constraints.bounds)
    found, obeying, breaking = None, 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (obeying + breaking) / 2
        shrunk = panel._replace(y=centre + share * (fitted - centre), loss=SQUARED)
        values = fit(formula, shrunk, draft.values, draft.own, STEPS).values
        if fitter.admits(trial := fitter.fitted(draft._replace(values=values), steps=0)):
            found, obeying = trial, share
        else:
            breaking = share
    return found
