import numba
from numba.core import event

from sapwood.run import clock


def test_the_clock_stands_still_while_compiling(monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "perf_counter", lambda: now)
    with clock.start_clock() as seconds:
        now += 1
        with event.trigger_event("numba:compiler_lock"):
            now += 30
            assert seconds() == 1
        now += 2
        assert seconds() == 3


def test_only_a_long_compilation_is_announced_and_only_once(caplog, monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "perf_counter", lambda: now)
    clock._say_compiling.cache_clear()
    with clock.start_clock():
        now += 60
        assert numba.njit(lambda x: x + 1)(1) == 2
        assert not caplog.messages
        with event.trigger_event("numba:compiler_lock"):
            now += 2 * clock.NOTICEABLE_SECONDS
            assert numba.njit(lambda x: x + 1)(1) == numba.njit(lambda x: x * 2)(1)
    [message] = caplog.messages
    assert "compiling" in message
