import json
import math
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import sapwood
from sapwood import Formula, Operator, SymbolicClassifier, SymbolicRegressor
from sapwood.cli.main import main
from sapwood.estimators.constant_words import with_error
from sapwood.estimators.migration import is_simple
from sapwood.fitting.sample import Sample
from sapwood.fitting.uncertainty.estimate import estimate
from sapwood.fitting.uncertainty.slopes import constants_of, values_and_slopes
from sapwood.language.formula import Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter

x = Formula.variable("x")
SLOPE, START = 1.3717, 2.8291


def sample_of(inputs, y, weight=None, **details):
    weight = np.ones(len(y)) if weight is None else weight
    return Sample({Variable("x"): inputs}, y, weight, len(y))._replace(**details)


def line_through(inputs, y, weight=None):
    slope, start = np.polyfit(inputs, y, 1, w=None if weight is None else np.sqrt(weight))
    return Parameter(slope) * x + Parameter(start)


def noisy_line(rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(1, 9, rows)
    return inputs, SLOPE * inputs + START + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize(
    "operator", [*OPERATORS.values(), Operator("mix", 2, lambda a, b: a * a / b)], ids=repr
)
def test_every_operators_slopes_match_its_differences(operator):
    inputs, constants = np.linspace(0.2, 0.9, 7), [0.61, 0.47, 0.83][: operator.arity]

    def built(values):
        return Formula.apply(operator, *(v * x ** (k + 1) for k, v in enumerate(values)))

    places = [k for k, value in enumerate(constants_of(built(constants))) if value in constants]
    slopes = values_and_slopes(built(constants), {Variable("x"): inputs})[1][:, places]
    for slope, step in zip(slopes.T, 1e-6 * np.eye(len(constants)), strict=True):
        above, below = (built((constants + s).tolist())({"x": inputs}) for s in (step, -step))
        assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-8)


def test_a_small_line_has_the_textbook_errors():
    inputs, y = noisy_line(8)
    line, textbook = line_through(inputs, y), stats.linregress(inputs, y)
    slope, start = estimate(line, sample_of(inputs, y)).constants(line)
    assert slope.standard_error == pytest.approx(textbook.stderr, rel=0.1)
    assert start.standard_error == pytest.approx(textbook.intercept_stderr, rel=0.1)
    assert slope.high - slope.value == pytest.approx(2.447 * slope.standard_error, rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "noise"), [(10, "even"), (60, "weighted"), (250, "proportional"), (250, "skewed")]
)
def test_intervals_hold_what_they_claim(rows, noise):
    rng, constants, observations = np.random.default_rng(1), [], []
    for _ in range(250):
        inputs, weight = rng.uniform(1, 30, 2 * rows), None
        truth, errors = SLOPE * inputs + START, rng.normal(size=2 * rows)
        if noise == "weighted":
            weight = rng.uniform(0.1, 3, 2 * rows) ** 2
            errors /= np.sqrt(weight)
        elif noise != "even":
            errors = errors * truth / 20 if noise == "proportional" else errors**2 - 1
        (old, new), (y, unseen) = np.split(inputs, 2), np.split(truth + errors, 2)
        weight, later = (None, None) if weight is None else np.split(weight, 2)
        line = line_through(old, y, weight)
        found = estimate(line, sample_of(old, y, weight))
        pairs = zip(found.constants(line), (SLOPE, START), strict=True)
        constants += [constant.low < true < constant.high for constant, true in pairs]
        low, high = found.interval(line, {Variable("x"): new}, 0.95, True, later).T
        observations += list((low < unseen) & (unseen < high))
    assert 0.92 <= np.mean(constants) <= 0.98
    assert 0.92 <= np.mean(observations) <= 0.98


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(-100, 100), st.integers(-100, 100))
def test_errors_follow_the_units(x_power, y_power):
    def relative_errors(inputs, y, line):
        return [
            c.standard_error / c.value for c in estimate(line, sample_of(inputs, y)).constants(line)
        ]

    inputs, y = noisy_line(30)
    slope, start = constants_of(line := line_through(inputs, y))
    across, up = 10.0**x_power, 10.0**y_power
    scaled = relative_errors(inputs * across, y * up, slope * up / across * x + start * up)
    assert scaled == pytest.approx(relative_errors(inputs, y, line), rel=1e-6)


