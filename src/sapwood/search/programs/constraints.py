"""Testing whole programs against constraints in compiled code, so that those which fail are unfit.

Bounds and directions are only spot-checked here. Polishing proves them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.interpreter import aligned
from sapwood.kernels.jit import helper
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.constraints.spot_checks import spot_check_rows
from sapwood.search.programs.space import Space

_ANY = -1  # in place of a symbol


class CompiledConstraints(NamedTuple):
    """Constraints by the numbers of a space's symbols."""

    stated: bool
    arities: NDArray[np.int64]
    costs: NDArray[np.float64]
    max_cost: float
    nesting: NDArray[np.int64]
    """Rows of outer symbol, inner symbol and depth. A limit on the depth is one of them."""
    groups: NDArray[np.int64]
    """For each symbol, which requirement it meets, or -1."""
    spot_checks: NDArray[np.float64]
    """The points at which bounds and directions are tried, with a row for each variable."""
    low: float
    high: float


def compiled_constraints(
    constraints: ResolvedConstraints | None, space: Space
) -> CompiledConstraints:
    """Lay constraints out for compiled code, which only reads them."""
    given = constraints or ResolvedConstraints()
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
    pairs = spot_check_rows(constraints, space.variables)
    points = aligned(pairs.T.shape, np.float64) if len(pairs) else np.empty((0, 0))
    points[:] = pairs.T if len(pairs) else 0
    return CompiledConstraints(
        constraints is not None,
        space.arities,
        costs,
        float(given.max_cost),
        np.array(nesting, np.int64),
        groups,
        points,
        *map(float, given.bounds),
    )


@helper(allocates=False)
def _nests_within(
    symbols: NDArray[np.int32],
    rule: NDArray[np.int64],
    constraints: CompiledConstraints,
    stack: NDArray[np.int64],
) -> bool:
    top = 0
    for symbol in symbols:
        below = 0
        for _ in range(constraints.arities[symbol]):
            top -= 1
            below = max(below, stack[top])
        counts = rule[1] == symbol or (rule[1] == _ANY and constraints.arities[symbol] > 0)
        stack[top] = below + counts
        if (rule[0] == symbol and below > rule[2]) or (rule[0] == _ANY and stack[top] > rule[2]):
            return False
        top += 1
    return True


@helper(allocates=False, inline=False)
def is_well_built(
    symbols: NDArray[np.int32], constraints: CompiledConstraints, stack: NDArray[np.int64]
) -> bool:
    """Whether a program keeps to the limits on cost, depth and nesting, and has what it must."""
    cost = 0.0
    for symbol in symbols:
        cost += constraints.costs[symbol]
    for group in constraints.groups:
        found = group < 0
        for symbol in symbols[: 0 if found else len(symbols)]:
            found |= constraints.groups[symbol] == group
        if not found:
            return False
    for rule in range(len(constraints.nesting)):
        if not _nests_within(symbols, constraints.nesting[rule], constraints, stack):
            return False
    return cost <= constraints.max_cost
