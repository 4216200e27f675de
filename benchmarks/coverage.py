"""How often 95% intervals hold the truth, in whole fits to simulated data that find the form.

Each trial draws new constants and rows. A fit has the form if it has as many constants as the law,
and other values of them, snapped or not, give the law exactly.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from benchmarks.common import add_batch_options, count, options, print_table, run_all, selected
from sapwood import Formula, SymbolicClassifier, SymbolicRegressor
from sapwood.fitting.uncertainty.slopes import constants_of

NEW_ROWS = 200
EXACT = 1e-7
MEASURES = ("form found", "constants", "fitted", "snapped", "new rows", "the mean")


class Case(NamedTuple):
    law: str
    rows: int
    noise: str
    loss: str = "squared"


CASES = {
    "line": Case("{}*x0 + {}", 12, "normal"),
    "product": Case("{}*x0*x1 + {}", 100, "normal"),
    "decay": Case("{}*exp(-0.4*{}*x0)", 60, "normal"),
    "wave": Case("{}*sin(0.5*{}*x0)", 300, "normal"),
    "round slope": Case("2*x0 + {}", 100, "normal"),
    "proportional": Case("{}*x0^2/x1", 300, "proportional"),
    "heavy tails": Case("{}*x0*x1 + {}", 300, "student"),
    "weights": Case("{}*x0*x1 + {}", 100, "weights"),
    "error bars": Case("{}*x0 + {}", 12, "sigma"),
    "absolute": Case("{}*x0*x1 + {}", 300, "student", "absolute"),
    "huber": Case("{}*x0*x1 + {}", 100, "student", "huber"),
    "relative": Case("{}*x0^2/x1", 100, "proportional", "relative"),
    "poisson": Case("9*{}*x0 + 9*{}", 300, "counts", "poisson"),
    "classes": Case("{}*x0 - {}*x1 + 0.7", 2000, "labels"),  # A classifier keeps its intercept.
}


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    add_batch_options(parser)
    parser.add_argument("--trials", type=count, default=200, help="for each case (default: 200)")
    parser.add_argument("--evaluations", type=count, default=20_000)
    args = parser.parse_args(argv)

    rows = []
    for name in selected(CASES, args):
        seeds = [(seed, number) for seed in args.seed for number in range(args.trials)]
        hits = defaultdict(list)
        for found in run_all(partial(trial, CASES[name], args.evaluations), seeds, args.jobs):
            for measure, outcomes in found.items():
                hits[measure] += list(outcomes)
        rows.append([name, *(f"{np.mean(hits[m]):.1%}" if hits[m] else "-" for m in MEASURES)])
        print(*rows[-1], f"({len(hits['constants'])} constants)", flush=True)
    print_table(["case", *MEASURES], rows)


def trial(case: Case, evaluations: int, seed: tuple[int, int]) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    law = Formula.parse(case.law.format(*rng.uniform(1, 3, 2)), columns=["x0", "x1"]).simplify()
    X = rng.uniform(1, 5, (case.rows + NEW_ROWS, 2))
    truth, old, new = law(X), slice(case.rows), slice(case.rows, None)
    y, given = observe(case.noise, truth, rng)
    kind: Callable[..., Any] = SymbolicClassifier if case.noise == "labels" else SymbolicRegressor
    chosen = {} if case.loss == "squared" else {"loss": case.loss}
    model = kind(max_evaluations=evaluations, random_state=seed[1], n_jobs=1, **chosen)
    model.fit(X[old], y[old], **{name: values[old] for name, values in given.items()})

    formula, constants = model.formula_, model.constants()
    counts = {len(constants), len(constants_of(formula)), len(constants_of(law))}
    true = true_constants(formula, X[new], truth[new]) if len(counts) == 1 else None
    found: dict[str, Any] = {"form found": [true is not None], "fitted": [], "snapped": []}
    if true is None:
        return found
    for constant, value in zip(constants, true, strict=True):
        for measure in ("constants", "fitted" if constant.fitted else "snapped"):
            found.setdefault(measure, []).append(constant.low < value < constant.high)
    if case.noise != "labels":
        later = {name: values[new] for name, values in given.items()}
        for measure, values, noise in (("new rows", y, True), ("the mean", truth, False)):
            low, high = model.predict_interval(X[new], noise=noise, **later).T
            found[measure] = (low <= values[new]) & (values[new] <= high)
    return found


def observe(noise: str, truth: Any, rng: np.random.Generator) -> tuple[Any, dict[str, Any]]:
    """Return a target, and what `fit` is told about each row."""
    if noise == "labels":
        return rng.logistic(size=len(truth)) < truth, {}
    if noise == "counts":
        return rng.poisson(truth), {}
    draws = rng.standard_t(3, len(truth)) if noise == "student" else rng.normal(size=len(truth))
    sigma = 0.02 * (truth if noise == "proportional" else np.full(len(truth), truth.std()))
    if noise in ("weights", "sigma"):
        sigma *= rng.uniform(0.3, 3, len(truth))
    given = {"weights": {"sample_weight": 7 / sigma**2}, "sigma": {"sigma": sigma}}
    return truth + sigma * draws, given.get(noise, {})


def true_constants(formula: Formula, X: Any, truth: Any) -> Any:
    """Return the constants with which the formula is the law, if there are any."""

    def misses(constants: Any) -> Any:
        values = iter(constants.tolist())
        nodes = [next(values) if isinstance(node, float) else node for node in formula.nodes]
        return np.nan_to_num(Formula(nodes, formula.columns)(X) - truth, nan=1e9)

    best = least_squares(misses, constants_of(formula), method="lm")
    return best.x if abs(best.fun).max() < EXACT * abs(truth).max() else None


if __name__ == "__main__":
    main()
