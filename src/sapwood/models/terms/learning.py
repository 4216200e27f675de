"""Learning the model from the decisions behind good candidates.

As in PIPE, a node's probabilities move toward the outcomes that did well. As in BOA, a node is
split on a context only where the Bayesian-Dirichlet score says that the context matters.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.models.prototype import NO_NODE, new_node
from sapwood.models.terms.grammar import ROOTS, SYMBOLS
from sapwood.models.terms.model import COLUMN_CHOICE, COLUMN_SLOTS, TREE_NODES, Model, tree_of

_MOST_LEARNED = 0.6  # of a node's probability. The rest keeps what has not yet worked in play.
_MOST_LEARNED_OF_COLUMNS = 0.7


@helper(allocates=False)
def _share(count: float, rate: float) -> float:
    """How far `count` successes move a distribution, out of the most that it may move."""
    return 1 - math.exp(-count * rate)


@helper(allocates=False)
def _split_gain(inside: NDArray[np.int64], total: NDArray[np.int64]) -> float:
    """The rise in the score from telling one value of a context from the rest, less its penalty."""
    gain, kinds, few, every = 0.0, 0, 0, 0
    for symbol in range(SYMBOLS):
        some, whole = inside[symbol], total[symbol]
        kinds, few, every = kinds + (whole > 0), few + some, every + whole
        if some:
            gain += math.lgamma(some + 1) + math.lgamma(whole - some + 1) - math.lgamma(whole + 1)
    if few in (0, every):
        return 0.0
    gain += math.lgamma(kinds) + math.lgamma(every + kinds) - 0.5 * math.log(every)
    return max(gain - math.lgamma(few + kinds) - math.lgamma(every - few + kinds), 0.0)


@helper(allocates=False)
def _fill_columns(model: Model, counts: NDArray[np.float64], rate: float, offset: float) -> None:
    """Fill the slots at even steps through the cumulative probabilities, from an offset."""
    total = 0.0
    for count in counts:
        total += count
    learned = _MOST_LEARNED_OF_COLUMNS * _share(total, rate)
    column, reached = -1, 0.0
    for slot in range(COLUMN_SLOTS):
        while reached <= (slot + offset) / COLUMN_SLOTS and column < len(counts) - 1:
            column += 1
            reached += (1 - learned) / len(counts) + learned * counts[column] / max(total, 1.0)
        model.columns[slot] = column


@kernel
def learn(
    models: NDArray[Any],
    prior: NDArray[np.float64],
    choices: NDArray[Any],
    width: int,
    rate: float,
    offset: float,
) -> None:
    """Build the tree and the columns' odds of `models[0]` from the prior and from good choices."""
    model = models[0]
    tree = tree_of(model)
    for node in range(TREE_NODES):
        model.free[node] = TREE_NODES - 1 - node
        for symbol in range(SYMBOLS):
            model.children[node, symbol] = NO_NODE
            model.probabilities[node, symbol] = prior[node, symbol] if node < ROOTS else 0.0
    model.free_count[0] = TREE_NODES - ROOTS

    at, columns = np.empty(len(choices), np.int64), np.zeros(width)
    for index in range(len(choices)):
        at[index] = choices[index].root
        if at[index] == COLUMN_CHOICE:
            columns[choices[index].outcome] += 1
    _fill_columns(model, columns, rate, offset)

    node = 0
    while node < TREE_NODES - model.free_count[0]:
        total, counts = np.zeros(SYMBOLS, np.int64), np.zeros((2, SYMBOLS, SYMBOLS), np.int64)
        seen = 0
        for index in range(len(choices)):
            if at[index] == node:
                seen += 1
                total[choices[index].outcome] += 1
                for test in range(2):
                    counts[test, choices[index].context[test], choices[index].outcome] += 1
        learned = _MOST_LEARNED * _share(seen, rate)
        for symbol in range(SYMBOLS):
            start = model.probabilities[node, symbol]
            model.probabilities[node, symbol] += learned * (total[symbol] / max(seen, 1) - start)

        balance = 0.0
        for value in range(SYMBOLS):
            balance += _split_gain(counts[1, value], total) - _split_gain(counts[0, value], total)
        test = model.tests[node] = int(balance > 0)
        for value in range(SYMBOLS):
            child = new_node(tree) if _split_gain(counts[test, value], total) > 0 else NO_NODE
            if child != NO_NODE:
                model.children[node, value] = child
                for symbol in range(SYMBOLS):
                    model.probabilities[child, symbol] = model.probabilities[node, symbol]
        for index in range(len(choices)):
            if at[index] == node:
                at[index] = model.children[node, choices[index].context[test]]
        node += 1
