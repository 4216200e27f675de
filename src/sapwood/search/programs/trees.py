"""Programs as immutable trees, and drawing them so that they are well typed and within a size."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import numpy as np

from sapwood.language.program_text import MAX_DEPTH
from sapwood.search.programs.space import Batch, Space

Context = tuple[int, int]
"""Where a node stands: its parent's symbol, and which argument it is."""
ROOT: Context = (-1, 0)
Path = list[tuple["Tree", int]]
"""The way down to a node: each ancestor, and the argument that leads on."""


class Tree(NamedTuple):
    """A symbol with its arguments. `kind` numbers its type, and `key` is a hash of all of it."""

    symbol: int
    kind: int
    arguments: tuple[Tree, ...]
    constant: float
    size: int
    depth: int
    key: int


def leaf(symbol: int, kind: int, constant: float = 0.0) -> Tree:
    # The factor keeps -1.0 and -2.0 apart, which have the same hash in Python.
    return Tree(symbol, kind, (), constant, 1, 1, hash((symbol, constant * math.pi)))


def call(symbol: int, kind: int, arguments: tuple[Tree, ...]) -> Tree:
    size, depth, keys = 1, 0, [symbol]
    for _, _, _, _, its_size, its_depth, key in arguments:
        size += its_size
        depth = its_depth if its_depth > depth else depth
        keys.append(key)
    return tuple.__new__(Tree, (symbol, kind, arguments, 0.0, size, depth + 1, hash(tuple(keys))))


def subtrees(tree: Tree) -> list[Tree]:
    """Every node, in postfix order."""
    found, waiting = [], [tree]
    while waiting:
        found.append(node := waiting.pop())
        waiting += node.arguments
    return found[::-1]


def random_site(tree: Tree, random: Random) -> tuple[Path, Tree]:
    """Return the way to a uniformly random node, and the node."""
    path, place = [], int(random.random() * tree.size)
    while place:
        place -= 1
        for slot, argument in enumerate(tree.arguments):
            if place < argument.size:
                path.append((tree, slot))
                tree = argument
                break
            place -= argument.size
    return path, tree


def replaced(path: Path, new: Tree) -> Tree:
    """Return the whole tree, with `new` at the end of the path."""
    for parent, slot in reversed(path):
        arguments = parent.arguments
        new = call(parent.symbol, parent.kind, (*arguments[:slot], new, *arguments[slot + 1 :]))
    return new


def context_of(path: Path) -> Context:
    return (path[-1][0].symbol, path[-1][1]) if path else ROOT


def least_sizes(space: Space) -> dict[int, int]:
    """The size of the smallest tree of each type that has one."""
    least = {kind: 1 for kind, pool in enumerate(space.pools) if pool and space.constants}
    for _ in space.pools:  # Each pass settles one more type at least.
        for arguments, kind in space.signatures:
            if all(each in least for each in arguments):
                size = 1 + sum(least[each] for each in arguments)
                least[kind] = min(size, least.get(kind, size))
    return least


