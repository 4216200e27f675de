"""The ways to change one site of a program. Each returns a part of the same type, or None."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from random import Random
from typing import Any, NamedTuple

from sapwood.language.program_text import MAX_DEPTH
from sapwood.search.programs.pools import ANY_REAL
from sapwood.search.programs.trees import (
    Context,
    Grammar,
    Path,
    Tree,
    call,
    context_of,
    leaf,
    random_site,
    replaced,
    subtrees,
)

ANYWHERE: Context = (-2, 0)  # Nothing is learned for it, so all symbols are equally likely.
MEAN_SIZE = 3.0  # of a new part
PART_SHARE = 0.25  # of the new parts, that are known ones
LEAF_SHARE = 0.6  # of the new arguments of a wrapping symbol
JUDGED_MOVES = 20
LARGEST_REPEATED = 7
REPEAT_ONCE = 0.3  # the chance of one copy, and not of one for every variable
# The powers of ten between which a step is drawn: of a new constant, and of one that is tuned.
NEW_STEPS, REAL_STEPS, LISTED_STEPS = (-1, 0.7), (-3, 0), (-1, 0)


class Sources(NamedTuple):
    """What new material is drawn from."""

    grammar: Grammar
    random: Random
    odds: dict[Any, list[float]]
    parts: dict[int, list[Tree]]

    def new(self, kind: int, context: Context, size: int | None = None) -> Tree:
        random = self.random
        if kind in self.parts and random.random() < PART_SHARE:
            return random.choice(self.parts[kind])
        size = size or 1 + int(random.expovariate(1 / MEAN_SIZE))
        return self.grammar.grow(random, kind, size, context, self.odds)


def redraw(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Put a new part in its place."""
    return sources.new(site.kind, context)


