"""The time that is left for the work after a classifier's searches.

It is infinite without a time limit, and for other fits. Work is cut short only once it has run out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_left = ContextVar[Callable[[], float]]("seconds_left", default=lambda: math.inf)


def seconds_left() -> float:
    """Return the time until the deadline, which is negative after it."""
    return _left.get()()


@contextmanager
def deadline(left: Callable[[], float]) -> Iterator[None]:
    """Within this, `left` tells the seconds that are left."""
    token = _left.set(left)
    try:
        yield
    finally:
        _left.reset(token)


def share_of_time(share: float) -> AbstractContextManager[None]:
    """Within this, only a share of the present time is left."""
    left = _left.get()
    kept = (1 - share) * seconds if 0 < (seconds := left()) < math.inf else 0.0
    return deadline(lambda: left() - kept)
