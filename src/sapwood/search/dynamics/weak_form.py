"""Screening sums of terms on integrals of the equations, so that no slope is taken from the data.

Near a path, a system's solution is linear in its terms. Each term is integrated once along the
path, and after that any sum is judged by dot products. Along a smoothed curve that is the plain
weak form. Along a fitted solution, the integrals also carry how the states act on each other, and
the screen is the first step of shooting for every sum at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions
from sapwood.kernels.integration import responses
from sapwood.language.parameters import Parameter
from sapwood.search.dynamics.shooting import Course, Flow, Shooter, without_starts
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import Library, scaled

MOST_TERMS = 8
SHORT = 3
"""Sums of so many terms are always tried, and one that fits needs no search for another."""
_BEAM, _KEPT = 60, 24  # sums of each size that are extended, and that are returned
_NEW_SHARE = 1e-13  # of a column's square. With less than this outside a sum, it adds nothing.
_PAIRS = 4  # times as many sums of one or two terms are extended, as those show little as yet
_PATIENCE = 2  # sizes that may fail to improve on the best sum


class Sum(NamedTuple):
    """Some columns, and how well they do."""

    price: float
    columns: tuple[int, ...]


class Screen:
    """The integrals of some terms along a path, to replace those of one equation of a system."""

    def __init__(
        self,
        shooter: Shooter,
        system: System,
        state: int,
        along: tuple[Course, Array, Array],
        libraries: Sequence[Library],
        cells: Positions | slice,
    ) -> None:
        """`along` is the path's course, its stages and its Jacobians. The `cells` are matched."""
        course, stages, jacobians = along

        def integrated(forcing: Array, first: int, y: Array | None = None) -> Array:
            """The responses in the cells, beyond the starts'. The first is taken from `y`."""
            found = responses(course.grid, jacobians, forcing, first)[shooter.measured]
            if y is not None:
                found[:, 0] = y - found[:, 0]
            found = np.nan_to_num(found * shooter.batch.weight[:, None] ** 0.5, posinf=0, neginf=0)
            own, starts = np.hsplit(found, [forcing.shape[2]])
            return without_starts(own, starts, shooter.batch.edges)[cells]

        self._state, self._base = state, system.with_terms(state, ())
        self.terms = [term for library in libraries for term in library.terms]
        values = np.vstack([library.values(stages) for library in libraries])
        values[~np.isfinite(values.sum(axis=1))] = 0.0
        self._columns = integrated(values.T[:, None], state)
        flow = Flow(self._base, shooter.laws, course)
        rates, slopes, _ = flow.rates(stages, flow.values)
        rates = rates - jacobians @ stages[: flow.states].T[..., None]
        found = integrated(np.concatenate([rates, slopes], axis=2), 0, shooter.batch.y)
        self._target, self._slopes = found[:, 0], found[:, 1:]  # The other constants may move too.
        both = np.column_stack([self._columns, self._target])
        basis = np.linalg.qr(self._slopes)[0]
        both -= basis @ (basis.T @ both)
        self.gram = np.nan_to_num(both.T @ both, posinf=0, neginf=0)

    def system(self, columns: Sequence[int]) -> System:
        """Return the system with these terms, and all constants at their best."""
        design = np.column_stack([self._columns[:, list(columns)], self._slopes])
        lengths = np.linalg.norm(design, axis=0) + 1e-300
        solved = np.linalg.lstsq(design / lengths, self._target, 1e-10)[0] / lengths
        steps = np.nan_to_num(solved, posinf=0, neginf=0).tolist()
        moved = zip(self._base.constants.items(), steps[len(columns) :], strict=True)
        values = {name: value + step for (name, value), step in moved}
        added = (scaled(self.terms[k], Parameter(c)) for k, c in zip(columns, steps, strict=False))
        return self._base.with_terms(self._state, tuple(added)).at(values)


def best_sums(
    gram: Array, costs: Array, cells: float, floor: float = 0.0, seeds: Sequence[Sequence[int]] = ()
) -> list[Sum]:
    """Return the best few sums of each size, by a beam search that also extends the `seeds`.

    `gram` has the dot products among some columns and, after them, the target. No sum of
    squares over the `cells` counts as less than the `floor`.
    """
    squares, lengths = gram[-1, -1], np.sqrt(gram.diagonal()[:-1]) + 1e-300
    pull, gram = gram[-1, :-1] / lengths, gram[:-1, :-1] / lengths / lengths[:, None]

    def misfit(left: Array) -> Array:
        return cells / 2 * np.log(left + floor + 1e-300)

    def prices_of(beam: Positions) -> Array:
        # Gram-Schmidt on each sum's columns gives what every other column would add to it.
        basis = np.empty((len(beam), beam.shape[1], len(gram)))
        own, gain = np.tile(gram.diagonal(), (len(beam), 1)), np.tile(pull, (len(beam), 1))
        left, each = np.full(len(beam), squares), np.arange(len(beam))
        for k, columns in enumerate(beam.T):
            length = np.sqrt(np.maximum(own[each, columns], _NEW_SHARE))[:, None]
            earlier = (basis[each, None, :k, columns] @ basis[:, :k])[:, 0]
            basis[:, k] = (gram[columns] - earlier) / length
            taken = gain[each, columns][:, None] / length
            own -= basis[:, k] ** 2
            gain -= taken * basis[:, k]
            left -= taken[:, 0] ** 2
        after = np.maximum(
            left[:, None] - gain**2 / np.maximum(own, _NEW_SHARE), _NEW_SHARE * squares
        )
        prices = misfit(after) + costs[beam].sum(axis=1)[:, None] + costs
        return np.where(own > _NEW_SHARE, prices, np.inf)

    empty = Sum(float(misfit(squares)), ())
    return [empty, *beam_search(prices_of, seeds, empty.price)]


def beam_search(
    prices_of: Callable[[Positions], Array],
    seeds: Sequence[Sequence[int]] = (),
    best: float = math.inf,
    width: int = _BEAM,
    stop: Callable[[], bool] = lambda: False,
) -> Iterator[Sum]:
    """Yield the best sums by size. `prices_of` judges some sums with each column added."""
    beam: list[tuple[int, ...]] = [()]
    best_size, longest = 0, max(map(len, seeds), default=0)
    for size in range(1, MOST_TERMS + 1):
        beam = list(
            dict.fromkeys([*beam, *(tuple(sorted(s)) for s in seeds if len(s) == size - 1)])
        )
        if not beam or size > max(best_size + _PATIENCE, longest + 1):
            return
        if size > SHORT and stop():
            return
        prices = prices_of(np.array(beam, np.intp).reshape(len(beam), size - 1))
        room = width * (_PAIRS if size <= 2 else 1)
        most = min(size * room, prices.size)
        order = np.argpartition(prices.ravel(), most - 1)[:most]
        found: dict[tuple[int, ...], Sum] = {}
        for place in order[np.argsort(prices.ravel()[order], kind="stable")].tolist():
            row, column = divmod(place, prices.shape[1])
            if len(found) == room or not prices[row, column] < math.inf:
                break
            columns = tuple(sorted((*beam[row], column)))
            found.setdefault(columns, Sum(prices[row, column], columns))
        beam, sums = list(found), list(found.values())[:_KEPT]
        if sums and sums[0].price < best:
            best, best_size = sums[0].price, size
        yield from sums
