from sapwood.search.pace import round_length


def test_rounds_keep_their_length_through_a_default_run_and_then_grow_to_a_limit():
    assert [round_length(10, done, 1000, 4) for done in (0, 1000, 1500, 10**6)] == [10, 10, 50, 320]


def test_rounds_grow_from_the_start_with_more_islands():
    assert [round_length(10, done, 1000, 8) for done in (0, 100, 500)] == [10, 10, 50]
