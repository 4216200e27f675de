"""Categories, dates and empty cells: as text, evaluated, simplified and exported."""

import ctypes
import pickle
import shutil
import sqlite3
import subprocess
from datetime import datetime, timedelta, timezone

import duckdb
import ironcalc
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from sapwood import evaluate
from sapwood.language.formula import Formula, Reading
from sapwood.language.intervals import bounds, is_regular

AWKWARD = "a\"b' */ \\ =1+1 (é"
COLUMNS = ("kind", "age", "when")
ROWS = [
    ("Adelie", 0.0, datetime(2020, 2, 29, 6, 30)),  # a Saturday
    ("adelie", None, datetime(1999, 12, 31, 23, 59, 24)),  # a Friday
    (None, 3.0, None),
    (AWKWARD, -2.5, datetime(2100, 3, 1)),  # a Monday
]
EXPECTED = {
    'kind == "Adelie"': [1, 0, 0, 0],
    str(Formula([Reading("kind", "equals", AWKWARD)])): [0, 0, 0, 1],
    "age == 0": [1, 0, 0, 0],
    "age == -2.5": [0, 0, 0, 1],
    "missing(kind) + 2*missing(age) + 4*missing(when)": [0, 2, 5, 0],
    "fill(age, -4)^2 - -fill(age, 1)": [0, 17, 12, 3.75],
    'fill(days(when, "2020-01-01"), 7)': [59 + 6.5 / 24, -7305 - 0.01 / 24, 7, 29279],
    "fill(month(when), 6)": [2, 12, 6, 3],
    "1/fill(weekday(when), 4)": [1 / 6, 1 / 5, 1 / 4, 1],
    "fill(weekend(when), 0)": [1, 0, 0, 0],
    "2*fill(hour(when), 12)": [13, 47.98, 24, 0],
}
FORMULAS = [Formula.parse(text, columns=COLUMNS) for text in EXPECTED]


def by_array(formula, _):
    return formula(ROWS)


def by_pandas(formula, _):
    return formula(pd.DataFrame(ROWS, columns=COLUMNS).convert_dtypes().iloc[:, ::-1])


def by_polars(formula, _):
    frame = pl.DataFrame(ROWS, schema=COLUMNS, orient="row")
    return formula(frame.with_columns(pl.col("kind").cast(pl.Categorical)))


def by_python(formula, _):
    namespace = {}
    exec(formula.to_python(), namespace)
    from_frame = namespace["formula"](pd.DataFrame(ROWS, columns=COLUMNS).convert_dtypes())
    np.testing.assert_array_equal(from_frame, namespace["formula"](ROWS))
    return from_frame


def by_c(formula, folder):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    library = folder / f"{len(list(folder.iterdir()))}.so"
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC", "-xc"]
    subprocess.run(["gcc", *flags, "-", "-o", library], input=formula.to_c().encode(), check=True)
    function = ctypes.CDLL(library).formula
    function.restype = ctypes.c_double
    labels = sorted({k for r in formula.readings if r.needs == "text" for k in r.labels})

    def double(cell):
        if isinstance(cell, str):
            return labels.index(cell) if cell in labels else -1
        if isinstance(cell, datetime):
            return (cell - datetime(1970, 1, 1)) / timedelta(days=1)
        return np.nan if cell is None else cell

    return [function((ctypes.c_double * 3)(*map(double, row))) for row in ROWS]


def by_sql(connection, formula):
    connection.execute('CREATE TABLE t (kind VARCHAR, age DOUBLE, "when" TIMESTAMP)')
    rows = [(kind, age, when and when.isoformat()) for kind, age, when in ROWS]
    connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    values = [row[0] for row in connection.execute(f"SELECT {formula.to_sql()} FROM t").fetchall()]
    connection.close()
    return values


def by_duckdb(formula, _):
    return by_sql(duckdb.connect(), formula)


def by_sqlite(formula, _):
    return by_sql(sqlite3.connect(":memory:"), formula)


def by_excel(formula, _):
    sheet = ironcalc.create("sheet", "en", "UTC", "en")
    for row, cells in enumerate(ROWS, start=2):
        for column, cell in enumerate(cells, start=1):
            if isinstance(cell, str):
                sheet.update_cell_with_text(0, row, column, cell)
            elif isinstance(cell, datetime):
                serial = (cell - datetime(1899, 12, 30)) / timedelta(days=1)
                sheet.update_cell_with_number(0, row, column, serial)
            elif cell is not None:
                sheet.update_cell_with_number(0, row, column, cell)
        sheet.set_user_input(0, row, 4, formula.to_excel(row))
    sheet.evaluate()
    return [sheet.get_cell_value(0, row + 2, 4) for row in range(len(ROWS))]


RUNS = [by_array, by_pandas, by_polars, by_python, by_c, by_duckdb, by_sqlite, by_excel]


