"""The settings of GP. Loads no Numba."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from sapwood.language.checks import Share, Within
from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Gp(ModelSettings):
    """Koza's genetic programming. The defaults are those of section 4 of the PIPE paper.

    >>> SymbolicRegressor(algorithm=Gp(population_size=4000))  # doctest: +SKIP
    """

    population_size: Annotated[int, Within(1, 1_000_000)] = 2000
    crossover_rate: Share = 0.9
    """The share of each generation that crossover makes. The rest are copies."""
    max_depth: Annotated[int, Within(1, 10_000)] = 10
    """The deepest level of a program, whose root is at 0."""
    min_initial_depth: Annotated[int, Within(1, 100)] = 2
    max_initial_depth: int = 6
    over_selection: bool = True
    """Take 80% of the parents from the fittest few. If false, all in proportion to fitness."""
    tournament: Annotated[int | None, Within(1, 1000)] = None
    """Choose each parent as the best of so many, in place of Koza's selection."""
    lexicase: bool = False
    """Choose parents by lexicase selection, if the fitness returns an error for each case."""
    mutation_rate: Share = 0.0
    """The share of children in which a random subtree is replaced by one of up to 8 new nodes."""
    elitism: int = 0
    """How many of the best programs go on unchanged."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("max_initial_depth", self.min_initial_depth, 100)
        self.require("elitism", 0, self.population_size - 1)

    def model(self, space: "Space", seed: int) -> "Model":
        from sapwood.search.gp.model import GpModel

        return GpModel(self, space, seed)
