"""The settings of BOA Programming. Loads no Numba."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.problem import Problem
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space
    from sapwood.search.protocol import Search

# A generation holds a few tables of population_size * max_genes numbers: about 1 GB at this limit.
MAX_POPULATION_GENES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Boap(ModelSettings):
    """BOA Programming: learn a Bayesian network from good programs, and sample the next ones.

    >>> model = SymbolicRegressor(algorithm=Boap(population_size=500), random_state=0).fit(X, y)
    >>> model.distribution_.edges

    The paper states `crossover` alone. The other defaults are ours.
    """

    population_size: int = 1000
    """The genomes that are kept, and the offspring of each generation."""
    max_genes: int = 64
    """The length of the longest genome. A program has at most as many nodes as it has genes.

    Times `population_size`, it may be up to 10,000,000.
    """
    initial_genes: int = 20
    """The length of the longest random genome at the start."""
    tournament: int = 8
    """The size of the tournaments that select the genomes to learn from."""
    edges: bool = True
    """False learns each variable on its own, with no dependencies."""
    reach: int | None = 4
    """How many earlier positions a gene may depend on. None allows all of them."""
    split_penalty: float = 0.5
    """What a split of a decision tree must gain, in units of ln(population_size)."""
    constant_noise: float = 0.01
    """The least deviation of the noise that is added to a sampled constant."""
    window: int | None = None
    """The members among which an offspring finds its rival.

    None follows hBOA: a twentieth of the population, and at most the number of variables.
    """
    duplicates: Literal["fitness", "program"] | None = None
    """An offspring is discarded if a member has the same "fitness", or the same "program".

    The first keeps more variety, but suits only a real-valued fitness. None takes "fitness" in the
    estimator and "program" elsewhere.
    """
    crossover: float = 0.2
    """The share of the population that is crossed after each generation (section 5)."""

    evaluation_cost: ClassVar[int] = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_integer("max_genes", 1, MAX_POPULATION_GENES // 2)
        self.require_integer("population_size", 2, MAX_POPULATION_GENES // self.max_genes)
        self.require_integer("initial_genes", 1)
        self.require_integer("tournament", 1, 1000)
        self.require_flag("edges")
        self.require_number("split_penalty", 0)
        self.require_number("constant_noise", 0)
        self.require_number("crossover", 0, 1)
        if self.reach is not None:
            self.require_integer("reach", 0)
        if self.window is not None:
            self.require_integer("window", 1, self.population_size)
        if self.duplicates not in ("fitness", "program", None):
            raise ValueError(
                f'Boap(duplicates={self.duplicates!r}): give "fitness", "program" or None.'
            )

    def model(self, space: Space, seed: int) -> Model:
        from sapwood.search.boap.model import BoapModel

        return BoapModel(self, space, seed)

    def search(self, problem: Problem) -> Search[Any, Any]:
        return ModelSettings.search(replace(self, duplicates=self.duplicates or "fitness"), problem)
