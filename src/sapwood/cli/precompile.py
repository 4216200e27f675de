"""`sapwood precompile`: small fits that leave their compiled code in the disk cache."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

from typer import Option

from sapwood.cli.console import tell

_ROWS, _EVALUATIONS = 80, 20_000


def precompile(
    everything: Annotated[
        bool, Option("--all", help="Also the other losses and algorithms, and float32.")
    ] = False,
) -> None:
    """Compile for this machine now, so that no later fit has to wait."""
    for name, job in _jobs(everything):
        tell(f"Compiling {name}.")
        with warnings.catch_warnings(action="ignore"):  # They would be about made-up rows.
            job()


def _jobs(everything: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    import numpy as np

    from sapwood import Formula, SymbolicClassifier, SymbolicRegressor, evaluate
    from sapwood.fitting.scaled import NAMED
    from sapwood.kernels.routines import routines
    from sapwood.language.operators import OPERATORS
    from sapwood.search.algorithms import WHOLE_PROGRAM_ALGORITHMS

    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (_ROWS, 2))
    y = X[:, 0] * np.exp(np.sin(X[:, 1])) + random.normal(0, 0.05, _ROWS)
    labels = y > np.median(y)

    def fit(kind: Any, target: Any, **settings: Any) -> None:
        model = kind(max_evaluations=_EVALUATIONS, random_state=0, **settings)
        model.fit(X, target).predict(X)

    def evaluate_in(dtype: Any) -> None:
        routines(OPERATORS.values(), dtype)
        evaluate([Formula.parse("x0*x1")], X.astype(dtype))

    yield "the regressor", partial(fit, SymbolicRegressor, y)
    yield "the classifier", partial(fit, SymbolicClassifier, labels)
    yield "the operators", partial(evaluate_in, np.float64)
    if not everything:
        return
    yield "the operators in float32", partial(evaluate_in, np.float32)
    for loss in NAMED:
        yield f"the loss {loss}", partial(fit, SymbolicRegressor, y, loss=loss)
    for name in WHOLE_PROGRAM_ALGORITHMS:
        yield f"the algorithm {name}", partial(fit, SymbolicRegressor, y, algorithm=name)
