"""Templates, groups, guesses and units, together with losses and constraints."""

import numpy as np
import pandas as pd
import pytest

from sapwood import Constraints, Hints, SymbolicRegressor, Terms

RANDOM = np.random.default_rng(5)
X = pd.DataFrame({"x": RANDOM.uniform(1, 3, 150), "t": RANDOM.uniform(0.1, 4, 150)})
x, t = X.to_numpy().T
NOISE, RUNS = 0.01 * RANDOM.normal(size=150), np.arange(150) % 3
DECAYS = np.array([1, 2.5, 4])[RUNS] * np.exp(-0.6 * t)
IS_OUTLIER = np.arange(150) % 25 == 7


def regressor(template=None, guesses=(), **arguments):
    arguments = {"random_state": 0, "n_jobs": 1, "max_evaluations": 10**6} | arguments
    return SymbolicRegressor(prior=Hints(template=template, guesses=guesses), **arguments)


@pytest.mark.parametrize("outlier", [10, 1e9])
@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_robust_loss_sees_groups_through_outliers(loss, outlier):
    model = regressor(loss=loss, max_evaluations=300_000)
    model.fit(X, DECAYS + NOISE + outlier * IS_OUTLIER, groups=RUNS)
    np.testing.assert_allclose(model.predict(X, groups=RUNS), DECAYS, atol=0.02)


@pytest.mark.parametrize(
    "known",
    [
        {"template": "f(x)*exp(-k*t)"},
        {"guesses": "a*x/(b + x)*exp(-k*t)", "algorithm": "gp", "max_evaluations": 1},
    ],
)
def test_a_robust_loss_sees_a_template_or_a_guess_through_outliers(known):
    law = 5 * x / (2 + x) * np.exp(-0.8 * t)
    model = regressor(loss="absolute", **known).fit(X, law + NOISE + 1e5 * IS_OUTLIER)
    np.testing.assert_allclose(model.predict(X), law, atol=0.04)


def test_a_template_whose_best_fit_passes_a_bound_is_brought_within_it():
    y = np.maximum(t - 1, 0)
    model = regressor("a*t + b", constraints=Constraints(bounds=(0, None))).fit(X, y)
    assert 0 <= model.predict(X).min() < 0.05
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize(
    ("template", "y", "groups"), [(None, DECAYS, RUNS), ("a*exp(-f(t)) + g(x)", np.exp(-t), None)]
)
def test_a_required_column_that_is_idle_does_not_cost_the_law(template, y, groups):
    model = regressor(template, constraints=Constraints(required="x"))
    model.fit(X, y + NOISE, groups=groups)
    assert "x" in model.formula_.variables
    assert model.score(X, y, groups=groups) > 0.999


def test_a_template_is_filled_without_constants():
    y = (x * x + x) * t
    model = regressor("f(x)*g(t)", constraints=Constraints(constants=False))
    assert model.fit(X, y + NOISE).score(X, y) == pytest.approx(1)


def test_a_guess_does_not_keep_constraints_from_steering_another_algorithm():
    y, known = x * (2 + 0.3 * np.sin(3 * t)), Constraints(rising="t")
    model = regressor(guesses="x*sin(3*t)", algorithm="gp", constraints=known)
    assert model.set_params(max_evaluations=20_000).fit(X, y).score(X, y) > 0.85


@pytest.mark.parametrize(
    ("template", "y", "units"),
    [
        ("2*pi*sqrt(t/g)", 2 * np.pi * np.sqrt(t / 9.81), [(9.81, "s/m^2")]),
        ("0.5*a*t^2", 4.9 * t**2, [(9.8, "m/s^2")]),
        ("a*t^(1/3)", 3.3 * t ** (1 / 3), [(3.3, "m/s^0.333333")]),
        ("a*(t - 2)", 3 * (t - 2), [(3, "m/s"), (2, "s")]),
        ("exp(-E/(t + 2))*x", np.exp(-3 / (t + 2)) * x, [(3, "s"), (2, "s")]),
        ("A*(t/T)*exp(-t/T)", 2 * t * np.exp(-t / 1.5), [(3, "m"), (1.5, "s"), (1.5, "s")]),
    ],
)
def test_units_go_to_a_templates_constants_and_each_has_one(template, y, units):
    model = regressor(template, max_evaluations=1).fit(X, y, units=["m", "s"], target_unit="m")
    assert model.constant_units_ == [(pytest.approx(value), unit) for value, unit in units]


@pytest.mark.parametrize(
    ("loss", "shift", "unit", "searched"),
    [
        ("quantile:0.9", 0, "m", "quantile"),
        ("quantile:0.9", -2, "m", "absolute"),
        ("relative", 0, "K", "relative"),
        ("relative", 0, "degC", "squared"),
    ],
)
def test_pure_numbers_get_the_loss_only_if_it_means_the_same_there(loss, shift, unit, searched):
    losses = []

    class Spy:
        def search(self, problem):
            losses.append(problem.loss.name)
            return Terms().search(problem)

    model = regressor(algorithm=Spy(), loss=loss, max_evaluations=1)
    model.fit(X.assign(x=x + shift), x * t, units=[unit, ""], target_unit=unit)
    assert losses[0] == searched


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"max_depth": 4}, "template alone breaks"),
        ({"constants": False}, "template alone breaks"),
        ({"nesting": {"exp": "div"}}, "template alone breaks"),
        ({"required": "x"}, "leaves out a required column"),
    ],
)
def test_a_template_that_contradicts_a_constraint_is_refused(constraints, message):
    with pytest.raises(ValueError, match=message):
        regressor("a*exp(f(t)/b) + 1", constraints=Constraints(**constraints)).fit(X, t)


def test_a_required_column_stays_in_an_exact_fit_that_has_no_use_for_it():
    model = regressor("sqrt(f(x, t))", constraints=Constraints(required="x"), max_evaluations=1)
    assert "x" in model.fit(X, np.full(150, 2.0)).formula_.variables
    assert model.predict(X) == pytest.approx(2)
