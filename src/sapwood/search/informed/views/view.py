"""Views of a problem: another problem, whose formulas can be turned into formulas for this one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Provenance, Rows
from sapwood.kernels.evaluate import evaluate
from sapwood.language.formula import Formula
from sapwood.search.informed.templates import name_of, substituted
from sapwood.search.informed.views.buckingham import Array
from sapwood.search.problem import Problem

_LARGEST = 1e100  # A search squares its target.


class View(NamedTuple):
    """A problem that stands in for another."""

    name: str
    problem: Problem
    lift: Callable[[Formula], Formula]


def recast(problem: Problem, rows: Rows, columns: Sequence[str]) -> Problem:
    """Return a problem on other rows and columns. What holds only of the first one's is dropped."""
    return replace(
        problem,
        rows=rows,
        columns=tuple(columns),
        constraints=problem.constraints and problem.constraints.structural(),
        guesses=(),
        template=None,
        limits={},
        groups=None,
        units=None,
        provenance=Provenance(),
    )


def usable(X: Array, y: Array, weight: Array) -> Rows:
    """Return the rows that a search can take."""
    with np.errstate(all="ignore"):
        kept = np.isfinite(X).all(axis=1) & (abs(y) < _LARGEST) & np.isfinite(weight)
        weight = np.where(kept, weight, 0.0)
        weight = weight / weight.max()
    kept = weight > 0
    return Rows(X[kept], y[kept], weight[kept] / (weight[kept].mean() if kept.any() else 1))


def as_it_is(problem: Problem) -> View:
    """Return the view that changes nothing."""
    return View("", problem, lambda formula: formula)


def with_guesses(problem: Problem, guesses: Sequence[Formula]) -> View:
    """Return the view that has each guess as one more column, for any algorithm to build on."""
    named = {name: guess for guess in guesses if (name := name_of(guess)) not in problem.columns}
    plain = {name: Formula.variable(name) for name in problem.columns}
    return of_formulas(problem, plain | named)


def within(outer: View, inner: View) -> View:
    """Return a view of a view's problem as one of the first problem."""
    return inner._replace(lift=lambda formula: outer.lift(inner.lift(formula)))


def of_formulas(problem: Problem, named: Mapping[str, Formula]) -> View:
    """The view whose columns are these formulas."""
    X, y, weight = problem.rows
    formulas = [formula.with_columns(problem.columns) for formula in named.values()]
    inner = recast(problem, usable(evaluate(formulas, X).T, y, weight), list(named))
    return View(str(list(named)), inner, lambda f: problem.simplified(substituted(f, named)))
