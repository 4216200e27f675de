"""How a formula's value changes with each of its numbers, on columns that are kept by leaf."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sapwood.fitting.roles import STEPS, Tree
from sapwood.fitting.rows import Array
from sapwood.fitting.sample import Columns, group_key, leaves_of
from sapwood.language.constants import held_by
from sapwood.language.formula import Formula
from sapwood.language.nodes import Node, Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.readings import Reading


def constants_of(formula: Formula) -> list[float]:
    """Return the numbers in the order in which they are written."""
    return [value for node in formula.nodes for value in held_by(node)]


def with_slopes(formula: Formula, columns: Columns, places: Sequence[int]) -> Array:
    """Return a row of values, and one of slopes in the leaf at each of some places."""
    from sapwood.kernels.tape import Tape  # Loads Numba.

    names = {leaf: f"x{number}" for number, leaf in enumerate(leaves_of([formula]))}
    nodes: list[Node] = []
    inputs = []
    for place, node in enumerate(formula.nodes):
        nodes.append(Variable(names[node]) if node in names else node)  # type: ignore[index]
        if place in places:  # The slope in a 0 that is added to a leaf is the slope in the leaf.
            inputs.append([len(nodes)])
            nodes += [0.0, OPERATORS["add"]]
    rows = len(next(iter(columns.values())))
    data = np.array([columns[leaf] for leaf in names], np.float64).reshape(len(names), rows)
    tape = Tape(Formula(nodes), list(names.values()), inputs)
    return tape.values_and_slopes(data, np.zeros((1, len(inputs))), np.array([0, rows]))


def threshold_gaps(formula: Formula, columns: Columns) -> dict[int, float]:
    """By its number among the constants, half the gap between the rows around each threshold.

    A step has no slope, so that stands for its error.
    """
    tree, gaps = Tree.of(formula), {}
    for place, node in enumerate(formula.nodes):
        if isinstance(node, float) and tree.around(place) in STEPS:
            other = tree.sibling(place)
            compared = Formula(formula.nodes[tree.starts[other] : other + 1])
            sides = with_slopes(compared, columns, [])[0] - node
            if sides.min() <= 0 < sides.max():
                number = sum(len(held_by(each)) for each in formula.nodes[:place])
                gaps[number] = float(sides[sides > 0].min() - sides[sides <= 0].max()) / 2
    return gaps


def values_and_slopes(formula: Formula, columns: Columns) -> tuple[Array, Array]:
    """Return the values, and a column of slopes for each number. An undefined slope is 0."""
    places = [place for place, node in enumerate(formula.nodes) if held_by(node)]
    values, *found = with_slopes(formula, columns, places)
    slopes = []
    for place, slope in zip(places, found, strict=True):
        node = formula.nodes[place]
        if isinstance(node, Reading):  # A group's number moves only that group's rows.
            key = group_key(node)
            slopes += [slope * (columns[key] == value) for value in held_by(key)]
        else:
            slopes.append(slope)
    return values, np.reshape(slopes, (len(slopes), len(values))).T
