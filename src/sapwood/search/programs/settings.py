"""What the settings of every whole-program algorithm have in common. Loads no Numba."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from sapwood.language.checks import CheckedSettings, Within

if TYPE_CHECKING:
    from sapwood.search.problem import Problem
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space
    from sapwood.search.protocol import Search


@dataclass(frozen=True, kw_only=True)
class ModelSettings(CheckedSettings, ABC):
    """Settings that make a `Model`, and thereby an `Algorithm` for the estimator."""

    islands: Annotated[int | None, Within(1)] = None
    """Independent runs that share the estimator's budget: 4 by default. `evolve` makes one."""
    rescale: bool = True
    """Let the estimator score a program `f` as its best `a*f + b`. `evolve` never does."""

    evaluation_cost: ClassVar[int] = 1
    """The time that one program takes the model, with PIPE's as 1. It shortens the rounds."""
    takes_objectives: ClassVar[bool] = False
    """Whether the model can be given several objectives."""

    @abstractmethod
    def model(self, space: "Space", seed: int) -> "Model":
        """Return a model that has learned nothing yet. `seed` is in [0, 2**64)."""

    def search(self, problem: "Problem") -> "Search[Any, Any]":
        """Set the algorithm to work on a table."""
        from sapwood.search.programs.search import ProgramSearch

        return ProgramSearch(self, problem)


@dataclass(frozen=True)
class Custom(ModelSettings):
    """A user's model as an algorithm: `Custom(MyModel)` calls `MyModel(space, seed)`."""

    factory: "Callable[[Space, int], Model]"

    takes_objectives: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.factory):
            raise TypeError(f"Custom({self.factory!r}): give a Model subclass, not an instance.")

    def model(self, space: "Space", seed: int) -> "Model":
        return self.factory(space, seed)
