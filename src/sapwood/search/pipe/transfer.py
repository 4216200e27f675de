"""Between the working prototype tree and its portable form, `PipeDistribution`."""

from __future__ import annotations

import math

import numpy as np

from sapwood.models.prototype import NO_NODE, enlarged
from sapwood.search.pipe.distribution import PipeDistribution, PrototypeNode
from sapwood.search.pipe.state import ROOT, PipeState
from sapwood.search.programs.space import Space


def describe(state: PipeState, space: Space) -> PipeDistribution:
    """Return the root, and the nodes below it whose probabilities have changed."""
    tree = state.tree
    no_constant = () if space.constants else (0.0,)
    nodes, queue = [], [(ROOT, -1, 0)]
    for place, (node, parent, slot) in enumerate(queue):
        probabilities = (*tree.probabilities[node].tolist(), *no_constant)
        nodes.append(PrototypeNode(parent, slot, float(tree.constants[node]), probabilities))
        queue.extend(
            (child, place, slot)
            for slot, child in enumerate(tree.children[node].tolist())
            if child != NO_NODE and (tree.probabilities[child] != state.initial).any()
        )
    operators = tuple(operator.name for operator in space.operators)
    return PipeDistribution(operators, space.variables, tuple(nodes))


def with_prior(state: PipeState, space: Space, prior: PipeDistribution) -> PipeState:
    """Return a first state whose tree is the prior's.

    Symbols are matched by name. One that the prior never met keeps its initial probability.
    """
    theirs = _numbers(prior.operators, prior.variables, constants=True)
    ours = _numbers(tuple(op.name for op in space.operators), space.variables, space.constants)
    known = [ours[key] for key in ours if key in theirs]
    sources = [theirs[key] for key in ours if key in theirs]

    tree = enlarged(state.tree, len(state.tree.free) + len(prior.nodes))
    placed: dict[int, int] = {}
    for place, (parent, slot, constant, probabilities) in enumerate(prior.nodes):
        finite = all(0 <= p < math.inf for p in probabilities) and math.isfinite(constant)
        if not finite or len(probabilities) != len(theirs) or slot < 0:
            raise ValueError(f"prior is damaged at node {place}. Give the one that a run returned.")
        if place == 0:
            node = ROOT
        elif parent in placed and slot < tree.children.shape[1]:
            tree.free_count[0] -= 1
            node = tree.children[placed[parent], slot] = tree.free[tree.free_count[0]]
        else:
            continue  # No operator here has that many arguments.
        placed[place] = node
        row = state.initial.copy()
        row[known] = np.take(probabilities, sources)
        tree.probabilities[node] = row / row.sum() if row.any() else state.initial
        tree.constants[node] = constant
    return state._replace(tree=tree)


def _numbers(
    operators: tuple[str, ...], variables: tuple[str, ...], constants: bool
) -> dict[tuple[str, str], int]:
    """The number of each symbol, under a key that tells a column named `sin` from the operator."""
    keys = [("operator", name) for name in operators] + [("variable", name) for name in variables]
    return {key: number for number, key in enumerate(keys + [("constant", "")] * constants)}
