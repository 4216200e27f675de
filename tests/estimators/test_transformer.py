import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import sapwood
from sapwood import SymbolicTransformer

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 3)), columns=["a", "b", "c"])
Y = X["a"] * X["b"] + np.sin(X["c"])
QUICK = SymbolicTransformer(random_state=0, max_evaluations=1, max_size=12, n_jobs=1)


def transformer(**options):
    return SymbolicTransformer(**{"random_state": 0, "max_evaluations": 100_000, **options})


@checks.parametrize_with_checks([QUICK])
def test_scikit_learn_conventions_hold(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_dataframe_column_names_consistency,
        checks.check_set_output_transform,
    ],
)
def test_conventions_for_names_hold(check):
    check("SymbolicTransformer", QUICK)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_features_are_the_laws_terms_and_no_two_are_near_copies(noise):
    y = Y + np.random.default_rng(1).normal(0, noise, 200)
    model = transformer(max_evaluations=1_500_000).fit(X, y)
    assert [set(formula.variables) for formula in model.formulas_[:2]] == [{"a", "b"}, {"c"}]
    features = pd.DataFrame(model.transform(X))
    assert features.shape == (200, 3)
    for method in ("pearson", "spearman"):
        assert np.triu(features.corr(method).abs(), 1).max() <= 0.9
    assert LinearRegression().fit(features, Y).score(features, Y) > 0.999


def test_one_feature_is_the_whole_formula():
    pipeline = make_pipeline(transformer(n_components=1), LinearRegression())
    assert pipeline.fit(X, Y).score(X, Y) == pytest.approx(1)


def test_terms_that_are_alike_make_one_feature_and_none_is_invented():
    y = X["a"] ** 2 + 3 * np.log(X["a"])
    model = transformer().fit(X[["a"]], y)
    assert LinearRegression().fit(model.transform(X[["a"]]), y).coef_ == pytest.approx([1], 0.01)
    assert "Only 1 of 3 features" in model.summary()


def test_labels_give_features_that_separate_them():
    labels = np.where((X["a"] - 2) * (X["b"] - 2) > 0, "same", "other")
    pipeline = make_pipeline(transformer(), LogisticRegression(C=100))
    assert pipeline.fit(X, labels).score(X, labels) > 0.9


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output_gives_a_named_frame(output, kind):
    features = transformer().set_output(transform=output).fit_transform(X, Y)
    assert isinstance(features, kind)
    assert list(features.columns) == ["feature0", "feature1", "feature2"]


def test_it_comes_back_from_a_file(tmp_path):
    model = transformer(n_components=2).fit(X, Y)
    model.save(tmp_path / "model.json")
    loaded = sapwood.load(tmp_path / "model.json")
    assert (loaded.get_params(), loaded.summary()) == (model.get_params(), model.summary())
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="n_components=0"):
        transformer(n_components=0).fit(X, Y)
    with pytest.raises(ValueError, match="one class only"):
        transformer().fit(X, ["same"] * 200)
