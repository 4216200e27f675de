"""The probabilistic prototype tree of PIPE (section 2), as a pool of nodes in flat arrays.

A node holds a probability for each symbol and one constant. Its child in slot `j` serves argument
`j` of whichever operator was drawn there. Nodes are taken from the pool on demand and given back
by pruning; what a new node starts with is up to the search that owns the tree.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper

NO_NODE = -1


class PrototypeTree(NamedTuple):
    """A pool of nodes. The first `free_count[0]` entries of `free` are the unused ones."""

    probabilities: NDArray[np.float64]
    children: NDArray[np.int32]
    constants: NDArray[np.float64]
    free: NDArray[np.int32]
    free_count: NDArray[np.int64]


def empty_tree(capacity: int, symbols: int, slots: int) -> PrototypeTree:
    """Return a pool with no node in use. `new_node` hands them out as 0, 1, 2, ..."""
    return PrototypeTree(
        probabilities=np.zeros((capacity, symbols)),
        children=np.full((capacity, slots), NO_NODE, dtype=np.int32),
        constants=np.zeros(capacity),
        free=np.arange(capacity - 1, -1, -1, dtype=np.int32),
        free_count=np.array([capacity], dtype=np.int64),
    )


def enlarged(tree: PrototypeTree, capacity: int) -> PrototypeTree:
    """Return a copy with room for `capacity` nodes, which will hand them out in the same order."""
    old, symbols = tree.probabilities.shape
    larger = empty_tree(capacity, symbols, tree.children.shape[1])
    larger.probabilities[:old] = tree.probabilities
    larger.children[:old] = tree.children
    larger.constants[:old] = tree.constants
    larger.free[capacity - old :] = tree.free
    larger.free_count[0] = capacity - old + tree.free_count[0]
    return larger


@helper(allocates=False)
def new_node(tree: PrototypeTree) -> int:
    """Take a childless node from the pool, or return `NO_NODE` when none is left."""
    if tree.free_count[0] == 0:
        return NO_NODE
    tree.free_count[0] -= 1
    return tree.free[tree.free_count[0]]


@helper(allocates=False)
def prune(tree: PrototypeTree, node: int, keep: int) -> None:
    """Give back to the pool every subtree of `node` but those in its first `keep` slots."""
    # The nodes just freed double as the queue of those whose children are still to be freed.
    queued = tree.free_count[0]
    while True:
        for slot in range(keep, tree.children.shape[1]):
            if tree.children[node, slot] != NO_NODE:
                tree.free[tree.free_count[0]] = tree.children[node, slot]
                tree.free_count[0] += 1
                tree.children[node, slot] = NO_NODE
        if queued == tree.free_count[0]:
            return
        node, keep = tree.free[queued], 0
        queued += 1


@helper(allocates=False)
def draw(tree: PrototypeTree, node: int, u: float) -> int:
    """Return the symbol that `u`, uniform on [0, 1), selects at a node."""
    last = 0
    for symbol in range(tree.probabilities.shape[1]):
        probability = tree.probabilities[node, symbol]
        if u < probability:
            return symbol
        u -= probability
        if probability > 0:
            last = symbol
    return last  # Rounding left the sum just below 1.


@helper(allocates=False)
def reinforce(tree: PrototypeTree, node: int, symbol: int, keep: float) -> None:
    """Scale a node's other probabilities by `keep`, and give what they lose to `symbol`."""
    raised = 1 - (1 - tree.probabilities[node, symbol]) * keep
    for other in range(tree.probabilities.shape[1]):
        tree.probabilities[node, other] *= keep
    tree.probabilities[node, symbol] = raised
