"""The flags for losses, error bars and constraints."""

import json

import numpy as np
import pandas as pd
import pytest

from sapwood import Constraints, load
from sapwood.cli.constraints import ConstraintOptions
from sapwood.cli.main import main

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (60, 3)), columns=["a", "b", "e"])
TABLE["y"] = TABLE["a"] / TABLE["b"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(flags, table=TABLE):
        table.to_csv("data.csv", index=False)
        line = f"fit data.csv --target y --seed 0 --evaluations 1 --json --out model.json {flags}"
        return main(line.split()), *capsys.readouterr()

    return run


def test_every_constraint_has_a_flag(run):
    status, out, _ = run(
        "--max-depth 4 --cost sin=3,^=2 --max-cost 20 --nest sin:sin,cos --nest exp:log=1 "
        "--require a,b --no-constants --bounds -1: --rising a --falling b"
    )
    assert status == 0 and json.loads(out)["formula"] == "a/b"
    assert load("model.json").constraints == Constraints(
        max_depth=4,
        costs={"sin": 3, "pow": 2},
        max_cost=20,
        nesting={"sin": ["sin", "cos"], "exp": {"log": 1}},
        required=["a", "b"],
        constants=False,
        bounds=(-1, None),
        rising="a",
        falling="b",
    )


def test_a_loss_makes_counts_a_regression(run):
    result = json.loads(run("--loss poisson", TABLE.assign(y=TABLE["a"].round()))[1])
    assert (result["loss_name"], result["r2"]) == ("poisson", None)


def test_a_column_of_error_bars_is_no_input(run):
    table = TABLE.assign(y=TABLE["y"] + 0.01 * np.sin(np.arange(60)))
    result = json.loads(run("--sigma e", table)[1])
    errors = (load("model.json").predict(table[["a", "b"]]) - table["y"]) / table["e"]
    assert result["columns"] == ["a", "b"]
    assert result["chi_square"] == pytest.approx(np.sum(errors**2))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--loss cubic", "--loss='cubic' is not valid"),
        ("--loss huber --task classification", "are for regression"),
        ("--sigma nope", "nope"),
        ("--bounds 3", "--bounds='3'"),
        ("--cost sin", "--cost='sin'"),
        ("--nest sin", "--nest='sin'"),
        ("--max-depth 0", "--max-depth=0"),
        ("--rising a --falling a", "both rising and falling"),
        ("--require a --ignore a", "not among the inputs"),
    ],
)
def test_a_bad_flag_is_named(run, flags, message):
    status, out, err = run(flags)
    assert (status, out) == (1, "") and message in err


def test_spaces_after_commas_are_no_part_of_a_name():
    assert ConstraintOptions(rising=["a, b"]).constraints(["a", "b"]).rising == ("a", "b")
