import csv
import errno
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

import sapwood
from sapwood import Formula, Operator, SymbolicRegressor
from sapwood.cli import display
from sapwood.cli.main import main
from sapwood.estimators.exports.formats import FORMATS
from sapwood.language.export.float32 import in_float32

PLANETS = Path(__file__).parents[2] / "examples" / "planets.csv"
FIT = ("fit", "data.csv", "--target", "speed", "--seed", "0", "--evaluations", "100000")
X = np.random.default_rng(0).uniform(1, 3, (100, 2))
Y = X[:, 0] / X[:, 1]


def write(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), delimiter=",", header=header, comments="")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    write("data.csv", "distance,time,speed", X, Y)


@pytest.fixture
def run(capsys):
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def model(run):
    assert run(*FIT, "--out", "model.json")[0] == 0
    return sapwood.load("model.json")


def test_the_demo_finds_keplers_third_law(run):
    _, out, _ = run(
        "fit", PLANETS, "--target", "period", "--ignore", "planet", "--seed", 0, "--json"
    )
    report = json.loads(out)
    formula = Formula.parse(report["formula"])
    assert formula.variables == ("distance",)
    assert formula.size <= 5
    assert formula({"distance": [4, 100]}) == pytest.approx([8, 1000], rel=0.01)
    assert "too few rows to hold any out" in " ".join(report["notes"])


def test_fit_prints_the_front_the_formula_and_its_held_out_error(run):
    status, out, err = run(*FIT)
    assert (status, err) == (0, "Task: regression, as 'speed' holds numbers.\n")
    assert out.startswith("An exact law")
    assert out.partition("\n\n")[2].split()[:3] == ["size", "loss", "formula"]
    assert "speed = distance/time\n" in out
    assert "On 12 held-out rows, before the final refit: RMSE 0," in out
    assert os.listdir() == ["data.csv"]


def test_json_is_alone_on_standard_output_and_is_the_estimators_result(run):
    y = Y + np.random.default_rng(1).normal(0, 0.01, 100)
    y[40] += 9
    write("data.csv", "x0,x1,speed", np.vstack([[1, 1], X]), [np.nan, *y])
    _, out, err = run(*FIT, "--json")
    report = json.loads(out)
    model = SymbolicRegressor(random_state=0, max_evaluations=100_000).fit(X, y)
    assert report["formula"] == str(model.formula_)
    assert [tuple(entry.values()) for entry in report["front"]] == [
        (str(entry.formula), entry.size, entry.loss) for entry in model.front_
    ]
    assert (report["test_loss"], report["outliers"]) == (model.test_loss_, [42])
    assert err.startswith("Dropped 1 of 101 rows")


def test_flags_reach_the_estimator(run):
    flags = ("--operators", "+,*", "--max-size", 7, "--jobs", 1, "--time", 60, "--no-snap")
    run(*FIT, *flags, "--size", 1, "--out", "model.json")
    model = sapwood.load("model.json")
    assert (model.operators, model.max_size, model.n_jobs, model.max_time) == ("+,*", 7, 1, 60)
    assert model.algorithm == sapwood.Terms(snap=False)
    assert model.formula_.size == 1
    run(*FIT, "--algorithm", "pipe", "--out", "model.json")
    assert sapwood.load("model.json").distribution_.to_dict()["kind"] == "pipe"


