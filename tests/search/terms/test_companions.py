"""Shapes and planted formulas, on tables and under constraints that do not suit them."""

from dataclasses import replace

import numpy as np
import pytest

from sapwood import Formula, Terms
from sapwood.fitting.rows import Rows
from sapwood.language.constants import all_fitted
from sapwood.language.operators import resolve_operators
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.problem import Problem
from sapwood.search.shapes.growth import Growth
from sapwood.search.terms.companions import Companions

COLUMNS = ("a", "b", "c")
X = np.random.default_rng(0).uniform(1, 3, (60, 3))
NOISE = 1 + 0.02 * np.random.default_rng(1).normal(size=60)


def parsed(text):
    return all_fitted(Formula.parse(text, columns=COLUMNS))


def problem_of(X, y):
    rows = Rows(X, y, np.ones(len(y)))
    return Problem(rows, COLUMNS, resolve_operators(None), 40, thresholds=True)


@pytest.mark.parametrize("scales", [np.c_[X[:, 0] > 1.3, np.ones((60, 2))], [1e200, 1e-200, 1]])
def test_shapes_are_placed_though_a_ratio_of_columns_is_infinite(scales):
    leader, table = parsed("2.1*c*exp(-0.7*a/b) + 0.3"), X * scales
    companions = Companions(problem_of(table, leader(table) * NOISE))
    assert companions.reshaped(leader) != leader
    growth = companions.grower.step(Growth(), leader)
    assert growth.formulas
    assert all(np.isfinite(f.with_columns(COLUMNS)(table)).all() for f in growth.formulas)


def test_a_planted_formula_that_breaks_a_constraint_displaces_nothing():
    problem = problem_of(X, (X[:, 0] + 3 * X[:, 1]) * NOISE)
    needs_c = ResolvedConstraints(required=(("c",),))
    allowed, barred = parsed("1.1*a + 1.2*c"), parsed("1.1*a + 1.2*b")
    search = Terms().search(replace(problem, constraints=needs_c, guesses=(allowed,)))
    before = search.start(0)
    assert np.isfinite(before.archive["score"]).any()
    after = search._with_planted(before, barred)
    assert np.array_equal(after.archive["score"], before.archive["score"])
