"""Buckingham's bases, clearing fractions, and least squares by group."""

from itertools import islice

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sapwood import Formula
from sapwood.fitting.rows import Rows
from sapwood.language.operators import DEFAULT_OPERATORS
from sapwood.language.units.unit import PURE, read_unit
from sapwood.search.informed.views.buckingham import Basis, bases
from sapwood.search.informed.views.dimensionless import Dimensionless, in_si
from sapwood.search.problem import Problem, Units

KNOWN = st.sampled_from(["m", "km", "s", "kg", "N", "J", "km/h", "degC", "V", "%", ""])


def problem_in(texts, target):
    X = np.random.default_rng(0).uniform(1, 3, (20, len(texts)))
    names = tuple(f"x{k}" for k in range(len(texts)))
    units = Units(dict(zip(names, map(read_unit, texts), strict=True)), read_unit(target))
    return Problem(Rows(X, X[:, 0], np.ones(20)), names, DEFAULT_OPERATORS, 64), units


@given(st.lists(KNOWN, min_size=1, max_size=7), KNOWN)
@settings(max_examples=40, deadline=None, derandomize=True)
def test_a_view_is_in_pure_numbers_and_lifts_to_the_same_function(texts, target):
    problem, units = problem_in(texts, target)
    columns = in_si(problem.rows.X, problem, units)

    def dimension(powers):
        return np.prod([PURE, *(units.columns[n] ** p for n, p in powers.items())]).key[0]

    for basis in islice(bases(columns, units.columns, problem.rows.y, units.target), 2):
        assert dimension(basis.scale) == units.target.key[0]
        assert not any(map(dimension, basis.numbers))
        if view := (restated := Dimensionless(problem, units, basis, True)).view():
            a, b = (Formula.variable(view.problem.columns[k]) for k in (0, -1))
            inner = Formula.apply("sqrt", 2 + a**2) / (1 + b) + Formula.apply("atan", a * b)
            lifted = view.lift(inner)(problem.rows.X)
            pure = restated.rows_of(problem.rows._replace(y=lifted))
            expected = inner.with_columns(view.problem.columns)(pure.X)
            np.testing.assert_allclose(pure.y, expected, rtol=1e-6)


def test_there_is_no_basis_if_no_product_has_the_unit_of_the_target():
    problem, units = problem_in(["s", "kg"], "m")
    columns = in_si(problem.rows.X, problem, units)
    assert not list(bases(columns, units.columns, problem.rows.y, units.target))


def test_a_wide_table_still_gets_a_basis():
    texts = [f"m^{a}*s^{b}*kg^{c}" for a in (1, 2, 3) for b in (-1, 1, 2) for c in (1, 2, 3)]
    problem, units = problem_in([*texts, "K", "A"], "K*A")
    columns = in_si(problem.rows.X, problem, units)
    basis = next(bases(columns, units.columns, problem.rows.y, units.target))
    assert (basis.scale, len(basis.numbers)) == ({"x27": 1, "x28": 1}, 24)


def test_lifting_clears_fractions():
    problem, units = problem_in(["m"] * 4, "m")
    basis = Basis({"x0": 1}, tuple({f"x{k}": 1, "x0": -1} for k in (1, 2, 3)))
    view = Dimensionless(problem, units, basis, True).view()
    a, b, c = map(Formula.variable, view.problem.columns)
    distance = view.lift(Formula.apply("sqrt", (a - 1) ** 2 + (b - c) ** 2))
    assert distance.size == Formula.parse("sqrt((x1 - x0)^2 + (x2 - x3)^2)").size
