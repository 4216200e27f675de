"""A saved model or a pickle holds no cell that predicting does not need."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood import Forecaster, Hints, SymbolicClassifier, SymbolicRegressor

RANDOM = np.random.default_rng(0)
ROWS = 90
FRAME = pd.DataFrame(
    {
        "dose": RANDOM.uniform(1, 3, ROWS),
        "site": RANDOM.choice(["north", "south"], ROWS),
        "email": [f"secret{row}@example.org" for row in range(ROWS)],
        "illness": RANDOM.choice(["secret `a`", 'secret "b"', "secret c"], ROWS),
        "salary": np.where(np.arange(ROWS) % 9, 77777 + RANDOM.random(ROWS), np.nan),
        "born": np.datetime64("1961-07-04") + np.arange(ROWS),
    }
)
Y = 2 * FRAME["dose"] + 3 * (FRAME["site"] == "north")
SECRETS = (b"secret", b"77777.", b"1961-07-04")


def copies(model, tmp_path):
    """Check both kinds of copy, and return what they open as."""
    model.save(tmp_path / "model.json")
    saved, pickled = (tmp_path / "model.json").read_bytes(), pickle.dumps(model)
    tested = "".join(str(entry.formula) for entry in model.front_).encode()
    unneeded = [secret for secret in SECRETS if secret not in tested]
    assert unneeded and not [s for s in unneeded if s in saved or s in pickled]
    return sapwood.load(tmp_path / "model.json"), pickle.loads(pickled)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "pipe", "max_evaluations": 500, "max_size": 3},
        {"algorithm": "boap", "max_evaluations": 500, "max_size": 3},
        {"prior": Hints(template="k*dose + f(site)"), "max_evaluations": 50_000},
    ],
    ids=["terms", "pipe", "boap", "template"],
)
def test_unused_and_left_out_columns_leave_no_cell_behind(options, tmp_path):
    model = SymbolicRegressor(random_state=0, n_jobs=1, **options).fit(FRAME, Y)
    for copy in copies(model, tmp_path):
        assert copy.summary() == model.summary()
        for size in (entry.size for entry in model.front_):
            expected = model.select(size=size).predict(FRAME)
            np.testing.assert_array_equal(copy.select(size=size).predict(FRAME), expected)
        model.select()


def test_a_redacted_distribution_still_starts_a_fit(tmp_path):
    model = SymbolicRegressor(random_state=0, n_jobs=1).fit(FRAME, Y)
    prior = copies(model, tmp_path)[0].distribution_
    assert SymbolicRegressor(prior=prior, random_state=0).fit(FRAME, Y).score(FRAME, Y) > 0.999


def test_a_classifier_and_a_forecaster_leave_none_either(tmp_path):
    quick = {"random_state": 0, "n_jobs": 1, "max_evaluations": 20_000, "max_size": 7}
    classifier = SymbolicClassifier(**quick).fit(FRAME, FRAME["dose"] > 2)
    for copy in copies(classifier, tmp_path):
        np.testing.assert_array_equal(copy.predict(FRAME), classifier.predict(FRAME))
    X = FRAME[["dose", "illness"]]
    forecaster = Forecaster(**quick).fit(2 * FRAME["dose"], X)
    for copy in copies(forecaster, tmp_path):
        np.testing.assert_array_equal(copy.forecast(3, X[:3]), forecaster.forecast(3, X[:3]))


def test_a_forecaster_keeps_a_regressors_last_value_only_if_a_formula_reads_it(tmp_path):
    X = FRAME[["dose"]].assign(salary=77777 + FRAME["dose"].to_numpy()[::-1] % 1)
    forecaster = Forecaster(random_state=0, n_jobs=1, max_evaluations=5_000, max_size=3)
    forecaster.fit(2 * np.roll(X["dose"], 1), X)
    assert "dose_lag1" in str(forecaster.formula_)
    for copy in copies(forecaster, tmp_path):
        np.testing.assert_array_equal(copy.forecast(3, X[:3]), forecaster.forecast(3, X[:3]))


def test_a_template_keeps_only_the_columns_that_it_names(tmp_path):
    X = FRAME.rename(columns={"dose": "velocity", "illness": "city", "site": "site [m]"})
    hints = Hints(template="k*velocity + f(site)")
    model = SymbolicRegressor(prior=hints, random_state=0, n_jobs=1, max_evaluations=2_000)
    model.fit(X, 2 * X["velocity"])
    for copy in copies(model, tmp_path):
        assert copy.parts_ == model.parts_