def relabel(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Draw another symbol, which keeps as many of the arguments as suit it."""
    grammar, random = sources.grammar, sources.random
    symbol = grammar.draw(random, site.kind, bool(site.arguments), context, sources.odds)
    if not site.arguments:
        return grammar.leaf(random, symbol, site.kind)
    spare = list(site.arguments)
    if symbol == site.symbol:
        random.shuffle(spare)
    return _around(sources, symbol, spare)


def wrap(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Make it an argument of a new symbol."""
    grammar, random = sources.grammar, sources.random
    if (site.kind, True) not in grammar.symbols:
        return None
    symbol = grammar.draw(random, site.kind, True, context, sources.odds)
    kinds = grammar.space.signatures[symbol][0]
    if kinds[place := random.randrange(len(kinds))] != site.kind:
        return None
    size = 1 if random.random() < LEAF_SHARE else None
    arguments = (
        site if slot == place else sources.new(kind, (symbol, slot), size)
        for slot, kind in enumerate(kinds)
    )
    return call(symbol, site.kind, tuple(arguments))


def adjust(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Combine it with a new constant. A real one is near 0 or 1, so that it may change little."""
    grammar, random, space = sources.grammar, sources.random, sources.grammar.space
    if not (space.constants and space.pools[site.kind] and (site.kind, True) in grammar.symbols):
        return None
    symbol = grammar.draw(random, site.kind, True, context, sources.odds)
    if space.signatures[symbol][0] != (site.kind, site.kind):
        return None
    constant = grammar.leaf(random, space.constant, site.kind)
    if space.pools[site.kind] == ANY_REAL:
        step = random.gauss(0, 10 ** random.uniform(*NEW_STEPS))
        constant = leaf(space.constant, site.kind, random.randrange(2) + step)
    return call(symbol, site.kind, (site, constant) if random.randrange(3) else (constant, site))


def hoist(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Put one of its arguments in its place."""
    if not site.arguments:
        return None
    part = sources.random.choice(site.arguments)
    return part if part.kind == site.kind else None


def copy(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Put another part of the same program in its place."""
    part = random_site(whole, sources.random)[1]
    return part if part.kind == site.kind else None


def apply_part(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Call a known part as a primitive: the site takes the place of one of its leaves throughout,
    and a new leaf that of another."""
    if site.kind not in sources.parts:
        return None
    part = sources.random.choice(sources.parts[site.kind])
    first, second = (_random_leaf(part, sources.random) for _ in range(2))
    if first.kind != site.kind:
        return None
    other = sources.grammar.grow(sources.random, second.kind, 1, context, {})
    return _substituted(part, {second.key: other, first.key: site})


def rename(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Change one of its leaves wherever that occurs in it."""
    old = _random_leaf(site, sources.random)
    return _substituted(site, {old.key: sources.new(old.kind, ANYWHERE, 1)})


def repeat(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Join it to copies of itself over other variables: one, or all of those that it lacks."""
    grammar, random, kind = sources.grammar, sources.random, site.kind
    old, constant = _random_leaf(site, random), grammar.space.constant
    if site.size > LARGEST_REPEATED or old.symbol == constant:
        return None
    if (kind, True) not in grammar.symbols:
        return None
    symbol = grammar.draw(random, kind, True, context, sources.odds)
    taken = {constant, *(node.symbol for node in subtrees(site))}
    others = [each for each in grammar.symbols[old.kind, False] if each not in taken]
    if grammar.space.signatures[symbol][0] != (kind, kind) or not others:
        return None
    if random.random() < REPEAT_ONCE or len(others) * (site.size + 1) > grammar.space.max_size:
        others = [random.choice(others)]
    result = site
    for other in others:
        result = call(symbol, kind, (result, _substituted(site, {old.key: leaf(other, old.kind)})))
    return result


def tune(sources: Sources, site: Tree, context: Context, whole: Tree) -> Tree | None:
    """Move a constant, by a step whose size is log-uniform."""
    space, random = sources.grammar.space, sources.random
    if site.symbol != space.constant or not (pool := space.pools[site.kind]):
        return None
    scale = 1.0 if pool.values else max(abs(site.constant), 0.1) * 3
    step = random.gauss(0, scale * 10 ** random.uniform(*REAL_STEPS if pool.real else LISTED_STEPS))
    return leaf(site.symbol, site.kind, pool.rounded(site.constant + step))


Move = Callable[[Sources, Tree, Context, Tree], Tree | None]
MOVES: dict[Move, float] = {
    redraw: 2,
    relabel: 2,
    wrap: 3,
    hoist: 2,
    copy: 0.5,
    apply_part: 1,
    rename: 0.5,
    repeat: 2,
    adjust: 5,
    tune: 8,
}
"""How often each is tried. One that does not apply to a site costs next to nothing."""
_MOVES, _WEIGHTS = list(MOVES), list(accumulate(MOVES.values()))


Judge = Callable[[Tree], int]


def changed(
    sources: Sources,
    tree: Tree,
    size_limit: int,
    judge_at: Callable[[Path], Judge | None] | None = None,
) -> Tree:
    """Return the tree after one move at a random site: the best of several, if it has a judge."""
    room = max(size_limit - tree.size, 0)
    while True:
        path, site = random_site(tree, sources.random)
        if part := _tried(sources, path, site, tree, room):
            break
    if judge_at and (judge := judge_at(path)):
        others = (_tried(sources, path, site, tree, room) for _ in range(JUDGED_MOVES))
        part = min((part, *(each for each in others if each and each.key != site.key)), key=judge)
    return replaced(path, part)


def _tried(sources: Sources, path: Path, site: Tree, tree: Tree, room: int) -> Tree | None:
    total = _WEIGHTS[-1 if sources.grammar.space.constants else -3]  # The last two need constants.
    move = _MOVES[bisect(_WEIGHTS, sources.random.random() * total)]
    part = move(sources, site, context_of(path), tree)
    fits = part and part.size - site.size <= room and part.depth + len(path) <= MAX_DEPTH
    return part if fits else None


def _around(sources: Sources, symbol: int, spare: list[Tree]) -> Tree:
    kinds, result = sources.grammar.space.signatures[symbol]
    arguments = []
    for slot, kind in enumerate(kinds):
        place = next((k for k, part in enumerate(spare) if part.kind == kind), None)
        arguments.append(
            sources.new(kind, (symbol, slot), 1) if place is None else spare.pop(place)
        )
    return call(symbol, result, tuple(arguments))


def _random_leaf(tree: Tree, random: Random) -> Tree:
    while tree.arguments:
        tree = random.choice(tree.arguments)
    return tree


def _substituted(tree: Tree, leaves: dict[int, Tree]) -> Tree:
    if not tree.arguments:
        new = leaves.get(tree.key, tree)
        return new if new.kind == tree.kind else tree
    return call(tree.symbol, tree.kind, tuple(_substituted(a, leaves) for a in tree.arguments))
