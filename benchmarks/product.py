"""Sapwood, through its public interface and with its defaults."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import sapwood
from benchmarks.common import Stopwatch
from benchmarks.method import Array, Attempt, Predictor, Regression
from benchmarks.workload import friedman

SETTINGS: dict[str, Any] = {"n_jobs": 1}
STANDARDISED = False


def fit(
    X: Array, y: Array, seed: int, known: dict[str, Any] | None = None, **arguments: Any
) -> tuple[Any, dict[str, float]]:
    """Return the fitted estimator and the seconds that it took, compiling aside.

    `known` holds further arguments of its `fit`.
    """
    _load_kernels()
    model = sapwood.SymbolicRegressor(random_state=seed, **SETTINGS | arguments)
    watch = Stopwatch()
    model.fit(X, y, **known or {})
    return model, watch.read()


@cache
def _load_kernels() -> None:
    sapwood.SymbolicRegressor(max_time=0.1, random_state=0, **SETTINGS).fit(*friedman(100, 5))


def recover(
    X: Array, y: Array, limits: Sequence[float], seed: int, **known: Any
) -> Iterator[Attempt]:
    """Offer the chosen formula alone, from a fresh fit for each limit."""
    for limit in limits:
        model, seconds = fit(X, y, seed, known, max_time=limit)
        yield Attempt([model.formula_.to_sympy()], seconds)


def regress(X: Array, y: Array, limit: float, seed: int) -> Regression:
    model, seconds = fit(X, y, seed, max_time=limit)
    front = [Predictor(entry.size, entry.formula) for entry in model.front_]
    return Regression(Predictor(model.formula_.size, model.predict), front, seconds)
