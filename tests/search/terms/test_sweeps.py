"""A sweep meets every small expression once, alone and in pairs."""

import numpy as np
import pytest

from sapwood import Formula
from sapwood.search.terms import tuning
from sapwood.search.terms.sweeps.records import ROWS
from tests.search.terms.bench import COLUMNS, Bench, X

ATOMS = ["sin({})", "exp(-{})", "log({} + {})", "cos({}*{})", "sqrt({} + {})", "exp({}/{})"]


def atoms(random, count):
    return [atom.format(*random.permutation(COLUMNS)) for atom in random.permutation(ATOMS)[:count]]


def assert_found(text, factors, seed):
    y = Formula.parse(text).with_columns(COLUMNS)(X)
    bench = Bench(y, seed=seed)
    found = bench.formula(bench.sweep(factors))(X)
    np.testing.assert_allclose(abs(found), abs(y), rtol=1e-5, atol=1e-7, err_msg=text)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("seed", range(8))
def test_terms_are_found_beside_any_line(seed, count):
    random = np.random.default_rng(seed)
    terms = [*atoms(random, count), "1", *COLUMNS]
    assert_found(" + ".join(f"{random.uniform(1, 3)}*{term}" for term in terms), False, seed)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("seed", range(8))
def test_factors_are_found_beside_any_product_of_powers(seed, count):
    random = np.random.default_rng(seed)
    powers = [f"{name}^({random.uniform(-2, 2)})" for name in COLUMNS]
    assert_found("*".join(["2.7", *atoms(random, count), *powers]), True, seed)


@pytest.mark.parametrize("effort", [1e6, 5e6])
def test_atoms_are_distinct_and_cheapest_first_and_keep_to_the_deadline(effort):
    bench = Bench(np.random.default_rng(0).normal(size=len(X)))
    bench.sweep(False, effort)
    sweep = bench.islands["sweep"][0]
    values = sweep["values"][: sweep["count"], :ROWS]
    assert np.isfinite(values).all() and (values[:, 0] >= 0).all()
    assert (np.diff(sweep["atoms"]["level"][: sweep["count"]]) >= 0).all()
    # A twin gets in only if its slot of the hash table was taken.
    assert len(np.unique(np.log1p(abs(values)).round(7), axis=0)) > 0.9 * len(values)
    assert 500 < len(values) <= effort / tuning.ATOM_EFFORT + 1
