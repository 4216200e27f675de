"""Each kind of model is exported, run for real, and held to what it predicts."""

import ctypes
import html
import io
import re
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta

import duckdb
import ironcalc
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from python_calamine import load_workbook

from sapwood import Forecaster, Formula, SymbolicClassifier, SymbolicRegressor, SymbolicTransformer
from sapwood.cli.main import main
from sapwood.estimators.exports.xlsx import Column, xlsx_file
from sapwood.fitting.front import Entry
from sapwood.language.export.readings import excel_literal, sql_name

ODD = "=SORT(\"{0}'<b>"
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "=1+1": RANDOM.uniform(1, 3, 90),
        "E": RANDOM.uniform(1, 3, 90),
        "kind": RANDOM.choice(["plain", ODD], 90),
        "seen": pd.date_range("2020-01-01", periods=90),
    }
)
# Rows like the fit's, then an empty number, an unseen label, an empty date, an undefined root and
# a value far out.
NEW = TABLE[:12].copy()
NEW.loc[7, "E"], NEW.loc[8, "kind"], NEW.loc[9, "seen"] = np.nan, "other", None
NEW.loc[10, "E"], NEW.loc[11, "=1+1"] = -1.0, -900.0
IS_ODD = "(kind == " + '"=SORT(\\"{0}\'<b>")'
LAWS = [
    f"1.7*`=1+1` - 3.1*sqrt(E) + 1.3*{IS_ODD} + 0.1*weekday(seen)",
    "E^1.3 - 1.2*`=1+1`",
    "9*log(E) - 6",
]


def with_laws(model, *texts):
    """The fitted model with formulas of our own, so that no search decides what is tested."""
    fitted, results = model._fitted, []
    for result, text in zip(fitted.results, texts, strict=False):
        formula = Formula.parse(text, columns=fitted.encoding.columns)
        sizes = dict.fromkeys(["chosen_size", "selected_size"], formula.size)
        front = [Entry(formula, formula.size, 1.0)]
        results.append(replace(result, front=front, sample=None, uncertainties={}, **sizes))
    errors = {"errors": fitted.errors[:1]} if isinstance(model, Forecaster) else {}
    return model._adopt(replace(fitted, results=tuple(results), **errors))


def quick(kind, **options):
    return kind(max_evaluations=1, random_state=0, **options)


def cells_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def by_python(model, frame, only, _):
    namespace = {}
    exec(model.export("python", only=only), namespace)
    return namespace.get("predict", namespace["formula"])(frame)


def by_c(model, frame, only, folder):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    source, library = model.export("c", only=only), folder / f"{len(list(folder.iterdir()))}.so"
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC", "-xc"]
    subprocess.run(["gcc", *flags, "-", "-o", library, "-lm"], input=source.encode(), check=True)
    function = ctypes.CDLL(library).formula
    function.restype = ctypes.c_double

    def double(cell):
        if isinstance(cell, datetime):
            return (cell - datetime(1970, 1, 1)) / timedelta(days=1)
        return (
            (0 if cell == ODD else -1)
            if isinstance(cell, str)
            else np.nan
            if cell is None
            else cell
        )

    values = [function((ctypes.c_double * len(row))(*map(double, row))) for row in cells_of(frame)]
    return model.classes_[np.array(values, int)] if only == "prediction" else values


def by_duckdb(model, frame, only, _):
    rows = duckdb.from_df(frame).select(f"{model.export('sql', only=only)} AS y").fetchall()
    return [np.nan if value is None else value for (value,) in rows]


def by_sqlite(model, frame, only, _, fill=None):
    connection = sqlite3.connect(":memory:")
    connection.execute(f"CREATE TABLE t ({', '.join(map(sql_name, frame.columns))})")
    rows = [[str(c) if isinstance(c, datetime) else c for c in row] for row in cells_of(frame)]
    connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.shape[1])})", rows)
    with closing(connection):
        code = model.export("sql", only=only, fill=fill)
        values = connection.execute(f"SELECT {code} FROM t").fetchall()
    return [np.nan if value is None else value for (value,) in values]


def value_in(sheet, row, column):
    value = sheet.get_cell_value(0, row, column)
    return np.nan if value in ("#NUM!", "#N/A") else value


