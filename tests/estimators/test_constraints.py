"""`constraints=`, judged by the benchmark's own walk of each printed formula."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone

from benchmarks.constraints import broken, trial
from sapwood import (
    Constraints,
    Formula,
    Gp,
    Hints,
    Pipe,
    SymbolicClassifier,
    SymbolicRegressor,
    load,
)
from sapwood.estimators.fitting.constraints import last_resorts
from sapwood.fitting.losses import LOGISTIC
from sapwood.fitting.rows import Rows
from sapwood.language.operators import DEFAULT_OPERATORS
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.problem import Problem

X = np.random.default_rng(0).uniform(1, 3, (100, 3))
A, B, C = X.T
NOISE = np.random.default_rng(1).normal(size=100)
ALGORITHMS = ["terms", Pipe(islands=1), Gp(islands=1), "boap"]


def fit(y, constraints, X=X, algorithm="terms", **arguments):
    budget = 500_000 if algorithm == "terms" else 8000
    arguments = {"random_state": 0, "n_jobs": 1, "max_evaluations": budget} | arguments
    return SymbolicRegressor(algorithm=algorithm, constraints=constraints, **arguments).fit(X, y)


def assert_obeyed(model, X=X):
    for entry in model.front_:
        assert not broken(entry.formula, model.constraints, X, model.max_size), entry.formula


@pytest.mark.parametrize(
    ("text", "constraints"),
    [
        ("x0 + x1 + x2", Constraints(max_depth=2)),
        ("sin(x0)", Constraints(costs={"sin": 5}, max_cost=5)),
        ("sin(1 + cos(x0))", Constraints(nesting={"sin": "cos"})),
        ("x0", Constraints(required="x1")),
        ("x0", Constraints(forbidden="x0")),
        ("2*x0", Constraints(constants=False)),
        ("x0*x1", Constraints(bounds=(None, 8.5))),
        ("x0*(5.8 - x0)", Constraints(rising="x0")),
    ],
)
def test_the_judge_sees_each_kind_of_breach(text, constraints):
    assert broken(Formula.parse(text), constraints, X, 64)


@pytest.mark.parametrize("seed", range(40))
def test_no_formula_of_a_random_fit_breaks_a_random_constraint(seed):
    assert trial(seed)["Constraints broken"] == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_without_constants_a_law_is_found_and_none_appears(algorithm):
    model = fit(A * A + A, Constraints(constants=False), X[:, :1], algorithm, operators="+ - * /")
    assert not any(isinstance(node, float) for e in model.front_ for node in e.formula.nodes)
    np.testing.assert_allclose(model.predict(X[:, :1]), A * A + A)


@pytest.mark.parametrize("algorithm", ALGORITHMS[:3])
@pytest.mark.parametrize(
    ("y", "constraints", "r2"),
    [
        (2 * A + np.sin(4 * A), Constraints(rising="x0"), 0.8),
        (A * B, Constraints(bounds=(2, 7)), 0.8),
        (np.sin(np.cos(A)), Constraints(nesting={o: ["sin", "cos"] for o in ("sin", "cos")}), 0.99),
        (np.sin(A * B / 2), Constraints(costs={"sin": 70, "cos": 70}), 0.7),
        (A * B / C + 2, Constraints(max_depth=3), 0.8),
        (A * B + 0.1 * NOISE, Constraints(required="x2"), 0.98),
    ],
)
def test_where_the_best_formula_is_barred_a_good_one_is_found(algorithm, y, constraints, r2):
    model = fit(y, constraints, algorithm=algorithm)
    assert_obeyed(model)
    assert model.score(X, y) > (r2 if algorithm == "terms" else 0.4)


def test_a_law_that_obeys_is_still_found_exactly():
    given = Constraints(rising=["x0", "x1"], falling="x2", bounds=(0, None), max_depth=5)
    model = fit(3 * A * B / (2 + C), given, max_evaluations=2_000_000)
    assert model.stop_reason_ == "solved" and model.formula_.size == 9


def test_a_product_is_regrouped_to_fit_a_depth():
    assert fit(2.5 * A * B / C, Constraints(max_depth=3)).score(X, 2.5 * A * B / C) > 1 - 1e-12


@pytest.mark.parametrize(("y", "depth"), [(A**-2, 2), (A**-1.7 + B, 3), (A + B - C + 2.5, 3)])
def test_a_law_that_just_fits_a_depth_is_found(y, depth):
    assert fit(y, Constraints(max_depth=depth)).score(X, y) > 1 - 1e-12


def test_a_line_for_rare_counts_stays_above_zero():
    x, counts = np.random.default_rng(0).uniform(-3, 3, (2000, 1)), 1.0 * (np.arange(2000) < 3)
    given = Constraints(required="x0", rising="x0")
    model = fit(counts, given, x, loss="poisson", max_evaluations=2000)
    assert_obeyed(model, x)
    assert model.predict(x).min() > 0


def test_a_guess_that_breaks_a_constraint_does_not_end_the_search():
    model = fit(A * B, Constraints(bounds=(2, 7)), prior=Hints(guesses=["x0*x1"]))
    assert_obeyed(model)
    assert model.score(X, A * B) > 0.8


def test_snapping_does_not_cross_a_bound():
    y = 0.999 * A + 0.05 * NOISE
    assert str(fit(y, None).formula_) == "x0"
    model = fit(y, Constraints(bounds=(None, 0.999 * A.max())))
    assert_obeyed(model)
    assert model.score(X, y) > 0.98


def test_simplifying_does_not_bring_in_a_barred_nesting_or_drop_a_required_column():
    model = fit(A * B + A * C, Constraints(nesting={"*": ["+"]}, required="x2"))
    assert_obeyed(model)
    assert model.score(X, A * B + A * C) == pytest.approx(1, abs=1e-12)
    assert_obeyed(fit(np.full(100, 7.0), Constraints(required=["x0", "x1"])))


def test_constraints_outlast_the_refit_on_a_large_table():
    many = np.random.default_rng(0).uniform(1, 3, (17_000, 3))
    model = fit(many[:, 0] * many[:, 1], Constraints(bounds=(2, 7)), many, max_evaluations=1)
    assert_obeyed(model, many)
    assert len(model.front_) > 1


def test_a_warm_start_on_wider_rows_proves_everything_again():
    model = fit(A * B, Constraints(bounds=(0, 9)), warm_start=True)
    assert_obeyed(model.fit(1.2 * X, 1.44 * A * B), 1.2 * X)


def test_columns_are_known_by_name_categories_and_gaps_included():
    frame = pd.DataFrame(
        {"dose": np.where(B > 2.8, np.nan, A), "leak": A, "lab": np.where(C > 2, "a", "b")}
    )
    model = fit(A, Constraints(required="lab", forbidden="leak", rising="dose"), frame)
    assert all(
        "lab" in e.formula.variables and "leak" not in e.formula.variables for e in model.front_
    )
    assert (model.predict(frame.assign(dose=frame["dose"] + 0.01)) >= model.predict(frame)).all()
    with pytest.raises(ValueError, match="categories or dates"):
        fit(A, Constraints(rising="lab"), frame)


def test_a_classifiers_probability_follows_a_direction():
    labels = np.sin(4 * A) + 2 * A + 0.3 * NOISE > 4
    model = SymbolicClassifier(constraints=Constraints(rising="x0"), random_state=0, n_jobs=1)
    model.set_params(max_evaluations=100_000).fit(X, labels)
    assert_obeyed(model)
    assert model.score(X, labels) > 0.65


def test_the_last_resort_for_a_required_column_leaves_a_rare_class_rare():
    rows = Rows(X[:, :1], 1.0 * (NOISE > 1.2), np.ones(len(X)))
    given = ResolvedConstraints(required=(("x0",),), ranges={"x0": (1, 3)})
    problem = Problem(rows, ("x0",), DEFAULT_OPERATORS, 30, loss=LOGISTIC, constraints=given)
    line = last_resorts(problem)[-1]
    assert line.variables == ("x0",)
    np.testing.assert_allclose(expit(line(rows.X)), rows.y.mean(), atol=0.01)


def test_constraints_are_saved_and_cloned_and_threads_change_nothing(tmp_path):
    given = Constraints(costs={"^": 3}, nesting={"exp": {"log": 1}}, bounds=(0, None), rising="x0")
    model = fit(A * B + NOISE, given)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").constraints == given
    assert clone(model).set_params(n_jobs=2).fit(X, A * B + NOISE).front_ == model.front_


@pytest.mark.parametrize(
    ("given", "arguments", "message"),
    [
        ({"required": "x0", "forbidden": "x0"}, {}, "both required and forbidden"),
        ({"rising": "x0", "falling": "x0"}, {}, "both rising and falling"),
        ({"bounds": (2, 1)}, {}, "below the high one"),
        ({"bounds": 3}, {}, r"\(low, high\)"),
        ({"bounds": (100, None)}, {}, "outside the bounds"),
        ({"forbidden": ["x0", "x1", "x2"]}, {}, "every usable column"),
        ({"required": ["x0", "x1", "x2"]}, {"max_size": 4}, "max_size of 5"),
        ({"required": ["x0", "x1", "x2"], "max_depth": 2}, {}, "max_depth of 3"),
        ({"required": ["x0", "x1"], "costs": {"+": 99}}, {"operators": "+"}, "max_cost of 101"),
        ({"required": ["x0", "x1"]}, {"operators": "sin"}, "no operator can join"),
        ({"rising": "time"}, {}, "'time', which is not among the inputs"),
        ({"required": [0]}, {}, "columns by name"),
        ({"costs": {"sine": 2}}, {}, "'sine', which is unknown"),
        ({"costs": {"sin": -1}}, {}, "at least 0"),
        ({"nesting": {"sin": {"cos": 0.5}}}, {}, "how deep"),
        ({"max_depth": 0}, {}, "at least 1"),
        ("rising", {}, "Constraints"),
    ],
)
def test_contradictions_and_mistakes_are_refused_before_the_search(given, arguments, message):
    class Never:
        def search(self, problem):
            raise AssertionError("The search began.")

    with pytest.raises(ValueError, match=message):
        fit(A, given, algorithm=Never(), **arguments)
