"""Everything that a run of PIPE keeps, in the form that compiled code takes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.models.prototype import PrototypeTree
from sapwood.search.programs.space import Batch

ROOT = 0


class Rules(NamedTuple):
    """The settings, as `Pipe` documents them, and what they need from the `Space`."""

    learning_rate: float
    epsilon: float
    elitist_probability: float
    mutation_probability: float
    mutation_rate: float
    constant_threshold: float
    prune_threshold: float
    divide_by_sum: bool
    max_depth: int
    max_size: int
    first_terminal: int
    constant: int


class PipeState(NamedTuple):
    """The prototype tree, the best program so far, and the random stream."""

    rules: Rules
    arities: NDArray[np.int64]
    initial: NDArray[np.float64]
    """The probabilities of a new node."""
    tree: PrototypeTree
    elite: Batch
    """One program, which is empty before the first generation."""
    elite_fitness: NDArray[np.float64]
    random: NDArray[np.uint64]
    nodes: NDArray[np.int32]
    """Scratch: the tree's node for each symbol of the program last located."""
    stack: NDArray[np.int32]
    """Scratch for walking the tree: a row for each node in waiting."""
