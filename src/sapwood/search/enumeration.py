"""Every small formula of some numbers, for a target that is one number.

The searches explain how a target varies, so they have nothing to go by there.
"""

from __future__ import annotations

import itertools

import numpy as np

from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula
from sapwood.language.nodes import Variable
from sapwood.search.problem import Problem

_MOST_SIZE, _MOST_VALUES = 12, 100_000  # the latter for one operator at one size


def nearest_of_each_size(problem: Problem) -> list[Formula]:
    """Return the formulas without constants that come nearest to the first row's target."""
    values = {1: problem.rows.X[0]}
    # For each size and value, the operator's number, and each argument's size and place.
    recipes: dict[int, Array] = {}
    for size in range(2, min(problem.max_size, _MOST_SIZE) + 1):
        found, made = [np.empty(0)], [np.empty((0, 5))]
        for number, operator in enumerate(problem.operators):
            names = ["a", "b"][: operator.arity]
            for sizes in itertools.product(values, repeat=len(names)):
                counts = [len(values[each]) for each in sizes]
                if sum(sizes) + 1 != size or operator.arity > 2 or np.prod(counts) > _MOST_VALUES:
                    continue
                places = np.indices(counts).reshape(len(counts), -1)
                cells = np.array([values[s][p] for s, p in zip(sizes, places, strict=True)])
                found.append(Formula([*map(Variable, names), operator], names)(cells.T))
                recipe = np.broadcast_arrays(number, sizes[0], places[0], sizes[-1], places[-1])
                made.append(np.column_stack(recipe))
        distinct, first = np.unique(np.concatenate(found), return_index=True)
        values[size] = distinct[np.isfinite(distinct)]
        recipes[size] = np.concatenate(made)[first[np.isfinite(distinct)]]

    def written(size: int, place: int) -> Formula:
        if size == 1:
            return Formula.variable(problem.columns[place])
        number, *arguments = recipes[size][place].astype(int).tolist()
        operator, parts = problem.operators[number], map(written, arguments[::2], arguments[1::2])
        return Formula.apply(operator, *itertools.islice(parts, operator.arity))

    misses = {size: abs(each - problem.rows.y[0]) for size, each in values.items() if len(each)}
    return [written(size, int(each.argmin())) for size, each in misses.items()]
