"""Fitting the constants of a formula that a user has proposed."""

from __future__ import annotations

import math
from dataclasses import replace

from sapwood.fitting.fitter import Fit
from sapwood.fitting.snapping import simplest
from sapwood.fitting.solver import ROUGH
from sapwood.language.constants import all_fitted, free_constants, name_of, with_nodes
from sapwood.language.formula import Formula
from sapwood.language.nodes import Variable
from sapwood.language.parameters import Parameter
from sapwood.search.informed.groups import by_groups
from sapwood.search.informed.templates import GUESSED
from sapwood.search.problem import Problem


def fit_guess(guess: Formula, problem: Problem) -> list[Fit]:
    """Return the guess as it is, and as the best `a*guess + b`, best first.

    Without the latter, a guess that is right but for a missing term would have its constants
    dragged away to make up for it.
    """
    fitter, formula = replace(problem, template=None).fitter(), all_fitted(guess)
    names = [name_of(formula.nodes[places[0]]) for places in free_constants(formula)]
    unknown = [number for number, name in enumerate(names) if name]
    best = fitter.fit(by_groups(formula, problem), ROUGH)
    if best.loss > fitter.floor and (unknown or problem.groups or best.cost == math.inf):
        # Numbers that the user gave are taken to be about right, if any one set of them can be.
        drawn = unknown if best.cost < math.inf else None
        best = fitter.fit(fitter.fit_from_many_starts(best.formula, drawn))
    if best.cost == math.inf:
        named = {
            place: Variable(name_of(node).removeprefix(GUESSED))
            for place, node in enumerate(guess.nodes)
            if name_of(node)
        }
        raise ValueError(
            f"The guess {with_nodes(guess, named)} is undefined on some rows, with any constants "
            "that were tried. Correct it, or leave those rows out."
        )
    fits = [best]
    line = Parameter(1.0) * (best.formula if unknown else formula) + Parameter(0.0)
    if best.loss > fitter.floor and problem.can_write(line):
        fits.append(fitter.fit(by_groups(line, problem), ROUGH))
    fits = [simplest(fit, fitter) for fit in fits if fit.cost < math.inf]
    fits = [
        min(fitter.fit(fitter.rules.simplified(f.formula)), f, key=lambda f: f.cost == math.inf)
        for f in fits
    ]
    return sorted(fits, key=fitter.price)
