"""The settings of BOA Programming. Loads no Numba."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from sapwood.language.checks import Share, Within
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
    max_genes: Annotated[int, Within(1, MAX_POPULATION_GENES // 2)] = 64
    """The length of the longest genome. A program has at most as many nodes as it has genes.

    Times `population_size`, it may be up to 10,000,000.
    """
    initial_genes: Annotated[int, Within(1)] = 20
    """The length of the longest random genome at the start."""
    tournament: Annotated[int, Within(1, 1000)] = 8
    """The size of the tournaments that select the genomes to learn from."""
    edges: bool = True
    """False learns each variable on its own, with no dependencies."""
    reach: Annotated[int | None, Within(0)] = 4
    """How many earlier positions a gene may depend on. None allows all of them."""
    split_penalty: Annotated[float, Within(0)] = 0.5
    """What a split of a decision tree must gain, in units of ln(population_size)."""
    constant_noise: Annotated[float, Within(0)] = 0.01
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
    crossover: Share = 0.2
    """The share of the population that is crossed after each generation (section 5)."""

    evaluation_cost: ClassVar[int] = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("population_size", 2, MAX_POPULATION_GENES // self.max_genes)
        if self.window is not None:
            self.require("window", 1, self.population_size)
        if self.duplicates not in ("fitness", "program", None):
            self.refuse("duplicates", '"fitness", "program" or None')

    def model(self, space: "Space", seed: int) -> "Model":
        from sapwood.search.boap.model import BoapModel

        return BoapModel(self, space, seed)

    def search(self, problem: "Problem") -> "Search[Any, Any]":
        return ModelSettings.search(replace(self, duplicates=self.duplicates or "fitness"), problem)
