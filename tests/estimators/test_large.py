import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import sapwood
from sapwood import Formula, SymbolicClassifier, SymbolicRegressor
from sapwood.estimators.fitting import large
from sapwood.estimators.fitting.large import Refit
from sapwood.estimators.inputs import read_examples
from sapwood.estimators.table import make_table
from sapwood.fitting.all_rows import AllRows
from sapwood.fitting.noise_growth import NoiseGrowth
from sapwood.language.operators import resolve_operators
from sapwood.language.parameters import Parameter
from sapwood.run import sampling
from sapwood.search.problem import Problem

ROWS = 40_000
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (ROWS, 3))
NOISE = RNG.normal(0, 0.1, ROWS)
Y = 1.37 * X[:, 0] * X[:, 1] + NOISE
RARE = np.arange(ROWS) >= ROWS - 200  # 0.5%, and all at the end
FLAGGED = np.column_stack([X, RARE])


def regressor(**arguments):
    defaults = {"random_state": 0, "n_jobs": 1, "max_evaluations": 100_000}
    return SymbolicRegressor(**defaults | arguments)


def constants(formula):
    return [node for node in formula.nodes if isinstance(node, float)]


def refitted(formula, y, growth=None):
    all_rows, names = AllRows(X, y, np.ones(ROWS)), ("x0", "x1", "x2")
    problem = Problem(all_rows.gather(np.arange(2000)), names, resolve_operators(None), 64)
    return Refit(problem, all_rows, last_step=True)(formula, growth)[0]


@pytest.mark.parametrize("algorithm", ["terms", sapwood.Gp(islands=1, population_size=200)])
def test_every_loss_is_of_all_rows_that_count(algorithm):
    weight, y = RNG.choice([0, 1, 3.0], ROWS), np.where(np.arange(ROWS) % 50, Y, np.nan)
    model = regressor(algorithm=algorithm, max_evaluations=2000).fit(X, y, weight)
    weight[np.isnan(y)] = 0
    assert len(model.front_) > 1
    for entry in model.front_:
        loss = np.average((entry.formula(X) - Y) ** 2, weights=weight)
        assert entry.loss == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_constants_are_those_of_least_squares_on_all_rows(dtype):
    table = X.astype(dtype)
    product = table[:, 0].astype(float) * table[:, 1]
    best = product @ Y / (product @ product)
    assert constants(regressor().fit(table, Y).formula_) == [pytest.approx(best, rel=1e-9)]


def test_a_simple_number_stays_unless_all_rows_refute_it():
    cube, half_cube = X[:, 0] ** 3, Parameter(0.5, snapped=True) * Formula.parse("x0^3")
    assert constants(refitted(half_cube, 0.5 * cube + NOISE)) == [0.5, 3]
    refuted = refitted(half_cube, 0.502 * cube + NOISE)
    assert constants(refuted) == [pytest.approx(0.502, abs=4e-4), 3]


@pytest.mark.parametrize("start", [1.366, 1.374])
def test_a_simple_number_stays_under_growing_noise(start):
    decay = Formula.apply("exp", Parameter(2.0, snapped=True) * Formula.variable("x0"))
    y = 1.37 * np.exp(2 * X[:, 0]) * (1 + NOISE / 2)
    found = refitted(Parameter(start) * decay, y, NoiseGrowth(1.0, 10.0))
    assert constants(found) == [pytest.approx(1.37, abs=1e-3), 2]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_term_that_only_the_small_targets_show_stays(seed):
    random = np.random.default_rng(seed)
    table = random.uniform(0, 5, (ROWS, 2))
    y = (1.37 * np.exp(2 * table[:, 0]) + 0.71) * random.normal(1, 0.05, ROWS)
    model = regressor(max_evaluations=30_000).fit(table, y)
    assert model.predict([[0, 0]]) == pytest.approx(1.37 + 0.71, rel=0.01)


def test_inner_constants_converge_and_equal_ones_stay_equal():
    y = np.sin(1.234567891 * X[:, 0]) + 1.234567891 * X[:, 1]
    k, x0, x1 = Parameter(1.2351234567, "k"), *map(Formula.variable, ["x0", "x1"])
    first, second = constants(refitted(Formula.apply("sin", k * x0) + k * x1, y))
    assert first == second == pytest.approx(1.234567891, rel=1e-9)


def test_a_regime_in_one_row_of_200_is_found():
    clean = X[:, 0] * X[:, 1] + RARE * X[:, 2] ** 2
    model = regressor(max_evaluations=1_000_000).fit(FLAGGED, clean + NOISE)
    assert np.abs(model.predict(FLAGGED) - clean)[RARE].mean() < 0.03


