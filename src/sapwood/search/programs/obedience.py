"""Testing whole programs against constraints in compiled code, so that those which fail are unfit.

Bounds and directions are only probed here. Polishing proves them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.interpreter import aligned
from sapwood.kernels.jit import helper
from sapwood.search.probes import probe_pairs
from sapwood.search.programs.space import Space
from sapwood.search.restraints import Restraints

_ANY = -1  # in place of a symbol


class Demands(NamedTuple):
    """Restraints by the numbers of a space's symbols."""

    stated: bool
    arities: NDArray[np.int64]
    costs: NDArray[np.float64]
    max_cost: float
    nesting: NDArray[np.int64]
    """Rows of outer symbol, inner symbol and depth. A limit on the depth is one of them."""
    groups: NDArray[np.int64]
    """For each symbol, which requirement it meets, or -1."""
    probes: NDArray[np.float64]
    """A row for each variable."""
    low: float
    high: float


def demands_of(restraints: Restraints | None, space: Space) -> Demands:
    """Lay restraints out for compiled code, which only reads them."""
    given = restraints or Restraints()
    operators = {operator.name: symbol for symbol, operator in enumerate(space.operators)}
    costs, groups = np.ones(len(space.arities)), np.full(len(space.arities), -1, np.int64)
    costs[: len(operators)] = [given.costs.get(name, 1.0) for name in operators]
    for number, group in enumerate(given.required):
        groups[[len(operators) + space.variables.index(name) for name in group]] = number
    nesting = [
        (operators[outer], operators[inner], most)
        for outer, inner, most in given.nesting
        if outer in operators and inner in operators
    ]
    nesting.append((_ANY, _ANY, int(min(given.max_depth, space.max_size)) - 1))
    pairs = probe_pairs(restraints, space.variables)
    probes = aligned(pairs.T.shape, np.float64) if len(pairs) else np.empty((0, 0))
    probes[:] = pairs.T if len(pairs) else 0
    return Demands(
        restraints is not None,
        space.arities,
        costs,
        float(given.max_cost),
        np.array(nesting, np.int64),
        groups,
        probes,
        *map(float, given.bounds),
    )


@helper(allocates=False)
def _nests_within(
    symbols: NDArray[np.int32], rule: NDArray[np.int64], demands: Demands, stack: NDArray[np.int64]
) -> bool:
    top = 0
    for symbol in symbols:
        below = 0
        for _ in range(demands.arities[symbol]):
            top -= 1
            below = max(below, stack[top])
        counts = rule[1] == symbol or (rule[1] == _ANY and demands.arities[symbol] > 0)
        stack[top] = below + counts
        if (rule[0] == symbol and below > rule[2]) or (rule[0] == _ANY and stack[top] > rule[2]):
            return False
        top += 1
    return True


@helper(allocates=False, inline=False)
def is_well_built(symbols: NDArray[np.int32], demands: Demands, stack: NDArray[np.int64]) -> bool:
    """Whether a program keeps to the limits on cost, depth and nesting, and has what it must."""
    cost = 0.0
    for symbol in symbols:
        cost += demands.costs[symbol]
    for group in demands.groups:
        found = group < 0
        for symbol in symbols[: 0 if found else len(symbols)]:
            found |= demands.groups[symbol] == group
        if not found:
            return False
    for rule in range(len(demands.nesting)):
        if not _nests_within(symbols, demands.nesting[rule], demands, stack):
            return False
    return cost <= demands.max_cost
