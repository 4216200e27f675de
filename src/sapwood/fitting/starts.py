"""Random starting values for a formula's constants, in the scales of the data.

Constants are drawn from the inside of the formula outward, each so that the part around it does
something on the rows. One that is added to a column puts a centre on a row, or a pole outside the
range. One that multiplies makes its term comparable with the next, or makes the argument of a
function change by about 1 between two rows. So widths, rates and frequencies cover every scale from
the rows' spacing to their range.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.model import Batch, Model
from sapwood.fitting.roles import CORNERS, ROOT, STEPS, SUMS, WAVES, Tree
from sapwood.fitting.rows import Array, Positions

_POSITIVE = 0.75  # the chance of a positive value, as most models are written for those
_CENTRED = 0.6  # the chance that a shift puts a centre among the rows
_EXPONENTS, _CHANGES, _RATIOS, _DISTANCES = (0.3, 4.0), (0.1, 3.0), (0.1, 10.0), (0.2, 20.0)
_FIXED_POWERS = {"square": 2.0, "sqrt": 0.5, "neg": 1.0, "mul": 1.0}
# The four rows on which a draw is made to do something.
_ANCHOR, _NEIGHBOUR, _FIRST, _LAST = range(4)


class _Path(NamedTuple):
    """From a constant up to the term that is a power of it."""

    term: int
    power: float
    exponents: list[int]
    """The places of exponents that multiply the power."""
    skipped: list[int]
    """Constants in other terms of the sums on the way, which have yet to be drawn."""


class Starts:
    """Draws sets of values for one model."""

    def __init__(self, model: Model, batch: Batch, random: np.random.Generator) -> None:
        self.model, self.batch, self.random = model, batch, random
        self.tree = Tree.of(model.formula)
        self.orders = dict(zip(model.columns, np.argsort(batch.data, axis=1), strict=True))

    @np.errstate(all="ignore")
    def draw(self, values: Array, unknown: Collection[int], focus: Array | None = None) -> Array:
        """Return the values with those of the `unknown` constants drawn anew in each row.

        Centres fall on the batch's rows in proportion to `focus`.
        """
        values, waiting = values.copy(), set(unknown)
        values[:, list(waiting)] = 1.0
        anchors: dict[int, Positions] = {}
        while waiting:
            paths = {k: self._path(k, waiting) for k in sorted(waiting)}
            number = min(paths, key=lambda k: self._rank(paths[k]))
            path = paths[number]
            inside = (a for place, a in anchors.items() if self.tree.holds(path.term, place))
            anchor = next(inside, None)
            if anchor is None:
                anchor = self.random.choice(len(self.batch.y), len(values), p=focus)
            drawn = self._drawn(path, values, anchor)
            values[:, number] = np.where(np.isfinite(drawn) & (drawn != 0), drawn, 1.0)
            anchors[self.model.places[number][0]] = anchor
            waiting.remove(number)
        return values

    def _rank(self, path: _Path) -> tuple[bool, int]:
        """Inner constants come first, and a shift waits for the terms beside it."""
        waits = bool(path.skipped) and not self.tree.reads_column[path.term]
        return waits, path.term - self.tree.starts[path.term]

    def _path(self, number: int, waiting: set[int]) -> _Path:
        paths = [self._path_from(place, waiting - {number}) for place in self.model.places[number]]
        return min(paths, key=self._rank)

    def _path_from(self, place: int, waiting: set[int]) -> _Path:
        tree, power, exponents, skipped = self.tree, 1.0, [], []
        while name := tree.around(place):
            if name in SUMS:
                other = tree.sibling(place)
                beside = [
                    k for k in waiting if any(tree.holds(other, p) for p in self.model.places[k])
                ]
                if not beside:
                    break
                skipped += beside
                if not tree.reads_column[place]:
                    break
            elif name == "pow" and not tree.is_last(place):
                exponents.append(tree.sibling(place))
            elif name == "div" or name in _FIXED_POWERS:
                power *= _FIXED_POWERS.get(name) or (-1.0 if tree.is_last(place) else 1.0)
            else:
                break
            place = tree.parents[place]
        return _Path(place, power, exponents, skipped)

    def _drawn(self, path: _Path, values: Array, anchor: Positions) -> Array:
        """A value for each set, given the term's values when the constant is 1."""
        tree, count, name = self.tree, len(values), self.tree.around(path.term)
        paired = name in SUMS | CORNERS | STEPS
        rows = self._rows(tree.parents[path.term] if paired else path.term, anchor)
        trial = values.copy()
        trial[:, path.skipped] = 0.0
        places = [path.term, tree.sibling(path.term) if paired else path.term, *path.exponents]
        data, edges = self.batch.data.take(rows.ravel(), axis=1), 4 * np.arange(count + 1)
        found = self.model.tape.values(data, trial, edges, places).reshape(-1, count, 4)
        term, other, *exponents = found.transpose(0, 2, 1)
        power = path.power * math.prod(exponent[_ANCHOR] for exponent in exponents)
        varies, signs = (
            tree.reads_column[path.term],
            np.where(self._chance(_POSITIVE, count), 1, -1),
        )
        is_shift = paired and not (varies or exponents) and abs(path.power) == 1
        if is_shift and tree.reads_column[tree.sibling(path.term)]:
            shift = self._shift(other, tree.function_around(path.term))
            return ((-shift if name == "add" else shift) / term[_ANCHOR]) ** path.power
        if paired:
            factor = other[_NEIGHBOUR] / term[_NEIGHBOUR] * self._between(_RATIOS, count)
        elif tree.parents[path.term] == ROOT:
            factor = self.batch.y[anchor] / term[_ANCHOR]
        elif name == "pow" or not varies:
            factor = self._between(_EXPONENTS, count) / term[_ANCHOR]
        elif name in WAVES:
            turns = self.random.uniform(size=count) ** self.random.choice([1, 3], count)
            factor = math.pi * (0.5 + len(self.batch.y) * turns) / (term[_LAST] - term[_FIRST])
            signs = abs(signs)
        elif name == "log":
            factor = 1 / term[_ANCHOR]
        else:
            factor = self._between(_CHANGES, count) / (term[_NEIGHBOUR] - term[_ANCHOR])
        return abs(factor) ** (1 / power) * np.where(power % 2 == 1, signs, 1)

    def _shift(self, other: Array, function: str) -> Array:
        """A value that the rest of a sum takes among the rows, or that lies outside its range."""
        count = other.shape[1]
        if function in WAVES:
            return self.random.uniform(-math.pi, math.pi, size=(count,))
        end = np.where(self._chance(_POSITIVE, count), other[_FIRST], other[_LAST])
        outside = end + (end - other[_ANCHOR]) * self._between(_DISTANCES, count)
        centred = self._chance(1.0 if function in CORNERS | STEPS else _CENTRED, count)
        return np.where(centred, other[_ANCHOR], outside)

    def _rows(self, place: int, anchor: Positions) -> Positions:
        """For each set, its four rows along a column that a node reads."""
        nodes = self.model.formula.nodes[self.tree.starts[place] : place + 1]
        names = [name for node in nodes if (name := getattr(node, "name", "")) in self.orders]
        order = self.orders[names[-1]] if names else np.arange(len(self.batch.y))
        ranks, last = np.argsort(order)[anchor], len(order) - 1
        distance = np.ceil(self._between((0.7, max(last, 1)), len(anchor))).astype(np.intp)
        upward = np.where(self._chance(0.5, len(anchor)), ranks < last, ranks == 0)
        neighbour = order[np.clip(ranks + np.where(upward, distance, -distance), 0, last)]
        return np.column_stack(np.broadcast_arrays(anchor, neighbour, order[0], order[-1]))

    def _chance(self, chance: float, count: int) -> NDArray[np.bool_]:
        return self.random.random(count) < chance

    def _between(self, ends: tuple[float, float], count: int) -> Array:
        """Draws that are uniform in their logarithm."""
        return np.exp(self.random.uniform(math.log(ends[0]), math.log(ends[1]), count))
