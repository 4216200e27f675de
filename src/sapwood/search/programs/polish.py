"""From evolved programs to proposals for a front: simplified, and each in its best line.

The papers' algorithms have no such step. It runs once, after the estimator's search.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sapwood.fitting import front
from sapwood.fitting.rows import Rows
from sapwood.language.constants import all_fitted
from sapwood.language.formula import Formula
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.problem import Problem
from sapwood.search.programs.compiled_loss import compiled_loss, likeliest_line
from sapwood.search.programs.metrics import best_line
from sapwood.search.programs.record import Entry

LINE_SIZE = 4  # The nodes that turn f into a*f + b.
LINE_DEPTH = 2
MOST_PROGRAMS = 16  # This bounds the work, which is never cut short.


def thinned(rows: Rows, most: int) -> Rows:
    """Return a copy of at most so many rows, spread evenly over all there are."""
    count = len(rows.y)
    X, y, weight = (part[np.linspace(0, count - 1, min(most, count), dtype=int)] for part in rows)
    return Rows(X, y, weight / weight.mean())


def inside_line(constraints: ResolvedConstraints) -> ResolvedConstraints | None:
    """Return what `f` must obey for `a*f + b` to obey, or None if that leaves `f` too little."""
    cost = 2 + sum(constraints.costs.get(name, 1.0) for name in ("add", "mul"))
    depth, most = constraints.max_depth - LINE_DEPTH, constraints.max_cost - cost
    nested = any(rule.outer in ("add", "sub", "mul") for rule in constraints.nesting)
    if nested or not constraints.constants or depth <= LINE_DEPTH or most <= cost:
        return None
    return replace(constraints, max_depth=depth, max_cost=most)


def rescaled(formula: Formula, problem: Problem, rows: Rows) -> Formula:
    """Return the best `a*formula + b`, or the formula itself if it is undefined on a row."""
    values = formula.with_columns(problem.columns)(rows.X)
    if problem.loss.is_quadratic:
        slope, intercept = best_line(values, rows.y, rows.weight)
    else:
        slope, intercept = likeliest_line(compiled_loss(problem.loss, rows), values)
    if not math.isfinite(slope + intercept):
        return formula
    line = slope * formula + intercept if slope else Formula.constant(intercept)
    return line.with_columns(problem.columns)


def proposals(found: list[Entry], problem: Problem, rows: Rows, rescale: bool) -> list[Formula]:
    """Return programs that are better than all smaller ones, with their numbers marked fitted."""
    programs = front.build_front(front.Entry(e.formula, e.size, e.fitness) for e in found)
    spread = np.linspace(len(programs) - 1, 0, min(MOST_PROGRAMS, len(programs)), dtype=int)
    formulas = []
    for formula in (programs[index].formula for index in spread):
        formula = rescaled(formula, problem, rows) if rescale else formula
        simple = problem.simplified(formula)
        shorter = simple.size <= formula.size and problem.admits(simple)
        formulas.append(all_fitted(simple if shorter else formula))
    return formulas
