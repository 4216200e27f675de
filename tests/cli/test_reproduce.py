import json
import signal

import numpy as np
import pytest

from sapwood import Formula
from sapwood.cli.main import main
from sapwood.experiments.study import plan_study

SHORT = ["--runs", "2", "--evaluations", "4000"]


def report(capsys, *arguments):
    assert main(["reproduce", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("algorithm", ["pipe", "gp", "boap"])
@pytest.mark.parametrize("name", ["regression", "parity", "sunspots"])
def test_each_printed_formula_has_its_printed_errors(capsys, name, algorithm):
    experiment = plan_study(name).experiment
    runs = report(capsys, name, "--algorithm", algorithm, *SHORT)["runs"]
    assert [run["seed"] for run in runs] == [0, 1]
    for run in runs:
        formula = Formula.parse(run["formula"], columns=experiment.space.variables)
        assert formula.size == run["size"]
        assert run["evaluations"] == 4000
        test = next(iter(experiment.tests.values()), experiment.train)
        for key, (X, y, weight, *_) in (("error", experiment.train), ("test_error", test)):
            values = formula(X)
            losses = {"regression": abs(values - y), "parity": (values >= 0) != y}
            assert run[key] == pytest.approx(weight @ losses.get(name, (values - y) ** 2))


def test_a_run_depends_on_its_seed_alone(capsys):
    both = report(capsys, "regression", *SHORT, "--jobs", "2")["runs"]
    second = report(capsys, "regression", *SHORT, "--seed", "1", "--jobs", "1")["runs"][0]
    assert both[0]["formula"] != both[1]["formula"] == second["formula"]


def test_set_changes_one_setting_and_keeps_the_papers_others(capsys):
    settings = report(capsys, "parity", *SHORT, "--set", "population_size=1")["settings"]["pipe"]
    assert (settings["population_size"], settings["terminal_probability"]) == (1, 0.6)


def test_the_table_has_our_rows_and_the_papers(capsys):
    assert main(["reproduce", "regression", *SHORT, "--algorithm=pipe", "--algorithm=gp"]) == 0
    out, progress = capsys.readouterr()
    for text in ("Sapwood's PIPE", "Sapwood's GP", "paper's PIPE", "1.18", "24% and 33%"):
        assert text in out
    assert "4 of 4 runs" in progress


def test_ctrl_c_keeps_the_finished_runs():
    def watcher(finished, partial):
        if finished == 2 and partial is None:
            signal.raise_signal(signal.SIGINT)

    runs = plan_study("parity", runs=500, evaluations=20_000).run(2, watcher)["pipe"]
    assert len(runs) == 2
    assert np.isfinite([run.error for run in runs]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["planets"], "regression"),
        (["parity", "--algorithm", "terms"], "pipe, boap, gp"),
        (["parity", "--runs", "0"], "--runs"),
        (["parity", "--set", "islands=2"], "learning_rate"),
        (["parity", "--set", "learning_rate=fast"], "learning_rate='fast'"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(["reproduce", *arguments]) != 0
    out, error = capsys.readouterr()
    assert message in error
    assert (out, error.count("\n")) == ("", 1)
