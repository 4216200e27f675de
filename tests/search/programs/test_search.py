import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import sapwood
from examples.own_model import ParentModel
from sapwood import Custom, Gp, Pipe, SymbolicRegressor
from sapwood.fitting.rows import Rows
from sapwood.language.operators import resolve_operators
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.problem import Problem

X = np.random.default_rng(0).uniform(1, 3, (120, 2))
LAW = X[:, 0] * X[:, 1] + np.sin(X[:, 0])
OPERATORS = "+ - * sin"
every_algorithm = pytest.mark.parametrize("algorithm", ["pipe", "gp", "boap"])


def fit(algorithm, y=LAW, **arguments):
    arguments = {"operators": OPERATORS, "max_evaluations": 20_000, "random_state": 0} | arguments
    return SymbolicRegressor(algorithm=algorithm, **arguments).fit(X, y)


def problem(y=LAW):
    return Problem(Rows(X, y, np.ones(len(y))), ("a", "b"), resolve_operators(OPERATORS), 30)


@every_algorithm
@pytest.mark.parametrize("scale", [4000, 6e-34])
def test_a_product_is_recovered_in_any_unit(algorithm, scale):
    y = scale * X[:, 0] * X[:, 1]
    model = fit(algorithm, y)
    assert model.formula_.size == 5
    assert model.predict(X) == pytest.approx(y, rel=1e-9, abs=0)


@every_algorithm
def test_one_seed_gives_one_front_on_any_number_of_threads(algorithm):
    y = np.exp(X[:, 0] / X[:, 1])
    assert fit(algorithm, y, n_jobs=1).front_ == fit(algorithm, y, n_jobs=3).front_


@every_algorithm
@pytest.mark.parametrize("max_size", [1, 4, 5, 9])
def test_no_formula_passes_max_size(algorithm, max_size):
    front = fit(algorithm, max_size=max_size, max_evaluations=1).front_
    assert max(entry.size for entry in front) <= max_size


@every_algorithm
def test_a_step_leaves_its_state_alone_and_a_pickled_state_goes_on_alike(algorithm):
    search = resolve_algorithm(algorithm).search(problem(np.exp(LAW)))
    state = search.start(0)
    saved = pickle.loads(pickle.dumps(state))
    after = [search.merge(s, [search.step(s, 0, 0)]) for s in (state, state, saved)]
    assert len({(search.status(s), search.best(s)) for s in after}) == 1
    assert search.status(state).evaluations == 0
    error = np.mean((search.best(after[0])(X) - np.exp(LAW)) ** 2)
    assert search.status(after[0]).loss == pytest.approx(error)


def test_a_search_that_never_stepped_has_nothing_to_offer():
    search = Pipe().search(problem())
    assert search.finish(search.start(0)) == []


def test_rescaling_brings_in_no_operator_that_was_left_out():
    front = fit("gp", operators="- sin").front_
    used = {node.name for e in front for node in e.formula.nodes if hasattr(node, "arity")}
    assert used == {"sub", "sin"}


def test_a_constant_target_ends_the_search_at_once():
    model = fit("pipe", np.full(len(X), 7.0), max_evaluations=None)
    assert model.formula_.nodes == (pytest.approx(7),)
    assert model.stop_reason_ == "solved"


def test_a_users_model_runs_in_the_estimator():
    model = fit(Custom(ParentModel, islands=1), 3 * X[:, 0] * X[:, 1] + 1)
    assert model.score(X, 3 * X[:, 0] * X[:, 1] + 1) == pytest.approx(1)


def test_pipes_distribution_is_saved_and_starts_every_island_of_the_next_fit(tmp_path):
    model = fit("pipe", np.exp(X[:, 0] / X[:, 1]))
    model.save(tmp_path / "model.json")
    prior = sapwood.load(tmp_path / "model.json").distribution_
    assert prior == model.distribution_
    for island in (
        Pipe().search(replace(problem(), columns=("x0", "x1"), prior=prior)).start(0).islands
    ):
        root = island.model.distribution().nodes[0]
        assert root.probabilities == pytest.approx(prior.nodes[0].probabilities)
    with pytest.raises(ValueError, match="cannot start from"):
        fit(Gp(), prior=prior)


def test_settings_load_no_numba():
    code = "import sys, sapwood; sapwood.Pipe(), sapwood.Gp(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_fit_does_not_depend_on_which_algorithm_the_process_ran_before():
    script = (
        "import sys, numpy as np, sapwood;"
        "X = np.random.default_rng(0).uniform(1, 3, (200, 4));"
        "y = X[:, 0] * np.sin(X[:, 1]) / (1 + X[:, 2] ** 2);"
        "fits = [sapwood.SymbolicRegressor(algorithm=a, random_state=0, max_evaluations=20_000)"
        ".fit(X, y) for a in sys.argv[1:]];"
        "print([str(entry.formula) for entry in fits[-1].front_])"
    )
    fit("pipe", max_evaluations=1)  # The second process must find PIPE in the cache.
    alone, after_pipe = (
        subprocess.check_output([sys.executable, "-c", script, *names])
        for names in (["boap"], ["pipe", "boap"])
    )
    assert alone == after_pipe