def test_a_terminal_shows_the_best_formula_so_far(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = run(*FIT, "--json")
    assert all(part in err for part in ("evaluations", "distance", "Ctrl-C"))
    assert json.loads(out)["formula"] == "distance/time"


@pytest.mark.parametrize("terminal", [False, True])
def test_names_are_neither_markup_nor_terminal_codes(run, monkeypatch, terminal):
    if terminal:
        monkeypatch.setenv("FORCE_COLOR", "1")
    write("data.csv", "[/bold],:smile:\x1b[2J,speed", X, Y)
    _, out, _ = run(*FIT)
    assert r"speed = `[/bold]`/`:smile:\x1b[2J`" in out
    assert "\x1b[2J" not in out


def test_ctrl_c_prints_and_saves_the_best_so_far(run, monkeypatch):
    write("data.csv", "a,b,speed", X, Y + np.random.default_rng(1).normal(0, 0.01, 100))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(display, "_progress", lambda _: signal.raise_signal(signal.SIGINT) or "")
    status, out, _ = run(*FIT[:4], "--time", 600, "--json", "--out", "model.json")
    assert (status, json.loads(out)["stop_reason"]) == (0, "interrupted")
    assert str(sapwood.load("model.json").formula_) == json.loads(out)["formula"]


def test_predict_matches_columns_by_name_and_keeps_every_row(run, model):
    Path("new.csv").write_text("note,time,distance\nx,0.0005,1\ny,,2\nz,0,3\n")
    status, out, err = run("predict", "model.json", "new.csv")
    assert (status, out) == (0, f"prediction\n2000.0\n{2 / np.sort(X[:, 1])[49]}\ninf\n")
    assert "'time' is empty, and counts as its median in the fit; see row 2" in err
    assert "undefined or infinite; see row 3" in err
    assert run("predict", "model.json", "new.csv", "--out", "out.csv")[1] == ""
    assert Path("out.csv").read_text() == out


def test_standard_input_is_read_like_a_file(run, model, monkeypatch):
    content = Path("data.csv").read_bytes()
    Path("out.csv").write_text("earlier")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert run("predict", "model.json", "-", "--out", "out.csv")[0] == 0
    assert Path("out.csv").read_text() == run("predict", "model.json", "data.csv")[1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/fd")
def test_a_pipe_is_read_like_a_file(run, model):
    reader, writer = os.pipe()
    os.write(writer, Path("data.csv").read_bytes())
    os.close(writer)
    expected = run("predict", "model.json", "data.csv")[1]
    assert run("predict", "model.json", f"/dev/fd/{reader}")[1] == expected
    os.close(reader)


def test_every_command_reads_a_sheet(run):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, rows in (("old", slice(80)), ("new", slice(80, None))):
            sheet = book.add_worksheet(name)
            lines = [["distance", "time", "speed"], *np.column_stack([X, Y])[rows].tolist()]
            for index, line in enumerate(lines):
                sheet.write_row(index, 0, line)
    sheets = ("--sheet", "old", "--test", "book.xlsx", "--test-sheet", "new")
    report = json.loads(run("fit", "book.xlsx", *FIT[2:], *sheets, "--json", "--out", "m.json")[1])
    assert (report["formula"], report["test_rows"]) == ("distance/time", 20)
    predicted = run("predict", "m.json", "book.xlsx", "--sheet", "new")[1].split()[1:]
    assert list(map(float, predicted)) == pytest.approx(Y[80:])
    for command in (("report", "--out", "r.html"), ("export", "--to", "xlsx", "--out", "m.xlsx")):
        assert run(*command, "m.json", "--data", "book.xlsx")[0] == 1
        assert run(*command, "m.json", "--data", "book.xlsx", "--sheet", "new")[0] == 0
    out = run("forecast", "book.xlsx", *FIT[2:], "--sheet", "old", "--json")[1]
    assert len(json.loads(out)["forecast"]) == 12


def test_odd_names_stay_distinct_and_stay_text_in_a_spreadsheet(run):
    names = ["yield %", "yield_%", "m/s", "Température", "<b>", 'a"b', "N", "=1+1", "@y"]
    inputs = np.random.default_rng(0).uniform(1, 3, (50, 7))
    targets = np.column_stack([inputs[:, 0] - inputs[:, 1], inputs[:, 3] * inputs[:, 5]])
    with open("data.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *np.column_stack([inputs, targets]).tolist()])
    run(*FIT[:3], "=1+1,@y", *FIT[4:], "--out", "model.json")
    header, *rows = csv.reader(run("predict", "model.json", "data.csv")[1].splitlines())
    assert header == ["'=1+1", "'@y"]
    np.testing.assert_allclose(np.array(rows, dtype=float), targets)


def test_a_predicted_label_stays_text_in_a_spreadsheet(run):
    labels = ["=A1", "-", "-1.5"]
    Path("data.csv").write_text("x,speed\n" + "".join(f"{i},{labels[i // 9]}\n" for i in range(27)))
    run(*FIT, "--task", "classification", "--out", "model.json")
    rows = csv.DictReader(run("predict", "model.json", "data.csv")[1].splitlines())
    assert {row["prediction"] for row in rows} == {"'=A1", "-", "-1.5"}


def test_a_closed_pipe_loses_no_file_and_prints_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "sapwood", *FIT, "--out", "model.json", "--report", "r.html"]
    err = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True).stderr
    os.close(writer)
    assert err.splitlines()[-1] == "Wrote the report to r.html."
    assert Path("model.json").exists()


def test_ctrl_c_while_reading_ends_quietly_and_spoils_no_output(run, model, monkeypatch):
    monkeypatch.setattr(np, "loadtxt", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    status, out, err = run("predict", "model.json", "data.csv", "--out", "out.csv")
    assert (status, out, err.strip()) == (130, "", "")
    assert sorted(os.listdir()) == ["data.csv", "model.json"]


def test_a_constant_predicts_every_row_too(run):
    SymbolicRegressor().fit(X, np.full(100, 7.0)).save("model.json")
    assert run("predict", "model.json", "data.csv")[1].split() == ["prediction"] + ["7.0"] * 100


@pytest.mark.parametrize("name", FORMATS)
def test_export_prints_what_the_formula_gives(run, model, name):
    own = {"text": model.formula_, "c32": in_float32(model.formula_.to_c())}
    own["scorecard"] = model.export("scorecard")
    expected = own[name] if name in own else getattr(model.formula_, f"to_{name}")()
    assert (
        run("export", "model.json", "--to", name, "--no-fill")[1].strip() == str(expected).strip()
    )


def test_export_takes_another_size(run, model):
    _, out, _ = run("export", "model.json", "--to", "text", "--size", 1)
    assert Formula.parse(out) == model.front_[0].formula


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit gone.csv --target y", "gone.csv: No such file"),
        ("fit . --target y", "is a folder"),
        ("fit data.csv", "--target"),
        ("fit data.csv --target sped", "Did you mean 'speed'"),
        ("fit data.csv --target speed --operators +,sine", "Unknown operator 'sine'. Choose from"),
        ("fit data.csv --target speed --algorithm x", "Use one of: terms"),
        ("fit data.csv --target speed --algorithm gp --no-snap", "Drop --no-snap"),
        ("fit data.csv --target speed --time 0", "--time=0.0 is not valid"),
        ("fit data.csv --target speed --jobs many", "--jobs"),
        ("fit data.csv --target speed --out gone/model.json", "gone/model.json: No such file"),
        ("fit data.csv --target speed --out .", "a folder"),
        ("fit data.csv --target speed --out data.csv", "would replace an input"),
        ("fit data.csv --target speed --report gone/page.html", "gone/page.html: No such file"),
        ("fit data.csv --target speed --checkpoint data.csv", "would replace an input"),
        ("fit data.csv --target speed --out a --report a", "--out and --report both name a"),
        ("fit data.csv --target speed --encoding klingon", "--encoding klingon is not known"),
        ("fit data.csv --target speed --sheet 2", "is not a workbook"),
        ("fit - --target speed --test -", "Give --test a file"),
        ("forecast data.csv --target speed --csv gone/next.csv", "gone/next.csv: No such file"),
        ("forecast data.csv --target speed --csv data.csv", "would replace an input"),
        ("predict model.json data.csv --out data.csv", "would replace an input"),
        ("predict model.json data.csv --out -", "--out needs the name of a file"),
        ("report model.json --out model.json", "would replace an input"),
        ("predict data.csv data.csv", "data.csv is damaged, or is not a Sapwood model"),
        (f"predict model.json {PLANETS.name}", "no column 'time'"),
        ("export gone.json --to c", "gone.json: No such file"),
        ("export model.json --to cobol", "one of: text, python"),
        ("export model.json --to c --size 2000", "no formula of size 2000"),
        ("fix", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_no_search(run, model, monkeypatch, arguments, message):
    monkeypatch.setattr("sapwood.estimators.fitting.fit.start_fit", None)
    Path(PLANETS.name).write_bytes(PLANETS.read_bytes())
    status, out, err = run(*arguments.split())
    assert status != 0
    assert out == ""
    assert err.count("\n") == 1
    assert message in err.replace(os.sep, "/")


def test_the_result_is_printed_even_if_saving_fails(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    status, out, err = run(*FIT, "--out", "model.json")
    assert status == 1
    assert "speed = distance/time" in out
    assert "model.json: No space left" in err


def test_a_size_that_the_front_lacks_does_not_lose_the_search(run):
    status, out, err = run(*FIT, "--size", 63, "--out", "model.json")
    assert status == 1
    assert "speed = distance/time" in out
    assert "no formula of size 63" in err
    assert str(sapwood.load("model.json").formula_) == "distance/time"


def test_a_formula_with_a_users_operator_is_sent_to_python(run):
    operators = ["+", Operator("ratio", 2, lambda a, b: a / b)]
    SymbolicRegressor(operators=operators, random_state=0).fit(X, Y).save("model.json")
    assert "sapwood.load(path, operators=[ratio])" in run("export", "model.json", "--to", "c")[2]
    assert run("export", "model.json", "--to", "c", "--size", 1)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "sklearn", "duckdb", "rich"}),
        (["export", "model.json", "--to", "python"], {"numba", "sklearn", "sympy", "duckdb"}),
        (["predict", "model.json", "data.csv"], {"sklearn", "sympy", "pandas"}),
        (FIT, {"sklearn", "sympy", "pandas"}),
    ],
    ids=["help", "export", "predict", "fit"],
)
def test_a_new_process_imports_only_what_it_needs_and_compiles_nothing(model, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "sapwood", *arguments]
    err = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "typer" in imported
    assert not unwanted & imported
    assert "compiling" not in err
