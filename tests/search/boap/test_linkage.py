"""hBOA on concatenated traps, where only a model that links each trap's bits can succeed."""

import numpy as np
import pytest

from benchmarks.papers.traps import TRAPS, solve_traps


@pytest.mark.parametrize("seed", range(5))
def test_scattered_traps_are_solved_with_edges(seed):
    solved, within_a_trap = solve_traps(seed, edges=True)
    assert solved == TRAPS
    assert np.mean(within_a_trap) > 0.4  # by chance, 4 of 49


@pytest.mark.parametrize("seed", range(5))
def test_scattered_traps_deceive_the_same_model_without_edges(seed):
    solved, within_a_trap = solve_traps(seed, edges=False)
    assert within_a_trap == []
    assert solved <= 6
