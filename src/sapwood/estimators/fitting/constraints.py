"""Applying a user's constraints to a table, and refusing those that nothing could obey."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import listed
from sapwood.estimators.table import Table
from sapwood.estimators.units import full_name
from sapwood.fitting.ranges import Ranges, as_ranges
from sapwood.language.formula import Formula, Variable
from sapwood.language.interval_rules import Interval
from sapwood.language.operators import OPERATORS, Operator
from sapwood.search.constraints import ROLES, Constraints
from sapwood.search.constraints.resolved import Nesting, ResolvedConstraints
from sapwood.search.enumeration import nearest_of_each_size
from sapwood.search.problem import Problem

# Where a constant is barred, so many plain columns are tried in its place.
_MOST_LONE_COLUMNS = 32
# The share of a sound formula's range by which a nearly flat line may stray from its constant.
_FLAT_SHARE = 0.005


def constrain(
    table: Table, constraints: Constraints | None, operators: Sequence[Operator], max_size: int
) -> tuple[Table, ResolvedConstraints | None]:
    """Return the table without its forbidden columns, and whatever else a search must obey."""
    if constraints is None:
        return table, None
    constraints = _with_full_names(constraints, table.encoding)
    _check_operators(constraints, operators)
    table = without_columns(table, constraints.forbidden)
    if constraints.stated().keys() <= {"forbidden"}:
        return table, None
    encoding, (low, high) = table.encoding, constraints.bounds
    resolved = ResolvedConstraints(
        max_depth=constraints.max_depth or math.inf,
        costs=constraints.costs,
        max_cost=constraints.max_cost or (max_size if constraints.costs else math.inf),
        nesting=tuple(
            Nesting(outer, *inner)
            for outer, inside in constraints.nesting.items()
            for inner in inside.items()
        ),
        constants=constraints.constants,
        required=tuple(_inputs_of(name, encoding) for name in constraints.required),
        bounds=Interval(-math.inf if low is None else low, math.inf if high is None else high),
        rising={
            amount: name in constraints.rising
            for name in (*constraints.rising, *constraints.falling)
            for amount in _amounts_of(name, encoding)
        },
        ranges=_ranges(table),
    )
    _check_room(resolved, operators, max_size)
    return table, resolved


def check_reach(resolved: ResolvedConstraints, y: NDArray[np.float64], target: str) -> None:
    """Refuse bounds within which a formula could match none of the targets."""
    if y.max() < resolved.bounds.low or y.min() > resolved.bounds.high:
        _contradiction(
            f"{target!r} runs from {y.min():g} to {y.max():g}, all of it outside the bounds "
            f"{resolved.bounds.low:g} to {resolved.bounds.high:g}. Widen the bounds"
        )


def last_resorts(problem: Problem) -> list[Formula]:
    """Return the plainest formulas with the required columns, for where a constant is barred."""
    groups = problem.constraints.required if problem.constraints else ()
    if not (groups or np.ptp(problem.rows.y)):
        return nearest_of_each_size(problem)
    if not groups:
        return [Formula.variable(name) for name in problem.columns[:_MOST_LONE_COLUMNS]]

    def joined(operator: Operator, parts: list[Formula]) -> Formula:
        if len(parts) == 1:
            return parts[0]
        return joined(operator, [*parts[2:], Formula.apply(operator, *parts[:2])])

    columns = [Formula.variable(group[0]) for group in groups]
    joins = [joined(operator, columns) for operator in problem.operators if operator.arity == 2]
    return [*(columns if len(columns) == 1 else joins), *_nearly_flat_line(problem)]


def _nearly_flat_line(problem: Problem) -> Iterator[Formula]:
    """A constant within the bounds, and so little of each required column that it stays there."""
    given, y = problem.constraints, problem.rows.y
    if given is None or not {OPERATORS["add"], OPERATORS["mul"]} <= set(problem.operators):
        return
    lowest, highest = problem.loss.tame_range(y)
    low = max(given.bounds.low, lowest, problem.loss.least_target)
    high = min(given.bounds.high, highest)
    room = _FLAT_SHARE * (high - low)
    line = Formula.constant(
        np.clip(problem.loss.best_constant(problem.rows), low + room, high - room)
    )
    for name, *_ in given.required:
        slope = room / (2 * len(given.required) * (max(map(abs, given.ranges[name])) or 1.0))
        line += (slope if given.rising.get(name, True) else -slope) * Formula.variable(name)
    yield line


def _ranges(table: Table) -> Ranges:
    """The lowest and highest value of each input on the training rows, with no copy of those."""
    rows = len(table.weight) - table.test_rows
    X, used = table.X[:rows], table.weight[:rows, None] > 0
    low, high = (
        X.min(axis=0, where=used, initial=np.inf),
        X.max(axis=0, where=used, initial=-np.inf),
    )
    return as_ranges(table.encoding.names, low, high)


def _contradiction(reason: str) -> NoReturn:
    raise ValueError(f"The constraints cannot be met: {reason}.")


def _with_full_names(given: Constraints, encoding: Encoding) -> Constraints:
    def header(name: str) -> str:
        if (name := full_name(name, encoding.columns)) not in encoding.columns:
            raise ValueError(
                f"The constraints name the column {name!r}, which is not among the inputs. "
                f"Use {listed(encoding.columns)}."
            )
        return name

    named: dict[str, Any] = {role: list(map(header, getattr(given, role))) for role in ROLES}
    return replace(given, **named)


def _check_operators(given: Constraints, operators: Sequence[Operator]) -> None:
    known = [*OPERATORS, *(operator.name for operator in operators if not operator.is_builtin)]
    inner = (name for inside in given.nesting.values() for name in inside)
    for name in (*given.costs, *given.nesting, *inner):
        if name not in known:
            raise ValueError(
                f"The constraints name the operator {name!r}, which is unknown. "
                f"Choose from: {', '.join(known)}."
            )


def without_columns(table: Table, forbidden: Sequence[str]) -> Table:
    """Return the table without the inputs that are read off some columns."""
    inputs, forbidden = (
        table.encoding.inputs,
        [full_name(n, table.encoding.columns) for n in forbidden],
    )
    kept = [leaf.name not in forbidden for leaf in inputs]
    if not any(kept):
        _contradiction("every usable column is forbidden. Allow one")
    if all(kept):
        return table
    inputs = {leaf: fill for leaf, fill in inputs.items() if leaf.name not in forbidden}
    return table._replace(X=table.X[:, kept], encoding=replace(table.encoding, inputs=inputs))


def _inputs_of(column: str, encoding: Encoding) -> tuple[str, ...]:
    names = tuple(v.name for leaf, v in encoding.variables.items() if leaf.name == column)
    if not names:
        _contradiction(f"{column!r} is required, but holds nothing to predict from. Drop it")
    return names


def _amounts_of(column: str, encoding: Encoding) -> list[str]:
    """The input that is the column's number. There is none if the column was left out."""
    inputs = {leaf: v.name for leaf, v in encoding.variables.items() if leaf.name == column}
    if any(not isinstance(leaf, Variable) and leaf.kind == "equals" for leaf in inputs) or (
        inputs and encoding.kinds[column] != "number"
    ):
        _contradiction(f"{column!r} holds categories or dates, not amounts. Drop its direction")
    return [n for leaf, n in inputs.items() if isinstance(leaf, Variable) or leaf.kind == "number"]


def _check_room(
    resolved: ResolvedConstraints, operators: Sequence[Operator], max_size: int
) -> None:
    """Refuse limits that the smallest formula with all required columns would pass."""
    count = len(resolved.required)
    if count < 2:
        return
    joining = [operator for operator in operators if operator.arity > 1]
    if not joining:
        _contradiction(f"no operator can join the {count} required columns. Allow one, such as +")
    widest = max(operator.arity for operator in joining)
    joins = math.ceil((count - 1) / (widest - 1))
    cheapest = min(resolved.costs.get(operator.name, 1.0) for operator in joining)
    depth = next(depth for depth in range(1, count + 1) if widest ** (depth - 1) >= count)
    for name, least, most in (
        ("max_size", count + joins, max_size),
        ("max_cost", count + joins * cheapest, resolved.max_cost),
        ("max_depth", depth, resolved.max_depth),
    ):
        if least > most:
            _contradiction(
                f"the {count} required columns need a {name} of {least:g}, not {most:g}. "
                "Raise it, or require fewer"
            )
