"""Tidying keeps a form's values. Pruning keeps what the data need, and nothing else."""

import numpy as np
import pytest

from sapwood import Formula
from sapwood.kernels.forms.nodes import CALL, COLUMN, NODE, PRODUCT, SUM
from tests.search.terms.bench import COLUMNS, Bench, X, random_text


def untidy_form(bench, random):
    """A random form as moves leave them: with needless brackets, twins, constants and zeros."""
    calls = [bench.setup.table.symbol(name) for name in ("exp", "sin", "cos")]

    def over(kind, symbol, value, children):
        inside = [node for child in children for node in child]
        return [(kind, symbol, 1 + len(inside), value), *inside]

    def total(depth, exponent=1.0):
        terms = [product(depth) for _ in range(random.integers(1, 3))]
        return over(SUM, 0, exponent, terms + terms[: random.random() < 0.2])

    def product(depth):
        factors = [factor(depth) for _ in range(random.integers(3))]
        return over(PRODUCT, 0, random.choice([1, 0.3, -0.6, 0, 2.5]), factors)

    def factor(depth):
        kind, exponent = random.choice([COLUMN, SUM, CALL]), random.choice([1.0, 1.0, 2.0, 0.0])
        if depth == 0 or kind == COLUMN:
            return [(COLUMN, random.integers(2), 1, random.choice([1, -1, 0.5, 0]))]
        if kind == SUM:
            return total(depth - 1, exponent)
        return over(CALL, random.choice(calls), exponent, [total(depth - 1)])

    while not 4 < len(nodes := total(2)) < 90:
        pass
    form = np.zeros(128, NODE)
    for field, values in zip(
        ("kind", "symbol", "span", "value"), zip(*nodes, strict=True), strict=True
    ):
        form[field][: len(nodes)] = values
    form["odd"], form["free"] = abs(form["value"]) == 1, form["kind"] == PRODUCT
    return form


@pytest.mark.parametrize("step", [Bench.tidy, Bench.normalise])
def test_a_rewrite_keeps_the_values(step):
    bench, random, shortened = Bench(), np.random.default_rng(0), 0
    for _ in range(200):
        form = untidy_form(bench, random)
        span, before = form["span"][0], bench.formula(form)(X)
        step(bench, form)
        shortened += form["span"][0] < span
        np.testing.assert_allclose(bench.formula(form)(X), before, rtol=1e-7, atol=1e-7)
    assert shortened > 100


def test_tidying_never_lengthens_and_leaves_nothing_to_tidy():
    bench, random = Bench(), np.random.default_rng(1)
    for _ in range(200):
        form = untidy_form(bench, random)
        span = form["span"][0]
        bench.tidy(form)
        once = bench.formula(form)
        assert form["span"][0] <= span
        bench.tidy(form)
        assert bench.formula(form) == once


def test_relaxing_keeps_the_values():
    bench, random = Bench(), np.random.default_rng(2)
    for _ in range(50):
        form = bench.form(random_text(random, 3))
        before, free = bench.formula(form)(X), form["free"].sum()
        bench.relax(form)
        assert form["free"].sum() > free
        np.testing.assert_allclose(bench.formula(form)(X), before, rtol=1e-12)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("seed", range(10))
def test_pruning_rounds_exponents_and_drops_idle_columns(seed, noise):
    random = np.random.default_rng(seed)
    exponents = random.permutation([0, *random.choice([-2, -1, -0.5, 0.5, 1, 2], 2)])
    y = 1.7 * np.prod(X**exponents, axis=1)
    bench = Bench(y + noise * y.std() * random.normal(size=len(y)))
    start = zip(COLUMNS, exponents + random.uniform(-0.2, 0.2, 3), strict=True)
    form = bench.form("2.1*" + "*".join(f"{name}^({power})" for name, power in start))
    bench.refine(form)
    factors = form[2 : form["span"][0]]
    assert not factors["free"].any()
    assert dict(factors[["symbol", "value"]].tolist()) == {
        k: e for k, e in enumerate(exponents) if e
    }


@pytest.mark.parametrize("seed", range(10))
def test_pruning_drops_the_terms_that_the_noise_hides(seed):
    random = np.random.default_rng(seed)
    terms = random.permutation(["x0*x1", "x2^2", "sin(3*x0)", "1/x1", "exp(x2)*x0"])
    y = Formula.parse(f"2.3*{terms[0]} - 1.9*{terms[1]}").with_columns(COLUMNS)(X)
    bench = Bench(y + 0.01 * random.normal(size=len(y)))
    form = bench.form(" + ".join(f"0.7*{term}" for term in terms[:4]))
    bench.refine(form)
    assert form["span"][0] == bench.form(f"2*{terms[0]} + 2*{terms[1]}")["span"][0]
    np.testing.assert_allclose(bench.formula(form)(X), y, atol=0.02)


def test_pruning_keeps_an_exponent_and_a_small_term_that_the_data_show():
    bench = Bench(X[:, 0] ** 1.37 + 1e-5 * X[:, 1])
    form = bench.form("1.1*x0^1.3 + 0.1*x1")
    assert bench.refine(form) < 1e-22
    assert form["value"][1:4] == pytest.approx([1, 1.37, 1e-5])


@pytest.mark.parametrize("law", ["1.7*x0^2*exp(-0.6*x0)", "1.7*x0^2"])
def test_pruning_keeps_an_exponential_only_if_the_data_show_it(law):
    bench = Bench(Formula.parse(law).with_columns(COLUMNS)(X))
    form = bench.form("1.1*x0^1.3*exp(-0.02*x0)")
    assert bench.refine(form) < 1e-20
    assert form["span"][0] == bench.form(law)["span"][0]
