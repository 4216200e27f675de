"""gplearn. It has no time limit, so it runs whole generations until the CPU time is spent."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp
from gplearn.genetic import SymbolicRegressor

from benchmarks.common import Stopwatch
from benchmarks.method import Array, Attempt, Predictor, Regression

# Its protected operators are read as the plain ones, which is the kinder reading.
FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "sqrt": sp.sqrt,
    "log": sp.log,
    "sin": sp.sin,
    "cos": sp.cos,
    "abs": sp.Abs,
}
SETTINGS: dict[str, Any] = {"function_set": list(FUNCTIONS), "warm_start": True, "n_jobs": 1}
STANDARDISED = True


def recover(X: Array, y: Array, limits: Sequence[float], seed: int) -> Iterator[Attempt]:
    """Offer the best program of one run as it stood at each limit."""
    for program, seconds in _snapshots(X, y, limits, seed):
        yield Attempt([_to_sympy(iter(program.program))], seconds)


def regress(X: Array, y: Array, limit: float, seed: int) -> Regression:
    [(program, seconds)] = _snapshots(X, y, [limit], seed)
    return Regression(Predictor(program.length_, program.execute), [], seconds)


def _snapshots(
    X: Array, y: Array, limits: Sequence[float], seed: int
) -> list[tuple[Any, dict[str, float]]]:
    model = SymbolicRegressor(generations=0, random_state=seed, **SETTINGS)
    snapshots = []
    watch = Stopwatch()
    for limit in limits:
        while not model.generations or watch.read()["cpu"] < limit:
            with np.errstate(all="ignore"):
                model.set_params(generations=model.generations + 1).fit(X, y)
        snapshots.append((model._program, watch.read()))
    return snapshots


def _to_sympy(prefix: Iterator[Any]) -> sp.Expr:
    node = next(prefix)
    if isinstance(node, int):
        return sp.Symbol(f"x{node}")
    if isinstance(node, float):
        return sp.Float(node)
    return FUNCTIONS[node.name](*(_to_sympy(prefix) for _ in range(node.arity)))