def test_simple_numbers_are_told_from_fitted_ones():
    assert all(map(is_simple, [0, -2, 1 / 3, 9.81, 1e-34, math.pi, 1 / (4 * math.pi), 0.5**0.5]))
    assert not any(is_simple(random.Random(seed).uniform(-9, 9)) for seed in range(500))


def test_a_snapped_constant_is_not_fitted_but_has_leeway():
    inputs = np.linspace(1, 9, 40)
    y = SLOPE * inputs**1.5 + np.random.default_rng(0).normal(0, 0.3, 40)
    law = Parameter(y @ inputs**1.5 / np.sum(inputs**3)) * x**1.5
    factor, power = estimate(law, sample_of(inputs, y)).constants(law)
    assert (factor.fitted, power.fitted, power.standard_error) == (True, False, None)
    assert factor.standard_error == pytest.approx(0.3 / math.sqrt(np.sum(inputs**3)), rel=0.25)
    assert 1.45 < power.low < 1.5 < power.high < 1.55


def test_a_wrong_snap_does_not_make_the_other_constants_look_sure():
    inputs, y = noisy_line(30)
    free = line_through(inputs, y)
    snapped = Parameter(1.4, snapped=True) * x + Parameter(np.mean(y - 1.4 * inputs))
    (_, best), (slope, start) = (
        estimate(f, sample_of(inputs, y)).constants(f) for f in (free, snapped)
    )
    assert not slope.fitted and slope.low < SLOPE < slope.high
    assert start.standard_error > best.standard_error


def test_a_best_value_that_is_round_by_chance_is_fitted():
    inputs, y = np.arange(1.0, 6), np.array([3.1, 4.9, 7.2, 8.8, 11.0])
    line = Parameter(1.97) * x + Parameter(1.09)
    assert estimate(line, sample_of(inputs, y)).fitted == (True, True)


def test_a_constant_written_twice_is_one_and_a_redundant_one_is_not_determined():
    inputs, y = noisy_line(30)
    slope, start = constants_of(line_through(inputs, y))
    half = Parameter(slope / 2, "half")
    twice = half * x + start - -half * x
    assert len(estimate(twice, sample_of(inputs, y)).constants(twice)) == 2
    redundant = slope / math.e * (Parameter(math.e) * x) + start
    errors = [
        c.standard_error for c in estimate(redundant, sample_of(inputs, y)).constants(redundant)
    ]
    assert list(map(math.isinf, errors)) == [True, True, False]


def test_constants_that_are_not_the_best_get_wider_errors():
    inputs, y = noisy_line(200)
    off = line_through(inputs[:5], y[:5])
    slope, _ = estimate(off, sample_of(inputs, y)).constants(off)
    assert slope.standard_error > abs(slope.value - np.polyfit(inputs, y, 1)[0]) > 0.015


def test_a_sample_stands_for_all_rows():
    inputs, y = noisy_line(40_000)
    line = line_through(inputs, y)
    slope, _ = estimate(line, sample_of(inputs[:2000], y[:2000], total=40_000)).constants(line)
    assert slope.standard_error == pytest.approx(stats.linregress(inputs, y).stderr, rel=0.1)


def test_a_value_is_written_to_its_errors_digits():
    assert with_error(2.00034, 0.0123) == "2.000 +/- 0.012"
    assert with_error(-4012.7, 153) == "-4010 +/- 150"
    assert with_error(6.6743e-11, 1.5e-15) == "6.67430e-11 +/- 1.5e-15"
    assert with_error(-0.97, 1.4) == "-1.0 +/- 1.4"
    assert with_error(-0.0251, 0.0999) == "-0.03 +/- 0.10"
    assert with_error(-0.003, 1.4) == "0.0 +/- 1.4"
    assert with_error(3, 153) == "0 +/- 150"


