import numpy as np
import pytest

from sapwood import Formula
from sapwood.experiments.pipe_paper import parity, regression
from sapwood.experiments.runs import run
from sapwood.experiments.summary import median_interval, share_interval
from sapwood.search.programs.scoring import Scorer


def score(experiment, objective, text):
    batch = experiment.space.encode([Formula.parse(text)])
    return Scorer(experiment.space, objective).score(batch)[0]


def test_a_constant_generalises_to_about_20_as_the_paper_notes():
    task = regression()
    assert score(task, task.tests["generalisation"], "0") == pytest.approx(20.5, abs=0.2)
    law = "x*x*x*exp(0 - x)*cos(x)*sin(x)*(sin(x)*sin(x)*cos(x) - 1)"
    assert score(task, task.train, law) < 1e-12


def test_parity_counts_wrong_patterns():
    task = parity()
    wave = "cos(pi*(x0 + x1 + x2 + x3 + x4 + x5))"
    assert [score(task, task.train, text) for text in ("1", wave, f"0 - {wave}")] == [32, 64, 0]


def test_pipe_solves_parity_in_a_good_share_of_runs():
    task = parity()
    runs = [run(task, task.algorithms["pipe"], seed) for seed in range(8)]
    solved = [r for r in runs if r.error == 0]
    assert len(solved) >= 2  # At the measured rate, fewer happen once in a hundred.
    for formula, _, evaluations, *_ in solved:
        assert np.array_equal(formula(task.train.X) >= 0, task.train.y)
        assert evaluations < 500_000


def test_gp_fits_the_regression_far_better_than_a_constant():
    task = regression()
    assert np.median([run(task, task.algorithms["gp"], seed).error for seed in range(5)]) < 10


def test_the_intervals_agree_with_published_tables():
    assert share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert median_interval(range(1, 101)) == (40, 61)
    assert median_interval([3]) == (3, 3)
