"""The model as compiled code holds it, and the drawing of one decision from it.

A decision starts at its root of the prototype tree. Where learning has found that a context
matters, the node has a child for that context's value, and the draw is made there.
"""

import numpy as np

from sapwood.kernels.forms.nodes import MAX_NODES, NODE, Record
from sapwood.kernels.jit import helper
from sapwood.kernels.random import below, uniform
from sapwood.models.prototype import NO_NODE, PrototypeTree, draw
from sapwood.models.terms.grammar import SYMBOLS

TREE_NODES = 128
COLUMN_SLOTS = 4096  # a column fills a share of these in proportion to its probability
MAX_PARTS, PART_NODES = 48, 28
MAX_TRACE = 96

ENCLOSING, DETAIL = range(2)  # the two contexts of a decision
COLUMN_CHOICE = -1  # in the place of a root: the outcome is a column

CHOICE = np.dtype([("outcome", "i4"), ("root", "i2"), ("context", "i1", (2,))], align=True)

MODEL = np.dtype(
    [
        ("probabilities", "f8", (TREE_NODES, SYMBOLS)),
        ("children", "i4", (TREE_NODES, SYMBOLS)),
        ("constants", "f8", (TREE_NODES,)),
        ("free", "i4", (TREE_NODES,)),
        ("free_count", "i8", (1,)),
        ("tests", "i1", (TREE_NODES,)),  # which context picks a node's child
        ("columns", "i4", (COLUMN_SLOTS,)),
        ("parts", NODE, (MAX_PARTS, PART_NODES)),
        ("part_count", "i8"),
    ],
    align=True,
)

TASK = np.dtype(
    [
        ("coefficient", "f8"),
        ("kind", "i1"),
        ("parent", "i1"),
        ("place", "i1"),
        ("enclosing", "i1"),
        ("detail", "i1"),
        ("style", "i1"),
    ],
    align=True,
)

# All that changes while one candidate is drawn.
DRAWING = np.dtype(
    [
        ("random", "u8", (1,)),
        ("trace", CHOICE, (MAX_TRACE,)),  # the decisions made, for learning from
        ("traced", "i8"),
        ("tasks", TASK, (MAX_NODES // 2,)),
        ("pending", "i8"),
        ("terse", "?"),  # inner products have one factor each, and that to the power 1
        ("parents", "i1", (MAX_NODES // 2,)),
        ("typical", "f8", (MAX_NODES // 2,)),
        ("addition", NODE, (MAX_NODES // 2,)),
    ],
    align=True,
)


@helper(allocates=False, inline=True)
def tree_of(model: Record) -> PrototypeTree:
    """The model's prototype tree."""
    return PrototypeTree(
        model.probabilities, model.children, model.constants, model.free, model.free_count
    )


@helper(allocates=False)
def note(drawing: Record, root: int, enclosing: int, detail: int, outcome: int) -> None:
    """Add a decision to the trace."""
    if drawing.traced < MAX_TRACE:
        choice = drawing.trace[drawing.traced]
        choice.root, choice.outcome = root, outcome
        choice.context[ENCLOSING], choice.context[DETAIL] = enclosing, detail
        drawing.traced += 1


@helper(allocates=False, inline=False)
def decide(model: Record, drawing: Record, root: int, enclosing: int, detail: int) -> int:
    """Draw the outcome of a decision in its contexts."""
    node = child = root
    while child != NO_NODE:
        node = child
        child = model.children[node, enclosing if model.tests[node] == ENCLOSING else detail]
    outcome = draw(tree_of(model), node, uniform(drawing.random))
    note(drawing, root, enclosing, detail, outcome)
    return outcome


@helper(allocates=False)
def pick_column(model: Record, drawing: Record) -> int:
    """Draw a column."""
    column = model.columns[below(drawing.random, COLUMN_SLOTS)]
    note(drawing, COLUMN_CHOICE, 0, 0, column)
    return column
