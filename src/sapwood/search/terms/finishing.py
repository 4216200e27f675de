"""From the archive to formulas, and to the archive of other rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import fit
from sapwood.kernels.forms.nodes import Form
from sapwood.kernels.forms.workspace import PLAIN
from sapwood.kernels.jit import kernel
from sapwood.language.constants import marks_of
from sapwood.language.formula import Formula
from sapwood.search.problem import Problem
from sapwood.search.terms.rewriting.refining import misfit
from sapwood.search.terms.setting_up import Setup

ITERATIONS = 10
_REMEMBERED = 512  # formulas, which are then not simplified again
_NEAR_MISS = 6.0  # nats by which an entry may trail a smaller one, and still be written out


@kernel(allocates=False)
def refit(works: NDArray[Any], form: Form, iterations: int) -> float:
    """Fit a form on the window of `works[0]`, and return its loss."""
    return fit(form, works[0], iterations, math.inf)


def carry_over(old: NDArray[Any], new: NDArray[Any], islands: NDArray[Any]) -> None:
    """Fill a new archive with another's forms, fitted and scored on an island's rows."""
    works = islands["work"]
    # Fitting again might break a constraint.
    iterations = 0 if islands["rules"]["demands"]["stated"][0] else ITERATIONS
    for error_scale, entries in enumerate(new):
        works["window"] = window = islands["archive"]["windows"][0, error_scale]
        known = old[min(error_scale, len(old) - 1)]
        for size in np.flatnonzero(np.isfinite(known["score"])):
            form, cost = known["form"][size].copy(), known["cost"][size]
            loss = refit(works, form, iterations)
            score = misfit.py_func(loss, window["effective_rows"]) + cost
            if score < entries["score"][size]:
                entries[size] = form, loss, cost, score


def _contenders(archive: NDArray[Any]) -> Iterator[Any]:
    """The entries that have a lower loss or score than all smaller ones."""
    for error_scale, entries in enumerate(archive):
        least_loss = least_score = math.inf
        for entry in entries[np.isfinite(entries["score"])]:
            near = entry["score"] < least_score + _NEAR_MISS
            if near or (error_scale == PLAIN and entry["loss"] < least_loss):
                yield entry
            least_loss = min(least_loss, entry["loss"])
            least_score = min(least_score, entry["score"])


class Finisher:
    """Writes out the forms of one problem."""

    def __init__(self, problem: Problem, setup: Setup) -> None:
        self.problem, self.setup = problem, setup
        # Formulas are equal whichever of their numbers are fitted, so the marks are in the key.
        self._simplified = lru_cache(_REMEMBERED)(lambda formula, _: problem.simplified(formula))

    def written(self, form: Form) -> Formula:
        """A form as its shortest formula."""
        formula = self.setup.formula(form)
        return self._simplified(formula, tuple(marks_of(formula)))

    def admits(self, form: Form) -> bool:
        """Whether a form could be delivered as it is."""
        return self.problem.admits(self.written(form))

    def candidates(self, archive: NDArray[Any]) -> list[Formula]:
        """The archive's contenders, but for constants."""
        return [self.written(e["form"]) for e in _contenders(archive) if e["form"]["span"][0] > 2]
