"""Curried trees and their zigzag encoding, in plain Python.

The curried form and the zigzag genome are the paper's (section 3). It says that "a couple of simple
rewrite rules" let a zigzag tree stand for any binary tree, and does not give them. Ours are

    B f g x -> f (g x)        T x f -> f x

Neither copies an argument, so every rewrite shrinks the tree. `reduction.py` applies them.

>>> tree = curry(Formula.parse("(a + b)*(c + d)"))
>>> print(encode(tree))
add a b mul B B add c d / R R L L L R R R
"""

from enum import Enum
from functools import reduce
from typing import NamedTuple, TypeAlias

from sapwood.language.formula import Formula, Node
from sapwood.language.nodes import fold


class Rule(Enum):
    """A rewrite rule that lives in a leaf. Its value is the number of arguments that it takes."""

    B = 3
    T = 2


Leaf: TypeAlias = Node | Rule


class Apply(NamedTuple):
    """The paper's @: a function applied to one argument."""

    function: "Tree"
    argument: "Tree"


Tree: TypeAlias = Apply | Leaf


class Gene(NamedTuple):
    """A leaf, and the side that it takes beside the tree built so far."""

    leaf: Leaf
    left: bool = False


class Zigzag(tuple[Gene, ...]):
    """A genome, from the deepest leaf to the root. The first gene's side means nothing."""

    def __str__(self) -> str:
        leaves = [str(getattr(leaf, "name", leaf)) for leaf, _ in self]
        return " ".join([*leaves, "/", *("L" if left else "R" for _, left in self[1:])])


def curry(formula: Formula) -> Tree:
    """Write each call f(a, b) as ((f a) b)."""
    return fold(formula.nodes, lambda leaf: leaf, lambda *call: reduce(Apply, call))


def encode(tree: Tree) -> Zigzag:
    """Encode any tree of n >= 2 leaves in at most 2n - 2 genes, following its longest path."""
    heights = _heights(tree)
    steps: list[list[Gene]] = []
    while isinstance(tree, Apply):
        function, argument = tree
        if heights[id(function)] >= heights[id(argument)]:
            tree, genes = function, _feed(argument)
        elif isinstance(function, Apply):
            tree, genes = argument, [Gene(Rule.T, left=True), *_feed(function)]
        else:
            tree, genes = argument, [Gene(function, left=True)]
        steps.append(genes)
    return Zigzag([Gene(tree), *(gene for genes in reversed(steps) for gene in genes)])


def _feed(tree: Tree) -> list[Gene]:
    """The genes that apply the tree built so far to this one, since B t p q = t (p q)."""
    return [
        Gene(Rule.B, left=True) if isinstance(node, Apply) else Gene(node)
        for node in _preorder(tree)
    ]


def _heights(tree: Tree) -> dict[int, int]:
    heights: dict[int, int] = {}
    for node in reversed(_preorder(tree)):
        children = node if isinstance(node, Apply) else ()
        heights[id(node)] = max((1 + heights[id(child)] for child in children), default=0)
    return heights


def _preorder(tree: Tree) -> list[Tree]:
    nodes, stack = [], [tree]
    while stack:
        nodes.append(node := stack.pop())
        if isinstance(node, Apply):
            stack += [node.argument, node.function]
    return nodes
