"""The exports to PyTorch and JAX, run for real. Each is skipped without its package."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sapwood import Forecaster, Formula, Hints, SymbolicClassifier, SymbolicRegressor
from sapwood.fitting.front import Entry
from sapwood.language.operators import OPERATORS, Operator
from sapwood.language.parameters import Parameter

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RANDOM.uniform(0.1, 0.9, 60),
        "b": RANDOM.uniform(0.1, 0.9, 60),
        "kind": RANDOM.choice(["u", "v'\n"], 60),
        "seen": pd.date_range("2020-01-01", periods=60),
    }
)
NEW = TABLE[:9].copy()
NEW.loc[6, "b"], NEW.loc[7, "kind"], NEW.loc[8, "seen"] = np.nan, "other", None
# These names are hard: a keyword, and a method of every PyTorch module.
VALUES = {"lambda": 0.37, "to": -0.37, "k": 1.3}


class Torch:
    name = "torch"

    def __init__(self, source):
        self.torch, self.code = pytest.importorskip("torch"), {}
        exec(source, self.code)
        self.module = self.code["Formula"]()

    def __call__(self, X):
        return self.module(X).detach().numpy()

    def gradients(self, X, weights):
        (self.module(X) * self.torch.tensor(weights)).sum().backward()
        return {n.rstrip("_"): p.grad.numpy() for n, p in self.module.named_parameters()}

    def in_float32(self, X):
        return self.module.float()(self.code["inputs"](X).float()).detach().numpy()


class Jax:
    name = "jax"

    def __init__(self, source):
        self.jax, self.code = pytest.importorskip("jax"), {}
        self.jax.config.update("jax_enable_x64", True)
        exec(source, self.code)
        self.formula, self.constants = self.jax.jit(self.code["formula"]), self.code["CONSTANTS"]

    def __call__(self, X):
        return np.asarray(self.code["formula"](self.constants, X))

    def gradients(self, X, weights):
        X = self.code["inputs"](X)
        return self.jax.grad(lambda c: (self.formula(c, X) * weights).sum())(self.constants)

    def in_float32(self, X):
        arguments = self.constants, self.code["inputs"](X)
        return np.asarray(self.formula(*self.jax.tree.map(np.float32, arguments)))


@pytest.fixture(params=[Torch, Jax])
def exported(request):
    return lambda model, **options: request.param(model.export(request.param.name, **options))


def quick(kind, **options):
    return kind(max_evaluations=1, random_state=0, **options)


def with_laws(model, texts, values=VALUES, operators=()):
    """The fitted model with formulas of our own, in which `values` names the fitted constants."""
    fitted, results = model._fitted, []
    marked = {Formula.variable(name).root: Parameter(v, name) for name, v in values.items()}
    for result, text in zip(fitted.results, texts, strict=True):
        formula = Formula.parse(text, operators).replaced(marked, fitted.encoding.columns)
        sizes = dict.fromkeys(["chosen_size", "selected_size"], formula.size)
        front = [Entry(formula, formula.size, 1.0)]
        results.append(replace(result, front=front, sample=None, uncertainties={}, **sizes))
    errors = {"errors": fitted.errors[:1]} if isinstance(model, Forecaster) else {}
    return model._adopt(replace(fitted, results=tuple(results), **errors))


def agree(module, X, predict, values=VALUES):
    """Hold the values to `predict`, and the gradients to its central differences."""
    expected = predict(values)
    np.testing.assert_allclose(module(X), expected, rtol=1e-9, atol=1e-12)
    weights = np.random.default_rng(0).normal(size=expected.shape)
    gradients = module.gradients(X, weights)
    assert gradients.keys() == values.keys()
    for name, value in values.items():
        up, down = (predict(values | {name: value + step}) for step in (1e-6, -1e-6))
        slope = (weights * (up - down)).sum() / 2e-6
        assert float(gradients[name]) == pytest.approx(slope, rel=1e-5, abs=1e-7), name
    assert module.in_float32(X).dtype == np.float32


@pytest.fixture(scope="module")
def regressor():
    return quick(SymbolicRegressor).fit(TABLE, TABLE.a)


def test_a_regressor_agrees_on_labels_dates_and_empty_cells(exported, regressor):
    law = 'k*a^lambda + exp(to*b) + lambda*(kind == "u") + 0.37*weekday(seen)/k'
    module = exported(with_laws(regressor, [law]))
    agree(module, NEW, lambda values: with_laws(regressor, [law], values).predict(NEW))


def test_every_operator_agrees_on_columns_parameters_and_plain_numbers(exported, regressor):
    arguments = [("k*a/2", "b", "to"), ("lambda", "0.5", "a"), ("0.5", "lambda*b", "2")]
    calls = [
        Formula.apply(operator, *map(Formula.parse, each[: operator.arity]))
        for operator in OPERATORS.values()
        for each in arguments
        if operator.name not in ("gamma", "j0", "j1")
    ]
    law = " + ".join(f"sin({call})" for call in calls) + " + pdiv(k, k*(a > 9)) + rlog(k*(a > 9))"
    module = exported(with_laws(regressor, [law]))
    agree(module, NEW, lambda values: with_laws(regressor, [law], values).predict(NEW))


@pytest.mark.parametrize(("name", "to"), [("gamma", "torch"), ("j0", "torch"), ("j1", "jax")])
def test_a_function_that_a_library_cannot_differentiate_is_refused(regressor, name, to):
    with pytest.raises(ValueError, match=f"{to} export has no {name} function"):
        with_laws(regressor, [f"k*{name}(a)"]).export(to)


def test_a_classifier_gives_its_probabilities_even_where_they_are_tiny(exported):
    model = quick(SymbolicClassifier).fit(TABLE, TABLE.a > 0.5)
    law = ["k*log(a) + lambda*b + to - 900*(a > 0.7)"]
    module = exported(with_laws(model, law))
    agree(module, NEW, lambda values: with_laws(model, law, values).predict_proba(NEW)[:, 1])
    with pytest.raises(ValueError, match="predicted class"):
        exported(model, only="prediction")


def test_a_forecaster_gives_one_step_with_its_season(exported):
    series = (20 + np.sin(np.arange(60.0) * 2.3)) * np.resize([1.2, 0.7, 1.0, 1.1], 60)
    model = quick(Forecaster, lags=2, season=4, trend="level").fit(series)
    known = pd.DataFrame({"step": range(60), **{f"lag{k}": np.roll(series, k) for k in (1, 2)}})
    law = ["k + 18.7 + lambda*lag1 + to*lag2"]
    module = exported(with_laws(model, law))
    agree(module, known[2:], lambda values: with_laws(model, law, values).one_step(series)[2:])


def test_a_matrix_of_numbers_goes_in_as_it_is_and_a_narrow_one_is_refused(exported):
    X = TABLE[["a", "b"]].to_numpy()
    twice = Operator("twice", 1, lambda x: 2 * x, forms={"python": "np.add({0}, {0})"})
    model = quick(SymbolicRegressor).fit(X, X)
    module = exported(with_laws(model, ["twice(k*x1)", "7"], operators=[twice]))
    matrix = module.code["inputs"](X)
    assert list(module.code["CONSTANTS"]) == ["y0_k"]
    for given in (X, matrix):
        np.testing.assert_allclose(module(given), np.c_[2.6 * X[:, 1], [7] * 60])
    with pytest.raises(ValueError, match="2 columns"):
        module(matrix[:, :1])


def test_a_real_fit_is_at_its_optimum_and_has_a_vector_for_its_groups(exported):
    X, noise = TABLE[["a", "kind"]], np.random.default_rng(1).normal(0, 0.01, 60)
    y = np.where(X.kind == "u", 1.73, 4.19) * np.exp(-1.37 * X.a) + noise
    model = SymbolicRegressor(
        prior=Hints(template="A*exp(r*a)"), max_evaluations=5000, random_state=0
    )
    module = exported(model.fit(X, y, groups="kind"))
    np.testing.assert_allclose(module(X), model.predict(X), rtol=1e-9)
    gradients = module.gradients(X, model.predict(X) - y.to_numpy())
    assert {name: np.shape(each) for name, each in gradients.items()} == {"A": (2,), "r": ()}
    assert float(module.code["CONSTANTS"]["r"]) == {c.name: c.value for c in model.constants()}["r"]
    assert max(np.abs(each).max() for each in gradients.values()) < 1e-4
