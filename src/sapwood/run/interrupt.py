"""Ctrl-C and SIGTERM set an event, so that a run stops between two steps and keeps its result."""

from __future__ import annotations

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

# Code that fits many models in a loop, and of that the parts which only pass one fit on.
_LOOPS = ("sklearn.", "joblib.parallel", "optuna.")
_PASSING_ON = ("sklearn.base", "sklearn.compose", "sklearn.pipeline", "sklearn.utils")


def stop_on_interrupt(stop: threading.Event | None = None) -> AbstractContextManager[Any]:
    """Yield an event that the first Ctrl-C sets. A second one raises KeyboardInterrupt.

    Inside a library's loop of fits the first one raises. The loop would take the cut fit for a
    whole one, and go on.
    """
    stop = stop or threading.Event()
    callers = (
        str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe())
    )
    if any(name.startswith(_LOOPS) and not name.startswith(_PASSING_ON) for name in callers):
        return nullcontext(stop)
    return _stop_on(signal.SIGINT, stop, signal.default_int_handler, True)


def stop_on_termination(stop: threading.Event) -> AbstractContextManager[Any]:
    """Let SIGTERM set the event. A scheduler may send several before it resorts to SIGKILL."""
    return _stop_on(signal.SIGTERM, stop, signal.SIG_DFL, False)


@contextmanager
def _stop_on(number: int, stop: threading.Event, usual: Any, once: bool) -> Iterator[Any]:
    """Python delivers signals to the main thread only, and a program's own handler is kept.

    In both cases the event is never set.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(number) is not usual:
        yield stop
        return

    def request_stop(*_: object) -> None:
        if once:
            signal.signal(number, usual)
        if not stop.is_set():  # Setting takes a lock, which a handler under way may hold.
            stop.set()

    signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        signal.signal(number, usual)
