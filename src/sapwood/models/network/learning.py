"""Learn a network: grow each variable's decision tree by greedy splits, as hBOA does.

This is step 2 in section 2 of the BOAP paper, with the mixed variables of its section 3.

The score is the Bayesian-Dirichlet metric with unit priors, less a penalty for each split (Pelikan
and Goldberg's hBOA). Continuous leaves are Gaussian kernel mixtures (Ocenasek's extension). Our own
are the fixed order of the variables, which makes the trees independent of one another, and that a
tree learns only from the instances in which its variable exists.

Sets of instances are bits, so counting a class under every question is a few vector instructions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.models.network.arrays import CONTINUOUS, NODE, NONE, Network
from sapwood.models.network.questions import BLOCK, WORD, Questions, ask, count_bits

_LANES = 8  # candidates are padded to whole vectors, which spares every loop a scalar remainder


class _Candidates(NamedTuple):
    """The questions that one tree may ask, and the tallies of each at the node in hand."""

    questions: NDArray[np.int64]
    answers: NDArray[np.uint64]  # by word, then candidate
    in_class: NDArray[np.uint64]  # the instances of one class that answer yes
    in_node: NDArray[np.uint64]  # those of all classes
    scores: NDArray[np.float64]


class _Metric(NamedTuple):
    log_factorial: NDArray[np.float64]
    split_cost: float


@kernel
def learn(
    variables: NDArray[np.void], table: NDArray[np.float64], penalty: float, min_width: float
) -> Network:
    """Fit a network to a table. A split costs `penalty * ln(instances)`; hBOA's penalty is 0.5."""
    count, instances = table.shape
    questions = ask(variables, table)
    log_factorial = np.empty(2 * instances + 1)
    for number in range(len(log_factorial)):
        log_factorial[number] = math.lgamma(number + 1.0)
    metric = _Metric(log_factorial, penalty * math.log(instances))

    roots = np.zeros(count + 1, np.int64)
    nodes, outcomes = np.empty(4 * instances, NODE), np.empty(count * instances)
    stored = 0
    for target in range(count):
        if roots[target] + 2 * instances > len(nodes):  # a leaf holds at least one instance
            nodes = _resized(nodes, roots[target], 2 * len(nodes))
        network = Network(variables, roots, nodes, outcomes)
        stored = _grow(network, target, stored, table[target], questions, metric)
        if variables[target].levels == CONTINUOUS:
            _set_widths(nodes[roots[target] : roots[target + 1]], outcomes, min_width)
    return Network(variables, roots, nodes[: roots[count]], outcomes[:stored])


@helper
def _resized(nodes: NDArray[np.void], used: int, capacity: int) -> NDArray[np.void]:
    larger = np.empty(capacity, NODE)
    for index in range(used):
        larger[index] = nodes[index]
    return larger


@helper
def _grow(
    network: Network,
    target: int,
    stored: int,
    values: NDArray[np.float64],
    questions: Questions,
    metric: _Metric,
) -> int:
    """Add one variable's tree, and return how many outcomes are stored after it."""
    words = questions.answers.shape[1]
    classes = questions.answers[questions.first[target] : questions.first[target + 1]]
    start = questions.first[network.variables[target].first_parent]
    stop = questions.first[target]

    # A stack of the nodes still to visit, with their instances. No path asks a question twice.
    deepest = min(stop - start, len(values)) + 1
    pending, members = np.empty(deepest, np.int64), np.empty((deepest, words), np.uint64)
    for word in range(words):
        members[0, word] = 0
        for label in range(len(classes)):
            members[0, word] |= classes[label, word]
    candidates = _find_candidates(questions, start, stop, members[0])

    pending[0] = network.roots[target]
    top, free = 0, pending[0] + 1
    while top >= 0:
        node = network.nodes[pending[top]]
        question = _best_split(candidates, classes, members[top], metric)
        if question == NONE:
            node.subject, node.start, node.width = NONE, stored, 0.0
            stored = node.stop = _store(values, members[top], network.outcomes, stored)
            top -= 1
            continue
        condition = questions.conditions[question]
        node.subject, node.low, node.high = condition.subject, condition.low, condition.high
        node.yes = free
        for word in range(words):
            members[top + 1, word] = members[top, word] & questions.answers[question, word]
            members[top, word] &= ~questions.answers[question, word]
        pending[top + 1], pending[top] = free, free + 1
        top, free = top + 1, free + 2
    network.roots[target + 1] = free
    return stored


