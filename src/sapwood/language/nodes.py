"""The nodes of a formula, and the one walk over them that everything else is built on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sapwood.language.operators import Operator
from sapwood.language.readings import Reading

T = TypeVar("T")

MAX_SIZE = 100_000
"""The most nodes in a formula. Nothing recurses, so depth has no limit of its own."""


@dataclass(frozen=True, slots=True)
class Variable:
    """The value of the column `name`."""

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"A variable's name must be text, not {self.name!r}.")


Leaf = Variable | Reading | float
Node = Operator | Leaf


def fold(nodes: Iterable[Node], leaf: Callable[[Leaf], T], apply: Callable[..., T]) -> T:
    """Reduce postfix nodes from the leaves up, by `leaf(node)` and `apply(operator, *values)`."""
    stack: list[T] = []
    for node in nodes:
        if isinstance(node, Operator):
            stack[-node.arity :] = [apply(node, *stack[-node.arity :])]
        else:
            stack.append(leaf(node))
    return stack[0]


def subtree_starts(nodes: Sequence[Node]) -> list[int]:
    """Return for each node where its subtree starts: that is `nodes[starts[k] : k + 1]`."""
    starts: list[int] = []
    for start, node in enumerate(nodes):
        for _ in range(node.arity if isinstance(node, Operator) else 0):
            start = starts[start - 1]
        starts.append(start)
    return starts
