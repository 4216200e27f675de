"""When a run ends."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from sapwood.language.checks import SettingError

if TYPE_CHECKING:
    from sapwood.search.protocol import Status

StopReason = Literal["solved", "stalled", "evaluations", "time", "interrupted"]

# What follows the last round (polishing, refitting, choosing) is fixed work that is never cut
# short, so a time limit sets time aside for it: a share of the limit, and more for every row.
FINISH_SHARE = 0.05
CHOICE_SHARE, CHOICE_SECONDS = 0.1, 0.15  # for pricing the contenders: the lesser of the two
# Seconds a row, and the most rows for which they are due: for proposing rules, for refitting every
# contender on a sample, for refitting the front on all rows, and for reading all rows a few times.
FINISH_COSTS = ((3e-5, 4096), (1.5e-6, 2**15), (3e-7, 5e6), (5e-8, math.inf))
# However many rows there are, the rounds and what precedes them keep this share of the limit.
LEAST_SEARCH_SHARE = 0.5


def check_max_time(max_time: Any) -> None:
    """Refuse what is neither a time limit nor None."""
    if not (max_time is None or (isinstance(max_time, Real) and 0 < float(max_time) < math.inf)):
        raise SettingError("max_time", max_time, "a finite number of seconds above 0")


@dataclass(frozen=True)
class Budget:
    """Limits on a run's rounds. The first one reached ends the run."""

    evaluations: float = math.inf
    seconds: float = math.inf
    stop_early: bool = False
    least_evaluations: int = 0
    """Before so many there is no early stop."""

    @classmethod
    def plan(
        cls, max_evaluations: int | None, max_time: float | None, default: int, rows: int
    ) -> Budget:
        """Turn a user's limits into a budget. Without any, it is `default` with an early stop."""
        if max_time is None:
            return cls(max_evaluations or default, stop_early=max_evaluations is None)
        seconds = (1 - FINISH_SHARE) * max_time - min(CHOICE_SHARE * max_time, CHOICE_SECONDS)
        seconds -= sum(cost * min(rows, most) for cost, most in FINISH_COSTS)
        return cls(max_evaluations or math.inf, max(seconds, LEAST_SEARCH_SHARE * max_time))

    def after(self, evaluations: int, seconds: float) -> Budget:
        """Return the budget on top of an earlier fit's, which may have ended by stalling."""
        return replace(
            self,
            evaluations=self.evaluations + evaluations,
            seconds=self.seconds + seconds,
            least_evaluations=2 * evaluations,
        )

    def stop_reason(self, status: Status, next_round_ends: float) -> StopReason | None:
        """Say why there will be no other round, or return None if there will be."""
        if status.solved:
            return "solved"
        if status.evaluations >= self.evaluations:
            return "evaluations"
        if status.stalled and self.stop_early and status.evaluations >= self.least_evaluations:
            return "stalled"
        if next_round_ends > self.seconds:
            return "time"
        return None

    def share_spent(self, evaluations: int, seconds: float) -> float:
        """Return how far the run is toward its nearest limit, from 0 to 1."""
        return min(1.0, max(evaluations / self.evaluations, seconds / self.seconds))
