"""Fitting the constants of a formula that a user has proposed."""

from __future__ import annotations

import math

import numpy as np

from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.search.informed.drafts import Draft, Namer
from sapwood.search.informed.drafts.fewer_constants import with_fewer_constants
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.multistart import fit_from_many_starts
from sapwood.search.informed.templates import CONSTANT, constants_of

_TRIES = 2  # batches of starts


def fit_guess(guess: Formula, fitter: Fitter, snap: bool) -> list[Draft]:
    """Return the guess as drafts of an open template, best first.

    One is `a*guess + b`. Without that, a guess that is right but for a missing term would have its
    constants dragged away to make up for it.
    """
    unknown, operators = constants_of(guess), set(fitter.problem.operators)
    namer = Namer({name: np.ones(fitter.count) for name in unknown}, fitter.count)
    named = namer.as_written(guess)
    best = _fitted(namer.draft((named,), fitter.template.outer), fitter, unknown)
    if best.score == math.inf:
        raise ValueError(
            f"The guess {str(guess).replace(CONSTANT, '').replace('`', '')} is undefined on some "
            "rows, with any constants that were tried. Correct it, or leave those rows out."
        )
    drafts = [with_fewer_constants(best, fitter, snap)]
    if best.loss > fitter.floor and {OPERATORS["add"], OPERATORS["mul"]} <= operators:
        slope, offset = (Formula.variable(namer.named(value)) for value in (1.0, 0.0))
        line = namer.draft((slope * named + offset,), fitter.template.outer)
        # The line first, with the guess's own numbers held.
        held = line.in_group(named, 0)
        start = fitter.fitted(line._replace(parts=(slope * held + offset,)))
        line = line._replace(values=line.values | (best.values if unknown else start.values))
        drafts.append(with_fewer_constants(fitter.fitted(line), fitter, snap))
    return sorted((d for d in drafts if d.score < math.inf), key=lambda draft: draft.score)


def refit(formula: Formula, fitter: Fitter) -> Draft:
    """Return a formula that was built on a guess, with all its numbers fitted together."""
    namer = Namer({}, fitter.count)
    draft = namer.draft((namer.as_written(formula),), fitter.template.outer)
    return with_fewer_constants(fitter.fitted(draft), fitter, snap=False)


def _fitted(start: Draft, fitter: Fitter, unknown: list[str]) -> Draft:
    """Numbers that the user gave are taken to be about right, if any one set of them can be."""
    best = fitter.fitted(start)
    for seed in range(_TRIES if unknown or fitter.count > 1 or best.loss == math.inf else 0):
        if best.loss > fitter.floor:
            best = best.unless_beaten_by(fit_from_many_starts(start, fitter, seed, unknown))
    return best
