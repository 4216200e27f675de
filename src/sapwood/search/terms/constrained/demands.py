"""Constraints as the kernels on forms read them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sapwood.kernels.forms.nodes import Record
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.terms.table import Table

# An operator is known by its symbol as a call. Those that a form leaves unsaid follow the calls.
_UNSAID = ("add", "sub", "mul", "div", "square", "sqrt")
ADD, SUB, MUL, DIV, SQUARE, SQRT = range(MAX_CALLS, MAX_CALLS + len(_UNSAID))
_OPERATORS = MAX_CALLS + len(_UNSAID)

DEMANDS = np.dtype(
    [
        ("stated", "?"),
        ("no_constants", "?"),
        ("structural", "?"),  # any of the next four is limited
        ("max_depth", "f8"),
        ("max_cost", "f8"),
        ("extra_cost", "f8", (_OPERATORS,)),  # beyond a node's 1
        ("nesting", "i8", (_OPERATORS**2, 3)),  # outer, inner and the most
        ("nestings", "i8"),
        ("required", "i8"),  # how many groups of columns
        ("groups", "i8"),  # address of each column's group, or -1
        ("first_probe", "i8"),  # the rows of `spot_check_rows`
        ("probes", "i8"),
        ("low", "f8"),
        ("high", "f8"),
    ],
    align=True,
)


def describe_demands(
    record: Record, constraints: ResolvedConstraints, columns: Sequence[str], table: Table
) -> None:
    """Fill in a `DEMANDS` record, but for its probes."""
    numbers = {call.name: symbol for symbol, call in enumerate(table.calls)}
    numbers |= {name: ADD + offset for offset, name in enumerate(_UNSAID)}
    record["stated"], record["no_constants"] = True, not constraints.constants
    record["max_depth"], record["max_cost"] = constraints.max_depth, constraints.max_cost
    for name, number in numbers.items():
        record["extra_cost"][number] = constraints.costs.get(name, 1.0) - 1
    nesting = [
        (numbers[outer], numbers[inner], most)
        for outer, inner, most in constraints.nesting
        if outer in numbers and inner in numbers
    ]
    record["nesting"][: len(nesting)], record["nestings"] = (
        np.reshape(nesting, (-1, 3)),
        len(nesting),
    )
    limits = (nesting, constraints.costs, constraints.max_depth < np.inf)
    record["structural"] = any(limits) or constraints.max_cost < np.inf
    groups = {name: k for k, group in enumerate(constraints.required) for name in group}
    record["required"] = len(constraints.required)
    record["groups"] = table.hold(np.array([groups.get(name, -1.0) for name in columns]))
    record["low"], record["high"] = constraints.bounds