@pytest.mark.parametrize(("operators", "sign"), [("+ * >", 1), ("+ * <", -1), (None, -1)])
def test_a_regime_beyond_a_threshold_is_found(operators, sign):
    clean = X[:, 0] * X[:, 1] - 4 * (sign * (X[:, 2] - 2) > 0.99)
    model = regressor(operators=operators, max_evaluations=1_200_000).fit(X, clean + NOISE)
    assert np.sum(np.abs(model.predict(X) - clean) > 0.1) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_fit_of_the_sample_does_not_end_the_search(seed):
    flagged = np.column_stack([X, np.arange(ROWS) < 2])
    y = X[:, 0] * X[:, 1] + 5 * flagged[:, 3]
    model = regressor(max_evaluations=None, random_state=seed).fit(flagged, y)
    assert model.stop_reason_ == "solved"
    np.testing.assert_allclose(model.predict(flagged), y, rtol=1e-9)


@pytest.mark.parametrize("algorithm", ["terms", sapwood.Pipe(islands=1)])
def test_a_run_resumes_across_a_change_of_sample(algorithm, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling.Sampled, "start", early_review(sampling.Sampled.start))
    y = Y + 50 * RARE * NOISE
    model = regressor(
        algorithm=algorithm, loss="squared", max_evaluations=1, checkpoint=tmp_path / "run"
    )
    budget = 3 * model.fit(X, y).n_evaluations_
    assert model._fitted.settings.trails[0].snapshot.state.sample.missed
    unbroken = clone(model).set_params(checkpoint=None, max_evaluations=budget, n_jobs=2)
    assert model.set_params(max_evaluations=budget).fit(X, y).front_ == unbroken.fit(X, y).front_


def early_review(start):
    return lambda search, seed: start(search, seed)._replace(next_review=1)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([1, 2, 8]), st.lists(st.integers(1, 2000), max_size=3))
def test_a_sample_stands_for_each_part_of_the_table_in_proportion(growth, counts):
    order = np.random.default_rng(0).permutation(ROWS)[:-5000]
    missed = tuple(np.sort(order[k::3][:count]) for k, count in enumerate(counts))
    source = sampling.Source(AllRows(X, Y, np.ones(ROWS)), order)
    positions, shares = sampling._draw(sampling.Sample(growth, missed), source)
    assert len(set(positions) & set(order)) == len(positions) == growth * sampling.FIRST_ROWS
    for part in (*missed, order):
        assert shares[np.isin(positions, part)].sum() == pytest.approx(len(part))


def test_outliers_are_named_wherever_they_stand():
    y = Y.copy()
    y[[7, 39_000]] += 5, 9
    assert regressor().fit(X, y).outliers_ == [39_000, 7]


def test_a_formula_that_is_undefined_on_one_far_row_is_not_delivered():
    table = X.copy()
    table[-1, 0] = -1
    model = regressor().fit(table, np.log(X[:, 0]) + NOISE / 10)
    assert all(np.isfinite(entry.formula(table)).all() for entry in model.front_)


def test_a_classifier_reports_the_log_loss_of_all_rows():
    labels = RNG.uniform(size=ROWS) < 1 / (1 + np.exp(4 - 1.1 * X[:, 0] * X[:, 1]))
    model = SymbolicClassifier(random_state=0, n_jobs=1, max_evaluations=3000).fit(X, labels)
    chances = model.predict_proba(X)[np.arange(ROWS), labels.astype(int)]
    [loss] = [entry.loss for entry in model.front_ if entry.formula == model.formula_]
    assert loss == pytest.approx(-np.log(chances).mean(), rel=1e-9)


def test_arrays_and_frames_of_floats_are_not_copied():
    frame = pd.DataFrame(X, columns=list("abc"))
    for given_table in (X, X.astype(np.float32), frame):
        table = make_table(read_examples(given_table, Y))
        assert np.shares_memory(table.X, np.asarray(given_table))
        assert np.array_equal(table.X, given_table)
    shuffled = frame[["b", "a", "c"]]
    assert np.array_equal(make_table(read_examples(shuffled, Y)).X, shuffled)


@pytest.mark.parametrize(
    ("units", "target_unit", "y"),
    [
        (["mile", "h"], "m/s", X[:, 0] / X[:, 1] * 1609.344 / 3600),
        (["lb", "ft/s^2"], "N", X[:, 0] * X[:, 1] * 0.45359237 * 0.3048),
    ],
)
def test_a_conversion_between_units_stays_exact(units, target_unit, y):
    model = regressor().fit(X[:, :2], y + NOISE / 100, units=units, target_unit=target_unit)
    np.testing.assert_allclose(model.predict(X[:, :2]), y, rtol=1e-13)


def test_a_short_search_takes_less_finishing_and_still_has_the_losses_of_all_rows(monkeypatch):
    monkeypatch.setattr(large, "_MOST_WORK", 10.0 * ROWS)
    model = regressor(max_evaluations=30_000).fit(X, Y)
    assert [entry.size for entry in model.front_] == [1, model.formula_.size]
    for entry in model.front_:
        assert entry.loss == pytest.approx(np.mean((entry.formula(X) - Y) ** 2), rel=1e-9)
