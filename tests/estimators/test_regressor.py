import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sapwood import Formula, SymbolicClassifier, SymbolicRegressor
from sapwood.search.algorithms import ALGORITHMS

X = np.random.default_rng(0).uniform(1, 3, (100, 2))
Y = X[:, 0] / X[:, 1]
NOISY = 3 * X[:, 0] + np.sin(3 * X[:, 1]) + np.random.default_rng(1).normal(0, 0.05, 100)


def quick(**options):
    return SymbolicRegressor(**{"random_state": 0, "max_evaluations": 2_000, **options})


@parametrize_with_checks([quick(n_jobs=1, max_size=20)])
def test_scikit_learn_conventions_hold(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(MaxAbsScaler(), quick())
    grid = GridSearchCV(pipeline, {"symbolicregressor__max_size": [1, 9]}, cv=2).fit(X, Y)
    assert grid.best_params_ == {"symbolicregressor__max_size": 9}
    assert grid.score(X, Y) > 0.999


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_its_names_to_the_formula(library):
    frame = library.DataFrame({"distance": X[:, 0], "time": X[:, 1], "speed": Y})
    inputs = frame[["distance", "time"]]
    model = SymbolicRegressor(random_state=0).fit(inputs, frame["speed"])
    assert model.formula_ == Formula.parse("distance/time")
    assert "speed = distance/time" in model.summary()
    assert list(model.feature_names_in_) == ["distance", "time"]
    np.testing.assert_array_equal(model.predict(inputs), Y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["time", "distance"]])
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_seed_gives_one_front_on_any_number_of_threads(algorithm):
    one, two, four = (
        quick(algorithm=algorithm, max_evaluations=30_000, n_jobs=n).fit(X, NOISY)
        for n in (1, 2, 4)
    )
    assert len(one.front_) > 1
    assert one.front_ == two.front_ == four.front_


def test_an_unseeded_timed_fit_can_be_replayed():
    timed = SymbolicRegressor(max_time=0.3).fit(X, NOISY)
    replay = SymbolicRegressor(max_evaluations=timed.n_evaluations_, random_state=timed.seed_)
    assert timed.stop_reason_ == "time"
    assert replay.fit(X, NOISY).front_ == timed.front_
    assert replay.n_evaluations_ == timed.n_evaluations_ == timed.history_[-1].evaluations


def test_a_random_state_object_seeds_the_fit():
    first, second = (quick(random_state=np.random.RandomState(3)).fit(X, NOISY) for _ in range(2))
    assert (first.seed_, first.front_) == (second.seed_, second.front_)


def test_select_changes_what_predicts_and_can_go_back():
    model = quick().fit(X, NOISY)
    chosen = model.formula_
    smallest = model.front_[0]
    assert model.select(size=smallest.size).formula_ == smallest.formula != chosen
    np.testing.assert_array_equal(model.predict(X), smallest.formula(X))
    assert model.test_loss_ == smallest.test_loss
    assert pickle.loads(pickle.dumps(model)).formula_ == smallest.formula
    with pytest.raises(ValueError, match="no formula of size 999"):
        model.select(size=999)
    assert model.select().formula_ == chosen


def test_weights_decide_which_rows_the_formula_follows():
    y = np.where(np.arange(100) % 2, 2, 5) * X[:, 0]
    model = quick(max_size=3).fit(X, y, sample_weight=np.where(np.arange(100) % 2, 1e6, 1))
    np.testing.assert_allclose(model.predict(X), 2 * X[:, 0], rtol=1e-4)


def test_a_prior_changes_the_search():
    teacher = quick(max_evaluations=100_000).fit(X, NOISY)
    plain, primed = (quick(prior=p).fit(X, NOISY) for p in (None, teacher.distribution_))
    assert primed.distribution_.to_dict() != plain.distribution_.to_dict()


def test_it_is_silent_unless_verbose(capsys):
    quick().fit(X, Y)
    assert capsys.readouterr() == ("", "")
    model = quick(verbose=1).fit(X, Y)
    out, err = capsys.readouterr()
    assert not out
    assert err.endswith(model.summary() + "\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_size": 0}, "max_size=0 is not valid"),
        ({"max_time": float("nan")}, "max_time=nan"),
        ({"max_time": "3"}, "max_time='3'"),
        ({"max_evaluations": 0.5}, "max_evaluations=0.5"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"random_state": -1}, "random_state=-1"),
        ({"prior": "terms"}, "prior='terms'.*distribution_"),
        ({"algorithm": "pysr"}, "'pysr'.*terms, pipe, boap, gp"),
        ({"algorithm": 3}, "algorithm=3"),
        ({"operators": "+ sine"}, "Unknown operator 'sine'"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(X, Y)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, 2.0, np.inf], "'odd' has an infinity in row 2"),
        (["1.5", "2.5", "about 3"], "'odd' holds numbers, but row 2 has 'about 3'"),
        (["2020-01-01", "soon", "2020-01-03"], "'odd' holds dates, but row 1 has 'soon'"),
    ],
)
def test_a_bad_column_is_named(library, values, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(library.DataFrame({"fine": [1.0, 2.0, 3.0], "odd": values}), [1, 2, 3])


@pytest.mark.parametrize(
    ("y", "weight", "message"),
    [
        (["a", "b"], None, "target 'y' must be numeric"),
        ([np.nan, np.nan], None, "no usable rows: the target 'y' is empty"),
        ([1, np.inf], None, "'y' has an infinity in row 1"),
        ([1, 2], [1, -1], "sample_weight is -1.0 in row 1"),
        ([1, 2], [0, 0], "zero in every row"),
    ],
)
def test_a_bad_target_or_weight_is_named(y, weight, message):
    with pytest.raises(ValueError, match=message):
        quick().fit([[1], [2]], y, weight)


def test_a_fit_that_fails_changes_nothing():
    model, bad = quick(), np.full((100, 5), np.inf)
    with pytest.raises(ValueError, match="x0"):
        model.fit(bad, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict(X)
    with pytest.raises(ValueError, match="x0"):
        model.fit(bad, Y)
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(("kind", "y"), [(SymbolicRegressor, Y), (SymbolicClassifier, Y > 1)])
def test_metadata_routing_gives_groups_to_the_splitter_and_on_request_to_the_fit(kind, y):
    def fitted(model):
        groups = {"groups": np.arange(100) % 10}
        run = cross_validate(model, X, y, cv=GroupKFold(2), params=groups, return_estimator=True)
        return run["estimator"][0]

    with sklearn.config_context(enable_metadata_routing=True):
        model = kind(random_state=0, max_evaluations=2_000)
        assert "held-out groups" not in fitted(model).summary()
        model.set_params(cv="groups").set_fit_request(groups=True)
        assert "held-out groups" in fitted(model).summary()
