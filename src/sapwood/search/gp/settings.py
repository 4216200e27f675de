"""The settings of GP. Loads no Numba."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Gp(ModelSettings):
    """Koza's genetic programming. The defaults are those of section 4 of the PIPE paper.

    >>> SymbolicRegressor(algorithm=Gp(population_size=4000))  # doctest: +SKIP
    """

    population_size: int = 2000
    crossover_rate: float = 0.9
    """The share of each generation that crossover makes. The rest are copies."""
    max_depth: int = 10
    """The deepest level of a program, whose root is at 0."""
    min_initial_depth: int = 2
    max_initial_depth: int = 6
    over_selection: bool = True
    """Take 80% of the parents from the fittest few. If false, all in proportion to fitness."""
    tournament: int | None = None
    """Choose each parent as the best of so many, in place of Koza's selection."""
    lexicase: bool = False
    """Choose parents by lexicase selection, if the fitness returns an error for each case."""
    mutation_rate: float = 0.0
    """The share of children in which a random subtree is replaced by one of up to 8 new nodes."""
    elitism: int = 0
    """How many of the best programs go on unchanged."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_integer("population_size", 1, 1_000_000)
        self.require_number("crossover_rate", 0, 1)
        self.require_integer("min_initial_depth", 1, 100)
        self.require_integer("max_initial_depth", self.min_initial_depth, 100)
        self.require_integer("max_depth", 1, 10_000)
        self.require_flag("over_selection")
        self.require_flag("lexicase")
        self.require_number("mutation_rate", 0, 1)
        self.require_integer("elitism", 0, self.population_size - 1)
        if self.tournament is not None:
            self.require_integer("tournament", 1, 1000)

    def model(self, space: Space, seed: int) -> Model:
        from sapwood.search.gp.model import GpModel

        return GpModel(self, space, seed)
