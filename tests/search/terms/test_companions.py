"""Shapes, reshaping and planted formulas beside the climbs."""

from dataclasses import replace

import numpy as np
import pytest

from sapwood import Formula, SymbolicRegressor, Terms
from sapwood.fitting.rows import Rows
from sapwood.language.constants import all_fitted, free_constants
from sapwood.language.operators import resolve_operators
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.problem import Problem
from sapwood.search.shapes.growth import Growth
from sapwood.search.terms.companions import Companions
from sapwood.search.terms.translation import to_form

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


@pytest.mark.parametrize(
    ("law", "imitation"),
    [
        ("1.7*a*log(b) + 0.6*c", "170*a*b^0.01 - 170*a + 0.6*c"),
        ("1.7*a*exp(-((b - 2.1)/0.7)^2) + 0.6*c", "1.7*a*sin(0.75*b)^7 + 0.6*c"),
    ],
)
def test_reshaping_replaces_the_imitation_of_a_shape(law, imitation):
    law = parsed(law)
    companions = Companions(problem_of(X, law(X) + (NOISE - 1) / 4))
    found = companions.reshaped(parsed(imitation)).with_columns(COLUMNS)
    farther = X * [1, 3, 1]
    assert found(farther) == pytest.approx(law(farther), rel=0.03)
    assert companions.reshaped(found) is None


def test_a_reshaping_that_is_due_survives_a_change_of_rows():
    problem = replace(problem_of(X, X[:, 0] * NOISE), guesses=(parsed("1.1*a"),))
    search = Terms().search(problem)
    due = search.adopt(search.start(0)._replace(effort=1e9, progress_at=9e8))
    assert due.next.reshaping
    assert search.adopt(due).next.reshaping


def test_a_run_with_reshaping_is_the_same_on_two_threads_and_resumed(tmp_path):
    random = np.random.default_rng(0)
    table = random.uniform(0.5, 5, (200, 3))
    law = parsed("a*exp(-((b - 2.5)/0.8)^2) + 2*log(c)")
    y = law(table) + random.normal(0, 0.03, 200)

    def fit(evaluations, **settings):
        model = SymbolicRegressor(random_state=0, max_evaluations=evaluations, **settings)
        return model.fit(table, y)

    whole = fit(900_000, n_jobs=1)
    for evaluations in (400_000, 700_000, 900_000):
        resumed = fit(evaluations, n_jobs=2, checkpoint=tmp_path / "run")
    assert resumed.front_ == whole.front_
    assert whole.predict(table) == pytest.approx(law(table), abs=0.02)


def test_a_form_is_written_alike_whatever_was_written_before():
    finisher = Terms().search(problem_of(X, X[:, 0] * NOISE)).finisher
    form = to_form(parsed("2*a*b"), COLUMNS, ())
    assert free_constants(finisher.written(form))
    form["free"] = False
    assert not free_constants(finisher.written(form))
