import gzip

import duckdb
import numpy as np
import pytest

from sapwood import SymbolicRegressor
from sapwood.cli import tables
from sapwood.cli.main import main


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    path = tmp_path_factory.mktemp("streaming") / "model.json"
    SymbolicRegressor(random_state=0, n_jobs=1).fit(X, X[:, 0] * X[:, 1]).save(path)
    return str(path)


@pytest.fixture
def predict(model, capsys, monkeypatch):
    def run(path, *options, piece=21):
        monkeypatch.setattr(tables, "PIECE_CELLS", piece)
        monkeypatch.setattr(tables, "LEAST_PIECE_ROWS", 1)
        return main(["predict", model, str(path), *options]), *capsys.readouterr()

    return run


def table(cells={}, separator=","):  # noqa: B006
    notes = ['"two\nlines"', '5" nail', '"a ""b"", c"', ""]
    rows = [[notes[row % 4], str(row), cells.get(row, "2")] for row in range(1, 81)]
    lines = [["Title"], ["note", "x0", "x1"], *rows, [""] * 3]
    return "".join(separator.join(line) + "\r\n" for line in lines).encode()


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz", "rows.parquet"])
def test_pieces_give_what_the_whole_file_gives(name, predict, tmp_path):
    path, text = tmp_path / name, table({55: "", 70: "NA"})
    path.write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    if name.endswith("parquet"):
        query = "SELECT i AS x0, if(i IN (55, 70), NULL, 2) AS x1 FROM range(1, 81) t(i)"
        duckdb.sql(query).write_parquet(str(path))
    status, out, err = predict(path)
    assert (status, out, err) == predict(path, piece=10**6)
    assert len(out.split()) == 81 and out.split()[-1] == "160.0"
    assert "In 2 of 80 rows 'x1' is empty" in err and "see row 55" in err


def test_a_bad_cell_far_down_is_named_and_spoils_no_earlier_output(predict, tmp_path):
    path, out = tmp_path / "rows.csv", tmp_path / "out.csv"
    path.write_bytes(table({77: "oops"}))
    out.write_text("earlier")
    status, _, err = predict(path, "--out", str(out))
    assert status == 1 and "rows.csv: line 98, column 'x1'" in err
    assert out.read_text() == "earlier"


def test_a_decimal_mark_that_is_settled_early_holds_for_the_rest(predict, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(table({1: "1,5", 80: "1,250"}, ";"))
    assert predict(path)[1].split()[-1] == "100.0"


def test_plain_numbers_settle_the_decimal_mark_too(predict, tmp_path):
    path = tmp_path / "rows.tsv"
    path.write_text("x0\tx1\n" + "1.234\t2\n" * 70 + "1,5\t2\n")
    assert "line 72, column 'x0': '1,5'" in predict(path)[2]
