"""When a search may use larger programs, and when it starts again."""

from __future__ import annotations

import math
from dataclasses import dataclass

# Of the limit, at each review without a gain. It is quick where the fitness takes so few values
# that small programs have little left to show, and in logic.
FEW_VALUES = 12
SIZE_GROWTH, QUICK_GROWTH = 1.05, 1.3
PATIENCE = 5000  # steps without a gain, unless the last gain took longer
# A search among real numbers seldom stands still: it creeps, by ever longer approximations. So a
# start also ends once it has met so many values of the fitness without cutting the best by a share.
VALUES, LEAST_CUT = 150, 0.3


@dataclass
class Start:
    """One attempt, from the step at which it `began`. It tries small programs first."""

    began: int
    size_limit: float
    endurance: int = 1
    """How many times longer than others it may creep."""
    best: float = math.inf
    gained: int = 0
    """The steps from the beginning to the last gain."""
    milestone: float = math.inf
    values: int = 0
    """Those that were met since the milestone."""

    def review(self, steps: int, best: float, max_size: int, quick: bool) -> bool:
        """Note the best fitness, and return whether it is a gain."""
        if best >= self.best:
            growth = QUICK_GROWTH if quick else SIZE_GROWTH
            self.size_limit = min(self.size_limit * growth, max_size)
            return False
        self.best, self.gained = best, steps - self.began
        if self.milestone - best >= LEAST_CUT * abs(self.milestone):
            self.milestone, self.values = best, 0
        return True

    def is_over(self, steps: int) -> bool:
        stalled = steps - self.began - self.gained > max(PATIENCE, self.gained)
        return stalled or self.values > VALUES * self.endurance
