"""Draw instances from a network, a variable at a time (BOAP paper, section 2, step 3)."""

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below, normal
from sapwood.models.network.arrays import NONE, Network


@kernel
def sample(network: Network, instances: int, random: NDArray[np.uint64]) -> NDArray[np.float64]:
    """A table of new instances, with NaN where a variable does not exist."""
    table = np.empty((len(network.variables), instances))
    places = np.empty(instances, np.int64)
    for target in range(len(network.variables)):
        _find_leaves(network, target, table, places)
        _draw(network, places, table[target], random)
    return table


@helper(allocates=False)
def _find_leaves(
    network: Network, target: int, table: NDArray[np.float64], places: NDArray[np.int64]
) -> None:
    """Pass every instance down a tree. A sweep for each split vectorises, as descents would not."""
    root, variable = network.roots[target], network.variables[target]
    places.fill(root)
    if variable.subject != NONE:
        _divide(places, root, table[variable.subject], variable.low, variable.high, root, NONE)
    for index in range(root, network.roots[target + 1]):
        node = network.nodes[index]
        if node.subject != NONE:
            _divide(places, index, table[node.subject], node.low, node.high, node.yes, node.yes + 1)


@helper(allocates=False)
def _divide(
    places: NDArray[np.int64],
    place: int,
    values: NDArray[np.float64],
    low: float,
    high: float,
    yes: int,
    no: int,
) -> None:
    for instance in range(len(places)):
        child = yes if (low <= values[instance]) & (values[instance] <= high) else no
        places[instance] = child if places[instance] == place else places[instance]


@helper(allocates=False)
def _draw(
    network: Network,
    places: NDArray[np.int64],
    values: NDArray[np.float64],
    random: NDArray[np.uint64],
) -> None:
    for instance in range(len(places)):
        value = np.nan
        if places[instance] != NONE:
            leaf = network.nodes[np.uint64(places[instance])]
            if leaf.stop > leaf.start:
                value = network.outcomes[leaf.start + below(random, leaf.stop - leaf.start)]
                if leaf.width > 0:
                    value += leaf.width * normal(random)
        values[instance] = value
