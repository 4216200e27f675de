import gzip

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sapwood.cli import tables
from sapwood.cli.spelling import Spelling
from sapwood.cli.tables import Roles, read_inputs

CLEAN = "a,b,y\n1.5,2000.25,3\n2.5,-1.125,4\n3,7,1e-3\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [[1.5, 2000.25, 3], [2.5, -1.125, 4], [3, 7, 0.001]]


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def read_training(path, target, decimal=None, dates=None, **roles):
    return tables.read_training(path, Roles([target], **roles), Spelling(decimal, dates))


def rows(table):
    return np.column_stack([table.X, table.targets[0].values])[table.training].tolist()


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'a,b,y\n"1,5","2000,25",3\n"2,5","-1,125",4\n3,7,"0,001"\n',
    "thousands points": EUROPEAN.replace("2000", "2.000"),
    "thousands spaces": EUROPEAN.replace("2000", "2\N{NO-BREAK SPACE}000"),
    "thousands commas": CLEAN.replace("2000.25", '"2,000.25"'),
    "minus sign": CLEAN.replace("-1", "\N{MINUS SIGN}1"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "spaces": CLEAN.replace(",", " , "),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "a line of spaces": CLEAN.replace("3\n2.5", "3\n  \n2.5"),
    "bare separators below": CLEAN + ",,\n,,\n",
    "total": "n,a,b,y\nP,1.5,2000.25,3\nQ,2.5,-1.125,4\nR,3,7,1e-3\nTotal,7,2006.125,7.001\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Trial 4, second run, cold, wet\n\n" + CLEAN,
    "title that is the target's name": "y,,\n,,\n" + CLEAN,
    "comments": "# made by a logger\n# y: volts\n" + EUROPEAN,
    "target in capitals": CLEAN.replace("y", "Y"),
    "index column": ",a,b,y\n0,1.5,2000.25,3\n1,2.5,-1.125,4\n2,3,7,1e-3\n",
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_gives_the_clean_result(write, form):
    training = read_training(write(SAME_AS_CLEAN[form]), "y")
    assert training.encoding.names == ("a", "b")
    assert rows(training) == ROWS
    assert training.training.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,y\n", "no usable rows: there is nothing below the header"),
        ("a,b,y\nP,,3\nQ,,4\n", "No column is left.*'a'.*identifiers.*'P'.*'b'.*empty"),
        ("a,y\n1,\n", "no usable rows: the target 'y' is empty"),
        ("y\n1\n2\n", "no column to predict 'y' from"),
        ("a,yy\n1,2\n", "no column 'y'. Its columns are 'a', 'yy'. Did you mean 'yy'"),
        ("1,2\n3,4\n", "add a first line that names the columns"),
        ("a y\n1 2\n", "not with spaces"),
        ("a,a,y\n1,2,3\n", "2 columns named 'a'"),
        ("a,y,y\n1,2,3\n", "2 columns named 'y'"),
        ("a,y\n1,2\nabout 3,4\n", "row 2 below the header, column 'a': 'about 3'.*--ignore 'a'"),
        ("a,y\n#DIV/0!,2\n1,2\n", "row 1 .* '#DIV/0!' is not a finite number"),
        ("a,y\n1,inf\n1,2\n", "column 'y': 'inf' is not a finite number"),
        ("a,y\n2020_01,2\n1,2\n", "'2020_01' is not a finite number"),
        ("a,y\n2020-01-02,2\n1,2\n", "'2020-01-02' is not a finite number"),
        ("a;y\n1,5;2,5\n3.5;4\n", "'3.5' is not a finite number with a decimal comma"),
        ('a,y\n"1,234",2\n', "'1,234' could be 1234 or 1.234.*--decimal"),
        ("a;y\n1.234;2\n", "'1.234' could be 1.234 or 1234.*--decimal"),
        ("t,y\n2020-01-01,1\n2020-02-30,2\n", "row 2 .* '2020-02-30' is not a date"),
        ("a,y\n1,2\n1,5,2\n", "row 2 below the header has more cells than the header's 2"),
        ("a,y\n1,2\n\xe9,3\n".encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_trusted_gets_one_line_with_the_cause(write, content, message):
    with pytest.raises(ValueError, match=message) as error:
        read_training(write(content), "y")
    assert "\n" not in str(error.value)


def test_the_decimal_option_settles_what_is_ambiguous(write):
    path = write("a;y\n1,234;2\n")
    assert rows(read_training(path, "y", decimal=".")) == [[1234, 2]]
    assert rows(read_training(path, "y", decimal=",")) == [[1.234, 2]]


def test_rows_without_a_target_are_dropped_and_counted(write):
    table = read_training(write("a,y\n1,2\nN/A,3\n,4\n5,NaN\n6\n7,8\n"), "y")
    assert table.encoding.names == ("a", "missing(a)")
    assert rows(table) == [[1, 0, 2], [1, 1, 3], [1, 1, 4], [7, 0, 8]]
    assert table.notes == ("Dropped 2 of 6 rows that have no value for 'y'.",)


@pytest.mark.parametrize(
    "cells",
    [
        ("2021-03-04", "2021-12-25T18:30"),
        ("2021-03-04 01:00+01:00", "2021-12-25 18:30:00Z"),
        ("2021/3/4", "2021/12/25 18:30"),
        ("04.03.2021", "25.12.2021 18:30:00"),
        ("3/4/21", "12/25/21 6:30 PM"),
        ("4-Mar-21", "25 December 2021 18:30"),
        ("March 4, 2021", "Dec 25, 2021 18:30"),
    ],
)
def test_dates_are_read_as_people_write_them(write, cells):
    table = read_training(write("t\ty\n{}\t1\nNA\t2\n{}\t3\n".format(*cells)), "y")
    assert table.encoding.names[0] == 'fill(days(t, "2021-03-04"), 0)'
    assert table.X[:, 0] == pytest.approx([0, 0, 296 + 18.5 / 24])


def test_the_dates_option_settles_what_is_ambiguous(write):
    path = write("t,y\n01/01/2020,1\n03/04/2020,2\n")
    with pytest.raises(ValueError, match=r"row 2 .* could be 2020-04-03 or 2020-03-04.*--dates"):
        read_training(path, "y")
    assert [read_training(path, "y", dates=o).X[1, 0] for o in ("dmy", "mdy")] == [93, 63]


def test_labels_truth_values_and_codes_are_told_apart(write):
    path = write(
        "s,t,k,y\n - ,TRUE,1,1\n-,false,2,2\nNone,,1,3\nNone,true,2,4\n?,true,2,5\nodd,true,2,6\n"
    )
    table = read_training(path, "y", categorical=["k"])
    labels = ('s == "-"', 's == "None"', "missing(s)")
    assert table.encoding.names == (*labels, "t", "missing(t)", "k == 2", "k == 1")
    assert table.X[:, 3].tolist() == [1, 0, 1, 1, 1, 1]


def test_naming_a_column_keeps_it_from_being_taken_for_identifiers(write):
    path = write("id,a,y\n1,5,1\n2,6,2\n")
    assert read_training(path, "y").notes == ("Left out column 'id', which holds identifiers.",)
    assert read_training(path, "y", columns=["id"]).encoding.names == ("id",)


def test_a_stray_word_far_down_a_file_is_found(write):
    with pytest.raises(ValueError, match=r"row 30001 below the header, column 'y': 'oops'"):
        read_training(write("a,y\n" + "1,2\n" * 30_000 + "3,oops\n"), "y")


def test_an_open_quote_cannot_swallow_rows_but_a_note_may_span_lines(write):
    with pytest.raises(ValueError, match="row 1 below the header opens a quote"):
        read_training(write('a,y,note\n1,2,"x\n3,4,y\n5,6,z\n'), "y", ignore=["note"])
    path = write('a,y,note\n1,2,"x\nand, more"\n3,4,y\n')
    assert rows(read_training(path, "y", ignore=["note"])) == [[1, 2], [3, 4]]


def test_columns_can_be_picked_or_ignored(write):
    path = write('a,"b,c",d,e,y\n1,2,text,4,5\n')
    assert read_training(path, "y", columns=["e,A"]).encoding.columns == ("e", "a")
    assert read_training(path, "y", ignore=["b,c", "d"]).encoding.columns == ("a", "e")


@pytest.mark.parametrize("name", ["run[1].csv", "a=9/t*.csv", "it's.CSV"])
def test_a_path_is_never_a_pattern(write, name):
    write("a,b,y\n9,9,9\n", "run1.csv")
    write("a,b,y\n9,9,9\n", "a=9/tt.csv")
    assert rows(read_training(write(CLEAN, name), "y")) == ROWS


def test_gzip_and_parquet_are_read(write, tmp_path):
    assert rows(read_training(write(gzip.compress(CLEAN.encode()), "t.csv.gz"), "y")) == ROWS
    duckdb.read_csv(write(CLEAN)).write_parquet(str(tmp_path / "t.parquet"))
    assert rows(read_training(tmp_path / "t.parquet", "y")) == ROWS


@pytest.mark.parametrize("name", ["t.parquet", "t.csv.gz", "t.xlsx"])
def test_a_file_that_is_not_what_its_name_says_is_refused(write, name):
    with pytest.raises(ValueError, match="CSV"):
        read_training(write(CLEAN, name), "y")


def test_inputs_are_matched_by_name_and_keep_their_rows(write):
    kinds = {"m": "number", "M": "number"}
    frame = read_inputs(write("note,M,m\nx,1,2\n,,\ny,3,4\n"), kinds, ["idle"])
    np.testing.assert_array_equal(list(frame.columns.values()), [[2, np.nan, 4], [1, np.nan, 3]])
    with pytest.raises(ValueError, match="no column 'M'"):
        read_inputs(write("m\n1\n"), kinds)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_numbers_are_read_to_the_last_bit(tmp_path_factory, values, european):
    text = "a\ty\n" + "".join(f"{value!r}\t0.5\n" for value in values)
    path = tmp_path_factory.mktemp("numbers") / "table.tsv"
    path.write_text(text.replace(".", ",") if european else text)
    assert read_training(path, "y").X[:, 0].tolist() == values
