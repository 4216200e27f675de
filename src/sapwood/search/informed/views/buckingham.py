"""Buckingham's theorem: a law among columns with units is a law among fewer pure numbers.

A few columns, the pivots, have all the dimensions between them. Dividing each other column, and
the target, by a product of the pivots leaves pure numbers. Every choice of pivots can write every
dimensionally sound law, but not as briefly.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.language.products import combined
from sapwood.language.units.unit import Unit

Array = NDArray[np.float64]
Powers = dict[str, float]

_MOST_CHOICES = 3000  # of pivots that are compared. Beyond this, a sample is.
_PIVOTS_OF_A_DIMENSION = 3
_ROWS = 256  # on which they are compared
_LARGEST_DENOMINATOR = 12
# What counts against a choice, in factors: a root; each e-fold of spread that is left in the
# target; a pivot that changes sign; one that is ever 0; one that an earlier choice has too.
_ROOT, _SPREAD, _SIGNED, _VANISHING, _SHARED = 1.5, 2.0, 4.0, 12.0, 1.5


class Basis(NamedTuple):
    """Products of the columns, by their powers."""

    scale: Powers
    """Has the target's dimension."""
    numbers: tuple[Powers, ...]
    """Have none, and any other such product is a product of their powers."""


def bases(
    columns: Mapping[str, Array], units: Mapping[str, Unit], y: Array, target: Unit
) -> Iterator[Basis]:
    """Yield bases, the most promising first. There is none if no product has the target's unit."""
    names = list(columns)
    dimensions = [dict(unit.dimension) for unit in (*(units[name] for name in names), target)]
    kinds = sorted({kind for dimension in dimensions for kind in dimension})
    matrix = np.array([[each.get(kind, 0.0) for each in dimensions] for kind in kinds])
    if not kinds:
        yield Basis({}, tuple({name: 1.0} for name in names))
        return
    rank = int(np.linalg.matrix_rank(matrix))
    if np.linalg.matrix_rank(matrix[:, :-1]) < rank:
        return
    flaws = np.array(
        [_SIGNED * (x.min() < 0) + _VANISHING * (not x.all()) for x in columns.values()]
    )
    pivots = _choices(matrix[:, :-1], rank, flaws)
    matrix = np.linalg.svd(matrix, full_matrices=False)[2][:rank]  # independent rows
    squares = matrix.T[pivots].transpose(0, 2, 1)
    regular = np.linalg.svd(squares, compute_uv=False)[:, -1] > 1e-9
    pivots, powers = pivots[regular], np.linalg.solve(squares[regular], matrix[None])

    roots = abs(powers - np.rint(powers)) > 1e-9
    costs = (np.sqrt(abs(powers)) + _ROOT * roots).sum(axis=1)
    costs = costs.sum(axis=1) + costs[:, -1] + flaws[pivots].sum(axis=1)
    logs = np.array([_logs(values[:_ROWS]) for values in (*columns.values(), y)])
    scales = np.einsum("cp,cpr->cr", powers[:, :, -1], logs[pivots])
    costs += _SPREAD * (logs[-1] - scales).std(axis=1)
    negative = np.array([values.min() < 0 for values in columns.values()])
    costs[(roots.any(axis=2) & negative[pivots]).any(axis=1)] = math.inf

    while len(costs) and costs[best := int(costs.argmin())] < math.inf:
        products = [
            combined(
                {}, {names[k]: _simplest(p) for k, p in zip(pivots[best], column, strict=True)}
            )
            for column in powers[best].T
        ]
        others = [k for k in range(len(names)) if k not in pivots[best]]
        yield Basis(products[-1], tuple(combined({names[k]: 1.0}, products[k], -1) for k in others))
        costs += _SHARED * np.isin(pivots, pivots[best]).sum(axis=1)
        costs[best] = math.inf


def _choices(matrix: Array, rank: int, flaws: Array) -> NDArray[np.intp]:
    """Sets of columns that might serve as pivots, one in each row."""
    alike = defaultdict(list)
    for column in np.argsort(flaws, kind="stable").tolist():
        if matrix[:, column].any():
            alike[tuple(matrix[:, column])].append(column)
    pool = sorted(k for columns in alike.values() for k in columns[:_PIVOTS_OF_A_DIMENSION])
    if math.comb(len(pool), rank) <= _MOST_CHOICES:
        return np.array(list(itertools.combinations(pool, rank)))
    # A sample may lack the one column with some dimension, so each is built up to the full rank.
    random, choices = np.random.default_rng(0), set()
    for _ in range(_MOST_CHOICES // len(pool) + 1):
        chosen: list[int] = []
        for column in random.permutation(pool).tolist():
            if len(chosen) < rank and np.linalg.matrix_rank(matrix[:, [*chosen, column]]) > len(
                chosen
            ):
                chosen.append(column)
        choices.add(tuple(sorted(chosen)))
    return np.array(sorted(choices))


def _logs(values: Array) -> Array:
    sizes = abs(values)
    return np.log(np.where(sizes > 0, sizes, sizes.mean() or 1.0))


def _simplest(power: float) -> float:
    fraction = float(Fraction(power).limit_denominator(_LARGEST_DENOMINATOR))
    return fraction if abs(fraction - power) < 1e-9 else float(power)
