"""The problems through which a template is filled: each asks for one part, given the others."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sapwood.kernels.evaluate import evaluate
from sapwood.kernels.slopes import NUDGE
from sapwood.language.formula import Formula
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.informed.drafts import Draft
from sapwood.search.informed.drafts.fitter import Fitter
from sapwood.search.informed.drafts.least_squares import Array
from sapwood.search.informed.templates import (
    columns_of,
    constants_of,
    name_of,
    slot_name,
    substituted,
)
from sapwood.search.informed.views.view import recast, usable
from sapwood.search.losses import SQUARED
from sapwood.search.prices import MOST_EVIDENCE
from sapwood.search.protocol import Problem, Rows
from sapwood.search.ranges import Ranges, ranges_of

FREE = -1
_LEAST_ROWS = 5  # of a group that is searched on its own
_NEWTON_STEPS = 40  # that solve a row for its slot's value
_SOLVED = 1e-9  # of the target, that may be left of a row's residual


class Task(NamedTuple):
    """What a stage searches for."""

    slot: int
    """Or `FREE`, for a whole formula with no regard to the template."""
    alone: bool
    """On the rows of one group. Otherwise on all, with their own constants as more columns."""


def tasks_of(fitter: Fitter) -> list[Task]:
    """Return one cycle of tasks."""
    template, grouped = fitter.template, fitter.count > 1
    kinds = (True, False) if grouped else (False,)
    tasks = [Task(slot, alone) for alone in kinds for slot in range(len(template.slots))]
    return tasks if template.is_open else [*tasks, Task(FREE, grouped)]


def group_of(fitter: Fitter, cycle: int) -> int | None:
    """Return the group whose turn it is to be searched alone, largest first, if any is large."""
    sizes = np.count_nonzero(fitter.panel.weight, axis=1)
    large = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _LEAST_ROWS)]
    return int(large[cycle % len(large)]) if len(large) else None


def stage_problem(fitter: Fitter, draft: Draft, task: Task, cycle: int) -> Problem:
    """Return the problem of a task. That of a slot starts from the part that fills it now."""
    problem, template = fitter.problem, fitter.template
    group, groups = group_of(fitter, cycle) if task.alone else None, fitter.groups_of(problem.rows)
    taken = np.flatnonzero((groups == group) | (group is None))[:MOST_EVIDENCE]
    X, y, weight = rows = Rows(*(array[taken] for array in problem.rows))
    data = dict(zip(problem.columns, X.T, strict=True))
    data |= {name: values[groups[taken]] for name, values in draft.values.items()}

    if task.slot != FREE:
        slot = template.slots[task.slot]
        part, names = draft.parts[slot.part], template.inputs[slot.part]
        own = [name for name in constants_of(part) if name in draft.own and group is None]
        inputs = dict(zip(names, slot.arguments, strict=True))
        inputs |= {name: Formula.variable(name) for name in own}
        target = y, weight
        if not template.is_open:
            # Solving is exact on clean data, and a tangent is fairer to noise. They take turns.
            solve = problem.loss == SQUARED and cycle % 2 == 0
            target = _target(fitter, draft, task.slot, data, rows, solve)
        rows = usable(evaluate(inputs.values(), data).T, *target)
        if len(rows.y):
            others = draft._replace(values={n: v for n, v in draft.values.items() if n not in own})
            start = others.in_group(part, group or 0)
            return replace(
                recast(problem, rows, list(inputs)),
                max_size=max(problem.max_size - template.outer.size + 1, 1),
                loss=problem.loss if template.is_open else SQUARED,
                guesses=(start,) if start.variables else (),
                constraints=_constraints(fitter, task.slot, ranges_of(rows.X, list(inputs))),
            )
    # This is also what a slot gets if the formula does not depend on it as yet.
    inputs = {name_of(a): a for slot in template.slots for a in slot.arguments}
    inputs |= {name: Formula.variable(name) for name in columns_of(template.outer)}
    return recast(problem, usable(evaluate(inputs.values(), data).T, y, weight), list(inputs))


def _constraints(fitter: Fitter, slot: int, ranges: Ranges) -> ResolvedConstraints | None:
    """What a slot's part must obey. `ranges` are those of its inputs."""
    given = fitter.problem.constraints
    if given is None:
        return None
    if fitter.problem.template is None:  # The part is the whole formula.
        required = tuple(columns for columns in given.required if ranges.keys() >= set(columns))
        return replace(given, required=required, ranges={**ranges, **given.ranges})
    depth = max(given.max_depth - fitter.template.depth_above(slot), 1)
    return replace(given.structural(), max_depth=depth)


def _target(
    fitter: Fitter, draft: Draft, slot: int, data: dict[str, Array], rows: Rows, solve: bool
) -> tuple[Array, Array]:
    """The values that a slot should have for the whole to fit, and how much each row minds."""
    filling, name = fitter.template.filling(draft.parts), slot_name(slot)
    now = filling.pop(name)(data)
    outer = substituted(fitter.template.outer, filling)
    typical = float(np.median(abs(now))) or 1.0

    def tangent(values: Array) -> tuple[Array, Array]:
        nudge = NUDGE * (abs(values) + typical)
        fitted = outer(data | {name: values})
        return fitted, (outer(data | {name: values + nudge}) - fitted) / nudge

    with np.errstate(all="ignore"):
        fitted, slope = tangent(now)
        residual, rate = fitter.problem.loss.linearised(fitted, rows.y)
        target, weight = now + residual / (rate * slope), rows.weight * (rate * slope) ** 2
        if not solve:
            return target, weight
        reach = np.ones_like(now)
        for _ in range(_NEWTON_STEPS):
            trial = now + reach * (rows.y - fitted) / slope
            there = tangent(trial)
            better = abs(rows.y - there[0]) < abs(rows.y - fitted)
            now, fitted, slope = np.where(better, (trial, *there), (now, fitted, slope))
            reach = np.where(better, np.minimum(2 * reach, 1), reach / 4)
        solved = abs(rows.y - fitted) <= _SOLVED * (abs(rows.y) + abs(rows.y).mean())
        return (now, solved * rows.weight * slope**2) if solved.mean() > 0.5 else (target, weight)