@pytest.fixture(scope="module")
def model():
    inputs, y = noisy_line(150)
    model = SymbolicRegressor(operators="+ *", max_evaluations=3000, random_state=0)
    return model.fit(pd.DataFrame({"x": inputs}), y)


def test_a_fit_tells_its_errors_and_a_saved_one_keeps_them(model, tmp_path):
    new = pd.DataFrame({"x": [2, 50, np.nan]})
    low, high = model.predict_interval(new).T
    assert high[0] - low[0] == pytest.approx(2 * 1.96 * 0.3, rel=0.15)
    assert (low + high) / 2 == pytest.approx(model.predict(new))
    assert np.diff(model.predict_interval(new, noise=False))[0] < (high - low)[0] / 4
    assert "Standard errors, if the form is right: " in model.summary()
    model.save(tmp_path / "model.json")
    loaded = sapwood.load(tmp_path / "model.json")
    for size in (1, None):
        assert loaded.select(size=size).constants() == model.select(size=size).constants()
        np.testing.assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    with pytest.raises(ValueError, match="level=95 is not valid"):
        model.predict_interval(new, 95)


def test_the_command_prints_intervals(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    (new := pd.DataFrame({"x": [2.0, 5.0]})).to_csv("new.csv", index=False)
    assert main(["predict", "model.json", "new.csv", "--interval", "0.8", "--out", "p.csv"]) == 0
    assert "80% intervals allow for the rival forms" in capsys.readouterr().err
    ends = pd.read_csv("p.csv")[["lower", "upper"]]
    np.testing.assert_allclose(ends, model.predict_interval(new, 0.8))
    assert json.dumps(model._fitted.report()["constants"], allow_nan=False).count("fitted") == 2


def test_a_classifiers_constants_have_errors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 1))
    labels = rng.logistic(size=2000) < 1.37 * X[:, 0] + 0.71
    model = SymbolicClassifier(operators="+ *", max_evaluations=2000, max_size=5, random_state=0)
    widths = [constant.high - constant.low for constant in model.fit(X, labels).constants()]
    assert widths and all(0.1 < width < 0.4 for width in widths)


@pytest.mark.parametrize("understated", [1, 10])
def test_error_bars_are_believed_unless_the_residuals_refute_them(understated):
    inputs, y = noisy_line(20)
    line, sigma = line_through(inputs, y), np.full(20, 0.3 / understated)
    slope, _ = estimate(line, sample_of(inputs, y, sigma=sigma)).constants(line)
    assert slope.standard_error == pytest.approx(0.3 / inputs.std() / math.sqrt(20), rel=0.3)
    reach = (slope.high - slope.value) / slope.standard_error
    assert reach == pytest.approx(1.96 if understated == 1 else 2.101, abs=1e-3)


def test_a_new_rows_error_bar_sets_its_interval(model):
    inputs, y = noisy_line(150)
    barred = SymbolicRegressor(operators="+ *", max_evaluations=3000, random_state=0)
    barred.fit(inputs[:, None], y, sigma=0.3)
    widths = np.diff(barred.predict_interval([[5], [5]], sigma=[1, 4]))[:, 0]
    assert widths == pytest.approx([2 * 1.96, 8 * 1.96], rel=0.01)
    with pytest.raises(ValueError, match="had no error bars"):
        model.predict_interval(pd.DataFrame({"x": [5]}), sigma=1)


def test_a_robust_fits_errors_ignore_outliers():
    inputs, y = noisy_line(300)
    y[::30] += 500
    robust = SymbolicRegressor(
        loss="absolute", operators="+ *", max_evaluations=3000, random_state=0
    )
    robust.fit(inputs[:, None], y)
    assert all(0 < constant.high - constant.low < 0.5 for constant in robust.constants())
    low, high = robust.predict_interval([[5]], 0.8)[0]
    assert low < 5 * SLOPE + START < high < low + 1.5


def test_one_row_gives_no_error_bars():
    with pytest.raises(ValueError, match="no error bars"):
        SymbolicRegressor().fit([[1.0]], [2.3]).constants()
