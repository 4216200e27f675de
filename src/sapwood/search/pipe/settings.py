"""The settings of PIPE. Loads no Numba."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Pipe(ModelSettings):
    """Probabilistic Incremental Program Evolution. Each setting names its symbol in the paper.

    >>> SymbolicRegressor(algorithm=Pipe(learning_rate=0.05))  # doctest: +SKIP
    """

    population_size: int = 10
    """PS: the programs sampled in each generation."""
    learning_rate: float = 0.01
    """lr: how far a generation moves the probability of its best program towards 1."""
    epsilon: float = 1e-6
    """ε: differences of fitness far below this do not change how much is learned."""
    terminal_probability: float = 0.8
    """P_T: the probability of a variable or constant at a new node."""
    elitist_probability: float = 0.01
    """P_el: the probability that a step learns from the best program so far, without sampling."""
    mutation_probability: float = 0.4
    """P_M: scales how many probabilities are mutated in each generation."""
    mutation_rate: float = 0.4
    """mr: how far a mutated probability moves towards 1."""
    constant_threshold: float = 0.3
    """T_R: a node reuses its stored constant when a constant is more probable there than this."""
    prune_threshold: float = 0.999999
    """T_P: a node drops the subtrees that a symbol more probable than this does not use."""
    max_depth: int | None = None
    """The deepest level of a program, whose root is at 0. The paper has no limit."""
    divide_by_sum: bool = False
    """After adapting, divide a node's probabilities by their sum, the raised one included.

    The paper omits this step. By default the raised one is kept, and the others make room.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_integer("population_size", 1, 100_000)
        self.require_number("epsilon", 0)
        self.require_number("elitist_probability", 0, 0.999)  # At 1, nothing is sampled again.
        self.require_number("prune_threshold", 0.5, 1)  # Below, two symbols could both pass it.
        for name in (
            "learning_rate",
            "terminal_probability",
            "mutation_probability",
            "mutation_rate",
            "constant_threshold",
        ):
            self.require_number(name, 0, 1)
        self.require_flag("divide_by_sum")
        if self.max_depth is not None:
            self.require_integer("max_depth", 0, 10_000)

    def model(self, space: Space, seed: int) -> Model:
        from sapwood.search.pipe.model import PipeModel

        return PipeModel(self, space, seed)
