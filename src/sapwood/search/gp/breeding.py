"""The next generation, by subtree crossover and copying.

Section 4.1 of the PIPE paper gives the crossover rate and the depth limit. The choice of points,
and that a child over the limit gives way to its parent, are the usual conventions.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below, uniform
from sapwood.search.gp.planting import Rules
from sapwood.search.programs.space import Batch

INTERNAL_POINT_CHANCE = 0.9  # Koza's bias against swapping mere leaves.
TYPE_TRIES = 20  # to find a second point of the first one's type

# A child is three spans of the parents' arrays: before the cut, the graft, and after the cut.
SPANS = 3


class Subtrees(NamedTuple):
    """For each place in a batch, the subtree whose root is there."""

    size: NDArray[np.int32]
    height: NDArray[np.int32]


@kernel
def breed(
    rules: Rules, random: NDArray[np.uint64], batch: Batch, parents: NDArray[np.int64]
) -> Batch:
    """Return a child for each of `parents`, which index the batch and mate in pairs."""
    places = len(batch.symbols)
    subtrees = Subtrees(np.empty(places, np.int32), np.empty(places, np.int32))
    _measure(rules, batch, subtrees)
    spans = np.zeros((len(parents), SPANS, 2), np.int64)
    total = _plan(rules, random, batch, subtrees, parents, spans)
    starts = np.zeros(len(parents) + 1, np.int64)
    children = Batch(np.empty(total, np.int32), np.empty(total), starts)
    _assemble(batch, spans, children)
    return children


@helper(allocates=False)
def _measure(rules: Rules, batch: Batch, subtrees: Subtrees) -> None:
    for place in range(len(batch.symbols)):
        size, height = 1, 0
        for _ in range(rules.arities[batch.symbols[place]]):
            height = max(height, subtrees.height[place - size] + 1)
            size += subtrees.size[place - size]
        subtrees.size[place], subtrees.height[place] = size, height


@helper(allocates=False)
def _plan(
    rules: Rules,
    random: NDArray[np.uint64],
    batch: Batch,
    subtrees: Subtrees,
    parents: NDArray[np.int64],
    spans: NDArray[np.int64],
) -> int:
    """Fill in the spans of every child, and return their total length."""
    total = 0
    for child in range(len(parents)):  # Each begins as a copy of its parent.
        start, stop = batch.starts[parents[child]], batch.starts[parents[child] + 1]
        spans[child, 0, 0], spans[child, 0, 1] = start, stop
        total += stop - start
    for pair in range(int(rules.crossover_rate * len(parents)) // 2):
        first, second = spans[2 * pair], spans[2 * pair + 1]
        first_point = _point(random, subtrees, first[0, 0], first[0, 1])
        for _ in range(TYPE_TRIES):
            second_point = _point(random, subtrees, second[0, 0], second[0, 1])
            wanted = rules.types[batch.symbols[first_point]]
            found = rules.types[batch.symbols[second_point]]
            if wanted == found or min(wanted, found) < 0:
                break
        total += _graft(rules, subtrees, first, first_point, second_point)
        total += _graft(rules, subtrees, second, second_point, first_point)
    return total


@helper(allocates=False)
def _point(random: NDArray[np.uint64], subtrees: Subtrees, start: int, stop: int) -> int:
    """A place at which to cut: uniform among the operators, or else among the leaves."""
    internal = uniform(random) < INTERNAL_POINT_CHANCE and stop - start > 1
    while True:
        place = start + below(random, stop - start)
        if (subtrees.size[place] > 1) == internal:
            return place


@helper(allocates=False)
def _graft(rules: Rules, subtrees: Subtrees, spans: NDArray[np.int64], cut: int, graft: int) -> int:
    """Replace the subtree at `cut`, unless that passes a limit. Return how much the child grew."""
    start, stop = spans[0, 0], spans[0, 1]
    growth = subtrees.size[graft] - subtrees.size[cut]
    too_deep = _level(subtrees, stop - 1, cut) + subtrees.height[graft] > rules.max_depth
    if too_deep or stop - start + growth > rules.max_size:
        return 0
    spans[0, 1] = cut + 1 - subtrees.size[cut]
    spans[1, 0], spans[1, 1] = graft + 1 - subtrees.size[graft], graft + 1
    spans[2, 0], spans[2, 1] = cut + 1, stop
    return growth


@helper(allocates=False)
def _level(subtrees: Subtrees, root: int, place: int) -> int:
    """How far below `root` a place lies."""
    level = 0
    while root != place:
        root -= 1
        while place <= root - subtrees.size[root]:  # It is in an earlier argument.
            root -= subtrees.size[root]
        level += 1
    return level


@helper(allocates=False)
def _assemble(batch: Batch, spans: NDArray[np.int64], children: Batch) -> None:
    end = 0
    for child in range(len(spans)):
        for span in range(SPANS):
            for place in range(spans[child, span, 0], spans[child, span, 1]):
                children.symbols[end] = batch.symbols[place]
                children.constants[end] = batch.constants[place]
                end += 1
        children.starts[child + 1] = end
