"""Several targets in one fit."""

import ctypes
import shutil
import signal
import subprocess

import duckdb
import numpy as np
import pandas as pd
import pytest

from sapwood import Formula, SymbolicRegressor

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (100, 2)), columns=["a", "b"])
Y = pd.DataFrame({"ratio": X["a"] / X["b"], 'a "sum"': X["a"] + np.sin(X["b"])})
NOISY = Y + np.random.default_rng(1).normal(0, 0.05, Y.shape)


@pytest.fixture
def model():
    return SymbolicRegressor(random_state=0, n_jobs=1).fit(X, Y)


def test_each_target_gets_the_formula_of_a_fit_of_its_own():
    options = {"random_state": 0, "max_evaluations": 20_000}
    gaps = NOISY.mask(np.arange(200).reshape(100, 2) % 7 == 0)
    both = SymbolicRegressor(**options).fit(X, gaps)
    alone = [SymbolicRegressor(**options).fit(X, gaps[name]) for name in Y]
    assert both.front_ == [each.front_ for each in alone]
    assert both.formulas_ == both.formula_ == [each.formula_ for each in alone]
    np.testing.assert_array_equal(both.predict(X).T, [each.predict(X) for each in alone])


def test_a_timed_fit_can_be_replayed():
    timed = SymbolicRegressor(max_time=0.3).fit(X, NOISY)
    replay = SymbolicRegressor(max_evaluations=timed.n_evaluations_, random_state=timed.seed_)
    assert replay.fit(X, NOISY).front_ == timed.front_
    with pytest.raises(ValueError, match="one for each of the 1 searches"):
        replay.fit(X, NOISY["ratio"])


def test_after_ctrl_c_the_other_targets_get_one_round():
    signals = [signal.SIGINT]
    model = SymbolicRegressor(random_state=0, max_time=600)
    model.fit(X, NOISY, progress=lambda _: signals and signal.raise_signal(signals.pop()))
    assert model.stop_reason_ == ["interrupted"] * 2
    assert model.score(X, NOISY) > 0.5


def test_select_takes_one_target_or_a_limit_for_all(model):
    assert [f.size for f in model.formulas_] == [3, 4]
    assert [f.size for f in model.select(size=1, target="ratio").formulas_] == [1, 4]
    assert model.select(size=3).formulas_[0].size == 3 >= model.formulas_[1].size
    assert [f.size for f in model.select().formulas_] == [3, 4]
    with pytest.raises(ValueError, match="no formula for 'rate'"):
        model.select(size=1, target="rate")


def test_one_export_holds_all_targets(model):
    namespace = {}
    exec(model.export("python"), namespace)
    np.testing.assert_allclose(namespace["formula"](X), Y)
    pd.testing.assert_frame_equal(duckdb.from_df(X).select(model.export("sql")).df(), Y)
    assert model.export("excel", fill=False).split("\t") == [f.to_excel() for f in model.formulas_]
    assert model.export("text").startswith('ratio = a/b\n`a "sum"` = ')
    assert Formula.parse(model.export("text", only="ratio")) == model.formulas_[0]
    with pytest.raises(ValueError, match="no output 'rate'"):
        model.export("c", only="rate")


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_the_c_export_fills_an_array(model, tmp_path):
    command = ["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "f.so"]
    subprocess.run([*command, "-lm"], input=model.export("c").encode(), check=True)
    out = (ctypes.c_double * 2)()
    ctypes.CDLL(tmp_path / "f.so").formulas((ctypes.c_double * 2)(*X.iloc[0]), out)
    assert list(out) == pytest.approx(list(Y.iloc[0]))
