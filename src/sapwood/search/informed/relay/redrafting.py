"""From what a stage has found to new drafts, in which all constants are fitted together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from sapwood.language.formula import Formula
from sapwood.search.choice import misfit_nats
from sapwood.search.informed.drafts import Draft, Namer
from sapwood.search.informed.drafts.fewer_constants import with_fewer_constants
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.multistart import fit_from_many_starts
from sapwood.search.informed.relay.pieces import pieces
from sapwood.search.informed.templates import MOST_CONSTANTS, constants_of
from sapwood.search.protocol import Candidate, Problem

# A stage's own choice is made at these weights of the fit. Other groups may bear out more than
# one group's rows can, and a part's first target is blurred by the faults of the others.
_EMPHASES = (1.0, 0.2, 4.0, 0.04)
_MOST_PIECES, _MOST_FILLINGS = 3, 12  # that are tried for one part, and for all together
# Of a stage's drafts, so many are fitted from many starts, and so many are kept.
_RESTARTED, _KEPT = 2, 3


def blank(fitter: Fitter, seed: int) -> Draft:
    """Return the draft in which every part is a constant."""
    outer = fitter.template.outer
    namer = Namer({name: np.ones(fitter.count) for name in constants_of(outer)}, fitter.count)
    parts = tuple(
        Formula.variable(namer.named(1.0)) if _has_constants(fitter) else Formula.constant(1)
        for _ in fitter.template.inputs
    )
    draft = namer.draft(parts, outer)
    # Constants that make up for each other should not start at wild values.
    return fitter.fitted(draft).unless_beaten_by(
        fit_from_many_starts(draft, fitter, seed, draft.values)
    )


def _has_constants(fitter: Fitter) -> bool:
    return fitter.problem.constraints is None or fitter.problem.constraints.constants


def shortlist(candidates: Sequence[Candidate], problem: Problem) -> list[Formula]:
    """Return the few of a stage's candidates that are worth a joint fit."""
    fits = (each.refitted.with_columns(problem.columns)(problem.rows.X) for each in candidates)
    with np.errstate(all="ignore"):
        nats = [misfit_nats(fitted, problem.rows, problem) for fitted in fits]
    misfit, costs = np.where(np.isnan(nats), math.inf, nats), [each.cost for each in candidates]
    best = [int(np.argmin(emphasis * misfit + costs)) for emphasis in _EMPHASES if candidates]
    return list(dict.fromkeys(candidates[index].refitted for index in best))


def fillings(formulas: Sequence[Formula], fitter: Fitter) -> list[dict[int, Formula]]:
    """Return ways to fill a template's parts with pieces of free formulas."""
    ways: list[dict[int, Formula]] = []
    for formula in formulas:
        with suppress(ArithmeticError):
            found = [pieces(formula, names)[:_MOST_PIECES] for names in fitter.template.inputs]
            parts = [part for part, each in enumerate(found) if each]
            for chosen in itertools.product(*filter(None, found)):
                ways.append(dict(zip(parts, chosen, strict=True)))
    return ways[:_MOST_FILLINGS]


def redrafted(
    draft: Draft,
    changes: Iterable[Mapping[int, Formula]],
    fitter: Fitter,
    seed: int,
    snap: bool,
    likely: Sequence[float] = (),
) -> list[Draft]:
    """Return the best drafts that come of changing some of a draft's parts, best first."""
    drafts = sorted(_loosened(draft, changes, fitter), key=lambda each: each.score)
    unknown = constants_of(fitter.template.outer) if likely else []
    for place, each in enumerate(drafts[:_RESTARTED]):
        if (fitter.count > 1 or likely) and each.loss > fitter.floor:
            found = fit_from_many_starts(each, fitter, seed + place, unknown, likely)
            drafts[place] = each.unless_beaten_by(found)
    return sorted(
        (with_fewer_constants(d, fitter, snap) for d in drafts[:_KEPT]), key=lambda d: d.score
    )


def _loosened(
    draft: Draft, changes: Iterable[Mapping[int, Formula]], fitter: Fitter
) -> Iterator[Draft]:
    """Numbers that were snapped while other parts were wrong are fitted anew."""
    for change in changes:
        namer, offset = Namer(draft.values, fitter.count), fitter.count > 1
        with suppress(ArithmeticError):
            parts = tuple(change.get(k, part) for k, part in enumerate(draft.parts))
            if _has_constants(fitter):
                parts = tuple(
                    namer.loosened(p, offset and k in change) for k, p in enumerate(parts)
                )
            loose = namer.draft(parts, fitter.template.outer)
            finite = all(np.isfinite(values).all() for values in loose.values.values())
            if finite and len(loose.values) <= 2 * MOST_CONSTANTS:
                yield fitter.fitted(loose)
