"""Operon, by way of pyoperon. Its time limit is wall time, in whole seconds."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from pyoperon.sklearn import SymbolicRegressor

from benchmarks.common import Stopwatch
from benchmarks.method import Array, Attempt, Predictor, Regression

# Operon's defaults fit no constants, which would make it an unfair peer. So would all sixteen of
# Sapwood's default operators: it recovers more and predicts better with these ten.
SETTINGS: dict[str, Any] = {
    "allowed_symbols": "add,sub,mul,div,square,sqrt,exp,log,sin,cos,constant,variable",
    "objectives": ["r2", "length"],
    "optimizer_iterations": 3,
    "population_size": 500,
    "generations": 10**9,
    "max_evaluations": 10**15,
    "model_selection_criterion": "bayesian_information_criterion",
    "n_threads": 1,
}
STANDARDISED = True

# BIC keeps parts that only fit float32 rounding or noise. So the judge also gets the most accurate
# formula, and the shortest whose error is under `factor * least + share * variance` for these two.
NEARLY_BEST = ((1.05, 1e-11), (1.5, 1e-7))

FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "pow": operator.pow,
    "square": lambda x: x**2,
    "abs": sp.Abs,
    **{name: getattr(sp, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")},
    **{name: getattr(sp, name) for name in ("asin", "acos", "atan")},
}


def recover(X: Array, y: Array, limits: Sequence[float], seed: int) -> Iterator[Attempt]:
    """Offer up to four formulas from the front of a fresh fit for each limit."""
    for limit in limits:
        model, seconds = _fit(X, y, limit, seed)
        offered = shortlist(model.pareto_front_, float(y.var()))
        yield Attempt([_to_sympy(entry["tree"], model) for entry in offered], seconds)


def regress(X: Array, y: Array, limit: float, seed: int) -> Regression:
    model, seconds = _fit(X, y, limit, seed)

    def predict(tree: Any, rows: Array) -> Array:
        return model.evaluate_model(tree, np.asfortranarray(rows))

    front = [
        Predictor(entry["complexity"], partial(predict, entry["tree"]))
        for entry in improving(model.pareto_front_)
    ]
    chosen = Predictor(model.stats_["model_complexity"], partial(predict, model.model_))
    return Regression(chosen, front, seconds)


def improving(front: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Keep the entries that fit better than every smaller one, smallest first."""
    kept: list[dict[str, Any]] = []
    for entry in sorted(front, key=operator.itemgetter("complexity", "mean_squared_error")):
        if not kept or entry["mean_squared_error"] < kept[-1]["mean_squared_error"]:
            kept.append(entry)
    return kept


def shortlist(front: list[dict[str, Any]], variance: float) -> list[dict[str, Any]]:
    """Pick the entries to judge, Operon's own choice first."""
    entries = improving(front)
    least = entries[-1]["mean_squared_error"]
    shortest = [
        next(e for e in entries if e["mean_squared_error"] <= factor * least + share * variance)
        for factor, share in NEARLY_BEST
    ]
    chosen = min(front, key=operator.itemgetter(SETTINGS["model_selection_criterion"]))
    return list({id(entry): entry for entry in (chosen, entries[-1], *shortest)}.values())


def _fit(X: Array, y: Array, limit: float, seed: int) -> tuple[Any, dict[str, float]]:
    if limit != int(limit):
        raise SystemExit(f"--time {limit:g}: Operon takes whole seconds only.")
    model = SymbolicRegressor(max_time=int(limit), random_state=seed, **SETTINGS)
    watch = Stopwatch()
    model.fit(X, y)
    return model, watch.read()


def _to_sympy(tree: Any, model: Any) -> sp.Expr:
    """Operon's nodes are postfix with the first argument last, and each carries a weight."""
    symbols = {key: sp.Symbol(f"x{k}") for k, key in enumerate(model.variables_)}
    stack: list[sp.Expr] = []
    for node in tree.Nodes:
        if node.IsConstant:
            value = sp.S.One
        elif node.IsVariable:
            value = symbols[node.HashValue]
        else:
            value = FUNCTIONS[node.Name](*(stack.pop() for _ in range(node.Arity)))
        stack.append(value if node.Value == 1 else node.Value * value)
    return stack.pop()
