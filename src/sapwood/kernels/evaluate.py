"""Evaluate many formulas on the rows of a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sapwood.kernels.cuda.card import is_on_card, require_card
from sapwood.kernels.custom import raising_operator_errors
from sapwood.kernels.interpreter import Machine, aligned, machine, run
from sapwood.kernels.jit import kernel
from sapwood.kernels.loops import VECTOR_BYTES
from sapwood.kernels.programs import Programs, Unpacked, unpack
from sapwood.kernels.table import Table
from sapwood.language.cells import read
from sapwood.language.formula import Formula, Reading, Variable
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.packed import pack

_BUILT_IN = tuple(OPERATORS.values())

# Rows are copied to columns a slab at a time. This much stays in the second-level cache while every
# formula reads it, and with fewer rows the calls from Python would show.
_SLAB_BYTES = 2**18
_LEAST_SLAB_ROWS = 2048


def evaluate(formulas: Iterable[Formula], X: Any, out: Any = None) -> Any:
    """Return the value of each formula on each row, in shape `(len(formulas), len(X))`.

    >>> evaluate([Formula.parse("x0 + x1"), Formula.parse("x1^2")], [[1, 2], [3, 4]])
    array([[ 3.,  7.],
           [ 4., 16.]])

    A frame or a mapping is read by name, and an array in the order of each formula's `columns`.
    The work is done in float32 if the columns used are float32, and otherwise in float64. Where a
    formula is undefined its value is NaN. `out`, a C-contiguous array of the result's shape and
    type, saves allocating one.

    If `X` is an array on a GPU, the work is done there and the result stays there.
    """
    if isinstance(formulas, Formula | str) or not isinstance(formulas, Iterable):
        raise TypeError(f"formulas must be a list of Formulas, not {formulas!r}. Use [formula].")
    if is_on_card(X):
        return _evaluate_on_card(list(formulas), X, out)
    return _evaluate(list(formulas), Table(X), out, None)


def values_of(formula: Formula, X: Any) -> NDArray[np.float64]:
    """Return one formula's value on each row, in float64 whatever the type of `X`."""
    return _evaluate([formula], Table(X), None, np.float64)[0]


def _evaluate_on_card(formulas: list[Formula], X: Any, out: Any) -> Any:
    require_card()
    from sapwood.kernels.cuda.evaluate import as_device_array, evaluate_on_card

    X = as_device_array(X, "X")
    shape = Table(np.empty((0, X.shape[1])))
    batch, operators, _, table = _bind(formulas, shape)
    if table is not shape:
        raise ValueError(
            "Categories, dates and empty cells are read on the CPU. Pass a host array."
        )
    return evaluate_on_card(batch, operators, X, out)


