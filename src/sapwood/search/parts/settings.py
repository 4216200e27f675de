"""The settings of the default search of `evolve`. Loads no Numba."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from sapwood.language.checks import Within
from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Parts(ModelSettings):
    """The default search of `evolve`. It redraws a part of a good program at a time.

    >>> evolve(error, variables=["x"], algorithm=Parts(batch_size=64), n_jobs=-1)  # doctest: +SKIP
    """

    batch_size: Annotated[int, Within(1, 100_000)] = 8
    """The programs that are scored before it learns from them. Give at least one for each core."""
    learn: bool = True
    """Learn which symbols suit each context, and which parts are worth using again."""
    infer: bool = True
    """Learn how a Boolean program's fitness follows from its truth table, to spare calls."""
    equivalents: bool = True
    """Do not score a program that behaves as one that was scored."""

    takes_objectives: ClassVar[bool] = True

    def model(self, space: "Space", seed: int) -> "Model":
        from sapwood.search.parts.model import PartsModel

        return PartsModel(self, space, seed)
