"""From the archive to candidates: refit on all rows, write out and simplify."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT, fit
from sapwood.kernels.forms.nodes import COLUMN, Form
from sapwood.kernels.forms.workspace import PLAIN, SCOPE, WORKSPACE
from sapwood.kernels.interpreter import aligned
from sapwood.kernels.jit import kernel
from sapwood.language.balancing import balanced
from sapwood.language.formula import Formula
from sapwood.language.literals import without_constants
from sapwood.language.operators import Operator
from sapwood.search.prices import MOST_CHI_SQUARE
from sapwood.search.protocol import Candidate, Problem, Rows
from sapwood.search.ranges import ranges_of
from sapwood.search.scaled import Scaled
from sapwood.search.terms.rewriting.decimals import with_short_decimals
from sapwood.search.terms.rewriting.refining import misfit
from sapwood.search.terms.setting_up import Setup
from sapwood.search.terms.table import Table
from sapwood.search.terms.targets import describe_scopes
from sapwood.search.terms.translation import to_formula

ITERATIONS = 10
# Reweighting nears a loss's corner slowly. The last fit makes about so many steps times rows, and
# counts the rows so many times over before it calls a gain negligible.
_LAST_WORK, _MOST_LAST_FITS, _LAST_EMPHASIS = 100_000, 6, 1e4
_NEAR_MISS = 6.0  # nats by which an entry may trail a smaller one, and still be written out


@kernel(allocates=False)
def refit(works: NDArray[Any], form: Form, iterations: int) -> float:
    """Fit a form on the scope of `works[0]`, and return its loss."""
    return fit(form, works[0], iterations, math.inf)


def carry_over(old: NDArray[Any], new: NDArray[Any], islands: NDArray[Any]) -> None:
    """Fill a new archive with another's forms, fitted and scored on an island's rows."""
    works = islands["work"]
    iterations = 0 if islands["demands"]["stated"][0] else ITERATIONS  # A fit might break them.
    for lens, entries in enumerate(new):
        works["scope"] = scope = islands["whole"][0, lens]
        known = old[min(lens, len(old) - 1)]
        for size in np.flatnonzero(np.isfinite(known["score"])):
            form, cost = known["form"][size].copy(), known["cost"][size]
            loss = refit(works, form, iterations)
            score = misfit.py_func(loss, scope["evidence"]) + cost
            if score < entries["score"][size]:
                entries[size] = form, loss, cost, score


def _rounded_off(works: NDArray[Any], form: Form, loss: float) -> Form:
    """A fitted form with short decimals for its numbers, unless the data can tell."""
    short = with_short_decimals(form)
    if not (fixed := form["free"].sum() - short["free"].sum()):
        return form
    chi_square = (
        works["scope"]["rows"][0] * (refit(works, short, ITERATIONS) - loss) / (loss + EXACT)
    )
    return short if chi_square < MOST_CHI_SQUARE * fixed else form


def _fit_untempered(works: NDArray[Any], form: Form, loss: Scaled, rows: Rows) -> None:
    """Minimise the very loss that was asked for, in which outliers count in full."""
    table = works[0]["table"]
    table["charge"] = replace(loss, tempered=False).record(rows.y)[0]
    works["scope"]["evidence"] *= _LAST_EMPHASIS
    for _ in range(min(1 + _LAST_WORK // (ITERATIONS * len(rows.y)), _MOST_LAST_FITS)):
        refit(works, form, ITERATIONS)
    table["charge"] = loss.record(rows.y)[0]


def _contenders(archive: NDArray[Any]) -> Iterator[tuple[int, Any]]:
    """The entries, with their lenses, that have a lower loss or score than all smaller ones."""
    for lens, entries in enumerate(archive):
        least_loss = least_score = math.inf
        for entry in entries[np.isfinite(entries["score"])]:
            near = entry["score"] < least_score + _NEAR_MISS
            if near or (lens == PLAIN and entry["loss"] < least_loss):
                yield lens, entry
            least_loss = min(least_loss, entry["loss"])
            least_score = min(least_score, entry["score"])


class Finisher:
    """Writes out the forms of one problem."""

    def __init__(self, problem: Problem, setup: Setup, snap: bool) -> None:
        self.snap = snap
        self.problem, self.setup, self.calls = problem, setup, setup.vocabulary.calls
        self.ranges = ranges_of(problem.rows.X, problem.columns)

    def written(self, form: Form, ranges: dict[str, tuple[float, float]]) -> Formula:
        """A form as its shortest formula."""
        formula = self.setup.formula(form).with_columns(self.problem.columns)
        constraints = self.problem.constraints
        ranges = (constraints and constraints.ranges) or ranges
        if constraints is None or constraints.constants:
            formula = formula.simplify(ranges, self.problem.operators)
        else:
            formula = without_constants(formula, ranges, self.problem.operators)
        return (
            balanced(formula) if constraints and formula.depth > constraints.max_depth else formula
        )

    def admits(self, form: Form) -> bool:
        """Whether a form could be delivered as it is."""
        return self.problem.admits(self.written(form, self.ranges))

    def candidates(self, archive: NDArray[Any], rows: Rows) -> list[Candidate]:
        """The archive's contenders that the allowed operators can write."""
        contenders = [pair for pair in _contenders(archive) if pair[1]["form"]["span"][0] > 2]
        forms = [entry["form"][: entry["form"]["span"][0]] for _, entry in contenders]
        used = np.unique([0, *(s for f in forms for s in f["symbol"][f["kind"] == COLUMN])])
        columns = self.setup.columns
        table = Table(columns.values(rows.X, used), self.calls, self.problem.loss)
        work, scopes = aligned((1,), WORKSPACE), np.zeros(2, SCOPE)
        table.describe(work[0]["table"], rows.y)
        describe_scopes(scopes, rows, table)
        sources = np.unique(columns.sources[used])
        ranges = ranges_of(rows.X[:, sources], [columns.names[source] for source in sources])
        allowed, result = set(self.problem.operators), []
        for (lens, entry), form in zip(contenders, forms, strict=True):
            refitted, is_column = form.copy(), form["kind"] == COLUMN
            refitted["symbol"][is_column] = np.searchsorted(used, form["symbol"][is_column])
            work["scope"] = scopes[lens]
            if (loss := refit(work, refitted, ITERATIONS)) == math.inf:
                continue
            if self.snap:
                refitted = _rounded_off(work, refitted, loss)
            if isinstance(scaled := self.problem.loss, Scaled):
                formula = to_formula(refitted, lambda k: columns.formula(used[k]), self.calls)
                if not scaled.fits_exactly(formula.with_columns(columns.names)(rows.X), rows):
                    _fit_untempered(work, refitted, scaled, rows)
            refitted["symbol"] = form["symbol"]
            written = self.written(refitted, ranges)
            if self.problem.constraints is not None and not self.problem.admits(written):
                written = self.written(form, ranges)  # The last rows took it over a limit.
            blind = self.setup.formula(form)
            softness = None if lens == PLAIN else float(scopes[lens]["softness"])
            candidate = Candidate(blind, written, float(entry["cost"]), softness)
            if allowed.issuperset(n for n in candidate.refitted.nodes if isinstance(n, Operator)):
                result.append(candidate)
        return result
