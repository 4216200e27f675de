"""What a fit finds. It is plain data, shared by the estimator, the command and saved models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sapwood.search.front import Entry, entry_of_size

if TYPE_CHECKING:
    from sapwood.run.budget import StopReason
    from sapwood.run.rounds import Moment


@dataclass(frozen=True)
class Result:
    """The front, the choice from it, and how both came about."""

    columns: tuple[str, ...]
    named: bool
    """Whether the columns had names of their own, or were given x0, x1 and so on."""
    target: str
    front: list[Entry]
    chosen_size: int
    """The size that the fit chose."""
    selected_size: int
    """The size in use, which the user may change."""
    rows: int
    test_rows: int
    variance: float
    test_variance: float | None
    outliers: list[int]
    """Positions in the table of the rows that the chosen formula misses grossly, worst first."""
    seed: int
    evaluations: int
    seconds: float
    stop_reason: StopReason
    history: list[Moment]
    distribution: Any

    @property
    def selected(self) -> Entry:
        """The entry in use."""
        return entry_of_size(self.front, self.selected_size)

    def select(self, size: int | None) -> Result:
        """Return the result with another entry in use. None goes back to the fit's own choice."""
        entry = entry_of_size(self.front, self.chosen_size if size is None else size)
        return replace(self, selected_size=entry.size)
