import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sapwood.cli.main import main
from sapwood.experiments import genes


@pytest.fixture
def data(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(240, 3)), columns=["a", "b", "c"])
    for category in genes.CATEGORIES.values():
        table[category.column] = random.integers(2, size=240)
    table["go_ribosome"] = 1 * (table.a + table.b > 0.5)
    table.loc[7, "c"] = np.nan
    table.assign(gene="ABC1").to_csv(tmp_path / genes.FILES["human"], index=False)
    table.assign(split=np.resize(genes.SPLITS, 240)).to_csv(
        tmp_path / genes.FILES["yeast"], index=False
    )
    return tmp_path


def reproduce(data, *flags):
    return main(
        ["reproduce", "genes", "--data", str(data), "--evaluations", "10000", "--runs", "1", *flags]
    )


def test_a_real_category_generalises_and_a_random_one_does_not(data, capsys):
    assert reproduce(data, "--algorithm", "terms", "--algorithm", "svm", "--json") == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert len(runs) == 2 * 5 * 2
    for run in runs:
        assert (run["test"]["average_precision"] > 0.9) == (run["category"] == "ribosome")


def test_the_table_has_the_base_rate_and_the_papers_figures(data, capsys):
    assert reproduce(data, "--algorithm", "svm") == 0
    out = capsys.readouterr().out
    assert out.count("every gene") == 10
    assert "0.814" in out


def test_test_labels_change_neither_the_formula_nor_the_threshold(data):
    yeast = genes.read_organisms(data)["yeast"]
    flipped = yeast._replace(
        labels={"ribosome": yeast.labels["ribosome"] ^ (yeast.split == "test")}
    )
    one, other = (
        next(genes.outcomes({"yeast": each}, [("yeast", "ribosome", "gp", 0)], max_evaluations=1))
        for each in (yeast, flipped)
    )
    assert (one.formula, one.train) == (other.formula, other.train)
    assert one.test.precision == pytest.approx(1 - other.test.precision)


@settings(deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=30))
def test_no_threshold_with_enough_recall_is_more_precise(rows):
    labels, scores = map(np.array, zip((True, 5), *rows, strict=True))
    chosen = genes.score(labels, scores, genes.choose_threshold(labels, scores))
    others = [genes.score(labels, scores, threshold) for threshold in set(scores)]
    assert chosen.recall >= genes.LEAST_RECALL
    assert chosen.precision == max(s.precision for s in others if s.recall >= genes.LEAST_RECALL)


def test_missing_data_is_named(data, capsys):
    assert main(["reproduce", "genes"]) == 1
    assert "--data" in capsys.readouterr().err
    (data / genes.FILES["yeast"]).write_text("a,b\n1,2\n")
    assert reproduce(data) == 1
    assert "no column 'go_catalytic_activity'" in capsys.readouterr().err
