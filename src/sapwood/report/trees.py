"""Diagrams of trees: a formula's, and the prototype tree that PIPE learns."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, fold
from sapwood.language.operators import OPERATORS, Operator
from sapwood.report.figures import LETTER_WIDTH, LINE_HEIGHT, Box, Diagram, Tone, clipped
from sapwood.search.pipe.distribution import PipeDistribution

MOST_NODES = 300
"""Of a formula. With more, the boxes are too small to read."""
_PROTOTYPE_NODES = 31  # five full levels
_LEAST_SHOWN_CHANCE = 0.1  # of a runner-up
_HINTED_SYMBOLS = 8  # listed under the pointer
_LINES, _LETTERS = 3, 18  # in a box, and in each line
_PADDING, _GAP, _DROP = 9, 8, 18  # pixels within a box, beside it, and down to its children
_SIGNS = {"add": "+", "sub": "\N{MINUS SIGN}", "mul": "\N{MULTIPLICATION SIGN}", "div": "÷"}


class _Node(NamedTuple):
    text: Sequence[str]
    tone: Tone
    strength: float
    hint: str
    children: Sequence[int]
    """Their places in a list, which has them before their parent."""


def formula_tree(formula: Formula) -> Diagram:
    """Return a box for each node."""
    if formula.size > MOST_NODES:
        raise ValueError(
            f"The formula has {formula.size:,} nodes, and a plot has room for {MOST_NODES}. "
            "Plot one of its arguments."
        )
    nodes: list[_Node] = []

    def add(node: Operator | Leaf, *children: int) -> int:
        if isinstance(node, Operator):
            nodes.append(_Node([_SIGNS.get(node.name, node.name)], "faint", 0.5, "", children))
        else:
            leaf = Formula([node])
            tone: Tone = "model" if isinstance(node, float) else "data"
            text = textwrap.wrap(clipped(str(leaf.rounded()), _LINES * _LETTERS), _LETTERS)
            nodes.append(_Node(text, tone, 0.5, str(leaf), ()))
        return len(nodes) - 1

    fold(formula.nodes, add, add)
    return _laid_out("The formula's tree", nodes)


def prototype_tree(tree: PipeDistribution) -> Diagram:
    """Return the places that the likeliest program uses, each with its likeliest symbols."""
    arities = {name: OPERATORS[name].arity for name in tree.operators if name in OPERATORS}
    ranked, children = dict[int, list[tuple[float, str]]](), dict[int, list[int]]()
    for place, node in enumerate(tree.nodes):
        if place and (node.parent not in ranked or len(ranked) == _PROTOTYPE_NODES):
            continue
        if place:
            above = ranked[node.parent][0][1]
            if above not in tree.operators or node.slot >= arities.get(above, node.slot + 1):
                continue
            children.setdefault(node.parent, []).append(place)
        names = (*tree.operators, *tree.variables, f"{node.constant:.4g}")
        ranked[place] = sorted(zip(node.probabilities, names, strict=True), reverse=True)
    order, nodes = list(reversed(ranked)), []
    for place in order:
        (most, name), *rest = ranked[place]
        shown = [(most, name), *(pair for pair in rest[:2] if pair[0] >= _LEAST_SHOWN_CHANCE)]
        text = [f"{clipped(_SIGNS.get(n, n), _LETTERS)} ({p:.0%})" for p, n in shown]
        hint = ", ".join(f"{n} ({p:.1%})" for p, n in ranked[place][:_HINTED_SYMBOLS])
        below = [order.index(child) for child in children.get(place, ())]
        nodes.append(_Node(text, "model" if name in tree.operators else "data", most, hint, below))
    return _laid_out("PIPE's prototype tree: the likeliest symbols at each place", nodes)


def _laid_out(title: str, nodes: Sequence[_Node]) -> Diagram:
    """Each subtree gets a strip of its own, with its root above the middle of its children."""
    widths = [LETTER_WIDTH * max(map(len, node.text)) + 2 * _PADDING for node in nodes]
    height = LINE_HEIGHT * max((len(node.text) for node in nodes), default=1) + _PADDING
    strips: list[float] = []
    for node, width in zip(nodes, widths, strict=True):
        strips.append(max(width + _GAP, sum(strips[child] for child in node.children)))
    lefts, tops = [0.0] * len(nodes), [_GAP / 2] * len(nodes)
    for place, node in reversed(list(enumerate(nodes))):
        left = lefts[place] + (strips[place] - sum(strips[child] for child in node.children)) / 2
        for child in node.children:
            lefts[child], tops[child] = left, tops[place] + height + _DROP
            left += strips[child]
    middles, boxes, links = list[float](), [], []
    for node, width, left, top, strip in zip(nodes, widths, lefts, tops, strips, strict=True):
        below = [middles[child] for child in node.children] or [left + strip / 2]
        middle = min(max((below[0] + below[-1]) / 2, left + width / 2), left + strip - width / 2)
        middles.append(middle)
        boxes.append(Box(middle - width / 2, top, width, height, *node[:4]))
        links += [[(middle, top + height), (middles[c], tops[c])] for c in node.children]
    return Diagram(
        title, max(strips, default=1), max(tops, default=0) + height + _GAP, boxes, links
    )
