"""Placing shapes: many placings of each are scored against a residual by dot products."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.model import Model
from sapwood.fitting.roles import CORNERS, STEPS, WAVES, Tree
from sapwood.fitting.rows import Array, Rows
from sapwood.fitting.shapes import SHAPES, Shape
from sapwood.fitting.starts import Starts
from sapwood.language.formula import Formula
from sapwood.search.problem import Problem
from sapwood.search.rules.cuts import roundest

ROWS = 256  # on which shapes are placed
_PLACINGS = (1, 40, 200)  # of a shape with no constant, with one, and with more
_WAVE_PLACINGS, _MOST_CUTS = 5, 128  # for each row; and in all, for a step or a hinge
_NEW = 1e-8  # the least share of a placing's square that must lie outside the basis
_NARROW = 3.0  # spreads between a column and 0, from which a decay is counted from a round number


class Placed(NamedTuple):
    """A shape at the values that explain most of some residual."""

    shape: Shape
    formula: Formula
    constants: int
    share: float
    """Of the residual's square, that it explains."""
    multiple: float


class Placings:
    """Many placings of every shape of one column or part."""

    def __init__(self, argument: Formula, rows: Rows, problem: Problem) -> None:
        self.kinds: list[tuple[Shape, Model, Array, Array]] = []
        self.whole: list[Formula] = []
        """The shapes that have their own linear constants, and so are fitted and not scanned."""
        random, found = np.random.default_rng(0), []
        column = argument.with_columns(problem.columns)(rows.X)
        levels = len(np.unique(column))
        for shape, formula in _writable(argument, column, problem):
            model = Model(formula)
            if len(model.places) + 2 > levels and formula.size > argument.size:
                continue
            if len(model.linear):
                self.whole.append(formula)
                continue
            batch = model.batch(rows, problem.columns)[0]
            values = _values(model, Starts(model, batch, random), column)
            curves = model(batch.repeated(len(values)), values).reshape(len(values), -1)
            sizes = abs(curves).max(axis=1)
            usable = (sizes < 1e100) & (sizes > 1e-100)
            if usable.any():
                self.kinds.append((shape, model, values[usable], sizes[usable]))
                found.append(curves[usable] / sizes[usable, None])
        self.curves = np.concatenate([np.empty((0, len(column))), *found])
        self.curves[abs(self.curves) < 1e-100] = 0  # Subnormal numbers are slow.
        self._squares: dict[bytes, Array] = {}
        self.edges = np.cumsum([0, *map(len, found)])

    def best(
        self, residual: Array, basis: Array, multiplier: Array, family: str
    ) -> Iterator[Placed]:
        """Yield each shape's best placing, as a factor of `multiplier`.

        `basis` has orthonormal rows, along which other constants can move the fit.
        """
        products = self.curves @ (np.vstack([residual, basis]) * multiplier).T
        if (key := multiplier.tobytes()) not in self._squares:  # Most sites share one.
            self._squares[key] = self.curves**2 @ multiplier**2
        whole = self._squares[key]
        outside = whole - np.square(products[:, 1:]).sum(axis=1)
        multiples = np.where(outside > _NEW * whole, products[:, 0] / outside, 0)
        shares = multiples * products[:, 0] / (residual @ residual)
        for (shape, model, values, sizes), first in zip(self.kinds, self.edges, strict=False):
            best = int(shares[first : first + len(values)].argmax())
            if shares[first + best] > 0 and shape.is_of(family):
                formula, multiple = model.written(values[best : best + 1]), multiples[first + best]
                yield Placed(
                    shape, formula, values.shape[1], shares[first + best], multiple / sizes[best]
                )


def _writable(
    argument: Formula, column: Array, problem: Problem
) -> Iterator[tuple[Shape, Formula]]:
    low, spread = float(column.min()), float(np.ptp(column))
    for shape in SHAPES:
        formula = shape.of(argument)
        if shape.name == "exponential" and low > _NARROW * spread > 0:
            unit = 10.0 ** math.floor(math.log10(spread))
            formula = shape.of(argument - float(f"{math.floor(low / unit) * unit:.12g}"))
        if problem.can_write(formula):
            yield shape, formula


def _values(model: Model, starts: Starts, column: Array) -> Array:
    names, constants = set(Tree.of(model.formula).names), len(model.places)
    if names & (STEPS | CORNERS) and constants == 1:
        return np.array(cuts(column))[:, None]
    count = _WAVE_PLACINGS * len(column) if names & WAVES else _PLACINGS[min(constants, 2)]
    return starts.draw(np.ones((count, constants)), range(constants))


def cuts(column: Array) -> Sequence[float]:
    """Return the roundest number in each gap between a column's values, or in some of them."""
    levels = np.unique(column).tolist()
    gaps = np.unique(np.linspace(0, len(levels) - 2, _MOST_CUTS, dtype=int)).tolist()
    return [roundest(levels[gap], levels[gap + 1]) for gap in gaps]
