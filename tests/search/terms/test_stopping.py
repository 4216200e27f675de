"""How long a run with no budget goes on."""

import numpy as np

from sapwood.search.terms.stopping import MOST_EFFORT, is_stalled, patience


def end_of(rows, loss, share=1.0):
    """The effort at which a run that never stops making progress is ended."""
    efforts = np.linspace(0, 2 * MOST_EFFORT, 1000)
    return next(e for e in efforts if is_stalled(rows, loss, share, e, e))


def test_few_noisy_rows_get_less_effort_than_many():
    assert 0 < end_of(10, 0.01) < end_of(100, 0.01) < end_of(300, 0.01) == end_of(4000, 0.01)


def test_few_precise_rows_get_the_full_effort():
    assert end_of(30, 1e-12) == end_of(4000, 0.01) > MOST_EFFORT


def test_a_share_of_the_usual_effort_ends_a_run_sooner():
    assert end_of(4000, 1.5, share=0.5) < end_of(4000, 0.01)


def wait_after(cost, unexplained):
    """The effort at which a run that made no progress is ended."""
    efforts, share = np.linspace(0, MOST_EFFORT, 1000), patience(cost, unexplained)
    return next(e for e in efforts if is_stalled(300, unexplained, 1.0, e, 0.0, share))


def test_a_cheap_leader_waits_less_than_a_costly_one():
    assert 0 < wait_after(10, 1e-3) < wait_after(30, 1e-3) < wait_after(60, 1e-3)


def test_a_cheap_leader_that_leaves_much_gets_the_full_wait():
    assert wait_after(10, 0.6) == wait_after(60, 1e-3)
