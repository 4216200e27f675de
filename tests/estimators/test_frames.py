"""Arrays, frames and column types that NumPy alone would misread."""

import tracemalloc
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sapwood import Forecaster, Formula, SymbolicClassifier, SymbolicRegressor
from sapwood.estimators.inputs import read_examples, read_frame, read_series_dates
from sapwood.estimators.series.calendars import read_dates, spelled
from sapwood.estimators.table import make_table

A, B = np.random.default_rng(0).uniform(1, 3, (2, 40))


def inputs(X, y=A):
    table = make_table(read_examples(X, y))
    return dict(zip(table.encoding.names, table.X.T.tolist(), strict=True))


def test_masked_cells_are_empty():
    cells = np.column_stack([A, np.arange(40)]).astype(int)
    masked = np.ma.masked_equal(cells, 7)
    assert inputs(masked) == inputs(np.where(cells == 7, np.nan, cells))
    assert np.isnan(Formula.parse("x1")(masked)[7])
    assert len(make_table(read_examples(cells, masked[:, 1])).training) == 39


def test_an_arrow_table_is_read_by_name():
    pa = pytest.importorskip("pyarrow")
    kind = ["p", "q", None, "p"] * 10
    table = pa.table({"a": A, "b": B, "kind": pa.array(kind).dictionary_encode()})
    assert inputs(table) == inputs(pd.DataFrame({"a": A, "b": B, "kind": kind}))
    model = SymbolicRegressor(random_state=0, n_jobs=1).fit(table, pa.chunked_array([A - 2 * B]))
    swapped = table.select(["b", "a", "kind"])
    np.testing.assert_allclose(model.formula_(swapped), A - 2 * B)
    with pytest.raises(ValueError, match="same order"):
        model.predict(swapped)


def test_intervals_periods_and_numpy_strings_are_as_their_plain_forms():
    bands = pd.cut(A, [1, 2, 3])
    assert inputs(pd.DataFrame({"c": bands})) == inputs(pd.DataFrame({"c": bands.astype(str)}))
    months = pd.period_range("2020-01", periods=40, freq="M")
    assert inputs(pd.DataFrame({"c": months})) == inputs(pd.DataFrame({"c": months.start_time}))
    words = np.array([["p"], ["q"]] * 20)
    assert inputs(words.astype("T")) == inputs(words)
    assert read_examples(words, words[:, 0].astype("T")).targets[0].values.tolist()[1] == "q"


def test_the_python_export_reads_periods_and_numpy_strings():
    months = pd.DataFrame({"c": pd.period_range("2020-11", periods=3, freq="M")})
    words = np.array([["p"], ["q"]], "T")
    for text, X, expected in (("month(c)", months, [11, 12, 1]), ('x0 == "q"', words, [0, 1])):
        module = {}
        exec(Formula.parse(text).to_python(), module)
        assert module["formula"](X).tolist() == expected


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_are_seconds_in_any_unit(library, unit):
    frame = library.DataFrame({"t": np.arange(40).astype("m8[s]").astype(f"m8[{unit}]")})
    assert inputs(frame) == {"t": list(range(40))} == {"t": Formula.parse("t")(frame).tolist()}
    assert Formula.parse("t")({"t": [timedelta(minutes=2), None]})[0] == 120


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_dates_in_a_zone_follow_its_calendar(series):
    nights = pd.date_range("2021-03-20 00:30", periods=40, freq="D", tz="Europe/Berlin")
    column = series(nights.to_pydatetime().tolist())
    if series is pl.Series:
        column = column.dt.convert_time_zone("Europe/Berlin")
    assert inputs(column.to_frame("t"))["weekday(t)"] == (nights.day_of_week + 1).tolist()
    assert spelled(read_dates(read_series_dates(column)))[-1] == "2021-04-28T00:30"


def test_hours_stay_evenly_spaced_where_the_clocks_change():
    hours = pd.date_range("2021-10-30", periods=72, freq="h", tz="Europe/Berlin")
    assert (np.diff(read_dates(read_series_dates(hours))) == np.timedelta64(1, "h")).all()


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ([20210131, 20210201], ["2021-01-31", "2021-02-01"]),
        ([202112, 202201], ["2021-12-01", "2022-01-01"]),
        (["Q4 2004", "2005Q1"], ["2004-10-01", "2005-01-01"]),
        (["2015M01", "2015-02"], ["2015-01-01", "2015-02-01"]),
        ([2020, 2021], ["2020", "2021"]),
        ([200012, 200013], ["200012", "200013"]),
    ],
)
def test_a_series_dates_may_be_digits_months_or_quarters(dates, expected):
    assert spelled(read_dates(read_series_dates(dates))) == expected


def test_a_monthly_forecast_in_a_zone_keeps_the_first_of_the_month():
    months = pd.date_range("2019-01-01", periods=30, freq="MS", tz="Europe/Berlin")
    model = Forecaster(random_state=0, max_evaluations=2000).fit(pd.Series(np.arange(30.0), months))
    assert spelled(model.forecast_dates(1)) == ["2021-07-01"]


def test_long_codes_stay_apart_as_categories_and_classes():
    codes = np.array([2**53, 2**53 + 1, 5, 5] * 10)
    frame = pd.DataFrame({"k": pd.Categorical(codes)})
    encoding = make_table(read_examples(frame, A)).encoding
    assert encoding.labels == {"k": {"5", str(2**53), str(2**53 + 1)}}
    assert encoding.convert(read_frame(frame[2:4]))["k"].tolist() == ["5", "5"]
    model = SymbolicClassifier(random_state=0, max_evaluations=2000).fit(A[:, None], codes)
    assert model.classes_.tolist() == [5, 2**53, 2**53 + 1]


def test_a_complex_target_gets_one_line_with_the_way_round():
    with pytest.raises(ValueError, match=r"^[^\n]*y\.real, y\.imag[^\n]*$"):
        read_examples(A[:, None], A + 1j * B)


def test_one_long_cell_of_polars_does_not_widen_the_others():
    X = pl.DataFrame({"note": ["x" * 10_000, *["a"] * 2_000]})
    read_frame(X[:2])
    tracemalloc.start()
    read_frame(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000  # At one width the cells take 80 MB.
