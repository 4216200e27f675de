import json
import os
import pickle
import signal
import socket

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import sapwood
from sapwood import SymbolicClassifier, SymbolicRegressor
from sapwood.cli.main import main

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (120, 3))
Y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + RNG.normal(0, 0.1, 120)


@pytest.fixture(scope="module")
def client():
    SymbolicRegressor(max_evaluations=1).fit(X, Y)  # Otherwise both workers would compile.
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **local)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def both_ways(model, client, *data, **options):
    model.set_params(random_state=0, n_jobs=1)
    there = clone(model).set_params(client=client).fit(*data, **options)
    assert (there.front_, there.n_evaluations_) == (model.fit(*data).front_, model.n_evaluations_)
    return there


def installed(client):
    return client.run(lambda dask_worker: [n for n in dask_worker.plugins if "sapwood" in n])


@pytest.mark.parametrize("algorithm", ["terms", sapwood.Gp(islands=3, population_size=100)])
def test_a_cluster_gives_the_front_that_threads_give(algorithm, client):
    both_ways(SymbolicRegressor(algorithm=algorithm, max_evaluations=100_000), client, X, Y)
    assert not any(installed(client).values())


def test_several_searches_share_a_cluster(client):
    both_ways(SymbolicClassifier(max_evaluations=3000), client, X, np.digitize(Y, [1.5, 2.2]))


def test_a_users_operator_travels_once(client, monkeypatch):
    def wave(a, b):
        return a * b * (3 - a * b)

    sent, register = [], client.register_plugin
    monkeypatch.setattr(client, "register_plugin", lambda *a, **k: sent.append(register(*a, **k)))
    model = SymbolicRegressor(operators=["+", wave], max_evaluations=100_000)
    assert "wave" in str(both_ways(model, client, X, wave(X[:, 0], X[:, 1])).front_)
    assert len(sent) == 1


def test_an_estimator_with_a_client_is_cloned_pickled_and_saved(client, tmp_path):
    model = SymbolicRegressor(client=client, max_evaluations=1).fit(X, Y)
    assert clone(model).client is client
    assert pickle.loads(pickle.dumps(model)).formula_ == model.formula_
    model.save(tmp_path / "model.json")
    assert sapwood.load(tmp_path / "model.json").client is None


@pytest.mark.parametrize("options", [{}, {"repeats": 3}, {"target": 2.0}])
def test_evolve_scores_on_the_workers_to_the_same_result(options, client):
    here, rows = os.getpid(), X[:10]

    def error(formula):
        return np.abs(formula(rows) - rows[:, 0] * rows[:, 1]).mean()

    def elsewhere(formula):
        assert os.getpid() != here
        return error(formula)

    options |= {"variables": 3, "operators": "+ *", "max_evaluations": 95, "random_state": 0}
    there, local = (
        sapwood.evolve(elsewhere, client=client, **options),
        sapwood.evolve(error, **options),
    )
    assert (there.front, there.evaluations) == (local.front, local.evaluations)


def test_an_error_in_a_fitness_reaches_the_caller(client):
    with pytest.raises(ZeroDivisionError):
        sapwood.evolve(lambda _: 1 / 0, variables=1, client=client)
    assert not any(installed(client).values())


def test_the_command_takes_a_schedulers_address(client, tmp_path, capsys):
    path, fronts = tmp_path / "table.csv", []
    np.savetxt(path, np.column_stack([X, Y]), delimiter=",", header="a,b,c,y", comments="")
    fit = ["fit", str(path), "--target", "y", "--seed", "0", "--evaluations", "5000", "--json"]
    fit += ["--islands", "5"]
    for options in ([], ["--scheduler", client.scheduler.address]):
        assert main([*fit, *options]) == 0
        fronts.append(json.loads(capsys.readouterr().out)["front"])
    assert fronts[0] == fronts[1]


def test_what_is_no_cluster_gets_one_line(monkeypatch):
    with pytest.raises(ValueError, match="client=3 is not valid"):
        SymbolicRegressor(client=3).fit(X, Y)
    monkeypatch.setattr("sapwood.run.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="No Dask scheduler answers at"):
            SymbolicRegressor(client=f"tcp://127.0.0.1:{silent.getsockname()[1]}").fit(X, Y)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows has no SIGKILL")
def test_a_worker_that_is_killed_changes_nothing(client):
    victims = list(client.run(os.getpid).values())[:1]

    def kill(_):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    both_ways(SymbolicRegressor(max_evaluations=200_000), client, X, Y, progress=kill)
    assert not victims
