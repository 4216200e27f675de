"""What a model of programs implements, to be used by `evolve`, the estimator and `reproduce`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from sapwood.search.programs.scoring import Scorer
    from sapwood.search.programs.space import Batch

# After so many repeats in a row, a model that avoids them draws programs of any size at random.
# After the larger number it is `exhausted`, and from then on it gives up at the smaller.
LOCAL_REPEATS, MOST_REPEATS = 200, 2000


class Model(ABC):
    """A distribution over programs that learns from their fitness.

    Calls alternate: `sample`, then `update` with that batch. A model keeps its own random state,
    and must survive `copy.deepcopy`, which is how a run takes a step without changing its past.
    """

    knows_types = False
    """Whether it draws only well-typed programs. Others' are checked and mended before `update`."""
    exhausted = False
    """Whether the last batch repeats a program, as no new one was found. That ends `evolve`."""

    @abstractmethod
    def sample(self) -> Batch:
        """Propose at least one program."""

    @abstractmethod
    def update(self, batch: Batch, fitness: NDArray[np.float64]) -> None:
        """Learn from the last batch. Lower is better; a failed program has +inf, never NaN."""

    def observe(self, errors: list[NDArray[np.float64] | None], objectives: bool) -> None:  # noqa: B027
        """Before `update`: each program's error on each case, or its value for each objective."""

    def start_with(self, programs: Batch) -> bool:
        """Take programs to sample first and go on from. If this says no, they are only scored."""
        return False

    def advance(self, scorer: Scorer, evaluations: int) -> None:
        """Work through whole batches until the scorer is solved or has counted `evaluations`.

        A model whose batches are tiny can override this with a compiled loop of the same effect.
        """
        while scorer.evaluations < evaluations and not scorer.solved:
            batch = self.sample()
            self.update(batch, scorer.score(batch))

    def rescore(self, score: Callable[[Batch], NDArray[np.float64]]) -> None:  # noqa: B027
        """The rows have changed. A model that remembers fitnesses can renew them with `score`."""

    def distribution(self) -> object | None:
        """Return what was learned, in a form that `start_from` accepts, or None."""
        return None

    def start_from(self, prior: object) -> None:
        """Begin with what another run learned. This is called before the first `sample`."""
        raise ValueError(
            f"prior was given, but {type(self).__name__} cannot start from one. "
            "Leave prior out, or use the algorithm that learned it."
        )
