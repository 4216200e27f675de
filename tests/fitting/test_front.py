import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sapwood.fitting.front import Entry, build_front, entry_of_size

losses = st.floats(0, 10) | st.sampled_from([1.0, math.inf, math.nan])
entries = st.lists(st.builds(Entry, st.none(), st.integers(1, 9), losses, st.none()))


def pairs(front):
    return [(entry.size, entry.loss) for entry in front]


def make(*sizes_and_losses):
    return [Entry(None, size, loss) for size, loss in sizes_and_losses]


@settings(derandomize=True, deadline=None)
@given(entries)
def test_the_front_strictly_improves_and_nothing_left_out_beats_it(entries):
    front = build_front(entries)
    assert all(a.size < b.size and a.loss > b.loss for a, b in pairwise(front))
    for entry in entries:
        if math.isfinite(entry.loss):
            assert any(e.size <= entry.size and e.loss <= entry.loss * (1 + 1e-8) for e in front)


@settings(derandomize=True, deadline=None)
@given(entries, st.integers(1, 9), st.floats(0, 10), st.floats(0, 2))
def test_the_kept_entry_is_on_a_front_that_still_improves(entries, size, loss, floor):
    keep = Entry("kept", size, loss)
    front = build_front(entries, keep, floor)
    assert keep in front
    assert all(a.size < b.size and a.loss > b.loss for a, b in pairwise(front))


def test_a_gain_within_rounding_earns_no_place():
    entries = make((1, 2.0), (3, 2.0 - 1e-13), (5, 1e-30), (9, 0.0))
    assert pairs(build_front(entries, floor=1e-28)) == [(1, 2.0), (5, 1e-30)]


def test_a_size_that_the_front_lacks_lists_those_it_has():
    with pytest.raises(ValueError, match=r"size 2\. Choose one of: 1, 3"):
        entry_of_size(make((1, 2.0), (3, 1.0)), 2)
