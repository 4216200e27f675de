"""A run's clock, which stands still while Numba compiles or loads code."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter

from numba.core import event

from sapwood.kernels.jit import on_compile

Clock = Callable[[], float]


@cache
def _say_compiling() -> None:
    """Explain the wait, once in a process."""
    logging.getLogger("sapwood").warning(
        "Sapwood is compiling for this machine. The first time, that can take a minute."
    )


@contextmanager
def start_clock() -> Iterator[Clock]:
    """Yield a function that returns the seconds since entry, less those spent compiling."""
    compiling = event.TimingListener()
    started = perf_counter()

    def seconds() -> float:
        return perf_counter() - started - (compiling.duration if compiling.done else 0.0)

    with (
        event.install_listener("numba:compiler_lock", compiling),
        on_compile(lambda *_: _say_compiling()),
    ):
        yield seconds
