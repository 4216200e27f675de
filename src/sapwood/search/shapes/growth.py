"""A best-first search over sums and products of shapes, ranked by their evidence.

It takes turns among lanes. One builds on the best formula. Each other builds on the best sum of one
family, such as peaks, which a flexible shape often beats until its last term is there.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.fitter import Fit
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.shapes import FAMILIES, families_of, skeleton
from sapwood.fitting.snapping import simplest
from sapwood.fitting.solver import ROUGH
from sapwood.language import products
from sapwood.language.constants import free_constants
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem
from sapwood.search.shapes.sites import Placer, Site, inner_product, summed, terms_of

_FITTED_ROWS = 1024
MOST_INPUTS = 3  # columns and parts in which one formula's shapes are placed
_FITS_A_STEP, _FIRST_FITS = 16, 72  # in one step, and from nothing
_MOST_GROWN = 24  # formulas, in all lanes together
_CATCH_UP = 3.0  # times its last gain: how far a family may trail the best and still progress
_MOST_REPEATED = 4  # terms
_PROGRESS, _PROMISING = 1.0, 8.0  # nats
_ADD, _SUB, _DIV = (OPERATORS[name] for name in ("add", "sub", "div"))


class _Plan(NamedTuple):
    family: str
    kept: int
    fits: int
    """For each formula that is grown."""
    patience: int
    """Formulas that are grown without progress."""


# The first lane takes any formula. Waves and corners can imitate peaks, so each has its own.
_PLANS = (_Plan("", 12, 10, 3), *(_Plan(f, 3, 6, 2 if f == "peaks" else 1) for f in FAMILIES))


class Lane(NamedTuple):
    """Some formulas to build on."""

    fits: tuple[Fit, ...] = ()
    """The best so far, best first."""
    grown: tuple[float, ...] = ()
    """The losses of the formulas whose changes have been proposed."""
    idle: int = 0
    """How many of those have come since the best was last beaten."""


class Growth(NamedTuple):
    """The search between steps."""

    lanes: tuple[Lane, ...] = (Lane(),) * len(_PLANS)
    waiting: tuple[Formula, ...] = ()
    """Proposals that have yet to be fitted."""
    started: bool = False
    leads: bool = False
    """Whether the best is about as good as what other means have found."""

    @property
    def formulas(self) -> list[Formula]:
        """The best so far."""
        return list(dict.fromkeys(fit.formula for lane in self.lanes for fit in lane.fits))

    @property
    def open_lanes(self) -> list[int]:
        """The lanes that are still worth trying, the less tried first."""
        tried = [len(lane.grown) for lane in self.lanes]
        lanes = [k for k, lane in enumerate(self.lanes) if lane.idle < _PLANS[k].patience]
        return sorted(lanes, key=tried.__getitem__) if sum(tried) < _MOST_GROWN else []

    @property
    def is_done(self) -> bool:
        """Whether there is nothing left to try."""
        return not (self.waiting or self.open_lanes)


class Grower:
    """Grows formulas for one problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.fitter = problem, problem.fitter(_FITTED_ROWS)
        self.placer = Placer(problem, len(self.fitter.rows.y))

    @np.errstate(all="ignore")
    def step(self, growth: Growth, leader: Formula) -> Growth:
        """Fit a few proposals. `leader` is the best formula that other means have found."""
        if not growth.waiting:
            growth = self._with_proposals(growth, leader)
        fitter, waiting = self.fitter, growth.waiting
        fits = (fitter.fit(formula, ROUGH) for formula in waiting[:_FITS_A_STEP])
        growth = self._with_fits(growth._replace(waiting=waiting[_FITS_A_STEP:]), list(fits))
        return self.compared(growth, leader) if growth.is_done else growth

    def compared(self, growth: Growth, leader: Formula) -> Growth:
        """Say whether a curve of shapes still leads."""
        price, fits = self.fitter.price, growth.lanes[0].fits
        if len(self.problem.columns) > MOST_INPUTS or not fits:
            return growth
        return growth._replace(
            leads=bool(price(fits[0]) < price(self.fitter.fit(leader)) + _PROGRESS)
        )

    def adopt(self, growth: Growth) -> Growth:
        """Start again on these rows, with what was found on others."""
        return self._with_fits(Growth(), list(map(self.fitter.fit, growth.formulas)))

    def _with_fits(self, growth: Growth, new: Sequence[Fit]) -> Growth:
        price = self.fitter.price
        new = [fit for fit in new if price(fit) < math.inf and self.problem.admits(fit.formula)]
        best = min(map(price, [*new, *growth.lanes[0].fits]), default=0)
        bar = best + _PROMISING
        new = sorted((simplest(f, self.fitter) if price(f) < bar else f for f in new), key=price)
        families = [["", *families_of(fit.formula)] for fit in new]
        lanes = (
            self._merged(
                lane,
                [f for f, of in zip(new, families, strict=True) if plan.family in of],
                plan,
                best,
            )
            for lane, plan in zip(growth.lanes, _PLANS, strict=True)
        )
        return growth._replace(lanes=tuple(lanes))

    def _merged(self, lane: Lane, new: Sequence[Fit], plan: _Plan, best: float) -> Lane:
        """Of two formulas that fit alike, only the cheaper stays."""
        price, fits = self.fitter.price, list(lane.fits)
        for fit in new:
            twins = [other for other in fits if _is_same(fit.loss, other.loss)]
            if all(price(fit) < price(twin) - _PROGRESS for twin in twins):
                fits = [fit, *(other for other in fits if other not in twins)]
        before, now = (
            min((price(f) for f in each if not _is_whole(f.formula)), default=math.inf)
            for each in (lane.fits, fits)
        )
        needed = max(_PROGRESS, (now - best) / _CATCH_UP * bool(plan.family))
        idle = 0 if now < before - needed else lane.idle
        return Lane(_kept(sorted(fits, key=price), plan), lane.grown, idle)

    def _first_proposals(self, leader: Formula) -> list[Formula]:
        """Each shape alone, with and without a constant term."""
        sites = [Site((), intercept=True), Site((), intercept=False)]
        proposals = self.placer.proposals(sites, self._inputs(leader), _FIRST_FITS)
        if len(self.problem.columns) == 1:
            whole = self.placer.placings(Formula.variable(self.problem.columns[0])).whole
            proposals += [self.fitter.fit_from_many_starts(formula, sweeps=1) for formula in whole]
        return proposals

    def _with_proposals(self, growth: Growth, leader: Formula) -> Growth:
        """Propose changes to a lane's best formula that has had none."""
        if not growth.started:
            return growth._replace(waiting=tuple(self._first_proposals(leader)), started=True)
        number, lanes = growth.open_lanes[0], list(growth.lanes)
        lane, plan = lanes[number], _PLANS[number]
        fits = (
            lane.fits
            if plan.family
            else sorted([*lane.fits, self.fitter.fit(leader)], key=self.fitter.price)
        )
        fresh = (
            f
            for f in fits
            if not (_is_whole(f.formula) or any(_is_same(f.loss, loss) for loss in lane.grown))
        )
        fit, proposals = next(fresh, None), []
        if fit is None or fit.cost == math.inf or fit.loss <= self.fitter.floor:
            lanes[number] = lane._replace(idle=plan.patience)
        else:
            lanes[number] = lane._replace(grown=(*lane.grown, fit.loss), idle=lane.idle + 1)
            proposals = self._changes(fit.formula if fit.formula.variables else leader, plan)
        return growth._replace(lanes=tuple(lanes), waiting=tuple(proposals))

    def _changes(self, formula: Formula, plan: _Plan) -> list[Formula]:
        """With one more term, or with a term replaced, multiplied by a shape, or dropped."""
        terms = tuple(term for term in terms_of(formula) if term.variables)
        sites, shorter = [Site(terms)], []
        for place, term in enumerate(terms):
            if rest := terms[:place] + terms[place + 1 :]:
                sites.append(Site(rest))
                shorter.append(summed([*rest, Formula.constant(Parameter(0.0))]))
            if not plan.family:
                sites.append(Site(rest, term))
        proposals = self.placer.proposals(sites, self._inputs(formula), plan.fits, plan.family)
        return [*proposals, *shorter, *(self._repeats(terms) if plan.family == "peaks" else ())]

    def _repeats(self, terms: tuple[Formula, ...]) -> Iterator[Formula]:
        """The terms with one of their shapes once more, and all placed anew.

        Components that overlap, as decays do, all move when another joins them.
        """
        shapes = {_skeleton(term): term for term in terms if len(free_constants(term)) > 1}
        for term in shapes.values() if len(terms) < _MOST_REPEATED else ():
            longer = summed([*terms, term, Formula.constant(Parameter(0.0))])
            yield self.fitter.fit_from_many_starts(longer, sweeps=1)

    def _inputs(self, formula: Formula) -> list[Formula]:
        """Some columns, and the product or ratio of columns that a formula uses most inside."""
        names, flags = list(self.problem.columns), two_valued(self.placer.rows.X)
        if len(names) > MOST_INPUTS:
            names = [name for name in formula.variables if not flags[names.index(name)]]
        return [*map(Formula.variable, names[:MOST_INPUTS]), *inner_product(formula)]


def _kept(fits: Sequence[Fit], plan: _Plan) -> tuple[Fit, ...]:
    """The best, and in the first lane each that has fewer constants than all better ones.

    The choice may find the rows to be worth less, and then needs the shorter formulas.
    """
    kept, fewest = [], math.inf
    for place, fit in enumerate(fits):
        if place < plan.kept or (fit.constants < fewest and not plan.family):
            kept.append(fit)
        fewest = min(fewest, fit.constants)
    return tuple(kept)


def _is_whole(formula: Formula) -> bool:
    """A ratio of polynomials can imitate any few shapes, and is not built on."""
    return formula.root is _DIV and formula.arguments[0].root in (_ADD, _SUB)


def _skeleton(term: Formula) -> str:
    first = products.read(term)[0]
    return skeleton(first.powers, first.factors)


def _is_same(loss: float, other: float) -> bool:
    return math.isclose(loss, other, rel_tol=3e-4)
