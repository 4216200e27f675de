"""A formula as bytes, so that a thousand of them reach the kernels in one `bytes.join`.

The bytes are float64s: the number of nodes, each node's symbol in postfix order, and then the
values of the constants. Symbols number the operators first and the columns after them.
"""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from sapwood.language.nodes import Variable
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.readings import Reading

if TYPE_CHECKING:
    from sapwood.language.formula import Formula

CONSTANT = -1
"""The symbol of a constant."""
UNNUMBERED = 2**31 - 1
"""The symbol of a reading, or of a user's operator with no number yet. It is beyond any table."""

_BUILT_IN = {name: number for number, name in enumerate(OPERATORS)}


def pack(
    formula: Formula,
    positions: Mapping[str, int] | None = None,
    custom: Mapping[Operator, int] | None = None,
) -> bytes:
    """Encode a formula.

    `positions` gives each variable's column, by default its place in `formula.columns`. `custom`
    numbers users' operators from 0, and their symbols follow those of the built-in ones.
    """
    if positions is None:
        positions = _positions(formula.columns)
    first_column = len(_BUILT_IN) + len(custom or ())
    symbols, constants = [formula.size], []
    for node in formula.nodes:
        if isinstance(node, Variable):
            symbols.append(first_column + positions[node.name])
        elif isinstance(node, Reading):
            symbols.append(UNNUMBERED)
        elif not isinstance(node, Operator):
            symbols.append(CONSTANT)
            constants.append(node)
        elif node is OPERATORS.get(node.name):
            symbols.append(_BUILT_IN[node.name])
        else:
            symbols.append(len(_BUILT_IN) + custom[node] if custom else UNNUMBERED)
    return array("d", [*symbols, *constants]).tobytes()


@lru_cache(maxsize=16)  # the formulas of a search share their columns, which may be thousands
def _positions(columns: tuple[str, ...]) -> dict[str, int]:
    return {name: position for position, name in enumerate(columns)}
