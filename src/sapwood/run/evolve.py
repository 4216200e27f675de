"""`evolve`: minimise any Python function of a formula, in one call."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from sapwood.language.operators import OperatorSpec
from sapwood.run.evolution import DEFAULT_MAX_SIZE, AlgorithmLike, Evolution
from sapwood.run.fitness import Fitness


def evolve(
    fitness: Fitness,
    *,
    variables: int | Iterable[str],
    operators: OperatorSpec | None = None,
    algorithm: AlgorithmLike = "pipe",
    constants: bool = True,
    max_size: int = DEFAULT_MAX_SIZE,
    prior: object | None = None,
    random_state: int | None = None,
    max_evaluations: int | None = None,
    max_time: float | None = None,
    target: float = -math.inf,
    repeats: int = 1,
    client: Any = None,
) -> Evolution:
    """Search for the formula with the lowest `fitness(formula)`.

    >>> X = np.linspace(-1, 1, 20).reshape(-1, 1)
    >>> def error(formula):
    ...     return np.abs(formula(X) - X[:, 0] ** 3).sum()
    >>> result = evolve(error, variables=["x"], operators="+ - *", target=1e-9, random_state=0)
    >>> print(result.best)
    x*x*x

    The arguments up to `random_state` are those of `Evolution`, and the rest those of its `run`.
    """
    evolution = Evolution(
        variables=variables,
        operators=operators,
        algorithm=algorithm,
        constants=constants,
        max_size=max_size,
        prior=prior,
        random_state=random_state,
    )
    return evolution.run(
        fitness,
        max_evaluations=max_evaluations,
        max_time=max_time,
        target=target,
        repeats=repeats,
        client=client,
    )
