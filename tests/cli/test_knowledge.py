"""Units, guesses, templates and groups through the command."""

import json

import numpy as np
import pandas as pd
import pytest

from sapwood import Formula, Hints, SymbolicRegressor
from sapwood.cli.main import main

RANDOM = np.random.default_rng(0)
d, t = RANDOM.uniform(1, 3, (2, 60))
RUNS = np.arange(60) % 3
TABLE = pd.DataFrame(
    {
        "d [km]": d,
        "t [s]": t,
        "run": RUNS + 10,
        "speed [m/s]": 1000 * d / t,
        "y": (RUNS + 1.5) * np.exp(-t / 2),
    }
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    TABLE.to_csv("data.csv", index=False)
    return lambda line: (main(line.split()), *capsys.readouterr())


FIT = "fit data.csv --seed 0 --jobs 1 --evaluations 300000 --out model.json"


def test_headers_give_units_and_flags_overrule_them(run):
    report = json.loads(run(f"{FIT} --target speed --columns d,t --json")[1])
    assert report["equation"] == "speed [m/s] = (1000 m/km)*d/t"
    assert report["units"] == {"d [km]": "km", "t [s]": "s"}
    assert "(1000 m)*d/t" in run(f"{FIT} --target speed --columns d,t --units d=1")[1]
    assert "unit" not in run(f"{FIT} --target speed --columns d,t --no-units")[1]


@pytest.mark.parametrize("hint", ["", "--guess a*exp(-t/b)", "--template a*exp(-f(t))"])
def test_groups_have_their_own_constants_in_fit_and_predict(run, hint):
    out = run(f"{FIT} --target y --columns t --groups run --test data.csv --json {hint}")[1]
    assert list(json.loads(out)["group_constants"]["12"].values()) == [pytest.approx(3.5)]
    assert run("predict model.json data.csv --out out.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], TABLE["y"], rtol=1e-9)
    TABLE.assign(run=7).to_csv("new.csv", index=False)
    status, _, err = run("predict model.json new.csv")
    assert status == 1
    assert "the group '7'" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target y --units d", "a column and its unit"),
        ("--target y --target-unit parsnip", "Cannot read the unit"),
        ("--target y --no-units --units d=m", "Drop it"),
        ("--target y --template f(t,q)", "a part is given 'q'"),
        ("--target y --groups run --hold-out run", "Keep one"),
        ("--target run --groups y", "Only a regression has constants"),
    ],
)
def test_a_bad_flag_is_refused_before_the_search(run, flags, message):
    status, out, err = run(f"{FIT} {flags}")
    assert (status, out) == (1, "")
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize("bars", ["dt", "0.05"])
def test_an_inputs_error_bars_come_from_a_column_or_a_number(run, bars):
    noisy = t + np.random.default_rng(1).normal(0, 0.05, 60)
    table = pd.DataFrame({"t [s]": noisy, "dt": 0.05, "y": np.exp(2 * t)})
    table.to_csv("data.csv", index=False)
    line = f"{FIT} --target y --template a*exp(k*t) --json"
    plain, given = (json.loads(run(line + more)[1]) for more in ("", f" --sigma-x t={bars}"))
    model = SymbolicRegressor(prior=Hints(template="a*exp(k*t)"), random_state=0, n_jobs=1)
    model.fit(table[["t [s]"]], table["y"], sigma_x={"t [s]": 0.05})
    values = Formula.parse(given["formula"])(table)
    assert values == pytest.approx(model.predict(table[["t [s]"]]), rel=1e-5)
    assert values != pytest.approx(Formula.parse(plain["formula"])(table), rel=1e-3)
    assert "no numeric input" in run(f"{line} --sigma-x y=0.1")[2]


def test_groups_keep_their_constants_when_the_last_rows_are_held_out(run):
    report = json.loads(run(f"{FIT} --target y --columns t --groups run --ordered --json")[1])
    assert list(report["group_constants"]["12"].values()) == [pytest.approx(3.5)]


def test_a_start_and_limits_reach_the_templates_constants(run):
    known = f"{FIT} --target y --columns t --template a*exp(-t/k)+b --json"
    report = json.loads(run(f"{known} --start k=2 --limit k=1:,b=0.25:0.25")[1])
    assert report["parts"]["b"] == "0.25" and float(report["parts"]["k"]) >= 1
    for flags, cause in (("--limit k=1", "LOW:HIGH"), ("--start k=two", "no number")):
        status, out, err = run(f"{known} {flags}")
        assert (status, out) == (1, "") and cause in err
