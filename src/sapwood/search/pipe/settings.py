"""The settings of PIPE. Loads no Numba."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from sapwood.language.checks import Share, Within
from sapwood.search.programs.settings import ModelSettings

if TYPE_CHECKING:
    from sapwood.search.programs.model import Model
    from sapwood.search.programs.space import Space


@dataclass(frozen=True, kw_only=True)
class Pipe(ModelSettings):
    """Probabilistic Incremental Program Evolution. Each setting names its symbol in the paper.

    >>> SymbolicRegressor(algorithm=Pipe(learning_rate=0.05))  # doctest: +SKIP
    """

    population_size: Annotated[int, Within(1, 100_000)] = 10
    """PS: the programs sampled in each generation."""
    learning_rate: Share = 0.01
    """lr: how far a generation moves the probability of its best program towards 1."""
    epsilon: Annotated[float, Within(0)] = 1e-6
    """ε: differences of fitness far below this do not change how much is learned."""
    terminal_probability: Share = 0.8
    """P_T: the probability of a variable or constant at a new node."""
    elitist_probability: Annotated[float, Within(0, 0.999)] = 0.01  # 1 would never sample.
    """P_el: the probability that a step learns from the best program so far, without sampling."""
    mutation_probability: Share = 0.4
    """P_M: scales how many probabilities are mutated in each generation."""
    mutation_rate: Share = 0.4
    """mr: how far a mutated probability moves towards 1."""
    constant_threshold: Share = 0.3
    """T_R: a node reuses its stored constant when a constant is more probable there than this."""
    prune_threshold: Annotated[float, Within(0.5, 1)] = 0.999999  # Only one symbol may pass it.
    """T_P: a node drops the subtrees that a symbol more probable than this does not use."""
    max_depth: Annotated[int | None, Within(0, 10_000)] = None
    """The deepest level of a program, whose root is at 0. The paper has no limit."""
    divide_by_sum: bool = False
    """After adapting, divide a node's probabilities by their sum, the raised one included.

    The paper omits this step. By default the raised one is kept, and the others make room.
    """

    def model(self, space: "Space", seed: int) -> "Model":
        from sapwood.search.pipe.model import PipeModel

        return PipeModel(self, space, seed)