@dataclass(frozen=True)
class Grammar:
    """What may stand where in a space. All symbols that fit are equally likely, unless weighted."""

    space: Space
    least: dict[int, int] = field(default_factory=dict)
    cost: dict[int, int] = field(default_factory=dict)
    """The size of the smallest tree under each symbol that can be finished."""
    symbols: dict[tuple[int, bool], list[int]] = field(default_factory=dict)
    """Those symbols, by their type and by whether they take arguments."""

    def __post_init__(self) -> None:
        self.least.update(least_sizes(self.space))
        for symbol, (arguments, kind) in enumerate(self.space.signatures):
            if all(each in self.least for each in arguments):
                self.cost[symbol] = 1 + sum(self.least[each] for each in arguments)
                self.symbols.setdefault((kind, bool(arguments)), []).append(symbol)
        for kind, pool in enumerate(self.space.pools):
            if pool and self.space.constants:
                self.cost[self.space.constant] = 1
                self.symbols.setdefault((kind, False), []).append(self.space.constant)

    def fits(self, tree: Tree) -> bool:
        return tree.size <= self.space.max_size and tree.depth <= MAX_DEPTH

    def draw(
        self, random: Random, kind: int, inner: bool, context: Context, odds: Mapping[Any, Any]
    ) -> int:
        """Draw a symbol. `odds` may hold cumulative weights for `(context, inner)`."""
        symbols = self.symbols[kind, inner]
        if (weights := odds.get((context, inner))) is None:
            return symbols[int(random.random() * len(symbols))]
        return symbols[bisect(weights, random.random() * weights[-1], 0, len(symbols) - 1)]

    def grow(
        self,
        random: Random,
        kind: int,
        size: int,
        context: Context = ROOT,
        odds: Mapping[Any, Any] = {},
    ) -> Tree:
        """Draw a tree of about `size` nodes: never more, unless its type needs more."""
        size, symbol = max(size, self.least[kind]), None
        if size > 1 and (kind, True) in self.symbols:
            symbol = self.draw(random, kind, True, context, odds)
        if symbol is None or self.cost[symbol] > size:
            if (kind, False) in self.symbols:
                return self.leaf(random, self.draw(random, kind, False, context, odds), kind)
            symbol = random.choice([s for s in self.symbols[kind, True] if self.cost[s] <= size])
        kinds = self.space.signatures[symbol][0]
        spare, arguments = size - self.cost[symbol], []
        cuts = [0, *sorted(int(random.random() * (spare + 1)) for _ in kinds[1:]), spare]
        for slot, each in enumerate(kinds):
            share = self.least[each] + cuts[slot + 1] - cuts[slot]
            arguments.append(self.grow(random, each, share, (symbol, slot), odds))
        return call(symbol, kind, tuple(arguments))

    def leaf(self, random: Random, symbol: int, kind: int) -> Tree:
        """Return a leaf, with a random value if it is a constant."""
        pool = self.space.pools[kind] if symbol == self.space.constant else None
        return leaf(symbol, kind, pool.rounded(random.random()) if pool else 0.0)

    def random_program(self, random: Random, most: int, odds: Mapping[Any, Any] = {}) -> Tree:
        """Draw a whole program, of a size that is uniform up to `most` above the least."""
        size = min(self.least[0] + random.randrange(most), self.space.max_size)
        while not self.fits(tree := self.grow(random, 0, size, ROOT, odds)):
            size //= 2
        return tree

    def any_program(self, random: Random) -> Tree:
        return self.random_program(random, self.space.max_size)

    def batch(self, trees: Iterable[Tree]) -> Batch:
        nodes, starts = list[Tree](), [0]
        for tree in trees:
            nodes += subtrees(tree)
            starts.append(len(nodes))
        return Batch(
            np.array([node.symbol for node in nodes], np.int32),
            np.array([node.constant for node in nodes], np.float64),
            np.array(starts, np.int64),
        )

    def trees(self, batch: Batch, random: Random) -> Iterator[Tree]:
        """Undo `batch`, and mend what a model that knows no types has drawn.

        A node of the wrong type gives way to the largest part beneath it that has the right one,
        or else to a random smallest tree.
        """
        arities, starts = self.space.arities.tolist(), batch.starts.tolist()
        nodes = list(zip(batch.symbols.tolist(), batch.constants.tolist(), strict=False))
        for start, stop in pairwise(starts):
            stack: list[dict[int, Tree]] = []  # for each part, the tree that it gives of each type
            for symbol, constant in nodes[start:stop]:
                first = len(stack) - arities[symbol]
                stack[first:] = [self._readings(symbol, constant, stack[first:], random)]
            yield stack[0].get(0) or self.grow(random, 0, 1)

    def _readings(
        self, symbol: int, constant: float, parts: list[dict[int, Tree]], random: Random
    ) -> dict[int, Tree]:
        if symbol == self.space.constant:
            pools = enumerate(self.space.pools)
            return {
                kind: leaf(symbol, kind, pool.rounded(constant)) for kind, pool in pools if pool
            }
        beneath = (tree for part in parts for tree in part.values())
        found = {tree.kind: tree for tree in sorted(beneath, key=lambda tree: tree.size)}
        kinds, kind = self.space.signatures[symbol]
        if symbol in self.cost:
            pairs = zip(parts, kinds, strict=True)
            arguments = tuple(part.get(each) or self.grow(random, each, 1) for part, each in pairs)
            tree = call(symbol, kind, arguments) if arguments else leaf(symbol, kind)
            if tree.depth <= MAX_DEPTH:
                found[kind] = tree
        return found


def mutated(grammar: Grammar, tree: Tree, subtree_size: int, random: Random) -> Tree:
    """Subtree mutation. A program that would be too large stays as it was."""
    path, site = random_site(tree, random)
    changed = replaced(path, grammar.grow(random, site.kind, random.randint(1, subtree_size)))
    return changed if grammar.fits(changed) else tree
