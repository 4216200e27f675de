"""A formula's values, and its slope in each of its constants, by one pass down and one back.

That costs about three evaluations, however many constants there are. Each operator's own slope is
a finite difference, so a user's operator needs no rule. That serves a refit. Error bars need all
the digits, and use the slower `estimators/uncertainty/slopes.py`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.custom import raising_operator_errors
from sapwood.kernels.interpreter import aligned
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.pointers import address, doubles, pointer
from sapwood.kernels.routines import call, forms
from sapwood.language.formula import Formula
from sapwood.language.operators import MAX_ARITY, Operator

NUDGE = 1.5e-8  # The relative change by which slopes are measured: the root of float64's precision.
_BLOCK = 256  # rows
_CONSTANT, _COLUMN, _CALL, _ADD, _SUB, _MUL = range(6)
_EXACT_RULES = {"add": _ADD, "sub": _SUB, "mul": _MUL}

_STEP = np.dtype(
    [
        ("kind", "i8"),
        ("symbol", "i8"),  # a routine's address, or which column or constant
        ("arity", "i8"),
        ("arguments", "i8", (MAX_ARITY,)),  # the steps that give them
        ("values", "i8"),  # address
        ("tuned", "?"),  # it depends on a constant
    ],
    align=True,
)


class Tape:
    """A formula laid out for one thread. The data has a contiguous row for each of `columns`."""

    def __init__(self, formula: Formula, columns: Sequence[str]) -> None:
        self._steps, self._constants = np.zeros(formula.size, _STEP), 0
        self._scratch = aligned((2, formula.size + 1, _BLOCK), np.float64)
        stack: list[int] = []
        for index, (step, node) in enumerate(zip(self._steps, formula.nodes, strict=True)):
            if isinstance(node, Operator):
                arguments, stack[-node.arity :] = stack[-node.arity :], []
                step["kind"], step["arity"] = _EXACT_RULES.get(node.name, _CALL), node.arity
                step["symbol"] = forms(node, np.float64)[0]
                step["arguments"][: node.arity] = arguments
                step["tuned"] = self._steps["tuned"][arguments].any()
            elif isinstance(node, float):
                step["kind"], step["symbol"], step["tuned"] = _CONSTANT, self._constants, True
                self._scratch[0, index], self._constants = node, self._constants + 1
            else:
                step["kind"], step["symbol"] = _COLUMN, columns.index(node.name)
            stack.append(index)

    def values(self, data: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the formula's value on each row."""
        return self._run(data, 0)[0]

    def values_and_slopes(self, data: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the values, and below them a row of slopes for each constant."""
        return self._run(data, self._constants)

    def _run(self, data: NDArray[np.float64], slopes: int) -> NDArray[np.float64]:
        out = np.empty((1 + slopes, data.shape[1]))
        with raising_operator_errors():
            _run(self._steps, self._scratch, np.ascontiguousarray(data), out)
        return out


@helper(allocates=False, inline=True)
def _apply(steps: NDArray[Any], step: Any, out: Any, rows: int) -> None:
    a, b, c = step.arguments[0], step.arguments[1], step.arguments[2]
    first, second = doubles(steps[a].values), doubles(steps[b].values)
    call(step.symbol, out, first, second, doubles(steps[c].values), rows)


@helper(allocates=False)
def _pass_back(
    steps: NDArray[Any], index: int, place: int, scratch: NDArray[Any], rows: int
) -> None:
    """From the formula's slope in a step's value, find that in one of its arguments."""
    step, argument = steps[index], steps[index].arguments[place]
    outer, inner = pointer(scratch[1, index]), pointer(scratch[1, argument])
    if step.kind == _MUL:
        other = doubles(steps[step.arguments[1 - place]].values)
        for row in range(rows):
            inner[row] = outer[row] * other[row]
    elif step.kind == _CALL:
        given, nudged = doubles(steps[argument].values), pointer(scratch[0, len(steps)])
        for row in range(rows):
            nudged[row] = given[row] * (1 + NUDGE) if given[row] != 0 else NUDGE
        steps[argument].values = address(nudged)
        _apply(steps, step, inner, rows)
        steps[argument].values, result = address(given), doubles(step.values)
        for row in range(rows):
            inner[row] = outer[row] * (inner[row] - result[row]) / (nudged[row] - given[row])
    else:
        sign = -1.0 if step.kind == _SUB and place == 1 else 1.0
        for row in range(rows):
            inner[row] = sign * outer[row]


@helper(allocates=False, inline=True)
def _copy(out: Any, source: Any, rows: int) -> None:
    for row in range(rows):
        out[row] = source[row]


@kernel(allocates=False)
def _run(steps: NDArray[Any], scratch: NDArray[Any], data: NDArray[Any], out: NDArray[Any]) -> None:
    """`scratch` holds a block of each step's values, and one of the slopes in those."""
    root = len(steps) - 1
    for row in range(_BLOCK):
        scratch[1, root, row] = 1.0
    for first in range(0, out.shape[1], _BLOCK):
        rows = min(_BLOCK, out.shape[1] - first)
        for index in range(len(steps)):
            step = steps[index]
            step.values = address(pointer(scratch[0, index]))
            if step.kind == _COLUMN:
                step.values = address(pointer(data[step.symbol, first:]))
            elif step.kind != _CONSTANT:
                _apply(steps, step, doubles(step.values), rows)
        _copy(pointer(out[0, first:]), doubles(steps[root].values), rows)
        for index in range(root if len(out) > 1 else -1, -1, -1):
            step = steps[index]
            if step.kind == _CONSTANT:
                _copy(pointer(out[1 + step.symbol, first:]), pointer(scratch[1, index]), rows)
            for place in range(step.arity):
                if steps[step.arguments[place]].tuned:
                    _pass_back(steps, index, place, scratch, rows)
