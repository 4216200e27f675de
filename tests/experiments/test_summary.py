"""The figures of a set of runs."""

from sapwood import Formula
from sapwood.experiments.pipe_paper import parity
from sapwood.experiments.runs import Run
from sapwood.experiments.summary import summarise


def test_only_solved_runs_count_and_the_intervals_are_the_textbook_ones():
    solved = [Run(Formula.parse("x0"), 10 + k, 100 * k, 0.0, {}, 0.0) for k in range(1, 21)]
    failed = [Run(Formula.parse("x0"), 99, 500_000, 4.0, {}, 0.0)] * 20
    assert summarise(parity(), solved + failed) == {
        "solved": "20 of 40, 50% [35%, 65%]",
        "evaluations": "100 / 1,050 / 2,000",
        "median evaluations": "[600, 1,500]",  # the 6th and the 15th of 20
        "nodes": "11 / 20 / 30",
    }
