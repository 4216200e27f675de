"""Choosing among the formulas that a search proposes, by their evidence.

1. Each is fitted and priced (`fitter.py`).
2. Gross errors are set aside (`strays.py`).
3. What the leader leaves says how many independent rows there are (`worth.py`).
4. The leaders are tried with more constants free, and with fewer (`snapping.py`).
5. The lowest price wins. The forms that come near it are its rivals.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sapwood.fitting import dependence, strays
from sapwood.fitting.dependence import Dependence
from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.form_prior import rigid_numbers
from sapwood.fitting.ranges import as_ranges, ranges_of, widened
from sapwood.fitting.ranking import Ranking
from sapwood.fitting.rows import Array, Positions, Rows
from sapwood.fitting.shapes import has_shape, opened
from sapwood.fitting.snapping import loosened, simplest, with_exponentials, without_brackets
from sapwood.fitting.solver import MEASURE
from sapwood.fitting.worth import LAW_LEAVES, effective_rows
from sapwood.language import products
from sapwood.language.formula import Formula
from sapwood.language.intervals import is_regular
from sapwood.language.parameters import Parameter

# What a formula must explain besides if it may have a pole inside the columns' ranges, and the
# share of that if it may have one only just outside them.
_POLE_COST, _POLE_NATS_A_ROW, _POLE_OUTSIDE = 10.0, 0.005, 0.25
_LEADERS, _REACH = 6, 12.0  # formulas that are polished, and the nats by which they may trail
_SAME_LOSS, _REWRITING = 1e-4, 2.0  # a share; and the nats that rewriting may change a price by
_FEATURES = 16  # A curve that is smooth to the eye still tells forms apart as so many rows would.
_MOST_PROOFS = 12
_PILOTS, _FEW_ROWS = 8, 60  # formulas that look for strays, and rows on which they always do
_MOST_RIVALS, _LEAST_WEIGHT = 8, 0.01
_DOUBT = 1.5  # Prices are rough, so the rivals' odds are taken to this root.
_SAME = 0.02, 4.0  # a chi-square between the values of two forms, and of two fits of one form


class Choice(NamedTuple):
    """The formulas as fitted to the rows that were kept, and which of them the data favour."""

    fits: list[Fit]
    chosen: Fit
    rivals: list[tuple[Fit, float]]
    """With weights that add up to 1. The chosen one is first."""
    strays: Positions
    dependence: Dependence
    fitter: Fitter


@np.errstate(all="ignore")
def choose(
    constant: Formula, formulas: Sequence[Formula], fitter: Fitter, set_aside: bool = False
) -> Choice | None:
    """Return None if no formula is admitted. The best constant is the yardstick even if barred."""
    fits, found = _fitted([constant, *formulas], fitter), None
    if set_aside and (found := strays_among(fits, fitter)):
        fitter = fitter.without(found.rows)
        fits = _fitted([constant, *formulas, found.fit.formula], fitter)
    yardstick = fits[0]
    fits = [fit for fit in fits if fit.cost < math.inf and fitter.rules.admits(fit.formula)]
    if not fits:
        return None
    aside = found.rows if found else np.empty(0, np.intp)
    if law := _law_without_weights(constant, formulas, fitter):
        return law._replace(strays=aside)
    worth = effective_rows(fits, fitter)
    least = min(_FEATURES, fitter.sites) if worth.correlation else 0
    fitter.count = max(fitter.count * worth.share, least)
    leaders = [fit for _, fit in _leading(fits, Ranking(fits, yardstick, fitter, worth))]
    for leader in leaders:
        place = fits.index(leader) + 1
        fits[place:place] = _polished(leader, fitter)
    ranking = Ranking(fits, yardstick, fitter, worth)
    ranked = _regular_first(_leading(fits, ranking, 2 * _LEADERS), fitter)
    rivals = _rivals(ranked, fitter)
    return Choice(fits, rivals[0][0], rivals, aside, worth, fitter)


def _law_without_weights(
    constant: Formula, formulas: Sequence[Formula], fitter: Fitter
) -> Choice | None:
    """Light rows vouch for a law as much as heavy ones, unless they are noisier."""
    X, y, weight = fitter.rows
    if fitter.precision or not (fitter.loss.has_scale and dependence.weights(weight, None).cause):
        return None
    even = Fitter(fitter.rules, Rows(X, y, np.ones(len(y))), fitter.provenance)
    choice = choose(constant, formulas, even)
    if choice is None or not choice.chosen.loss < LAW_LEAVES * even.baseline:
        return None
    residuals = y - even.values(choice.chosen.formula)
    return choice if dependence.weights(weight, residuals).cause else None


def _fitted(formulas: Iterable[Formula], fitter: Fitter) -> list[Fit]:
    """A formula keeps its constants if fitting them would break a constraint."""
    fits = []
    for formula in dict.fromkeys(formulas):
        fit = fitter.fit(formula)
        keeps = fit.formula != formula and not fitter.rules.admits(fit.formula)
        fits.append(fitter.fit(formula, MEASURE) if keeps else fit)
    return fits


def strays_among(fits: Sequence[Fit], fitter: Fitter) -> strays.Strays | None:
    """Return the gross errors, as the best formula and the shortest ones show them."""
    best, rows = min(fits, key=fitter.price), len(fitter.rows.y)
    by_size = sorted(fits, key=lambda fit: fit.formula.size)
    if rows < strays.LEAST_ROWS or (best.loss <= fitter.floor and 2 * best.formula.size < rows):
        return None
    leaders = [best]
    if len(wild := strays.wild_cells(fitter.rows.X)):  # The law may be far off there, or undefined.
        tame = fitter.without(wild)
        leaders.append(min((tame.fit(fit.formula) for fit in fits), key=tame.price))
    pilots = list(dict.fromkeys(fit.formula for fit in (*leaders, *by_size[:_PILOTS])))
    if rows > _FEW_ROWS and not any(strays.has_suspects(each, fitter) for each in pilots):
        return None
    # The price of a formula lets a few rows stray too, so that of setting them aside may only tie.
    return strays.find_strays(pilots, fitter, fitter.price(best) + _REACH / 4)


def _leading(
    fits: Sequence[Fit], ranking: Ranking, most: int = _LEADERS
) -> list[tuple[float, Fit]]:
    """The best fits and their prices. Each stands for all ways of writing it."""
    prices, leaders = list(map(ranking, fits)), list[tuple[float, Fit]]()
    waiting = sorted(range(len(fits)), key=lambda k: (round(prices[k], 1), fits[k].formula.size))
    while waiting and len(leaders) < most and not prices[waiting[0]] > min(prices) + 2 * _REACH:
        best = waiting[0]
        twins = [k for k in waiting if k == best or _are_twins(fits[k], fits[best])]
        # A search proposes shapes in their usual parameters first, though those take more nodes.
        first = min(k for k in twins if not prices[k] > prices[best] + _REWRITING)
        leaders.append((prices[best], fits[first if has_shape(fits[first].formula) else best]))
        waiting = [k for k in waiting if k not in twins]
    return leaders


def _are_twins(fit: Fit, other: Fit) -> bool:
    same_loss = math.isclose(fit.loss, other.loss, rel_tol=_SAME_LOSS)
    return same_loss and fit.constants == other.constants


def _polished(fit: Fit, fitter: Fitter) -> Iterator[Fit]:
    """The fit with fewer constants, and the same from formulas that allow for more."""
    if fitter.loss.usual_effect:  # Shrunk log-odds are never round numbers.
        return
    variants = [fit]
    if fit.loss > fitter.floor and not fitter.rules.is_known_model:
        for formula in _freer(fit.formula, fitter):
            variant = fitter.fit(formula)
            is_near = fitter.price(variant) < fitter.price(fit) + _REACH
            if is_near and fitter.rules.admits(variant.formula):
                variants.append(variant)
                yield variant
    for variant in variants:
        if (simple := simplest(variant, fitter)) is not variant:
            yield simple


def _freer(formula: Formula, fitter: Fitter) -> Iterator[Formula]:
    """Without rigid numbers, brackets or steep powers, and with a term for an empty cell."""
    if formula.readings or not formula.variables:
        return
    with suppress(ArithmeticError):
        terms = products.read(formula)
        if rigid_numbers(terms) or any(getattr(node, "snapped", False) for node in formula.nodes):
            yield fitter.rules.simplified(loosened(formula))
        if opened(terms) != terms:
            yield without_brackets(formula, fitter)
        if (tamer := with_exponentials(formula, fitter.typical)) != formula:
            yield fitter.rules.simplified(loosened(tamer))
    for name, flag in fitter.provenance.filled.items():
        if name in formula.variables and flag not in formula.variables:
            yield formula + Parameter(0.0) * Formula.variable(flag)


def _regular_first(ranked: list[tuple[float, Fit]], fitter: Fitter) -> list[tuple[float, Fit]]:
    """Charge the leaders that cannot be proved free of poles, and rank them again."""
    used = {name for _, fit in ranked for name in fit.formula.variables}
    names = [name for name in fitter.columns if name in used]
    X = fitter.rows.X[:, [fitter.columns.index(name) for name in names]]
    inside, outside = ranges_of(X, names), as_ranges(names, *widened(X))
    cost = _POLE_COST + fitter.count * _POLE_NATS_A_ROW
    charged: list[tuple[float, Fit]] = []
    for price, fit in ranked[:_MOST_PROOFS]:
        if charged and price > min(each for each, _ in charged) - _DOUBT * math.log(_LEAST_WEIGHT):
            break
        if not is_regular(fit.formula, outside):
            price += cost * (_POLE_OUTSIDE if is_regular(fit.formula, inside) else 1.0)
        charged.append((price, fit))
    return sorted(charged, key=lambda pair: pair[0])


def _rivals(ranked: list[tuple[float, Fit]], fitter: Fitter) -> list[tuple[Fit, float]]:
    """The distinct functions, each with the odds of its cheapest form."""
    best, deviations = ranked[0][0], fitter.scatter(ranked[0][1].formula)[2]
    kept: list[tuple[Fit, float]] = []
    seen: list[tuple[object, Array]] = []
    for price, fit in ranked:
        odds = math.exp(min((best - price) / _DOUBT, 0)) if kept else 1.0
        if not odds >= _LEAST_WEIGHT or len(kept) == _MOST_RIVALS:
            break
        values = fitter.values(fit.formula)
        form = [node.__class__ if isinstance(node, float) else node for node in fit.formula.nodes]
        if not any(
            np.square((values - known) / deviations).sum() < _SAME[form == other]
            for other, known in seen
        ):
            kept.append((fit, odds))
            seen.append((form, values))
    total = sum(odds for _, odds in kept)
    return [(fit, odds / total) for fit, odds in kept]
