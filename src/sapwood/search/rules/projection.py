"""A classifier's formulas for all classes together: those of the searches, or scorecards.

Picking a dozen terms by how they fit noisy labels mostly picks chance. So where the evidence is for
the reference model, terms are picked to give its probabilities, which hold far less noise. This is
known as projection predictive selection.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.joint import JointFitter, Terms, log_softmax
from sapwood.fitting.rows import Array
from sapwood.fitting.rule_prior import source_of
from sapwood.fitting.sample import spread
from sapwood.fitting.shrinkage import spreads
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.language.summands import Summand, added, operator_of
from sapwood.search.problem import Problem
from sapwood.search.rules import pool
from sapwood.search.rules.cuts import Gradient, roundest
from sapwood.search.rules.deadline import seconds_left, share_of_time
from sapwood.search.rules.pool import NODES_AROUND, Pool
from sapwood.search.rules.reference import (
    MOST_COEFFICIENTS,
    Feature,
    JointModel,
    additive,
    model_seconds,
)

REFERENCE_SHARE = 0.4
"""Of the time. The rest is for the scorecards that follow the reference model."""
_REFERENCE_COST = 3.0  # nats, of every column having some effect
# A scorecard follows the reference as closely as so many rows would make it: so many for each real
# one, up to the second number. More would give longer scorecards that predict no better.
_ROWS_FOR_EACH, _MOST_WORTH = 25, 12_000
_RIDGE = 1 / 6**2  # the precision of an effect's prior, for each real row's worth
_FLAT = 0.001  # and that of a constant term
# It also follows it on rows in which this share of the cells come from other rows. Otherwise it
# could do so by accidents of a small table.
_MIXED_CELLS, _LEAST_MIXED, _MOST_ROWS = 0.1, 600, 2000
_LINE_COST, _NODE_COST = 1.0, 1.5  # nats of a term, and of each further node in its shape
_MOST_STEPS = 40
_NARROW = 0.05  # of a column's spread


class Card(NamedTuple):
    """The terms of one class's sum."""

    shapes: list[Formula]
    values: Array
    """A row of ones, and then a standardised one for each shape."""
    scales: Array
    """For each row, the mean and the spread that it had before."""
    coefficients: Array

    @property
    def precisions(self) -> Array:
        """Those of the coefficients' prior."""
        return np.append(_FLAT, np.full(len(self.shapes), _RIDGE))

    @property
    def formula(self) -> Formula:
        """The sum, with the terms of a column side by side and the constant last."""
        constant, *slopes = self.coefficients / self.scales[:, 1]
        constant -= slopes @ self.scales[1:, 0]
        sources = [source_of(shape.variables[0]) for shape in self.shapes]
        order = np.argsort([sources.index(source) for source in sources], kind="stable")
        terms = (Summand(Parameter(slopes[k]), self.shapes[k]) for k in order)
        return added([*terms, Summand(Parameter(constant), None)])

    @classmethod
    def of(cls, shapes: list[Formula], problem: Problem, X: Array) -> Card:
        """Return the card of some shapes, with coefficients of 0."""
        values = np.array([shape.with_columns(problem.columns)(X) for shape in shapes])
        values = values.reshape(-1, len(X))
        scales = np.vstack([(0, 1), np.transpose([values.mean(axis=1), spreads(values)])])
        values = (np.vstack([np.ones(len(X)), values]) - scales[:, :1]) / scales[:, 1:]
        return cls(shapes, values, scales, np.zeros(len(values)))

    def with_shapes_of(self, other: Card) -> Card:
        """Return the card with those after its own."""
        joined = (np.concatenate([a, b[1:]]) for a, b in zip(self[1:], other[1:], strict=True))
        return Card(self.shapes + other.shapes, *joined)

    def without(self, place: int) -> Card:
        """Return the card without one of its shapes."""
        rest = (np.delete(each, place + 1, axis=0) for each in self[1:])
        return Card(self.shapes[:place] + self.shapes[place + 1 :], *rest)

    def fitted(self, aims: Array, owner: int) -> Card:
        """Return the card fitted to one class against the rest."""
        terms = Terms(self.values, np.arange(len(self.values)), np.ones(len(self.values), np.intp))
        targets = np.array([aims.sum(axis=0) - aims[owner], aims[owner]])
        fit = JointFitter(terms, targets).fit(self.precisions, self.coefficients)
        return self._replace(coefficients=fit.coefficients)


