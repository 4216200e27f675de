"""Screening on a GPU for the default search. The modules in here need numba-cuda."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from sapwood.kernels.cuda.card import require_card
from sapwood.search.terms.table import Table

if TYPE_CHECKING:
    from sapwood.search.terms.cuda.connection import Connection


class NoConnection:
    """Stands in for a `Connection` in a run on the CPU alone."""

    enlargement = 1

    def adopt(self, islands: NDArray[Any]) -> NDArray[Any]:
        return islands

    def check(self, islands: NDArray[Any]) -> None:
        pass


def connect(device: str, table: Table) -> Connection | NoConnection:
    """Put a table on the device, or raise an error that says why that cannot be used."""
    if device == "cpu":
        return NoConnection()
    with global_compiler_lock:  # A run's clock stands still while code loads, the driver's too.
        require_card()
        from sapwood.search.terms.cuda.connection import Connection

    return Connection(table)