def _evaluate(
    formulas: list[Formula], table: Table, out: NDArray[Any] | None, dtype: DTypeLike | None
) -> NDArray[Any]:
    batch, operators, keys, table = _bind(formulas, table)
    columns = [table.column(key) for key in keys]
    dtype = np.dtype(table.precision(columns) if dtype is None else dtype)
    shape = (len(formulas), table.rows)
    out = np.empty(shape, dtype) if out is None else _checked_out(out, shape, dtype, columns)

    used: list[Operator | None] = [None] * len(operators)
    for number in batch.operators:
        used[number] = operators[number]
    scratch = machine(used, dtype, batch.max_size)

    lanes = VECTOR_BYTES // dtype.itemsize
    slab_rows = max(_LEAST_SLAB_ROWS, _SLAB_BYTES // (dtype.itemsize * max(1, len(columns))))
    slab_rows = -(-max(1, min(slab_rows, table.rows)) // lanes) * lanes
    slab = aligned((len(columns), slab_rows), dtype)
    with raising_operator_errors():
        for start in range(0, table.rows, slab_rows):
            rows = min(slab_rows, table.rows - start)
            for position, column in enumerate(columns):
                slab[position, :rows] = column[start : start + rows]
            _run_all(scratch, batch.programs, slab, out, start, rows)
    return out


@kernel(allocates=False)
def _run_all(
    scratch: Machine,
    programs: Programs,
    slab: NDArray[Any],
    out: NDArray[Any],
    start: int,
    rows: int,
) -> None:
    for index in range(len(out)):
        run(scratch, programs, index, slab, out[index, start : start + rows])


def _bind(
    formulas: list[Formula], table: Table
) -> tuple[Unpacked, Sequence[Operator], list[str | int], Table]:
    """The programs, the operators and columns that their symbols stand for, and where those are."""
    try:
        packed = [formula.packed for formula in formulas]
    except AttributeError:
        stray = next(each for each in formulas if not isinstance(each, Formula))
        raise TypeError(
            f"formulas must hold Formulas, not {stray!r}. To read text, use Formula.parse(text)."
        ) from None
    positions = None
    if table.by_name:
        positions, packed = _share_columns(formulas)
    width = table.width if positions is None else len(positions)

    operators = _BUILT_IN
    batch = unpack(packed, len(operators), width)
    if batch is None:  # a column is missing, or there are readings or users' operators
        for formula in formulas:
            table.require_columns(formula)
        if any(formula.readings for formula in formulas):
            return _bind(*_with_numbers_only(formulas, table))
        nodes = (node for formula in formulas for node in formula.nodes)
        met = dict.fromkeys(n for n in nodes if isinstance(n, Operator) and not n.is_builtin)
        custom = {operator: number for number, operator in enumerate(met)}
        operators += tuple(custom)
        batch = unpack([pack(f, positions, custom) for f in formulas], len(operators), width)
        assert batch is not None
    keys = range(width) if positions is None else list(positions)
    return batch, operators, [keys[position] for position in batch.columns], table


def _with_numbers_only(formulas: list[Formula], table: Table) -> tuple[list[Formula], Table]:
    """Work out each reading as a column of its own, and make the formulas read those."""
    names: dict[tuple[Any, str | int], str] = {}
    columns, lowered = {}, []
    for formula in formulas:
        variables = {}
        for leaf in dict.fromkeys(n for n in formula.nodes if isinstance(n, Variable | Reading)):
            key = leaf.name if table.by_name else formula.columns.index(leaf.name)
            if (leaf, key) not in names:
                name = names[leaf, key] = f"c{len(names)}"
                if isinstance(leaf, Reading):
                    columns[name] = read(leaf, table.cells(key))
                else:
                    columns[name] = table.column(key).astype(np.float64, copy=False)
            variables[leaf] = Variable(names[leaf, key])
        lowered.append(formula.replaced(variables))
    return lowered, Table(columns)


def _share_columns(formulas: list[Formula]) -> tuple[dict[str, int], list[bytes]]:
    """One numbering of all the formulas' names, and the formulas packed by it."""
    orders = [formula.columns for formula in formulas]
    longest = max(orders, key=len, default=())
    positions = {name: position for position, name in enumerate(longest)}
    packed = []
    for formula, order in zip(formulas, orders, strict=True):
        if order == longest[: len(order)]:
            packed.append(formula.packed)
        else:
            for name in formula.variables:
                positions.setdefault(name, len(positions))
            packed.append(pack(formula, positions))
    return positions, packed


def _checked_out(
    out: Any, shape: tuple[int, int], dtype: np.dtype[Any], columns: list[NDArray[Any]]
) -> NDArray[Any]:
    wanted = f"out must be a {dtype} array of shape {shape}"
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{wanted}, not a {type(out).__name__}.")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(f"{wanted}, not {out.dtype} of shape {out.shape}.")
    if not out.flags.carray:
        raise ValueError(f"{wanted}, writable and C-contiguous. np.empty makes one.")
    if any(np.may_share_memory(out, column) for column in columns):
        raise ValueError("out overlaps X, which it would overwrite. Pass a separate array.")
    return out
