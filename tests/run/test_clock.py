import numba
from numba.core import event

from sapwood.run import clock


def test_the_clock_stands_still_while_compiling(monkeypatch):
    now = 0.0
    monkeypatch.setattr(clock, "perf_counter", lambda: now)
    monkeypatch.setattr(event, "timer", lambda: now)
    with clock.start_clock() as seconds:
        now += 1
        with event.trigger_event("numba:compiler_lock"):
            now += 30
        now += 2
        assert seconds() == 3


def test_compiling_is_announced_once(caplog):
    clock._say_compiling.cache_clear()
    with clock.start_clock():
        assert not caplog.messages
        assert numba.njit(lambda x: x + 1)(1) == numba.njit(lambda x: x * 2)(1)
    [message] = caplog.messages
    assert "compiling" in message
