"""What every search algorithm offers to the code that runs it.

A run is a sequence of rounds. In a round each island takes one `step` from the same state, and
`merge` folds their reports, in island order, into the next state. Both are pure, so the result
depends on the seed and the number of rounds alone, never on threads or the clock.

States and reports hold no addresses and only what `run/packing.py` takes. So they mean the same in
a checkpoint, and to a search that another process has set to work on the same problem.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from sapwood.search.losses import SQUARED, Loss

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from sapwood.language.formula import Formula
    from sapwood.language.operators import Operator
    from sapwood.search.constraints.resolved import ResolvedConstraints
    from sapwood.search.informed.templates import Template

State = TypeVar("State")
Report = TypeVar("Report")


class Rows(NamedTuple):
    """Finite float64 observations in random order. Weights are positive and average 1."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    weight: NDArray[np.float64]


@dataclass(frozen=True)
class Problem:
    """The rows to search on, and what a formula for them may be made of."""

    rows: Rows
    columns: tuple[str, ...]
    operators: tuple[Operator, ...]
    max_size: int
    prior: object | None = None
    device: str = "cpu"
    loss: Loss = SQUARED
    growth: int = 1
    """How many times its usual number of rows a search looks at, if there are so many."""
    guesses: tuple[Formula, ...] = ()
    """Formulas that a search may start from."""
    constraints: ResolvedConstraints | None = None
    template: Template | None = None
    """The outer form that every formula must have."""

    def admits(self, formula: Formula) -> bool:
        """Return whether a formula may be delivered as it stands."""
        fits = formula.size <= self.max_size
        fits = fits and (self.template is None or bool(self.template.parts_of(formula)))
        return fits and (self.constraints is None or self.constraints.admits(formula))


class Status(NamedTuple):
    """Where a run stands after a round."""

    evaluations: int
    loss: float
    """The lowest weighted mean loss so far. It never rises."""
    solved: bool
    """Nothing better can be found, so the run ends under any budget."""
    stalled: bool
    """More search is unlikely to help, so the run ends under the default budget."""


class Candidate(NamedTuple):
    """A formula that the search offers for the front."""

    formula: Formula
    """With the constants that the search rows gave it."""
    refitted: Formula
    """The same form, with constants fitted to all rows."""
    cost: float
    """The description length of the formula alone, in nats."""
    softness: float | None = None
    """If it was fitted to relative errors: the size of target below which they stop shrinking."""


class Search(Protocol[State, Report]):
    """One algorithm at work on one problem."""

    islands: int
    default_evaluations: int

    def start(self, seed: int) -> State:
        """Return the state before the first round, having compiled all that the run needs."""

    def adopt(self, state: State) -> State:
        """Take over from the same search on other rows, scoring what it found on these."""

    def portion(self, state: State, islands: range) -> State:
        """Return the state without what only other islands' steps read, to travel light."""

    def step(self, state: State, island: int, seed: int) -> Report:
        """Run one island for one round, without the GIL and without changing `state`."""

    def merge(self, state: State, reports: Sequence[Report]) -> State:
        """Return the state after a round."""

    def status(self, state: State) -> Status:
        """Summarise the state. This is cheap enough to call after every round."""

    def best(self, state: State) -> Formula:
        """Return the most promising formula so far, for display."""

    def finish(self, state: State, rows: Rows) -> list[Candidate]:
        """Polish what was found, in a fixed amount of work. `rows` includes the held-out ones."""

    def distribution(self, state: State) -> object | None:
        """Return what the search has learned, in a form that `Problem.prior` accepts."""


class Algorithm(Protocol):
    """The settings of an algorithm: a frozen dataclass that loads no Numba until it is used."""

    def search(self, problem: Problem) -> Search[Any, Any]:
        """Set the algorithm to work on a problem."""