def by_excel(model, frame, only, _):
    values = []
    for cells in cells_of(frame):
        sheet = ironcalc.create("sheet", "en", "UTC", "en")
        for column, cell in enumerate(cells, start=1):
            if isinstance(cell, str):
                sheet.update_cell_with_text(0, 2, column, cell)
            elif isinstance(cell, datetime):
                sheet.update_cell_with_number(0, 2, column, (cell - datetime(1899, 12, 30)).days)
            elif cell is not None:
                sheet.update_cell_with_number(0, 2, column, cell)
        sheet.set_user_input(0, 3, 1, model.export("excel", only=only))
        sheet.evaluate()
        values.append(value_in(sheet, 3, 1))
    return values


@pytest.fixture(params=[by_python, by_c, by_duckdb, by_sqlite, by_excel])
def run(request, tmp_path):
    return lambda model, frame, only=None: list(request.param(model, frame, only, tmp_path))


class Sheet:
    """A workbook's first sheet, calculated afresh whenever a column is read."""

    def __init__(self, path):
        self.book = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")
        titles = (self.book.get_cell_value(0, 1, column) for column in range(1, 20))
        self.places = {title: place for place, title in enumerate(titles, 1) if title}

    def type(self, title, row, number):
        self.book.update_cell_with_number(0, row + 2, self.places[title], number)

    def read(self, title, rows):
        self.book.evaluate()
        return [value_in(self.book, row + 2, self.places[title]) for row in rows]


def agree(found, expected):
    np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-9, atol=1e-12)


@pytest.fixture(scope="module")
def regressor():
    return with_laws(quick(SymbolicRegressor).fit(TABLE, TABLE.E.to_numpy()), *LAWS)


@pytest.fixture(
    scope="module", params=[([3, 7], None), (["a", ODD], 0.3), (["a", ODD, "z"], None)], ids=repr
)
def classifier(request):
    labels, threshold = request.param
    model = quick(SymbolicClassifier, threshold=threshold)
    return with_laws(model.fit(TABLE, np.resize(labels + labels[:1], 90)), *LAWS)


@pytest.fixture(scope="module", params=["level", "line", "walk", "growth"])
def forecaster(request):
    steps = np.arange(60)
    X = pd.DataFrame({"price": np.cos(steps * 2.3), "kind": TABLE.kind[:60]})
    series = (20 + steps / 5 + X.price) * np.resize([1.2, 0.7, 1.0, 1.1], 60)
    model = quick(Forecaster, lags=3, season=4, trend=request.param).fit(series.to_numpy(), X)
    law = f"1.4*smoothed - 0.3*lag3 + 9*price_lag1 + sqrt(price + 0.8) + {IS_ODD}"
    return with_laws(model, law), series.to_numpy(), X


def test_a_regressor_agrees_on_empty_unseen_and_undefined_cells(run, regressor):
    expected = regressor.predict(NEW)
    assert np.isnan(expected).tolist() == [row == 10 for row in range(12)]
    agree(run(regressor, NEW), expected)


def test_a_classifier_agrees_on_probabilities_and_on_the_class(run, classifier):
    agree(run(classifier, NEW, classifier.classes_[1]), classifier.predict_proba(NEW)[:, 1])
    predicted = classifier.predict(NEW).tolist()
    assert run(classifier, NEW, "prediction") == predicted
    assert len(set(predicted)) == len(classifier.classes_)


def test_a_forecaster_agrees_with_its_season_and_its_bounds(run, forecaster):
    model, series, X = forecaster
    X = X.assign(price=X.price * np.where(X.index % 7, 1, 3))
    known = X.assign(step=X.index, price_lag1=X.price.shift())
    known = known.assign(**{f"lag{k}": pd.Series(series).shift(k) for k in (1, 2, 3)})
    agree(
        run(model, known[list(model.formula_.columns[:-1])][3:20]), model.one_step(series, X)[3:20]
    )


def test_python_reads_a_frame_by_name_and_refuses_too_few_columns():
    table = TABLE[["=1+1", "E"]].assign(mail=[f"{k}@example.org" for k in range(90)]).iloc[:, ::-1]
    model = with_laws(quick(SymbolicRegressor).fit(table, table.E), LAWS[1])
    read = table[["=1+1", "E"]]
    for frame in (table, read, pl.DataFrame(read.to_dict("list")), table.to_numpy()):
        agree(by_python(model, frame, None, None), model.predict(table))
    with pytest.raises(KeyError, match="E"):
        by_python(model, table.rename(columns={"E": "e"}), None, None)
    with pytest.raises(ValueError, match="3 columns"):
        by_python(model, read.to_numpy(), None, None)


