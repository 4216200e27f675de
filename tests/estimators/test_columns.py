"""Columns as they come: categories, text, booleans, dates, empty cells and identifiers."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sapwood
from sapwood import Formula, SymbolicRegressor
from sapwood.estimators.inputs import read_examples
from sapwood.estimators.table import make_table
from sapwood.search.algorithms import ALGORITHMS

RANDOM = np.random.default_rng(0)
ROWS = 120
DAY = RANDOM.integers(0, 60, ROWS)
COLUMNS = {
    "name": [f"bird {number}" for number in range(ROWS)],
    "species": RANDOM.choice(["Adelie", "Chinstrap", "Gentoo"], ROWS).tolist(),
    "length": RANDOM.uniform(1, 3, ROWS),
    "ringed": RANDOM.random(ROWS) < 0.5,
    "seen": (np.datetime64("2020-03-01") + DAY - DAY.min()).astype("datetime64[ms]"),
}
FRAME = pd.DataFrame(COLUMNS)
MASS = (2 * FRAME["length"] + 3 * (FRAME["species"] == "Adelie")).to_numpy()


def fit(X, y, **options):
    return SymbolicRegressor(**{"random_state": 0, "n_jobs": 1, **options}).fit(X, y)


def table_of(column, name="c"):
    frame = pd.DataFrame({"x": np.arange(len(column)) / 2, name: column})
    return make_table(read_examples(frame, frame["x"]))


@pytest.fixture(scope="module")
def model():
    return fit(FRAME, MASS)


@pytest.mark.parametrize(
    "X",
    [
        FRAME.convert_dtypes(),
        FRAME.astype({"species": "category", "seen": str}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"species": pl.Categorical, "seen": pl.Date}),
        FRAME.to_numpy(),
        FRAME.to_numpy().tolist(),
    ],
    ids=["nullable", "pandas categories", "polars", "polars categories", "objects", "lists"],
)
def test_any_container_gives_the_same_matrix(X):
    expected = make_table(read_examples(FRAME, MASS))
    np.testing.assert_array_equal(make_table(read_examples(X, MASS)).X, expected.X)


def test_a_category_is_readable_and_identifiers_are_left_out_with_a_line(model):
    assert '(species == "Adelie")' in str(model.formula_)
    assert model.formula_.size == 7
    assert Formula.parse(str(model.formula_)) == model.formula_
    assert model.formula_.columns == tuple(COLUMNS)
    assert model.summary().startswith("Left out column 'name', which holds identifiers")
    for predicted in (model.predict(FRAME), model.formula_(FRAME.to_numpy())):
        np.testing.assert_allclose(predicted, MASS)


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
def test_every_algorithm_can_test_a_category(algorithm):
    y = FRAME["length"] * (FRAME["species"] == "Gentoo")
    found = fit(FRAME, y, algorithm=algorithm, operators="+ *", max_evaluations=20_000)
    assert found.score(FRAME, y) > 0.999


def test_dates_booleans_and_gaps_survive_saving_and_the_exports(tmp_path):
    X = FRAME.assign(length=FRAME["length"].mask(np.arange(ROWS) % 5 == 0))
    y = 0.25 * (DAY - DAY.min()) + X["length"].fillna(9) + 2 * X["ringed"]
    fit(X, y).save(tmp_path / "model.json")
    loaded = sapwood.load(tmp_path / "model.json")
    for part in ('days(seen, "2020-03-01")', "fill(length, ", "missing(length)", "ringed"):
        assert part in str(loaded.formula_)
    namespace = {}
    exec(loaded.export("python"), namespace)
    by_sql = duckdb.from_df(X).select(f"{loaded.export('sql')} AS y").fetchnumpy()["y"]
    for predicted in (loaded.predict(X), namespace["formula"](X), by_sql):
        np.testing.assert_allclose(predicted, y, rtol=1e-9)


def test_an_unseen_category_is_none_of_the_known_and_a_new_gap_is_the_median(model):
    new = FRAME[:3].assign(species=["Emperor", None, "Adelie"], length=[1, 1, np.nan])
    median = np.sort(COLUMNS["length"])[ROWS // 2 - 1]
    np.testing.assert_allclose(model.predict(new), [2, 2, 2 * median + 3])
    filled = Formula.parse(model.export("text", fill=True))
    np.testing.assert_array_equal(filled(new), model.predict(new))
    assert np.isnan(model.formula_(new)[2])
    assert model.predict(new.assign(species=np.nan))[0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("column", "value", "holds"),
    [("species", 1, "text"), ("length", "long", "numbers"), ("seen", 5.0, "dates")],
)
def test_a_column_whose_type_changed_is_named(model, column, value, holds):
    with pytest.raises(ValueError, match=f"Column '{column}' must hold {holds}"):
        model.predict(FRAME.assign(**{column: value}))


def test_rows_without_a_target_are_dropped_and_counted():
    y = np.where(np.arange(ROWS) % 4, MASS, np.nan)
    found = fit(FRAME, pd.Series(y, name="mass"))
    assert "Dropped 30 of 120 rows that have no value for 'mass'." in found.notes_
    assert "On all 90 rows" in found.summary()
    np.testing.assert_allclose(found.predict(FRAME), MASS)


@pytest.mark.parametrize(
    ("name", "kept"),
    [(name, False) for name in ("id", "ID", "patient_id", "PassengerId", "Unnamed: 0", "row_no")]
    + [
        (name, True) for name in ("year", "n", "x0", "acid", "humid", "price index", "index", "row")
    ],
)
def test_whole_numbers_are_identifiers_only_by_name(name, kept):
    assert (name in table_of(range(20), name).encoding.kinds) == kept
    assert name in table_of([1, 2] * 10, name).encoding.kinds


@pytest.mark.parametrize(
    ("column", "inputs"),
    [
        (pd.Categorical([1, 2, 2, 1]), ["c == 1", "c == 2"]),
        (pd.Categorical(["1", "2", "2", "1"]), ['c == "1"', 'c == "2"']),
        (["1", "2.5", None, "1"], ["c", "missing(c)"]),
        (["None", "None", "", "b", "b"], ['c == "None"', 'c == "b"', "missing(c)"]),
        (["x", None, "x", None], ["missing(c)"]),
        ([True, None, False], ["c", "missing(c)"]),
        (["same"] * 3, []),
        ([None] * 3, []),
    ],
)
def test_what_a_column_offers(column, inputs):
    table = table_of(column)
    assert list(table.encoding.names[1:]) == inputs
    assert bool(table.notes) == (not inputs)


def test_only_the_commonest_of_many_categories_are_tested():
    table = table_of([f"k{number}" for number in range(40)] * 2 + ["k39"])
    assert len(table.encoding.names) == 1 + 32
    assert table.encoding.names[1] == 'c == "k39"'
    assert "40 categories" in table.notes[0]


def test_a_column_may_be_named_like_a_test_of_another():
    frame = pd.DataFrame({"s": ["a", "b"] * 20, 's == "a"': np.linspace(1, 3, 40)})
    y = frame['s == "a"'] + 4 * (frame["s"] == "a")
    found = fit(frame, y)
    np.testing.assert_allclose(Formula.parse(str(found.formula_))(frame), y)


CELLS = [
    st.floats(-1e9, 1e9),
    st.booleans(),
    st.sampled_from(["a", "b", "é", 'q"']),
    st.datetimes(pd.Timestamp("1900"), pd.Timestamp("2100")),
]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.one_of([st.lists(cell | st.none(), min_size=2, max_size=12) for cell in CELLS]))
def test_the_matrix_is_finite_and_is_what_the_printed_inputs_give(cells):
    table = table_of(pd.Series(cells, dtype=object))
    assert np.isfinite(table.X).all()
    for leaf, numbers in list(zip(table.encoding.inputs, table.X.T, strict=True))[1:]:
        printed = Formula.parse(str(Formula([leaf])))
        np.testing.assert_array_equal(printed({"c": np.array(cells, dtype=object)}), numbers)
