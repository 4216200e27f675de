"""Placing shapes: many placings of each are scored against a residual by dot products."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    model: Model
    values: Array
    share: float
    """Of the residual's square, that it explains."""
    multiple: float

    @property
    def formula(self) -> Formula:
        """The shape with those values."""
        return self.model.written(self.values)


class _Kind(NamedTuple):
    """The placings of one shape."""

    shape: Shape
    model: Model
    values: Array
    sizes: Array
    curves: NDArray[np.float32]
    """Each over its size."""


class Placings:
    """Many placings of every shape of one column or part."""

    def __init__(self, argument: Formula, rows: Rows, problem: Problem) -> None:
        self.kinds: list[_Kind] = []
        self.whole: list[Formula] = []
        """The shapes that have their own linear constants, and so are fitted and not scanned."""
        random = np.random.default_rng(0)
        column = argument.with_columns(problem.columns)(rows.X)
        column = column[np.isfinite(column)]  # A ratio may divide by 0.
        levels = len(np.unique(column))
        for shape, formula in _writable(argument, column, problem) if levels else ():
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
                scaled = curves[usable] / sizes[usable, None]
                scaled[abs(scaled) < 1e-30] = 0  # Subnormal numbers are slow.
                kind = _Kind(shape, model, values[usable], sizes[usable], scaled.astype(np.float32))
                self.kinds.append(kind)

    def best(
        self, residual: Array, basis: Array, multiplier: Array, family: str
    ) -> Iterator[Placed]:
        """Yield each shape's best placing, as a factor of `multiplier`.

        `basis` has orthonormal rows, along which other constants can move the fit.
        """
        directions, squares = (np.vstack([residual, basis]) * multiplier).T, multiplier**2
        for shape, model, values, sizes, stored in self.kinds:
            if not shape.is_of(family):
                continue
            curves = stored.astype(np.float64)
            products = curves @ directions
            whole = np.square(curves, out=curves) @ squares
            outside = whole - np.square(products[:, 1:]).sum(axis=1)
            multiples = np.where(outside > _NEW * whole, products[:, 0] / outside, 0)
            shares = multiples * products[:, 0] / (residual @ residual)
            if shares[best := int(shares.argmax())] > 0:
                multiple = multiples[best] / sizes[best]
                yield Placed(shape, model, values[best : best + 1], shares[best], multiple)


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
