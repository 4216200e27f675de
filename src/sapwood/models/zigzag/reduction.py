"""Tolerant evaluation: reduce any genome, well typed or not, to an ordinary postfix program.

The paper (section 3) evaluates ill-typed programs "through local transformations" and does not list
them, so the rules here are our reconstruction. They never look at data. They leave a well-typed
program as it is, and give every other genome a program no longer than itself.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper
from sapwood.models.zigzag.genomes import COMPOSE, LEFT, SWAP, direction_of, symbol_of

# An item starts as one gene and keeps that gene's position as its number. It is either an
# expression, which is a linked list of genes in prefix order, or a rule collecting its arguments.
_ITEM = np.dtype(
    [
        ("arity", np.int32),  # of the gene itself
        ("next", np.int32),  # the gene after this one in its expression
        ("last", np.int32),  # the expression's last gene
        ("size", np.int32),  # the expression's genes, or the items that the rule holds
        ("need", np.int32),  # the arguments that the expression lacks
        ("rule", np.int32),  # COMPOSE or SWAP, or 0 for an expression
        ("first_held", np.int32),
        ("second_held", np.int32),
    ]
)
_NOTHING = -1


class Workspace(NamedTuple):
    """Room to reduce one genome."""

    items: NDArray[np.void]
    stack: NDArray[np.int32]
    program: NDArray[np.int32]
    """The result: positions of genes, in postfix order."""


@helper
def new_workspace(max_genes: int) -> Workspace:
    return Workspace(
        np.empty(max_genes, _ITEM), np.empty(max_genes, np.int32), np.empty(max_genes, np.int32)
    )


@helper(allocates=False)
def reduce_genome(genes: NDArray[np.int32], arities: NDArray[np.int64], work: Workspace) -> int:
    """Fill `work.program` and return its size. A size of 0 stands for the constant 0."""
    items = work.items
    tree = 0
    for position in range(len(genes)):
        symbol = symbol_of(genes[position])
        item = items[position]
        item.rule = symbol if symbol == COMPOSE or symbol == SWAP else 0  # noqa: SIM109
        item.arity = item.need = arities[symbol]
        item.last = position
        item.size = 0 if item.rule else 1
        if position > 0:
            left = direction_of(genes[position]) == LEFT
            tree = _join(work, position if left else tree, tree if left else position)

    # A rule that never got all its arguments gives way to those that it has.
    while items[tree].rule:
        rule = items[tree]
        if rule.size == 0:
            return 0
        tree = _join(work, rule.first_held, rule.second_held) if rule.size == 2 else rule.first_held
    return _write_postfix(work, tree)


@helper(allocates=False, inline=True)
def _join(work: Workspace, function: int, argument: int) -> int:
    """Apply one item to another, and return the item that results."""
    items = work.items
    waiting = 0  # the functions f of B f g x, each waiting for its (g x)
    while True:
        f, a = items[function], items[argument]
        if f.rule == SWAP and f.size == 1:  # T x f -> f x
            function, argument = argument, f.first_held
            continue
        if f.rule == COMPOSE and f.size == 2:  # B f g x -> f (g x)
            work.stack[waiting] = f.first_held
            waiting += 1
            function = f.second_held
            continue
        if f.rule:
            if f.size == 0:
                f.first_held = argument
            else:
                f.second_held = argument
            f.size += 1
        elif a.rule or (f.need == 0 and a.need > 0):  # the function is on the wrong side
            function, argument = argument, function
            continue
        elif f.need > 0:  # application, or composition if the argument lacks arguments too
            items[f.last].next = argument
            f.last = a.last
            f.size += a.size
            f.need += a.need - 1
        elif a.size > f.size:  # two values: the longer survives
            function = argument

        if waiting == 0:
            return function
        waiting -= 1
        function, argument = work.stack[waiting], function


@helper(allocates=False)
def _write_postfix(work: Workspace, expression: int) -> int:
    """Turn prefix into postfix. A call that lacks arguments becomes the last one that it has."""
    items, calls, program = work.items, work.stack, work.program
    size = depth = 0
    position = expression
    for _ in range(items[expression].size):
        item = items[position]
        if item.arity > 0:
            # From here on these fields say where the call's arguments start, and its latest one.
            item.need, item.first_held, item.second_held = item.arity, size, _NOTHING
            calls[depth] = position
            depth += 1
        else:
            program[size] = position
            size, depth = _hand_up(work, size, size + 1, depth)
        position = item.next

    while depth > 0:
        depth -= 1
        call = items[calls[depth]]
        if call.second_held != _NOTHING:
            kept = size - call.second_held
            for offset in range(kept):
                program[call.first_held + offset] = program[call.second_held + offset]
            size, depth = _hand_up(work, call.first_held, call.first_held + kept, depth)
    return size


@helper(allocates=False, inline=True)
def _hand_up(work: Workspace, start: int, size: int, depth: int) -> tuple[int, int]:
    """Give the value `program[start:size]` to the innermost open call; emit calls that complete."""
    while depth > 0:
        call = work.items[work.stack[depth - 1]]
        call.need -= 1
        if call.need > 0:
            call.second_held = start
            break
        depth -= 1
        work.program[size] = work.stack[depth]
        size += 1
        start = call.first_held
    return size, depth
