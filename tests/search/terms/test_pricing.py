"""What a form costs, and how large it is once written out."""

import numpy as np
import pytest

from sapwood.search.terms.pricing.cost import FORBIDDEN
from tests.search.terms.bench import Bench, random_text


def cost(bench, text):
    return bench.cost(bench.form(text))


def texts(seed, count=60):
    random = np.random.default_rng(seed)
    return [text for text in (random_text(random, 3) for _ in range(count)) if "x" in text]


def test_all_columns_cost_the_same():
    bench = Bench()
    for text in texts(0):
        renamed = text.replace("x0", "x3").replace("x1", "x0").replace("x3", "x1")
        assert cost(bench, renamed) == pytest.approx(cost(bench, text))


def test_another_term_or_a_function_around_the_whole_costs_more():
    bench = Bench()
    for text in texts(1):
        plain = cost(bench, text)
        assert 0 < plain < FORBIDDEN
        assert cost(bench, f"{text} + 0.37*cos(x0*x1)") > plain
        assert cost(bench, f"cos({text})") > plain


@pytest.mark.parametrize(
    "rising",
    [
        ["x0", "x0^2", "x0^3", "x0^1.37"],
        ["x0 + x1", "x0 - x1", "x0 - 2.37*x1"],
        ["sin(x0)*exp(x1)", "sin(x0*exp(x1))"],
        ["x0^3/x1^3", "x0^3/x1^2"],
    ],
)
def test_the_plainer_formula_costs_less(rising):
    bench = Bench()
    assert (np.diff([cost(bench, text) for text in rising]) > 0).all()


@pytest.mark.parametrize(
    ("operators", "allowed", "forbidden"),
    [
        ("+ *", "x0^2 + x1", "x0/x1"),
        ("+ * /", "x0/x1^3", "sqrt(x0)"),
        ("* /", "x0*x1", "x0 + x1"),
        ("+ * / sqrt", "x0^1.5", "x0^1.37"),
        ("+ -", "x0 - x1", "x0*x1"),
    ],
)
def test_what_the_operators_cannot_write_is_forbidden(operators, allowed, forbidden):
    bench = Bench(operators=operators)
    assert cost(bench, allowed) < FORBIDDEN <= cost(bench, forbidden)


def test_the_written_size_is_near_that_of_the_simplified_formula():
    bench, errors = Bench(), []
    for text in texts(2):
        form = bench.form(text)
        bench.tidy(form)
        errors.append(bench.size(form) - bench.formula(form).simplify().size)
    assert np.median(errors) == 0
    assert np.mean(np.abs(errors) <= 2) > 0.9
