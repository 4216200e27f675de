"""Genomes as variables of the network, and back. The paper leaves this open, so it is our design.

Each position has three variables: a symbol, a direction and a constant. The direction exists unless
the symbol is END, the constant only beside the symbol of a constant, and a symbol only after a
gene. So lengths vary, and padding is never modelled.
"""

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import kernel
from sapwood.models.network.arrays import CONTINUOUS, NONE, VARIABLE, Network
from sapwood.models.network.description import BayesianNetwork
from sapwood.models.zigzag.genomes import (
    END,
    FIRST_PRIMITIVE,
    LEFT,
    MARK_NAMES,
    RIGHT,
    Genomes,
    direction_of,
    gene,
    symbol_of,
)
from sapwood.search.programs.space import Space

SYMBOL, DIRECTION, VALUE, PER_POSITION = range(4)
_ROLES = ("symbol", "direction", "constant")
_DIRECTION_NAMES = ("right", "left")


def layout(space: Space, positions: int, reach: int | None, edges: bool) -> NDArray[np.void]:
    """The network's variables: their levels, where their parents start, and when they exist."""
    symbols = FIRST_PRIMITIVE + len(space.arities)
    constant = FIRST_PRIMITIVE + space.constant
    variables = []
    for position in range(positions):
        here = PER_POSITION * position
        first = 0 if reach is None else PER_POSITION * max(position - reach, 0)
        previous = here - PER_POSITION + DIRECTION if position else NONE
        variables += [
            (symbols, first, previous, RIGHT, LEFT),
            (len(_DIRECTION_NAMES), first, here + SYMBOL, END + 1, symbols - 1),
            (CONTINUOUS, first, here + SYMBOL, constant, constant),
        ]
    array = np.array(variables, VARIABLE)
    if not edges:
        array["first_parent"] = np.arange(len(array))
    return array


def symbol_names(space: Space) -> tuple[str, ...]:
    """A distinct name for each symbol. A column is quoted where another symbol has its name."""
    operators = [operator.name for operator in space.operators]
    taken = {*MARK_NAMES, *operators, "constant"}
    columns = [repr(name) if name in taken else name for name in space.variables]
    return (*MARK_NAMES, *operators, *columns, *["constant"] * space.constants)


def describe(network: Network, space: Space) -> BayesianNetwork:
    """The network with its variables named symbol0, direction0, constant0, symbol1, and so on."""
    positions = len(network.variables) // PER_POSITION
    values = [symbol_names(space), _DIRECTION_NAMES, None] * positions
    return BayesianNetwork.from_arrays(network, variable_names(positions), values)


def variable_names(positions: int) -> list[str]:
    return [f"{role}{position}" for position in range(positions) for role in _ROLES]


@kernel(allocates=False)
def write_table(
    genomes: Genomes, rows: NDArray[np.int64], constant: int, table: NDArray[np.float64]
) -> None:
    """Fill a column of the table from each of the genomes `rows`."""
    for position in range(len(table) // PER_POSITION):
        here = PER_POSITION * position
        for instance in range(len(rows)):
            row = np.uint64(rows[instance])
            length, code = genomes.lengths[row], genomes.genes[row, position]
            table[here + SYMBOL, instance] = symbol_of(code) if position <= length else np.nan
            table[here + DIRECTION, instance] = direction_of(code) if position < length else np.nan
            table[here + VALUE, instance] = np.nan
            if symbol_of(code) == constant:
                table[here + VALUE, instance] = genomes.constants[row, position]


@kernel(allocates=False)
def read_table(table: NDArray[np.float64], genomes: Genomes) -> None:
    """Fill an empty genome from each column of the table."""
    for position in range(min(len(table) // PER_POSITION, genomes.genes.shape[1])):
        here = PER_POSITION * position
        for row in range(table.shape[1]):
            direction = table[here + DIRECTION, row]
            if not np.isnan(direction):
                genomes.genes[row, position] = gene(int(table[here + SYMBOL, row]), int(direction))
                genomes.constants[row, position] = table[here + VALUE, row]
                genomes.lengths[row] = position + 1