@pytest.mark.parametrize("run", RUNS)
def test_a_constant_by_label_is_undefined_on_other_labels(run, tmp_path):
    by_kind = Reading("kind", "by", constants=((AWKWARD, -1.5e-9), ("Adelie", 2)))
    for formula, expected in (
        (3 * Formula([by_kind], COLUMNS), [6, np.nan, np.nan, -4.5e-9]),
        (Formula.parse("1 - by(age, 3: -4, 0: 2)", columns=COLUMNS), [-1, np.nan, 5, np.nan]),
    ):
        assert Formula.parse(str(formula)) == formula
        values = [np.nan if isinstance(v, str | None) else v for v in run(formula, tmp_path)]
        np.testing.assert_allclose(values, expected, rtol=1e-12)


@pytest.mark.parametrize("text", ["by(a)", "by(a, 1: 2, 1: 3)", 'by(a, 1: 2, "b": 3)', "by(a, 1)"])
def test_constants_by_label_must_be_well_formed(text):
    with pytest.raises(ValueError, match="Cannot read"):
        Formula.parse(text)


@pytest.mark.parametrize("run", RUNS)
def test_every_reading_has_one_value_everywhere(run, tmp_path):
    for formula, expected in zip(FORMULAS, EXPECTED.values(), strict=True):
        assert list(run(formula, tmp_path)) == pytest.approx(expected, abs=1e-9), formula


def test_a_batch_may_mix_readings_with_plain_columns():
    formulas = [Formula.parse(text) for text in ("x1", '2*(x0 == "a")*x1', "7")]
    assert evaluate(formulas, [["a", 3], ["b", 4]]).tolist() == [[3, 4], [6, 0], [7, 7]]


def test_a_time_in_a_zone_stays_local_and_a_date_without_a_fill_may_be_undefined():
    east = datetime(2020, 1, 1, 5, tzinfo=timezone(timedelta(hours=2)))
    for cells in ([east, None], [east.isoformat(), ""], pd.Series([east, None])):
        np.testing.assert_array_equal(Formula.parse("hour(t)")({"t": cells}), [5, np.nan])


@pytest.mark.parametrize(
    ("text", "cells"), [('c == "1"', [1, 2]), ("month(c)", [1.5]), ("fill(c, 0)", ["one"])]
)
def test_a_column_of_another_type_is_named(text, cells):
    with pytest.raises(ValueError, match="Column 'c' must hold"):
        Formula.parse(text)({"c": cells})


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
READINGS = st.one_of(
    st.builds(Reading, st.text(), st.just("equals"), st.text(min_size=1) | NUMBERS),
    st.builds(Reading, st.text(), st.just("missing")),
    st.builds(Reading, st.text(), fill=NUMBERS),
    st.builds(Reading, st.text(), st.just("days"), st.dates().map(str), st.none() | NUMBERS),
    st.builds(Reading, st.text(), st.just("hour"), fill=st.none() | NUMBERS),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(READINGS, READINGS, st.sampled_from(["+", "*", "^", "<", "min"]))
def test_readings_round_trip_as_text(a, b, operator):
    formula = Formula.apply(operator, Formula([a]), -Formula([b]))
    assert Formula.parse(str(formula)) == formula == pickle.loads(pickle.dumps(formula))
    assert formula.size == 4


def test_a_test_takes_brackets_only_where_it_needs_them():
    for text in ['species == "Adelie"', '3*(species == "Adelie") + if(`a b` == 2, x, 1)']:
        assert str(Formula.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x + s == "a"', "only a column stands before =="),
        ('s == "a" + x', "a test goes in brackets"),
        ("s == a", "in double quotes"),
        ('s == ""', "missing"),
        ("missing(2*x)", "takes the name of a column"),
        ("fill(x)", "expected ','"),
        ('fill(x, "a")', "filled with a number"),
        ('days(x, "1 May")', "a day such as"),
        ("month(x", r"expected '\)'"),
        ("s ==", "expected a number"),
    ],
)
def test_a_malformed_reading_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        Formula.parse(text)


def test_simplifying_and_bounds_tell_the_readings_of_one_column_apart():
    formula = Formula.parse('x*(s == "a") + x*(s == "a") + abs(s == "b") + fill(x, 9) - x')
    short = formula.simplify()
    assert short.size < formula.size
    assert short.columns == formula.columns
    table = {"s": ["a", "b", "c"], "x": [1, 2, 3]}
    np.testing.assert_array_equal(short(table), formula(table))
    assert bounds(Formula.parse('fill(x, 9) + (s == "a")'), {"x": (1, 2)}) == (1, 10)
    assert not is_regular(Formula.parse('1/(s == "a")'), {})


def test_mathematics_keeps_a_reading_whole():
    formula = Formula.parse('2*(s == "a") + fill(x, 1.5)')
    assert formula.to_sympy() == 2 * sympy.Symbol('(s == "a")') + sympy.Symbol("fill(x, 1.5)")
    assert r"\left[s = \mathrm{a}\right]" in formula.to_latex()
    for each in FORMULAS:
        MathTextParser("path").parse(f"${each.to_latex()}$")