@helper
def _find_candidates(
    questions: Questions, start: int, stop: int, members: NDArray[np.uint64]
) -> _Candidates:
    """Those of the questions `start:stop` that divide the members."""
    chosen, found = np.empty(stop - start, np.int64), 0
    for question in range(start, stop):
        yes = no = np.uint64(0)
        for word in range(len(members)):
            yes |= members[word] & questions.answers[question, word]
            no |= members[word] & ~questions.answers[question, word]
        chosen[found] = question
        found += yes != 0 and no != 0

    padded = (found + _LANES - 1) // _LANES * _LANES
    answers = np.zeros((len(members), padded), np.uint64)
    for candidate in range(found):
        for word in range(len(members)):
            answers[word, candidate] = questions.answers[chosen[candidate], word]
    in_class, in_node = np.empty(padded, np.uint64), np.empty(padded, np.uint64)
    return _Candidates(chosen[:found], answers, in_class, in_node, np.empty(padded))


@helper(allocates=False)
def _best_split(
    candidates: _Candidates,
    classes: NDArray[np.uint64],
    members: NDArray[np.uint64],
    metric: _Metric,
) -> int:
    """The question that raises the score most, or NONE if none pays for itself.

    With K classes, a leaf of m instances, m_k of class k, scores
    ln (K - 1)! - ln (m + K - 1)! + sum(ln m_k!).
    """
    _, answers, in_class, in_node, scores = candidates
    log_factorial = metric.log_factorial
    size = _overlap(members, members)
    if size == 0:
        return NONE
    for candidate in range(len(scores)):
        in_node[candidate], scores[candidate] = 0, 0.0
    unsplit = 0.0
    for label in range(len(classes)):
        class_size = _overlap(members, classes[label])
        if class_size == size:  # nothing is left to predict
            return NONE
        if class_size == 0:
            continue
        _count_answers(members, classes[label], answers, in_class)
        for candidate in range(len(scores)):
            yes = in_class[candidate]
            in_node[candidate] += yes
            scores[candidate] += log_factorial[yes] + log_factorial[class_size - yes]
        unsplit += log_factorial[class_size]

    prior = np.uint64(len(classes) - 1)
    to_beat = unsplit - log_factorial[size + prior] - log_factorial[prior] + metric.split_cost
    best = NONE
    for candidate in range(len(candidates.questions)):
        yes = in_node[candidate]
        score = scores[candidate] - log_factorial[yes + prior] - log_factorial[size - yes + prior]
        if score > to_beat and 0 < yes < size:
            to_beat, best = score, candidates.questions[candidate]
    return best


@helper(allocates=False, inline=True)
def _count_answers(
    members: NDArray[np.uint64],
    label: NDArray[np.uint64],
    answers: NDArray[np.uint64],
    counts: NDArray[np.uint64],
) -> None:
    """For each candidate, count the members with this label that answer yes."""
    for candidate in range(len(counts)):
        counts[candidate] = 0
    for word in range(0, len(members), BLOCK):
        # Spelled out, or the compiler would vectorise across the words and not the candidates.
        a, b = members[word] & label[word], members[word + 1] & label[word + 1]
        c, d = members[word + 2] & label[word + 2], members[word + 3] & label[word + 3]
        if a | b | c | d:
            for candidate in range(len(counts)):
                counts[candidate] += (
                    count_bits(a & answers[word, candidate])
                    + count_bits(b & answers[word + 1, candidate])
                    + count_bits(c & answers[word + 2, candidate])
                    + count_bits(d & answers[word + 3, candidate])
                )


@helper(allocates=False, inline=True)
def _overlap(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> np.uint64:
    size = np.uint64(0)
    for word in range(len(first)):
        size += count_bits(first[word] & second[word])
    return size


@helper(allocates=False)
def _store(
    values: NDArray[np.float64],
    members: NDArray[np.uint64],
    outcomes: NDArray[np.float64],
    stored: int,
) -> int:
    """Append the members' values to the outcomes."""
    one = np.uint64(1)
    for word in range(len(members)):
        bits = members[word]
        while bits:
            lowest = count_bits(~bits & (bits - one))
            outcomes[np.uint64(stored)] = values[np.uint64(word * WORD) + lowest]
            stored += 1
            bits &= bits - one
    return stored


@helper(allocates=False)
def _set_widths(nodes: Any, outcomes: NDArray[np.float64], min_width: float) -> None:
    """A leaf's kernels are as wide as the mean gap between its values."""
    for node in nodes:
        if node.subject == NONE and node.stop > node.start:
            low = high = outcomes[node.start]
            for value in outcomes[node.start : node.stop]:
                low, high = min(low, value), max(high, value)
            node.width = max((high - low) / max(node.stop - node.start - 1, 1), min_width)