def test_python_reads_zones_durations_and_masks_as_predict_does():
    moments = pd.date_range("2020-03-27", periods=6, freq="13h", tz="Europe/Berlin")
    cells = {"t": list(moments.to_pydatetime()), "d": [timedelta(minutes=k) for k in range(6)]}
    masked = np.ma.masked_equal([[1.0], [2.0]], 2)
    for text, X in [
        ("hour(t) + d", pd.DataFrame(cells)),
        ("hour(t) + d", pl.DataFrame(cells)),
        ("fill(x0, 7)", masked),
    ]:
        formula, namespace = Formula.parse(text), {}
        exec(formula.to_python(), namespace)
        agree(namespace["formula"](X), formula(X))


def test_python_reads_any_frame_by_position_if_the_fit_had_an_array():
    frame = TABLE[["=1+1", "E"]]
    model = with_laws(quick(SymbolicRegressor).fit(frame.to_numpy(), frame.E), "x0 - 2*x1")
    agree(by_python(model, frame, None, None), model.predict(frame.to_numpy()))


def test_sqlite_reads_numbers_that_were_imported_as_text(regressor):
    agree(
        by_sqlite(regressor, NEW.astype(str).where(NEW.notna()), None, None), regressor.predict(NEW)
    )


def test_duckdb_takes_nan_for_an_empty_cell(regressor):
    model = with_laws(copy(regressor), "2*E")
    [(found,)] = duckdb.sql(f"SELECT {model.export('sql')} FROM (SELECT 0/0 AS E)").fetchall()
    agree([found], model.predict(NEW[7:8]))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        *((NEW.drop(columns=name), f"{re.escape(name)} is missing") for name in TABLE),
        (NEW.assign(E="1,5"), "Column E .* neither a number nor NULL"),
        (NEW.assign(E=""), "Column E .* neither a number nor NULL"),
        (NEW.assign(seen="24/01/15"), "Column seen .* not an ISO date"),
    ],
    ids=range(7),
)
def test_sqlite_names_a_column_that_it_would_misread(regressor, frame, message):
    with pytest.raises(sqlite3.OperationalError, match=message):
        by_sqlite(regressor, frame, None, None)


@pytest.mark.parametrize("database", [by_duckdb, by_sqlite])
@pytest.mark.parametrize(
    "law", ["a/b", "log(a) + 1", "(a/b > 2) - 0.5", "min(a/b, 3)", "if(sqrt(b), 1, -1)", "-1/a^2"]
)
def test_sql_gives_the_class_of_predict_at_poles_and_beside_a_column_called_true(database, law):
    frame = pd.DataFrame({"a": [0.0, 1, -1, 0, 5], "b": [0.0, 0, 0, -1, 1], "true": 7, "false": 7})
    model = quick(SymbolicClassifier).fit(pd.concat([frame] * 2), [0] * 7 + [1] * 3)
    model = with_laws(model, law)
    agree(database(model, frame, 1, None), model.predict_proba(frame)[:, 1])
    assert database(model, frame, "prediction", None) == model.predict(frame).tolist()


def test_a_workbook_takes_dates_before_1900(regressor, tmp_path):
    model = with_laws(copy(regressor), "weekday(seen) + 10*month(seen)")
    days = np.array(["1850-03-09", "1899-12-31", "1900-02-28", "1900-03-01"], "datetime64[us]")
    model.save_workbook(tmp_path / "book.xlsx", NEW[:4].assign(seen=days))
    agree(Sheet(tmp_path / "book.xlsx").read("y", range(4)), [36, 127, 23, 34])


def test_only_code_fills_an_empty_cell_unless_asked(regressor):
    assert "fill" not in regressor.export("text")
    assert not np.isnan(by_sqlite(regressor, NEW, None, None)[7])
    assert not np.isnan(by_sqlite(regressor, NEW, None, None, fill=False)[6])
    assert np.isnan(by_sqlite(regressor, NEW, None, None, fill=False)[7])


def test_sympy_reads_the_text_back_whatever_the_names():
    model = with_laws(quick(SymbolicRegressor).fit(TABLE, TABLE.E), LAWS[1])
    symbols = list(map(sympy.Symbol, ["=1+1", "E"]))
    function = sympy.lambdify(symbols, sympy.sympify(model.export("sympy")), dummify=True)
    agree(function(TABLE["=1+1"], TABLE.E), model.predict(TABLE))


def test_a_workbook_follows_a_changed_cell(regressor, tmp_path):
    regressor.save_workbook(tmp_path / "book.xlsx", NEW)
    sheet, changed = Sheet(tmp_path / "book.xlsx"), NEW.copy()
    assert list(sheet.places) == [*TABLE.columns, "y"]
    sheet.type("E", 0, 9.5)
    changed.loc[0, "E"] = 9.5
    agree(sheet.read("y", range(12)), regressor.predict(changed))
    assert sheet.read("kind", range(12)) == NEW.kind.tolist()


