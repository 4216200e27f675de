"""The settings of the default search of `evolve`. Loads no Numba."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Parts(ModelSettings):
    """The default search of `evolve`. It redraws a part of a good program at a time.

    >>> evolve(error, variables=["x"], algorithm=Parts(batch_size=64), n_jobs=-1)  # doctest: +SKIP
    """

    batch_size: int = 8
    """The programs that are scored before it learns from them. Give at least one for each core."""
    learn: bool = True
    """Learn which symbols suit each context, and which parts are worth using again."""
    infer: bool = True
    """Learn how a Boolean program's fitness follows from its truth table, to spare calls."""
    equivalents: bool = True
    """Do not score a program that behaves as one that was scored."""

    takes_objectives: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_integer("batch_size", 1, 100_000)
        for name in ("learn", "infer", "equivalents"):
            self.require_flag(name)

    def model(self, space: Space, seed: int) -> Model:
        from sapwood.search.parts.model import PartsModel

        return PartsModel(self, space, seed)