@np.errstate(all="ignore")
def joint_formulas(
    problem: Problem, X: Array, targets: Array, found: Sequence[Formula]
) -> Sequence[Formula]:
    """Return the log-odds of each class that a search has `found` a formula for.

    `targets` has a row for each class, with the weights of its rows and 0 for the others.
    """
    weight, owners = targets.sum(axis=0), range(len(targets))[-len(found) :]
    parents, mixed = _mixed_rows(problem, X, found)
    both = np.vstack([X, mixed])
    pools = [Pool.of(pool.terms_of([formula], problem, both), len(both)) for formula in found]
    own: list[Feature] = []
    for owner, each in zip(owners, pools, strict=True):
        for shape, values, cost in zip(*each, strict=True):
            own.append(Feature(values, [owner], X.shape[1] + len(own), cost=cost, shape=shape))
    if len(own) > MOST_COEFFICIENTS or model_seconds(len(X), len(own)) > seconds_left():
        return found
    searched = JointModel(own, owners, targets).estimate()
    with share_of_time(REFERENCE_SHARE):
        smooth = additive(both, owners, len(X))
        curved = [each for each in own if each.shape and each.shape.size > 1]
        whole = JointModel(smooth + curved, owners, targets).pruned() if smooth else None
    if whole and whole.price + _REFERENCE_COST < searched.price:
        rows = np.append(spread(len(X), _MOST_ROWS), np.arange(len(X), len(both)))
        aims = (whole.chances * np.append(weight, weight[parents]))[:, rows]
        aims *= weight.sum() / aims.sum()
        cards = _projected(problem, both[rows], aims, owners, whole.kept)
        # Where the size is tight, a scorecard may have no room to follow the reference.
        if -log_likelihood(cards, problem, X, targets) < searched.price:
            return max(found, cards, key=lambda f: log_likelihood(f, problem, both[rows], aims))
    if len(found) == 1 or not own:
        return found
    aims = searched.chances[:, : len(X)] * weight
    alone = [Card.of(each.shapes, problem, X).fitted(aims, k) for k, each in enumerate(pools)]
    refitted = _joined(alone, problem, aims)
    return max(found, refitted, key=lambda each: log_likelihood(each, problem, X, targets))


def _mixed_rows(problem: Problem, X: Array, found: Sequence[Formula]) -> tuple[np.ndarray, Array]:
    """New rows on which some formulas are defined, and the row from which each has most cells."""
    random = np.random.default_rng(0)
    parents = np.resize(spread(len(X), _MOST_ROWS), np.clip(len(X), _LEAST_MIXED, _MOST_ROWS))
    # The flags of one column of categories come from one row.
    sources = np.unique([*map(source_of, problem.columns)], return_inverse=True)[1]
    shape = len(parents), sources.max() + 1
    donors = np.where(
        random.random(shape) < _MIXED_CELLS, random.integers(len(X), size=shape), parents[:, None]
    )
    mixed = np.take_along_axis(X, donors[:, sources], axis=0)
    defined = np.isfinite([f.with_columns(problem.columns)(mixed) for f in found]).all(axis=0)
    return parents[defined], mixed[defined]


def _projected(
    problem: Problem, X: Array, aims: Array, owners: range, found: Sequence[Formula]
) -> list[Formula]:
    """Scorecards that give some weighted probabilities. They may have the shapes in `found`."""
    # At a new row's 0, a logarithm would rule a class out.
    curves = (
        c for c in pool.curves(problem, X, np.arange(X.shape[1])) if operator_of(c[0]) != "log"
    )
    searched = ((shape, shape.with_columns(problem.columns)(X), 0.0) for shape in found)
    offered = Pool.of([*pool.lines(problem, X), *curves, *searched], len(X))
    offered, cards = offered._replace(costs=_costs(offered.shapes, problem)), []
    for owner in owners:
        with share_of_time(1 / (owners.stop - owner + 1)):  # One share is kept for `_joined`.
            cards.append(_selected(problem, X, offered, aims, owner))
    return _joined(cards, problem, aims)


