"""The one Jacobian and the one solver."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from sapwood import Formula
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.model import Model
from sapwood.fitting.multistart import MOST_SWEEPS, best_values
from sapwood.fitting.rows import Rows
from sapwood.fitting.solver import FULL, ROUGH, solve
from sapwood.language.nodes import Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter

SMOOTH = [o for o in OPERATORS.values() if o.name not in ("if", "lt", "gt")]
X = np.linspace(0.5, 4, 60)


def model_of(text, limits=None, **values):
    named = {Variable(name): Parameter(value, name) for name, value in values.items()}
    return Model(Formula.parse(text).replaced(named), limits)


def batch_of(model, y, x=X):
    return model.batch(Rows(x[:, None], y, np.ones(len(y))), ["x"])[0]


@pytest.mark.parametrize("operator", SMOOTH, ids=lambda operator: operator.name)
def test_slopes_match_differences(operator):
    arguments = ([Parameter(value), Variable("x"), OPERATORS["mul"]] for value in (0.21, 0.13))
    nodes = [node for each in list(arguments)[: operator.arity] for node in each]
    model = Model(Formula([*nodes, operator]))
    batch = batch_of(model, X)
    slopes = model.tape.values_and_slopes(batch.data, model.values, batch.edges)[1:]
    for slope, step in zip(slopes, 1e-6 * np.eye(operator.arity), strict=True):
        change = model(batch, model.values + step) - model(batch, model.values - step)
        np.testing.assert_allclose(slope, change / 2e-6, rtol=1e-5, atol=1e-6)


def test_a_name_that_stands_twice_is_one_constant():
    model = model_of("k*x + sin(k*x)", k=1.2)
    batch = batch_of(model, 1.3 * X + np.sin(1.3 * X))
    assert solve(model, [batch], SQUARED, model.values, FULL).values.tolist() == [
        [pytest.approx(1.3)]
    ]


@pytest.mark.parametrize("seed", range(10))
def test_it_reaches_the_minimum_that_scipy_does_whatever_the_blocks(seed):
    random = np.random.default_rng(seed)
    a, k, c = random.uniform(0.5, 2, 3)
    y = a * np.exp(-k * X) + c + random.normal(0, 0.01, len(X))
    best = least_squares(lambda p: p[0] * np.exp(-p[1] * X) + p[2] - y, [a, k, c], xtol=1e-14)
    model = model_of("a*exp(-k*x) + c", a=1, k=1, c=0)
    for cuts in ([], [7, 31]):
        blocks = [
            batch_of(model, *each)
            for each in zip(np.split(y, cuts), np.split(X, cuts), strict=True)
        ]
        found = solve(model, blocks, SQUARED, model.values, FULL)
        np.testing.assert_allclose(found.values[0], best.x, rtol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_fit_is_never_worse_than_its_start(seed):
    random = np.random.default_rng(seed)
    model = model_of("a*sin(k*x)/(x + c)", **dict(zip("akc", random.normal(0, 3, 3), strict=True)))
    batch = batch_of(model, random.normal(size=len(X)))
    before = np.square(model(batch, model.values) - batch.y).sum()
    assert solve(model, [batch], SQUARED, model.values, ROUGH).losses[0] <= before


def test_a_constant_stops_at_its_limit_and_the_others_make_up_for_it():
    model = model_of("a*x + b", {"a": (0, 1)}, a=0.5, b=0)
    found = solve(model, [batch_of(model, 2 * X)], SQUARED, model.values, FULL)
    np.testing.assert_allclose(found.values[0], [1, X.mean()], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_starts_come_from_the_scale_of_the_data(scale):
    x = scale * np.linspace(500, 600, 150)
    y = 7 * np.exp(-(((x - 571 * scale) / (2 * scale)) ** 2)) + 1
    model = model_of("a*exp(-((x - c)/w)^2) + b", a=1, c=1, w=1, b=1)
    values = best_values(model, batch_of(model, y, x), SQUARED, range(4), 0, MOST_SWEEPS)
    np.testing.assert_allclose(abs(values[0]), [7, 571 * scale, 2 * scale, 1], rtol=1e-5)
