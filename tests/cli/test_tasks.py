"""The command on real tables: tasks, several targets, test rows, and every kind of model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood.cli.main import main
from sapwood.cli.reading.options import FileOptions
from sapwood.cli.tables import Roles, read_training
from sapwood.cli.tasks import infer_task
from sapwood.estimators.exports.formats import FORMATS

RELEASED = Path(__file__).parents[1] / "released" / "models"
# The one with a user's operator opens only with that function.
FIXTURES = sorted(set(RELEASED.glob("*.json")) - set(RELEASED.glob("operator_*")))
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": range(120),
        "site": np.repeat(list("abcdefghijkl"), 10),
        "kind": RANDOM.choice(["Adelie", "Gentoo, or not"], 120),
        "x": RANDOM.uniform(1, 3, 120),
    }
).assign(y=lambda t: t["x"] + 3 * (t["kind"] == "Adelie"), z=lambda t: t["x"] ** 2)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    TABLE.to_csv("data.csv", index=False)
    return lambda line: (main(line.split()), *capsys.readouterr())


FIT = "fit data.csv --seed 0 --jobs 1 --json --out model.json"


def predictions(run, file="data.csv"):
    assert run(f"predict model.json {file} --out out.csv")[0] == 0
    return pd.read_csv("out.csv")


def test_a_file_of_mixed_columns_is_fitted_and_predicted_as_it_is(run):
    _, out, err = run(f"{FIT} --target y --ignore z")
    assert '(kind == "' in json.loads(out)["formula"]
    assert "Left out column 'id'" in err
    np.testing.assert_allclose(predictions(run)["prediction"], TABLE["y"])
    np.testing.assert_allclose(sapwood.load("model.json").predict(TABLE.iloc[:, :4]), TABLE["y"])
    Path("new.csv").write_text("x,kind\n1,Emperor\n")
    assert "'kind' is none of the categories" in run("predict model.json new.csv")[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,kind\nlong,Adelie\n", "column 'x': 'long' is not a finite number"),
        ("x,kind\n1,0\n2,1\n", "'kind' held text in the fit, and now holds numbers"),
    ],
)
def test_a_column_whose_type_changed_is_named(run, content, message):
    run(f"{FIT} --target y --ignore z")
    Path("new.csv").write_text(content)
    status, out, err = run("predict model.json new.csv")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_several_targets_get_a_column_each(run):
    report = json.loads(run(f"{FIT} --target y,z")[1])
    assert report["formulas"]["z"] == report["searches"][1]["formula"] == "x^2"
    pd.testing.assert_frame_equal(predictions(run), TABLE[["y", "z"]])
    assert run("export model.json --to text --only z")[1] == "x^2\n"


def test_features_are_constructed_on_request(run):
    report = json.loads(run(f"{FIT} --target y --columns x,kind --features 2")[1])
    assert report["kind"] == "transformer"
    expected = sapwood.load("model.json").transform(TABLE[["x", "kind"]])
    np.testing.assert_allclose(predictions(run)[["feature0", "feature1"]], expected)


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("--ordered", "On the last 15 rows"),
        ("--hold-out site", "On 20 rows of held-out groups"),
        ("--test test.csv", "On the 2 rows of your test set: RMSE 1,"),
    ],
)
def test_the_user_says_which_rows_test(run, flags, line):
    Path("test.csv").write_text("z,x\n5,2\n8,3\n")
    assert line in run(f"{FIT} --target z --columns x {flags}")[1]


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["yes", "no"], "classification"),
        (["+", "-"], "classification"),
        (["true", "False"], "classification"),
        ([0, 1], "classification"),
        ([1, 2, 3, ""], "classification"),
        ([7], "regression"),
        ([0.5, 1.5], "regression"),
        (range(12), "regression"),
    ],
)
def test_the_task_follows_the_target(tmp_path, cells, task):
    (path := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"1,{c}\n" for c in cells) * 20)
    told, line = infer_task(read_training(path, Roles(["y"]), FileOptions()))
    assert told == task
    assert line.startswith(f"Task: {task}, as 'y' holds")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target kind --task regression", "regression needs numbers"),
        ("--target kind,y", "regression needs numbers"),
        ("--target kind,site --task classification", "takes one --target"),
        ("--target y --task classification", "is continuous"),
        ("--target y --balanced", "are for classes"),
        ("--target y --size 0", "--size"),
        ("--target y --task cluster", "--task"),
        ("--target y --task regression --features 2", "Drop --features or --task"),
        ("--target y --features 2 --size 3", "Drop --size"),
        ("--target y --ordered --hold-out site", "divides the rows"),
        ("--target y --groups sight", "Did you mean 'site'"),
        ("--target y --test gone.csv", "gone.csv: No such file"),
        ("--target y --test model.json", "would replace an input"),
    ],
)
def test_bad_input_gets_one_line(run, flags, message):
    Path("model.json").touch()
    status, out, err = run(f"{FIT} {flags}")
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert message in err


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_every_kind_of_saved_model_exports_as_its_estimator_does(capsys, fixture):
    model = sapwood.load(fixture)
    is_law = isinstance(model, sapwood.Dynamics | sapwood.Invariant)
    for name in ("text", "python", "c", "latex", "sympy") if is_law else FORMATS:
        assert main(["export", str(fixture), "--to", name]) == 0
        assert capsys.readouterr().out.strip() == model.export(name).strip() != ""


def test_whole_numbers_that_are_a_sum_are_amounts(run):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (120, 2)), columns=["a", "b"])
    table.assign(y=table.a + table.b, z=table.a % 3).to_csv("data.csv", index=False)
    assert "Task: regression" in run(f"{FIT} --target y --ignore z")[2]
    Path("new.csv").write_text("a,b\n5,5\n")
    assert predictions(run, "new.csv")["prediction"][0] == pytest.approx(10)
    assert (
        infer_task(read_training(Path("data.csv"), Roles(["z"], ["b"]), FileOptions()))[0]
        == "classification"
    )


def test_folds_are_printed_and_reported(run):
    line = "fit data.csv --target kind --columns x,y --folds 2 --seed 0 --evaluations 2000"
    assert "In 2-fold cross-validation" in run(line)[1]
    folds = json.loads(run(f"{line} --json")[1])["folds"]
    assert folds["scores"]["AUC"] == [1, 1]
    assert folds["columns"]["y"] == 2
