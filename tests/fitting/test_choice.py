"""Choosing one formula by description length."""

import numpy as np
import pytest

from sapwood import Formula
from sapwood.fitting.choice import choose
from sapwood.fitting.model import Model
from sapwood.fitting.ranges import widened
from sapwood.fitting.rows import Rows
from sapwood.language.operators import DEFAULT_OPERATORS
from sapwood.language.parameters import Parameter
from sapwood.search.problem import Problem

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 3, (200, 1))
A, NOISE = X[:, 0], RANDOM.normal(size=200)


def chosen(y, *texts, X=X):
    """The text that wins, with its numbers held as they are."""
    problem = Problem(Rows(X, y, np.ones(len(y))), ("x0",), DEFAULT_OPERATORS, 60)
    fitter, formulas = problem.fitter(), list(map(Formula.parse, texts))
    fitter.rules = Holding(problem, formulas)
    formula = choose(Formula.constant(Parameter(y.mean())), formulas, fitter).chosen.formula
    return texts[formulas.index(formula)] if formula.variables else None


class Holding:
    """Rules under which only some formulas and a constant may be delivered."""

    def __init__(self, problem, formulas):
        self.problem, self.formulas = problem, formulas

    def admits(self, formula):
        return formula in self.formulas or not formula.variables

    def __getattr__(self, name):
        return getattr(self.problem, name)


def test_a_term_must_pay_for_itself():
    assert chosen(2 * A + 0.1 * NOISE, "2*x0", "2*x0 + 0.001*sin(x0)") == "2*x0"
    assert chosen(2 * A + 0.001 * np.sin(A), "2*x0", "2*x0 + 0.001*sin(x0)") != "2*x0"


def test_a_faint_slope_in_noise_is_no_relation():
    slope = np.polyfit(A, NOISE, 1)[0]
    assert chosen(NOISE, f"{slope}*(x0 - 2)") is None


@pytest.mark.parametrize(("strength", "has_pole"), [(1e-5, False), (1e-2, True)])
def test_a_pole_is_chosen_only_if_the_data_show_it(strength, has_pole):
    pole = f"x0 + {strength}/(x0 - 2.0005)"
    y = Formula.parse(pole)(X) + 0.01 * NOISE
    assert (chosen(y, "x0", pole) == pole) == has_pole


def test_of_two_equal_fits_the_one_that_is_tame_just_outside_wins():
    wild, tame = "x0 + 1e-9*log(3.05 - x0)", "x0 + 1e-9*log(9.05 - x0)"
    assert chosen(A + 0.01 * NOISE, wild, tame) == tame


def test_being_undefined_on_one_side_does_not_excuse_being_wild_on_the_other():
    steep = "1e-9*exp(200*(x0 - 3))"
    wild, undefined = f"x0 + {steep}", f"x0 + {steep}*sqrt(x0 - 0.9)"
    fitter = Problem(Rows(X, A, np.ones(len(A))), ("x0",), DEFAULT_OPERATORS, 60).fitter()
    models = [Model(Formula.parse(text)) for text in (wild, undefined)]
    with np.errstate(all="ignore"):
        assert len({fitter._wildness(model, model.values) for model in models}) == 1


def test_errors_in_proportion_to_y_let_small_targets_count():
    wide = 10 ** RANDOM.uniform(-3, 3, (200, 1))
    y = wide[:, 0] * (1 + 1e-3 * NOISE)
    tilted = f"{np.polyfit(wide[:, 0], y, 1)[0]}*x0 + 0.001"
    assert chosen(y, "x0", tilted, X=wide) == "x0"


@pytest.mark.parametrize(
    ("column", "bounds"),
    [
        ([-10, 0, 5, 10], (-12, 12)),
        ([2, 2.5, 3, 4, 102], (1, 112)),
        ([1, 1, 1, 1, 2, 11], (0, 12)),
        ([0.001, 1, 2, 3, 10.001], (0, 11.001)),
        ([0, 1, 1, 0], (0, 1)),
    ],
    ids=["signed", "positive", "counts", "near zero", "two values"],
)
def test_a_range_is_widened_as_new_rows_might_widen_it(column, bounds):
    assert np.ravel(widened(np.array([column], float).T)) == pytest.approx(bounds)
