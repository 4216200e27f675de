"""The code that the card interprets, and its making from postfix programs and from forms.

The machine holds one value and a stack. An instruction names a step and the source of its other
argument, so that a column or a constant is used where it lies and seldom passes the stack.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.nodes import CALL, COLUMN, PRODUCT, SUM, Form, after, parent_of
from sapwood.kernels.forms.values import is_plain_power
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.programs import Programs

Code: TypeAlias = NDArray[Any]

INSTRUCTION = np.dtype(
    [("constant", "f8"), ("column", "i4"), ("step", "i2"), ("source", "i2")], align=True
)

# A step gets (held value, column or constant), or (one or two from the stack, held value).
# The first three are numbered by how many values they take from the stack.
NOTHING, ONE_STACKED, TWO_STACKED, A_COLUMN, A_CONSTANT = range(5)

LOAD = -1  # the step that puts the held value on the stack, and holds its argument instead

# The steps of a form. In the powers, the instruction's constant is the exponent.
ADD, TIMES_PLAIN_POWER, TIMES_EVEN_POWER, TIMES_ODD_POWER, LOG_MAGNITUDE, FIRST_CALL = range(6)

INSTRUCTIONS_PER_NODE = 2  # of a form, at most: its own, and one that joins it to its parent


@helper(allocates=False)
def _emit(code: Code, at: int, step: int, source: int, column: int, constant: float) -> int:
    code[at].step, code[at].source = step, source
    code[at].column, code[at].constant = column, constant
    return at + 1


@kernel(allocates=False)
def encode_programs(
    programs: Programs, arity: NDArray[np.int64], columns: int, code: Code, starts: NDArray[Any]
) -> int:
    """Write code whose steps are the operators' numbers. Returns the most values held at once."""
    at = deepest = 0
    for program in range(len(starts) - 1):
        depth = 0
        for node in range(programs.starts[program], programs.starts[program + 1]):
            symbol = programs.symbols[node]
            if not 0 <= symbol < len(arity):
                source = A_COLUMN if 0 <= symbol < len(arity) + columns else A_CONSTANT
                at = _emit(code, at, LOAD, source, symbol - len(arity), programs.constants[node])
                depth += 1
                deepest = max(deepest, depth)
                continue
            depth -= arity[symbol] - 1
            if arity[symbol] == 2 and code[at - 1].step == LOAD:
                code[at - 1].step = symbol
            else:
                at = _emit(code, at, symbol, arity[symbol] - 1, 0, 0.0)
        starts[program + 1] = at
    return deepest


@helper(allocates=False)
def encode_form(code: Code, at: int, form: Form, arity: NDArray[np.int64], as_power: bool) -> int:
    """Write from `at` on the code of `candidate_values` for a product. Returns where it ends."""
    for index in range(form[0].span):
        if form[index].kind == PRODUCT:
            at = _emit(code, at, LOAD, A_CONSTANT, 0, form[index].value)
        ended = index
        while ended > 0 and after(form, ended) == index + 1:
            node, parent = form[ended], parent_of(form, ended)
            if node.kind == CALL:
                at = _emit(code, at, FIRST_CALL + node.symbol, arity[node.symbol] - 1, 0, 0.0)
            if form[parent].kind == PRODUCT:
                awkward = TIMES_ODD_POWER if node.odd else TIMES_EVEN_POWER
                step = TIMES_PLAIN_POWER if is_plain_power(node.value) else awkward
                source = A_COLUMN if node.kind == COLUMN else ONE_STACKED
                at = _emit(code, at, step, source, node.symbol, node.value)
            elif form[parent].kind == SUM and ended > parent + 1:
                at = _emit(code, at, ADD, ONE_STACKED, 0, 0.0)
            ended = parent
    return _emit(code, at, LOG_MAGNITUDE, NOTHING, 0, 0.0) if as_power else at
