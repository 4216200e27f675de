"""Constraints broken by any formula on the front, in seeded fits with random laws and constraints.

The judge shares no code with the product's own check: it walks the printed formula, and tries
bounds and directions on thousands of points and lines within the data's ranges.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import count, options, print_table, run_all
from sapwood import Constraints, Formula, Gp, Pipe, SymbolicRegressor, Terms
from sapwood.language.operators import Operator

COLUMNS = ("x0", "x1", "x2")
OPERATOR_SETS = (None, "+ - * /", "+ * sin cos exp", "+ - * / sqrt abs min max if gt")
LOSSES = ("squared", "squared", "squared", "absolute", "huber", "quantile:0.8")
NAMES = ("add", "sub", "mul", "div", "square", "sqrt", "pow", "exp", "log", "sin", "cos")
LAWS = (
    "x0*x1 + x2",
    "x0^2 + x0",
    "sin(2*x0) + 0.5*x1",
    "3*exp(-x0*x1/4)",
    "x0/(5 + x1) - x2",
    "sin(cos(x0) + x1)",
    "sqrt(x0^2 + x1^2)*x2",
    "tanh(2*x0 - x2) + 1",
)
LINES, POINTS = 100, 40
ROUNDING = 1e-9


class Case(NamedTuple):
    X: NDArray[np.float64]
    y: NDArray[np.float64]
    arguments: dict[str, Any]


def random_constraints(random: np.random.Generator, y: NDArray[np.float64]) -> Constraints:
    """Each kind is stated in about a third of the draws, whether or not the data agree."""

    def names(most: int) -> list[str]:
        return random.choice(NAMES, random.integers(1, most + 1), replace=False).tolist()

    first, second, third = random.permutation(COLUMNS).tolist()
    low, high = np.quantile(y, [random.uniform(0, 0.3), random.uniform(0.7, 1)])
    kinds: list[dict[str, Any]] = [
        {"max_depth": int(random.integers(2, 7))},
        {
            "costs": {n: int(random.integers(6)) for n in names(4)},
            "max_cost": random.uniform(8, 25),
        },
        {"nesting": {o: {i: int(random.integers(2)) for i in names(5)} for o in names(4)}},
        {"required": [first, second][: random.integers(1, 3)]},
        {"forbidden": [third]},
        {"constants": False},
        {"bounds": [(low, high), (low, None), (None, high)][random.integers(3)]},
        {"rising": [first]},
        {"falling": [second]},
    ]
    stated = random.uniform(size=len(kinds)) < 0.25
    stated[random.integers(len(kinds))] = True
    return Constraints(**{k: v for i in np.flatnonzero(stated) for k, v in kinds[i].items()})


def random_case(seed: int) -> Case:
    random = np.random.default_rng(seed)
    X = random.uniform(random.choice([-2, 0, 1], 3), 3, (random.choice([30, 100]), 3))
    if random.uniform() < 0.2:
        X[:, 2] = X[:, 2] > 2
    y = Formula.parse(str(random.choice(LAWS)), columns=COLUMNS)(X)
    y += random.choice([0, 0.02, 0.3]) * random.normal(size=len(y))
    algorithms = (Terms(islands=4), Terms(islands=2), Pipe(islands=1), Gp(islands=1), "boap")
    arguments = {
        "algorithm": algorithms[random.choice(5, p=[0.4, 0.2, 0.15, 0.2, 0.05])],
        "operators": OPERATOR_SETS[random.integers(len(OPERATOR_SETS))],
        "loss": str(random.choice(LOSSES)),
        "max_size": int(random.choice([9, 16, 30])),
        "constraints": random_constraints(random, y),
    }
    return Case(X, y, arguments | {"max_evaluations": 1, "random_state": seed, "n_jobs": 1})


def paths(formula: Formula) -> Iterator[list[str]]:
    """The operators from the root to each leaf."""
    if not isinstance(formula.root, Operator):
        yield []
    for argument in formula.arguments:
        yield from ([formula.root.name, *path] for path in paths(argument))


def broken(formula: Formula, given: Constraints, X: NDArray[np.float64], max_size: int) -> set[str]:
    """Return the names of the constraints that a formula is seen to break."""
    formula = Formula.parse(str(formula), columns=COLUMNS)
    used, routes = set(formula.variables), list(paths(formula))
    cost = sum(given.costs.get(n.name, 1) if isinstance(n, Operator) else 1 for n in formula.nodes)
    faults = {
        "max_size": formula.size > max_size,
        "max_depth": max(map(len, routes)) + 1 > (given.max_depth or np.inf),
        "max_cost": cost > (given.max_cost or max_size),
        "nesting": any(
            route[route.index(outer) + 1 :].count(inner) > most
            for outer, inside in given.nesting.items()
            for inner, most in inside.items()
            for route in routes
            if outer in route
        ),
        "required": not used >= set(given.required),
        "forbidden": bool(used & set(given.forbidden)),
        "constants": not given.constants and any(isinstance(n, float) for n in formula.nodes),
    }
    random, (low, high) = np.random.default_rng(0), given.bounds
    for column, name in enumerate(COLUMNS):
        shares = np.repeat(random.uniform(-0.3, 1.3, (LINES, 1, 3)).clip(0, 1), POINTS, axis=1)
        shares[:, :, column] = np.linspace(0, 1, POINTS)
        points = np.minimum(X.min(axis=0) + shares * np.ptp(X, axis=0), X.max(axis=0))
        values = formula(points.reshape(-1, 3)).reshape(LINES, POINTS)
        with np.errstate(all="ignore"):
            steps, slack = np.diff(values), ROUNDING * abs(values[:, 1:]).max()
        if name in used:
            faults[f"rising {name}"] = name in given.rising and not (steps >= -slack).all()
            faults[f"falling {name}"] = name in given.falling and not (steps <= slack).all()
        faults[f"low along {name}"] = low is not None and not (values >= low).all()
        faults[f"high along {name}"] = high is not None and not (values <= high).all()
    return {name for name, fault in faults.items() if fault}


def trial(seed: int) -> Counter[str]:
    X, y, arguments = random_case(seed)
    try:
        front = SymbolicRegressor(**arguments).fit(X, y).front_
    except ValueError as error:
        if "obeys all constraints" not in str(error):
            raise
        barred = not arguments["constraints"].constants
        return Counter({"Fits": 1, "Found nothing": 1, "Of those, without constants": barred})
    limits = arguments["constraints"], X, arguments["max_size"]
    faults = [(entry.formula, fault) for entry in front for fault in broken(entry.formula, *limits)]
    for formula, fault in faults:
        print(f"Seed {seed}: {formula} breaks {fault}", flush=True)
    return Counter({"Fits": 1, "Formulas": len(front), "Constraints broken": len(faults)})


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--fits", type=count, default=1000, help="(default: 1000)")
    parser.add_argument("--jobs", type=count, default=1, help="processes")
    args = parser.parse_args(argv)
    total = sum(run_all(trial, range(args.fits), args.jobs), Counter[str]())
    names = ["Fits", "Formulas", "Constraints broken"]
    names += ["Found nothing", "Of those, without constants"]
    print_table(names, [[total[name] for name in names]])


if __name__ == "__main__":
    main()