def _selected(problem: Problem, X: Array, offered: Pool, aims: Array, owner: int) -> Card:
    """One class's scorecard. Terms are added while one pays, and dropped once they no longer do."""
    weight, sizes = aims.sum(axis=0), np.array([shape.size for shape in offered.shapes])
    emphasis = min(_ROWS_FOR_EACH, _MOST_WORTH / weight.sum())
    card = Card.of(offered.required(problem), problem, X).fitted(aims, owner)
    tried, needed = np.zeros(len(sizes), dtype=bool), set[Formula]()
    for _ in range(_MOST_STEPS):
        if seconds_left() < 0:
            break
        chances = 1 / (1 + np.exp(-card.coefficients @ card.values))
        curvature = emphasis * weight * chances * (1 - chances) + np.finfo(float).eps
        gradient = Gradient(emphasis * (aims[owner] - weight * chances), curvature)
        # What the prior holds back in the present terms is no reason to add another like them.
        basis, variances = pool.span_of(card.values, gradient)
        pull = gradient.pull - basis @ (gradient.pull / curvature) @ basis
        gradient = Gradient(pull, curvature, emphasis * _RIDGE)
        losses = (card.coefficients**2 / variances / 2)[1:]
        losses -= _costs(card.shapes, problem)
        losses[[shape in needed for shape in card.shapes]] = 0
        if losses.min(initial=0.0) < 0:
            needed.add(card.shapes[losses.argmin()])  # if a constraint keeps it in
            changed = card.without(int(losses.argmin()))
        else:
            fits = ~tried & (card.formula.size + sizes + NODES_AROUND <= problem.max_size)
            promises = np.where(fits, offered.promises(gradient, basis), 0.0)
            if not promises.max(initial=0.0) > 0:
                break
            tried[best := promises.argmax()] = True
            shape = pool.with_best_knot(offered.shapes[best], problem, X, gradient, basis)
            changed = card.with_shapes_of(Card.of([_plainest(shape, problem, X)], problem, X))
        if problem.admits((changed := changed.fitted(aims, owner)).formula):
            card, needed = changed, set()
    return card


def _costs(shapes: Sequence[Formula], problem: Problem) -> Array:
    """The nats that each must gain to be on a scorecard."""
    return np.array([_LINE_COST + _NODE_COST * (s.size - 1) + problem.surcharge(s) for s in shapes])


def _plainest(shape: Formula, problem: Problem, X: Array) -> Formula:
    """A narrow hinge whose slope has most of its rows at the far end is written as a step."""
    if operator_of(shape) not in ("max", "min") or (shape.size, len(shape.variables)) != (3, 1):
        return shape
    above, x = operator_of(shape) == "max", shape.arguments[0]
    cells, hinge = (each.with_columns(problem.columns)(X) for each in (x, shape))
    end, flat = (hinge.max(), hinge.min()) if above else (hinge.min(), hinge.max())
    is_narrow = abs(end - flat) < _NARROW * cells.std()
    if not (is_narrow and 2 * np.sum(cells == end) > np.sum(hinge != flat)):
        return shape
    others = cells[cells != end]
    cut = roundest(others.max(), end, True) if above else roundest(end, others.min(), False)
    step = Formula.apply("gt" if above else "lt", x, Parameter(cut, snapped=True))
    return step if problem.can_write(step) else shape


def _joined(cards: Sequence[Card], problem: Problem, aims: Array) -> list[Formula]:
    """The sums, with their coefficients fitted jointly unless that breaks a constraint."""
    apart = [card.formula for card in cards]
    if len(cards) == 1:
        return apart
    owners = np.repeat(np.arange(len(cards)), [len(card.values) for card in cards])
    terms = Terms(np.vstack([card.values for card in cards]), np.arange(len(owners)), owners)
    precisions = np.concatenate([card.precisions for card in cards])
    start = np.concatenate([card.coefficients for card in cards])
    fitted = JointFitter(terms, aims, odds=True).fit(precisions, start).coefficients
    joint = [c._replace(coefficients=fitted[owners == k]).formula for k, c in enumerate(cards)]
    return joint if all(map(problem.admits, joint)) else apart


def log_likelihood(
    formulas: Sequence[Formula], problem: Problem, X: Array, targets: Array
) -> float:
    """Return that of some `targets`, as `joint_formulas` takes them, under a classifier."""
    sums = np.array([formula.with_columns(problem.columns)(X) for formula in formulas])
    logs = -np.logaddexp(0, -sums if len(sums) > 1 else np.vstack([sums, -sums]))
    return float((targets * log_softmax(logs)).sum())
