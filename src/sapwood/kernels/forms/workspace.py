"""The records that the kernels on forms share: the data, a window on it, and scratch space."""

from typing import Annotated, Any

from sapwood.kernels.charges import CHARGE
from sapwood.kernels.forms.nodes import MAX_NODES, Form
from sapwood.kernels.forms.records import Floats, Ints, Record
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import advance, doubles, pointer

BLOCK = 1024  # rows evaluated at once: a typical form's values and slopes then fit the L2 cache
MAX_CONSTANTS = 56  # fitted at once
MAX_CALLS = 24  # operators other than sums, products and powers
TINY = 1e-300  # added under a logarithm, so that a zero gives a finite number


class Data(Record):
    """The columns, the operators and the loss. Addresses point into arrays that a run holds."""

    columns: int  # address of the values, column after column
    logs: int  # address of log|value|, likewise
    lowest: int  # address of each column's lowest value
    smallest: int  # address of each column's smallest magnitude
    indicators: int  # address of a 1 for each column that holds only 0 and 1
    stride: int  # the distance from one column to the next
    width: int
    routine: Annotated[Ints, MAX_CALLS]  # what a call runs, by its symbol
    arity: Annotated[Ints, MAX_CALLS]
    exp_symbol: int  # -1 where the operator is not allowed
    log_symbol: int
    pow_symbol: int
    sin_symbol: int
    cos_symbol: int
    exp_routine: int  # fitted exponents need these two whatever is allowed
    log_routine: int
    loss: Annotated[Ints, 3]  # the routines of a likelihood, or zeros for least squares
    charge: Annotated[Any, CHARGE]  # a loss of unknown scale, in place of either


# An error scale says what a residual is. With softness s and size(v) = log(1 + |v| / s):
PLAIN = 0  # f - y
RELATIVE = 1  # sign(f) size(f) - sign(y) size(y): small targets count as much as large ones
MAGNITUDE = 2  # size(f) - size(y): a product of signed factors is linear in its exponents


class Window(Record):
    """What a form is fitted to: a run of rows, their targets, and how errors are measured."""

    target: int  # address
    weight: int  # address of the factor on each row's residual
    first: int
    rows: int
    error_scale: int
    softness: float
    effective_rows: float  # how many rows the loss counts as, against a formula's length
    linked: bool  # the target is a function of y


class Constants(Record):
    """The fitted values of a form, and their normal equations."""

    count: int
    node: Annotated[Ints, MAX_CONSTANTS]
    owner: Annotated[Ints, MAX_CONSTANTS]  # the product that it scales, or whose factor it raises
    centre: Annotated[Floats, MAX_CONSTANTS]  # a typical log|base| of an exponent
    gradient: Annotated[Floats, MAX_CONSTANTS]
    step: Annotated[Floats, MAX_CONSTANTS]
    ridge: Annotated[Floats, MAX_CONSTANTS]
    gram: Annotated[Floats, MAX_CONSTANTS, MAX_CONSTANTS]  # lower triangle
    factor: Annotated[Floats, MAX_CONSTANTS, MAX_CONSTANTS]


# The vectors that a workspace holds, by their first slot.
RESIDUAL, SPARE, POWER_SUM, DIRECTION, MULTIPLIER = range(5)
JACOBIAN = 5
VALUES = JACOBIAN + MAX_CONSTANTS + 1
SLOPES = VALUES + MAX_NODES


class Workspace(Record):
    """All that evaluating and fitting a form needs."""

    vectors: Annotated[Floats, (SLOPES + MAX_NODES) * BLOCK + 8]
    table: Data
    window: Window
    constants: Constants
    first: int  # the block of rows that the vectors are about
    rows: int
    basis: int  # how many orthonormal vectors screening projects on
    effort: int  # passes over a row, counted so that rounds are equal without a clock
    evaluations: int  # candidates screened, forms fitted and atoms swept in this round
    scale: float  # of the charges last compared
    saved: Annotated[Floats, MAX_NODES]
    products: Annotated[Floats, MAX_CONSTANTS + 1]
    worth: Annotated[Floats, MAX_CONSTANTS]  # the nats that dropping each constant would save
    fixed_at: Annotated[Floats, MAX_CONSTANTS]  # the value that pruning chose for each, or NaN
    hashes: Annotated[Ints, MAX_NODES]
    siblings: Annotated[Ints, MAX_NODES]
    depths: Annotated[Ints, MAX_NODES]
    backup: Annotated[Form, MAX_NODES]  # for an edit that may be undone


@helper(allocates=False, inline=True)
def vector(work: Workspace, slot: int) -> Vector:
    """One of the workspace's vectors. They are packed tightly, so that short ones stay in L1."""
    return advance(pointer(work.vectors), slot * work.rows)


@helper(allocates=False, inline=True)
def block_of(work: Workspace, address: int, column: int) -> Vector:
    """The current rows of one column of the data."""
    return advance(doubles(address), column * work.table.stride + work.first)


@helper(allocates=False, inline=True)
def targets_of(work: Workspace) -> tuple[Vector, Vector]:
    """The current rows' targets and weights."""
    return block_of(work, work.window.target, 0), block_of(work, work.window.weight, 0)


@helper(allocates=False, inline=True)
def has_likelihood(work: Workspace) -> bool:
    """Whether the loss is a likelihood."""
    return work.table.loss[0] != 0


@helper(allocates=False)
def enter_block(work: Workspace, offset: int) -> None:
    """Turn to the block that starts `offset` rows into the window."""
    work.first = work.window.first + offset
    work.rows = min(BLOCK, work.window.rows - offset)
