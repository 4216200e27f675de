"""Drawing programs from the prototype tree, and growing it on the way (PIPE, section 2)."""

from __future__ import annotations

from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import below, uniform
from sapwood.models.prototype import NO_NODE, draw, new_node, prune
from sapwood.search.pipe.state import ROOT, PipeState
from sapwood.search.programs.space import Batch

# The columns of `PipeState.stack`.
NODE, SYMBOL, SLOT = range(3)


@helper(allocates=False, inline=True)
def child(state: PipeState, node: int, slot: int) -> int:
    """The node for one argument, made on demand ("Growing"; "PPT Initialization" in section 3)."""
    tree = state.tree
    if tree.children[node, slot] == NO_NODE:
        fresh = new_node(tree)
        for symbol in range(len(state.initial)):
            tree.probabilities[fresh, symbol] = state.initial[symbol]
        tree.constants[fresh] = uniform(state.random)
        tree.children[node, slot] = fresh
    return tree.children[node, slot]


@helper(allocates=False, inline=False)
def locate(state: PipeState, batch: Batch, index: int) -> int:
    """Fill `state.nodes` for one program, regrowing those pruned since. Return its size."""
    start, stop = batch.starts[index], batch.starts[index + 1]
    state.stack[0, NODE], waiting = ROOT, 1
    # Read backwards, postfix meets an operator first and then its arguments, last to first.
    for place in range(stop - 1, start - 1, -1):
        waiting -= 1
        node = state.nodes[place - start] = state.stack[waiting, NODE]
        for slot in range(state.arities[batch.symbols[place]]):
            state.stack[waiting, NODE] = child(state, node, slot)
            waiting += 1
    return stop - start


@helper(allocates=False, inline=True)
def keep_room(state: PipeState) -> None:
    """Make sure that one more program can grow its nodes.

    Not in the paper: a tree that has filled its largest pool keeps only the elite's nodes.
    """
    if state.tree.free_count[0] < state.rules.max_size:
        _forget_all_but_elite(state)


@helper(allocates=False, inline=False)
def _forget_all_but_elite(state: PipeState) -> None:
    tree, elite = state.tree, state.elite
    if elite.starts[1] == 0:
        prune(tree, ROOT, 0)
    # As in `locate`, but making no node: there may be no room yet.
    state.stack[0, NODE], waiting = ROOT, 1
    for place in range(elite.starts[1] - 1, -1, -1):
        waiting -= 1
        node, arity = state.stack[waiting, NODE], state.arities[elite.symbols[place]]
        if node != NO_NODE:
            prune(tree, node, arity)
        for slot in range(arity):
            state.stack[waiting, NODE] = NO_NODE if node == NO_NODE else tree.children[node, slot]
            waiting += 1


@helper(allocates=False, inline=False)
def _draw_terminal(state: PipeState, node: int) -> int:
    """Draw among the terminals alone, in proportion to their probabilities."""
    first, symbols = state.rules.first_terminal, len(state.initial)
    total = 0.0
    for symbol in range(first, symbols):
        total += state.tree.probabilities[node, symbol]
    remaining = uniform(state.random) * total
    for symbol in range(first, symbols):
        remaining -= state.tree.probabilities[node, symbol]
        if remaining < 0:
            return symbol
    return first + below(state.random, symbols - first)  # They have all underflowed to 0.


@helper(allocates=False, inline=True)
def _constant(state: PipeState, node: int) -> float:
    """The value V(R): the node's own constant if P(R) exceeds T_R, else a new one."""
    rules = state.rules
    if state.tree.probabilities[node, rules.constant] > rules.constant_threshold:
        return state.tree.constants[node]
    return uniform(state.random)


@helper(allocates=False, inline=True)
def _sample_program(state: PipeState, batch: Batch, end: int) -> int:
    """Write one program at `end`, and return where it stops ("Program Generation").

    Nodes are visited depth first, left to right. The limits on size and depth are not the paper's.
    """
    rules, stack = state.rules, state.stack
    node, depth, promised = ROOT, 0, 1
    while True:
        symbol = draw(state.tree, node, uniform(state.random))
        arity = state.arities[symbol]
        if arity > 0 and (promised + arity > rules.max_size or depth == rules.max_depth):
            symbol, arity = _draw_terminal(state, node), 0
        if arity > 0:
            stack[depth, NODE], stack[depth, SYMBOL], stack[depth, SLOT] = node, symbol, 0
            depth += 1
            promised += arity
            node = child(state, node, 0)
            continue

        batch.symbols[end] = symbol
        batch.constants[end] = _constant(state, node) if symbol == rules.constant else 0.0
        end += 1
        while depth > 0:  # Write out each operator that now has all its arguments.
            stack[depth - 1, SLOT] += 1
            if stack[depth - 1, SLOT] < state.arities[stack[depth - 1, SYMBOL]]:
                break
            depth -= 1
            batch.symbols[end], batch.constants[end] = stack[depth, SYMBOL], 0.0
            end += 1
        if depth == 0:
            return end
        node = child(state, stack[depth - 1, NODE], stack[depth - 1, SLOT])


@kernel(allocates=False, inline=False)
def sample_population(state: PipeState, batch: Batch) -> None:
    """Fill a batch that has room for programs of the largest size (section 3, phase 1)."""
    for index in range(len(batch.starts) - 1):
        keep_room(state)
        batch.starts[index + 1] = _sample_program(state, batch, batch.starts[index])
