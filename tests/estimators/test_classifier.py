import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.utils.estimator_checks import parametrize_with_checks

import sapwood
from sapwood import SymbolicClassifier
from sapwood.cli.main import main
from sapwood.estimators.tallies import tally

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(1, 3, (400, 2)), columns=["a", "b"])
CHANCE = expit(3 * (X.a * X.b - 5))
TWO = pd.Series(np.where(RANDOM.uniform(size=400) < CHANCE, "yes", "no"), name="answer")
THREE = pd.Series(np.select([X.a < 1.6, X.b < 2], ["left", "low"], "high"), name="place")


def quick(**options):
    defaults = {"random_state": 0, "max_evaluations": 5_000, "n_jobs": 1}
    return SymbolicClassifier(**defaults | options)


@parametrize_with_checks([quick(max_evaluations=1_000)])
def test_scikit_learn_conventions_hold(estimator, check):
    check(estimator)


def test_probabilities_are_the_true_ones():
    model = quick().fit(X, TWO)
    assert np.abs(model.predict_proba(X)[:, 1] - CHANCE).mean() < 0.03
    assert model.predict_proba(X)[:, 1] == pytest.approx(expit(model.formulas_[0](X)))


@pytest.mark.parametrize("algorithm", ["terms", "pipe", "boap", "gp"])
def test_every_algorithm_tells_three_classes_apart(algorithm):
    model = quick(algorithm=algorithm, max_size=25).fit(X, THREE)
    assert model.score(X, THREE) > 0.88
    assert [formula.size <= 25 for formula in model.formulas_] == [True] * 3


@pytest.mark.parametrize(
    "labels",
    [(False, True), (-7, 3), (0.5, 1.5), (1, "other"), (date(2020, 1, 1), date(2021, 1, 1))],
)
def test_labels_come_back_as_they_went_in(labels):
    y = pd.Series([labels[int(a > 2)] for a in X.a])
    assert quick().fit(X, y).predict(X[:20]).tolist() == y[:20].tolist()


def test_rows_without_a_label_are_dropped_and_text_columns_are_read():
    colour = np.resize(["red", "green", "blue"], 90)
    y = pd.Series(colour == "red", dtype="boolean").mask(np.arange(90) < 4)
    model = quick().fit(pd.DataFrame({"colour": colour}), y)
    assert 'colour == "red"' in str(model.formula_)
    assert "Dropped 4 of 90" in model.notes_[0]


def test_class_weights_shift_the_odds_by_their_ratio():
    plain, weighted = (quick(class_weight=w).fit(X, TWO) for w in (None, {"yes": 5}))
    unsure = abs(CHANCE - 0.5) < 0.3
    shift = weighted.decision_function(X) - plain.decision_function(X)
    assert shift[unsure].mean() == pytest.approx(np.log(5), abs=0.5)
    balanced = quick(class_weight="balanced", max_size=1).fit(X[["a"]] * 100, TWO)
    assert balanced.predict_proba(X[["a"]] * 100) == pytest.approx(0.5, abs=0.01)


def test_the_threshold_can_change_after_the_fit_and_is_saved(tmp_path):
    model = quick(class_weight={"no": 2}).fit(X, TWO).set_params(threshold=0.1)
    expected = np.where(model.predict_proba(X)[:, 1] >= 0.1, "yes", "no")
    assert (model.predict(X) == expected).all()
    assert "did not measure" in model.summary()
    model.save(tmp_path / "model.json")
    loaded = sapwood.load(tmp_path / "model.json")
    assert (loaded.predict(X) == expected).all()
    assert (loaded.threshold, loaded.class_weight) == (0.1, {"no": 2, "yes": 1})


def test_a_model_of_the_first_format_still_opens():
    model = sapwood.load(Path(__file__).parents[1] / "released/models/classifier_v1.json")
    assert model.score(X, THREE) > 0.9


@pytest.mark.parametrize("y", [TWO, THREE])
def test_the_export_gives_the_probabilities(y):
    model, code = quick().fit(X, y), {}
    for name, expected in list(zip(model.classes_, model.predict_proba(X).T, strict=True))[1:]:
        exec(model.export("python", only=name), code)
        assert code["formula"](X.to_numpy()) == pytest.approx(expected, rel=1e-9)


def test_a_row_where_the_formula_is_undefined_gets_the_overall_share(caplog):
    model = quick(operators="+ - * log").fit(
        np.exp(4 * X[["a"]]), X.a + RANDOM.normal(0, 0.2, 400) > 2
    )
    assert "log" in str(model.formula_)
    assert model.predict_proba(pd.DataFrame({"a": [-1.0]})) == pytest.approx(0.5, abs=0.1)
    assert "undefined on 1 of the rows" in caplog.text


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["same"] * 400, {}, "only one class, 'same'"),
        (X.a, {}, "'a' is continuous"),
        (np.arange(400), {}, "400 classes, and the limit is 100"),
        (THREE, {"threshold": 0.3}, "there are 3"),
        (TWO, {"threshold": 30}, "threshold=30"),
        (TWO, {"class_weight": {"Yes": 2}}, "names 'Yes'"),
        (TWO, {"class_weight": {"yes": -2}}, "above 0"),
        (TWO, {"class_weight": "equal"}, "balanced"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(X, y)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.floats(0.1, 9)), min_size=1))
def test_tallies_agree_with_scikit_learn(rows):
    actual, predicted, weight = map(np.array, zip(*rows, strict=True))
    counted = tally(actual, predicted, weight, 3)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        actual, predicted, labels=range(3), sample_weight=weight, zero_division=np.nan
    )
    assert np.array(counted.precision, float) == pytest.approx(precision, nan_ok=True)
    assert np.array(counted.recall, float) == pytest.approx(recall, nan_ok=True)
    assert counted.balanced_accuracy == pytest.approx(np.nanmean(recall))


@pytest.mark.parametrize("options", [[], ["--size", "5", "--balanced"]])
def test_the_command_reports_what_its_saved_model_predicts(options, tmp_path, capsys):
    data, model = str(tmp_path / "data.csv"), str(tmp_path / "model.json")
    X.assign(place=THREE).to_csv(data, index=False)
    arguments = ["--target", "place", "--seed", "0", "--evaluations", "5000", "--json"]
    assert main(["fit", data, *arguments, "--out", model, *options]) == 0
    report = json.loads(capsys.readouterr().out)
    assert main(["predict", model, data, "--out", str(tmp_path / "out.csv")]) == 0
    predicted = pd.read_csv(tmp_path / "out.csv")
    assert list(predicted) == ["prediction", "p(high)", "p(left)", "p(low)"]
    expected = metrics.balanced_accuracy_score(THREE, predicted.prediction)
    assert report["balanced_accuracy"] == pytest.approx(expected)
    assert set(report["test_precision"]) == set(report["test_recall"]) == set(THREE)


def test_probabilities_stay_right_at_extreme_log_odds():
    X = np.arange(30.0)[:, None]
    model = SymbolicClassifier(max_evaluations=1, random_state=0).fit(X, X[:, 0] // 10)
    odds = np.array([[0.3, -2, 5], [-900, -901, -903], [800, 900, -800], [-1e308] * 3])
    logs = -np.logaddexp(0, -odds)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    expected = shares / shares.sum(axis=1, keepdims=True)
    assert model._fitted.probabilities(odds) == pytest.approx(expected, rel=1e-12)
