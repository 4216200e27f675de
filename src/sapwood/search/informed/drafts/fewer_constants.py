"""Fewer constants: drop those that do nothing, share those that groups agree on, snap the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from sapwood.language.formula import Variable
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import SIMPLE_PRICES, Fitter
from sapwood.search.informed.templates import constants_of
from sapwood.search.prices import MOST_CHI_SQUARE
from sapwood.search.terms.pricing.numbers import SIMPLE_NUMBERS

_MARGIN = 1.5  # nats that snapping a number must save, as some simple number is near to any
_NEAR = 0.03  # in logs: how far from a simple number a constant may be, for that to be tried
# A refit is given up unless it is heading for this multiple of the loss, or this share of the
# variance. Where constants can make up for each other, its first steps are slow.
_HOPEFUL, _CLOSE = 3.0, 1e-4
_PASSES = 2  # over the constants, since dropping one can free another


def with_fewer_constants(draft: Draft, fitter: Fitter, snap: bool) -> Draft:
    """Return a fitted draft after each change to one constant that lowers its score."""
    for _ in range(_PASSES if draft.score < math.inf else 0):
        before = draft.score
        for name in reversed(list(draft.values)):
            draft = _without(name, draft, fitter, snap)
        if draft.score == before:
            break
    return draft


def _without(name: str, draft: Draft, fitter: Fitter, snap: bool) -> Draft:
    """The draft with one constant shared by all groups, or a plain number, if that is better."""

    def refitted(trial: Draft) -> Draft:
        return fitter.fitted(trial, _HOPEFUL * draft.loss + _CLOSE * fitter.baseline)

    if name in draft.own:
        middle = np.full(fitter.count, np.quantile(draft.values[name], 0.5, method="lower"))
        shared = refitted(
            draft._replace(values=draft.values | {name: middle}, own=draft.own - {name})
        )
        draft = shared if shared.score < draft.score else draft
    if name not in draft.values or name in draft.own or name in constants_of(fitter.template.outer):
        return draft
    for number in _numbers(float(draft.values[name][0]), snap):
        parts = tuple(
            fitter.simplified(part.replaced({Variable(name): number}))
            if name in part.variables
            else part
            for part in draft.parts
        )
        trial = refitted(draft._replace(parts=parts))
        lost = fitter.nats(trial.tempered_loss) - fitter.nats(draft.tempered_loss)
        margin = 0.0 if abs(number) in (0, 1) else _MARGIN
        if trial.score < draft.score - margin and (number == 0 or 2 * lost < MOST_CHI_SQUARE):
            return trial
    return draft


def _numbers(value: float, snap: bool) -> Iterator[float]:
    """Another constant may make up for any change, so 0 and 1 are tried however far they are."""
    yield from (0.0, math.copysign(1.0, value))
    if snap and value:
        distances = abs(np.log(SIMPLE_NUMBERS / abs(value)))
        near = SIMPLE_NUMBERS[distances < _NEAR]
        for number in sorted(near.tolist(), key=SIMPLE_PRICES.__getitem__):
            if number != 1:
                yield math.copysign(number, value)
