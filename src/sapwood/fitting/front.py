"""The front: the best formula at each size, each better than every smaller one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sapwood.language.formula import Formula

# A loss that is lower by less than this share differs by rounding alone.
LEAST_GAIN = 1e-9


class Entry(NamedTuple):
    """One formula on the front."""

    formula: Formula
    size: int
    loss: float
    """The weighted mean squared error of `formula` over all rows."""
    test_loss: float | None = None
    """The same on the held-out rows, before the constants were refitted to include them."""


def build_front(
    entries: Iterable[Entry], keep: Entry | None = None, floor: float = -math.inf
) -> list[Entry]:
    """Return the entries that improve on all smaller ones, smallest first.

    `keep` is always among them: entries that would displace it are left out. No loss counts as an
    improvement on one that is at or below `floor`.
    """

    def improves(entry: Entry, other: Entry) -> bool:
        return other.loss > floor and entry.loss < other.loss - LEAST_GAIN * abs(other.loss)

    eligible = [entry for entry in entries if math.isfinite(entry.loss)]
    if keep is not None:
        eligible = [
            entry
            for entry in eligible
            if entry.size > keep.size or (entry.size < keep.size and improves(keep, entry))
        ]
        eligible.append(keep)
    front: list[Entry] = []
    for entry in sorted(eligible, key=lambda entry: (entry.size, entry.loss)):
        if not front or improves(entry, front[-1]):
            front.append(entry)
    return front


def entry_of_size(front: list[Entry], size: int) -> Entry:
    """Return the front's entry of exactly this size."""
    for entry in front:
        if entry.size == size:
            return entry
    sizes = ", ".join(str(entry.size) for entry in front)
    raise ValueError(f"The front has no formula of size {size!r}. Choose one of: {sizes}.")