def test_a_classifiers_workbook_has_the_probabilities_and_the_class(classifier, tmp_path):
    classifier.save_workbook(tmp_path / "book.xlsx", NEW)
    sheet = Sheet(tmp_path / "book.xlsx")
    for label, expected in zip(classifier.classes_, classifier.predict_proba(NEW).T, strict=True):
        agree(sheet.read(f"p({label})", range(12)), expected)
    assert sheet.read("prediction", range(12)) == classifier.predict(NEW).tolist()


def test_a_forecasters_workbook_runs_on_and_takes_new_observations(forecaster, tmp_path):
    model, series, X = forecaster
    model.save_workbook(tmp_path / "book.xlsx", X[:8])
    sheet = Sheet(tmp_path / "book.xlsx")
    agree(sheet.read("y", range(11)), [*series[-3:], *model.forecast(8, X[:8])])
    sheet.type("observed", 3, 30.0)
    longer = model.one_step([*series, 30.0, np.nan], pd.concat([X, X[:2]]))
    agree(sheet.read("y", [4]), longer[-1:])


def test_a_transformers_workbook_without_rows_has_an_example(tmp_path):
    model = SymbolicTransformer(n_components=2, max_evaluations=5000, random_state=0)
    X = TABLE[["=1+1", "E"]]
    model.fit(X, X.prod(axis=1)).save_workbook(tmp_path / "book.xlsx")
    sheet = Sheet(tmp_path / "book.xlsx")
    example = pd.DataFrame({name: sheet.read(name, [0]) for name in X})
    agree(sheet.read("feature0", [0]), model.transform(example)[:, 0])


def test_the_command_writes_a_workbook_of_a_files_rows(regressor, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    regressor.save("model.json")
    NEW.to_csv("new.csv", index=False)
    for flags, message in [
        ("--to xlsx", "--out model.xlsx"),
        ("--to c --data new.csv", "Drop --data"),
    ]:
        assert main(f"export model.json {flags}".split()) == 1
        assert message in capsys.readouterr().err
    assert (
        main(["export", "model.json", "--to", "xlsx", "--data", "new.csv", "--out", "b.xlsx"]) == 0
    )
    agree(Sheet("b.xlsx").read("y", range(12)), regressor.predict(NEW))


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_a_workbook_keeps_any_text_and_every_digit(tmp_path):
    texts = [" =1+1 ", "<b>&amp;", "_x0041_", "a\x01b\r\nc", "温度", ""]
    numbers = [0.1 + 0.2, -1e-7, 3, np.nan, np.inf, None]
    moments = [datetime(2021, 3, 14), datetime(2021, 3, 14, 6, 30)]
    columns = [
        Column("text", texts),
        Column("number", numbers),
        Column("date", moments),
        Column("sum", [2.5, "<x>"], lambda row: f'=IF(B{row}<0,"<x>",2.5)'),
    ]
    (tmp_path / "book.xlsx").write_bytes(xlsx_file({"One": columns}))
    header, *rows = load_workbook(tmp_path / "book.xlsx").get_sheet_by_name("One").to_python()
    found = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert found["text"] == texts[:5]
    assert found["number"] == [*numbers[:3], "", ""]
    assert found["date"][:2] == [moments[0].date(), moments[1]]
    assert found["sum"][:2] == Sheet(tmp_path / "book.xlsx").read("sum", [0, 1]) == [2.5, "<x>"]


def test_a_workbook_too_large_for_its_file_is_refused_before_it_is_written():
    with pytest.raises(ValueError, match="1,000,000 rows, and a workbook with these formulas"):
        xlsx_file({"One": [Column("y", range(10**6), lambda row: "=1" + "+1" * 4000)]})


def test_a_workbook_prefixes_new_functions_and_leaves_text_that_looks_like_code():
    label = "<r>GAMMA(1) SORT(A1:.A3)</r>"
    formula = f"=GAMMA(2)*EXACT(A2,{excel_literal(label)})"
    columns = [Column("k", [label]), Column("y", [1.0] * 3, lambda _: formula)]
    content = io.BytesIO(xlsx_file({"s": columns}))
    cells = load_workbook(content).get_sheet_by_name("s", load_merged_cells=False).to_python()
    assert cells[1] == [label, 1.0]
    sheet = zipfile.ZipFile(content).read("xl/worksheets/sheet1.xml").decode()
    assert html.unescape(sheet).count(f"<f>_xlfn.{formula[1:]}</f>") == 3
