"""The default adds islands as a run goes on."""

from threading import Event

import numpy as np
import pytest

from sapwood import Terms
from sapwood.fitting.rows import Rows
from sapwood.language.operators import resolve_operators
from sapwood.run.budget import Budget
from sapwood.run.rounds import Snapshot, run_rounds
from sapwood.run.workers import Threads
from sapwood.search.problem import Problem
from sapwood.search.terms.schedule import island_count, round_effort
from sapwood.search.terms.search import Round

RANDOM = np.random.default_rng(0)
ROWS = Rows(RANDOM.uniform(1, 3, (80, 4)), RANDOM.normal(size=80), np.ones(80))
PROBLEM = Problem(ROWS, ("a", "b", "c", "d"), resolve_operators(None), 20)


def test_islands_join_only_once_rounds_are_long_and_none_ever_leaves():
    counts = [island_count(round_effort(30, effort, 4)) for effort in np.geomspace(1e6, 1e13, 200)]
    assert counts == sorted(counts)
    assert (counts[0], island_count(round_effort(30, 1e9, 4)), counts[-1]) == (4, 4, 16)


def late_round(algorithm, n_jobs):
    """The states before and after a round, late in a run."""
    search = algorithm.search(PROBLEM)
    state = search.start(0)._replace(rounds=30, effort=2e9, next=Round(round_effort(30, 2e9, 4)))
    state = search.merge(state, [search.step(state, island, island) for island in range(4)])
    with Threads(search, n_jobs) as workers:
        budget = Budget(evaluations=state.evaluations + 1)
        how = {"budget": budget, "workers": workers, "clock": lambda: 0.0, "stop": Event()}
        return state, run_rounds(search, Snapshot(state), seed=0, **how).state


@pytest.mark.parametrize(("algorithm", "islands"), [(Terms(), 7), (Terms(islands=4), 4)])
def test_a_round_is_as_much_work_and_has_one_result_however_it_is_divided(algorithm, islands):
    (before, alone), (_, shared) = late_round(algorithm, 1), late_round(algorithm, 8)
    assert len(before.reports) == islands
    assert all(report["evaluations"] > 0 for report in alone.reports[:islands])
    assert alone.effort == before.effort + round_effort(31, before.effort, 4)
    assert alone.evaluations == shared.evaluations
    assert np.array_equal(alone.archive["score"], shared.archive["score"])
