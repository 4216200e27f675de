"""Counts and amounts, the max loss and `tolerance=`."""

import ctypes
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from sapwood import Constraints, Hints, SymbolicRegressor, load
from sapwood.cli.main import main
from sapwood.fitting.scaled import resolve_loss
from sapwood.language.export.float32 import in_float32

RANDOM = np.random.default_rng(0)
POLICIES = pd.DataFrame({"years": RANDOM.uniform(0.1, 3, 800), "power": RANDOM.normal(size=800)})
RATE = POLICIES.years * np.exp(0.6 * POLICIES.power - 0.7)
CLAIMS = RANDOM.poisson(RATE)
COSTS = RANDOM.gamma(3 * CLAIMS + 1e-9, 10) * (CLAIMS > 0)
GRID = np.linspace(0, 1.5, 200)[:, None]
SINE = np.sin(GRID[:, 0])


def quick(**options):
    return SymbolicRegressor(
        **{"random_state": 0, "n_jobs": 1, "max_evaluations": 60_000} | options
    )


@settings(deadline=None)
@given(st.floats(1.05, 1.95), st.sampled_from([0.0, 0.3, 1.0, 40.0]), st.floats(1e-3, 1e3))
def test_the_deviances_are_those_of_scikit_learn(power, y, fitted):
    for name, power_, target in ((f"tweedie:{power}", power, y), ("gamma", 2, y + 1)):
        [found] = resolve_loss(name).of_rows(np.array([fitted]), np.array([target]))
        expected = mean_tweedie_deviance([target], [fitted], power=power_)
        assert found == pytest.approx(expected, rel=1e-8, abs=1e-10)


@pytest.mark.parametrize(
    ("loss", "power", "y"),
    [("poisson", 1, CLAIMS), ("tweedie", 1.5, COSTS), ("gamma", 2, RANDOM.gamma(4, RATE))],
)
def test_a_log_link_with_an_exposure_gives_the_generalised_linear_model(loss, power, y, tmp_path):
    model, years = quick(loss=loss, exposure="years").fit(POLICIES, y), POLICIES.years
    linear = TweedieRegressor(power=power, alpha=0, link="log", tol=1e-8)
    linear.fit(POLICIES[["power"]], y / years, sample_weight=years ** (2 - power))
    expected = years * linear.predict(POLICIES[["power"]])
    assert np.median(abs(model.predict(POLICIES) / expected - 1)) < 0.03
    model.save(tmp_path / "model.json")
    for each in (model, load(tmp_path / "model.json")):
        assert each.parts_["f(...)"].variables == ("power",)
        assert each.predict_interval(POLICIES, 0.999).min() >= 0


def test_intervals_keep_to_the_bounds():
    y = np.clip(GRID[:, 0] / 1.5 + 0.2 * np.random.default_rng(1).normal(size=200), 0, 1)
    ends = quick(constraints=Constraints(bounds=(0, 1))).fit(GRID, y).predict_interval(GRID)
    assert (ends.min(), ends.max()) == (0, 1)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_the_max_loss_gives_the_best_uniform_approximation(rows):
    x = np.linspace(0, 1.5, rows)[:, None]
    y, hints = np.exp(x[:, 0]), Hints(template="a + b*x0 + c*x0^2")
    model = quick(loss="max", prior=hints).fit(x, y)
    powers, ones = np.vander(GRID[:, 0], 3), np.ones((200, 1))
    sides, ends = np.block([[powers, -ones], [-powers, -ones]]), np.exp(GRID[:, 0])
    least = linprog([0, 0, 0, 1], sides, np.append(ends, -ends), bounds=(None, None)).fun
    assert abs(model.predict(x) - y).max() == pytest.approx(model.front_[-1].loss)
    assert model.front_[-1].loss == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize(
    ("loss", "error"), [("max", lambda e: abs(e).max()), ("auto", lambda e: np.mean(e**2) ** 0.5)]
)
def test_a_tolerance_selects_the_shortest_formula_within_it(loss, error):
    model = quick(loss=loss, tolerance=0.01, operators="+ - *").fit(GRID, SINE)
    within = [e.size for e in model.front_ if error(e.formula(GRID) - SINE) <= 0.01]
    assert model.formula_.size == within[0] < within[-1]
    assert "it is within the tolerance of 0.01" in model.summary()
    assert "asked for" not in model.summary()
    assert model.rivals_[0].formula == model.formula_
    assert model.select(size=within[-1]).select().formula_.size == within[0]


def test_a_rough_formula_within_a_tolerance_is_no_law():
    y = np.exp(GRID[:, 0]) + np.random.default_rng(0).normal(0, 0.02, 200)
    model = quick(tolerance=0.21, operators="+ - *").fit(GRID, y)
    assert model.front_[-1].loss < 0.001
    assert np.mean((model.predict(GRID) - y) ** 2) > 0.01
    assert "A fair description" in model.summary()


def test_the_command_says_so_if_nothing_is_within_the_tolerance(tmp_path, capsys):
    POLICIES.assign(claims=CLAIMS).to_csv(tmp_path / "a.csv", index=False)
    flags = "--target claims --loss poisson --exposure years --tolerance 0.01 --evaluations 9000"
    assert main(["fit", str(tmp_path / "a.csv"), *flags.split(), "--seed", "0", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["formula"].startswith("years*exp(")
    assert report["within_tolerance"] is False
    assert any(note.startswith("No formula was found within") for note in report["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 0}, "an error above 0"),
        ({"link": "logit"}, "identity or log"),
        ({"exposure": "days"}, "'days' is not a column"),
        ({"exposure": "power"}, "is 0 or less"),
        ({"link": "log", "prior": Hints(template="a*power")}, "write them into it"),
        ({"loss": "gamma"}, "choose the tweedie loss"),
        ({"loss": "tweedie:2"}, "between 1 and 2"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(POLICIES, CLAIMS)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_the_float32_export_takes_no_step_in_double(tmp_path):
    name = "double 1.5 sin(x)"
    hints = Hints(template=f"a*sin(b*`{name}`) + 1e-5*sqrt(abs(`{name}`)) + (`{name}` > 1)")
    X = pd.DataFrame({name: GRID[:, 0]})
    model = quick(prior=hints).fit(X, 2.7 * SINE + (GRID[:, 0] > 1))
    source = model.export("c32")
    flags = "-std=c99 -Werror -Wdouble-promotion -Wfloat-conversion -shared -fPIC -xc - -lm -o"
    subprocess.run(["gcc", *flags.split(), tmp_path / "f.so"], input=source.encode(), check=True)
    formula = ctypes.CDLL(str(tmp_path / "f.so")).formula
    formula.restype = ctypes.c_float
    found = [formula((ctypes.c_float * 1)(x)) for x in GRID[:, 0]]
    assert found == pytest.approx(model.predict(X), abs=2e-6)
    assert name in source
    with pytest.raises(ValueError, match="beyond the range of float32"):
        in_float32("return 6.6e-42 * x[0];")


def test_a_log_link_refuses_a_target_that_is_mostly_negative():
    with pytest.raises(ValueError, match="the mean of 'y' is below 0"):
        quick(link="log").fit(POLICIES, CLAIMS - 5)
