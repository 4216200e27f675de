"""The records that the kernels on forms pass around: the data, a scope of it, and scratch space."""

import numpy as np

from sapwood.kernels.charges import CHARGE
from sapwood.kernels.forms.nodes import MAX_NODES, Record
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import advance, doubles, pointer

BLOCK = 1024  # rows evaluated at once: a typical form's values and slopes then fit the L2 cache
MAX_CONSTANTS = 56  # fitted at once
MAX_CALLS = 24  # operators other than sums, products and powers
TINY = 1e-300  # added under a logarithm, so that a zero gives a finite number

# Fields called addresses point into arrays that the search holds for as long as it runs.
TABLE = np.dtype(
    [
        ("columns", "i8"),  # address of the values, column after column
        ("logs", "i8"),  # address of log|value|, likewise
        ("lowest", "i8"),  # address of each column's lowest value
        ("smallest", "i8"),  # address of each column's smallest magnitude
        ("indicators", "i8"),  # address of a 1 for each column that holds only 0 and 1
        ("stride", "i8"),  # the distance from one column to the next
        ("width", "i8"),
        ("routine", "i8", (MAX_CALLS,)),  # what a call runs, by its symbol
        ("arity", "i8", (MAX_CALLS,)),
        ("exp_symbol", "i8"),  # -1 where the operator is not allowed
        ("log_symbol", "i8"),
        ("pow_symbol", "i8"),
        ("sin_symbol", "i8"),
        ("cos_symbol", "i8"),
        ("exp_routine", "i8"),  # fitted exponents need these two whatever is allowed
        ("log_routine", "i8"),
        ("loss", "i8", (3,)),  # the routines of a likelihood, or zeros for least squares
        ("charge", CHARGE),  # a loss of unknown scale, in place of either
    ],
    align=True,
)

# A lens says what a residual is. With softness s and size(v) = log(1 + |v| / s):
PLAIN = 0  # f - y
RELATIVE = 1  # sign(f) size(f) - sign(y) size(y): small targets count as much as large ones
MAGNITUDE = 2  # size(f) - size(y): a product of signed factors is linear in its exponents

SCOPE = np.dtype(
    [
        ("target", "i8"),  # address
        ("weight", "i8"),  # address of the factor on each row's residual
        ("first", "i8"),
        ("rows", "i8"),
        ("lens", "i8"),
        ("softness", "f8"),
        ("evidence", "f8"),  # how many rows the loss counts as, against a formula's length
        ("linked", "?"),  # the target is a function of y
    ],
    align=True,
)

CONSTANTS = np.dtype(
    [
        ("count", "i8"),
        ("node", "i8", (MAX_CONSTANTS,)),
        ("owner", "i8", (MAX_CONSTANTS,)),  # the product that it scales, or whose factor it raises
        ("centre", "f8", (MAX_CONSTANTS,)),  # a typical log|base| of an exponent
        ("gradient", "f8", (MAX_CONSTANTS,)),
        ("step", "f8", (MAX_CONSTANTS,)),
        ("ridge", "f8", (MAX_CONSTANTS,)),
        ("gram", "f8", (MAX_CONSTANTS, MAX_CONSTANTS)),  # lower triangle
        ("factor", "f8", (MAX_CONSTANTS, MAX_CONSTANTS)),
    ],
    align=True,
)

# The vectors that a workspace holds, by their first slot.
RESIDUAL, SPARE, POWER_SUM, DIRECTION, MULTIPLIER = range(5)
JACOBIAN = 5
VALUES = JACOBIAN + MAX_CONSTANTS + 1
SLOPES = VALUES + MAX_NODES

WORKSPACE = np.dtype(
    [
        ("vectors", "f8", ((SLOPES + MAX_NODES) * BLOCK + 8,)),
        ("table", TABLE),
        ("scope", SCOPE),
        ("constants", CONSTANTS),
        ("first", "i8"),  # the block of rows that the vectors are about
        ("rows", "i8"),
        ("basis", "i8"),  # how many orthonormal vectors screening projects on
        ("effort", "i8"),  # passes over a row, counted so that rounds are equal without a clock
        ("scale", "f8"),  # of the charges last compared
        ("saved", "f8", (MAX_NODES,)),
        ("products", "f8", (MAX_CONSTANTS + 1,)),
        ("worth", "f8", (MAX_CONSTANTS,)),
        ("fixed_at", "f8", (MAX_CONSTANTS,)),
        ("hashes", "i8", (MAX_NODES,)),
        ("siblings", "i8", (MAX_NODES,)),
    ],
    align=True,
)


@helper(allocates=False, inline=True)
def vector(work: Record, slot: int) -> Vector:
    """One of the workspace's vectors. They are packed tightly, so that short ones stay in L1."""
    return advance(pointer(work.vectors), slot * work.rows)


@helper(allocates=False, inline=True)
def block_of(work: Record, address: int, column: int) -> Vector:
    """The current rows of one column of the data."""
    return advance(doubles(address), column * work.table.stride + work.first)


@helper(allocates=False, inline=True)
def has_likelihood(work: Record) -> bool:
    """Whether a likelihood stands behind the plain lens."""
    return work.table.loss[0] != 0


@helper(allocates=False)
def enter_block(work: Record, offset: int) -> None:
    """Turn to the block that starts `offset` rows into the scope."""
    work.first = work.scope.first + offset
    work.rows = min(BLOCK, work.scope.rows - offset)
