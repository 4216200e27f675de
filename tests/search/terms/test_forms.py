"""Forms against formulas: the same values, through translation and fitting."""

import numpy as np
import pytest

from sapwood import Formula
from sapwood.fitting.rows import Rows
from sapwood.kernels.forms.workspace import BLOCK, PLAIN, RELATIVE, Window, Workspace
from sapwood.kernels.interpreter import aligned
from sapwood.language.operators import OPERATORS
from sapwood.search.terms.finishing import ITERATIONS, refit
from sapwood.search.terms.table import Table
from sapwood.search.terms.targets import describe_windows
from sapwood.search.terms.translation import to_form, to_formula

COLUMNS = ("x0", "x1")
CALLS = [OPERATORS[name] for name in ("exp", "log", "sin", "atan")]
X = np.random.default_rng(0).uniform(1, 3, (BLOCK + 37, 2))


def form_of(text):
    return to_form(Formula.parse(text), COLUMNS, CALLS)


def random_text(random, depth):
    if depth == 0:
        return random.choice(["x0", "x1", "0.7", "2"])
    a, b = random_text(random, depth - 1), random_text(random, random.integers(depth))
    shapes = ["({} + {})", "({}*{})", "({}/{})", "sqrt({})", "({})^2", "({})^1.3", "atan({})"]
    return random.choice(shapes).format(a, b)


def fitted(form, y, error_scale=PLAIN):
    table, work, windows = (
        Table(X, CALLS),
        aligned((1,), Workspace.dtype),
        np.zeros(2, Window.dtype),
    )
    table.describe(work[0]["table"])
    describe_windows(windows, Rows(X, y, np.ones(len(y))), table)
    work["window"] = windows[error_scale]
    return refit(work, form, ITERATIONS)


def column(symbol):
    return Formula.variable(COLUMNS[symbol])


@pytest.mark.parametrize("seed", range(25))
def test_a_form_has_the_values_of_its_formula(seed):
    text = random_text(np.random.default_rng(seed), 3)
    form, y = form_of(text), Formula.parse(text)(X)
    np.testing.assert_allclose(to_formula(form, column, CALLS)(X), y, rtol=1e-12)
    form["free"] = False
    assert fitted(form, y) < 1e-26


@pytest.mark.parametrize("error_scale", [PLAIN, RELATIVE])
def test_fitting_settles_coefficients_and_exponents(error_scale):
    y = Formula.parse("2.5*x0^1.4*exp(-0.3*x1) + 0.8*atan(0.6*x1)")(X)
    form = form_of("2.2*x0^1.3*exp(-0.35*x1) + 0.9*atan(0.55*x1)")
    fitted(form, y, error_scale)
    assert fitted(form, y, error_scale) < 1e-24
    assert form["value"][form["free"]] == pytest.approx([2.5, 1.4, -0.3, 0.8, 0.6])


def test_a_form_that_is_undefined_on_a_row_has_no_loss():
    assert fitted(form_of("log(x0 - 1.01)"), X[:, 0]) == np.inf
