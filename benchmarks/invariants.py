"""Invariants from simulated rows, each cell times 1 + noise x N(0, 1). The laws are model-written.

A law with groups is sampled on four of its level sets, and any other on one. A formula is right if
it has at most six nodes more than the expanded law, and if on fresh, clean rows its gradient is
within 3 degrees of the law's, as a root mean square.
"""

import time
from functools import partial

import numpy as np
import sympy as sp

from benchmarks.common import add_batch_options, options, print_table, run_all, selected
from benchmarks.judge import nodes
from sapwood import Invariant

MOST_ANGLE, ROWS = 3.0, 240

# The law, the range of each of x, y, z and w, and its levels.
TUNING = {
    "ellipse": ("x**2/9 + y**2/4", [(-3, 3), (-2, 2)], [1]),
    "spring": ("2.3*x**2 + 0.7*y**2", [(-3, 3), (-4, 4)], [1, 2, 4, 7]),
    "pendulum": ("y**2/2 - 9.81*cos(x)", [(-3, 3), (-6, 6)], [-7, -3, 1, 6]),
    "predators": (
        "0.4*x - 1.1*log(x) + 0.6*y - 0.9*log(y)",
        [(0.2, 12), (0.1, 8)],
        [0.7, 1, 1.4, 2],
    ),
    "ideal gas": ("x*y/z", [(1, 5), (1, 5), (1, 5)], [2.2]),
    "torus": ("(sqrt(x**2 + y**2) - 2)**2 + z**2", [(-3, 3), (-3, 3), (-1, 1)], [0.6]),
    "momentum": ("1.3*x + 2.9*y", [(-4, 4), (-4, 4)], [-3, 0.5, 2, 5]),
    "folium": ("x**3 + y**3 - 3*x*y", [(-2, 2), (-2, 2)], [0.3]),
}
CHECK = {
    "shifted circle": ("(x - 1.2)**2 + (y + 0.7)**2", [(-2, 4), (-3, 2)], [4]),
    "tilted ellipse": ("x**2 + 0.8*x*y + 1.7*y**2", [(-3, 3), (-3, 3)], [3]),
    "hyperbola": ("x**2 - 2.4*y**2", [(-4, 4), (-3, 3)], [1]),
    "sphere": ("x**2 + y**2 + z**2", [(-2, 2)] * 3, [3]),
    "cone": ("x**2 + y**2 - 0.6*z**2", [(-3, 3), (-3, 3), (0.5, 4)], [0]),
    "elliptic curve": ("y**2 - x**3 + 2*x", [(-2, 3), (-4, 4)], [1.5]),
    "mass shell": ("x**2 - y**2 - z**2", [(1, 5), (-3, 3), (-3, 3)], [1, 2, 4, 6]),
    "third law": ("x**2/y**3", [(0.3, 12), (0.4, 5)], [1.3]),
    "adiabat": ("x*y**1.4", [(0.5, 8), (0.5, 4)], [2, 3, 5, 8]),
    "thin lens": ("1/x + 1/y", [(1.1, 8), (1.1, 8)], [0.8]),
    "equilibrium": ("z/(x*y)", [(0.5, 3), (0.5, 3), (0.3, 9)], [1.7]),
    "free fall": ("y**2/2 + 9.81*x", [(0, 10), (-14, 14)], [20, 40, 65, 95]),
    "double well": ("y**2/2 - x**2/2 + x**4/4", [(-2.2, 2.2), (-2, 2)], [-0.15, 0.1, 0.5, 1.2]),
    "radial orbit": ("y**2/2 + 0.5/x**2 - 1/x", [(0.5, 5), (-1, 1)], [-0.45, -0.38, -0.3, -0.22]),
    "epidemic": ("x + y - 0.35*log(x)", [(0.03, 1), (0.01, 0.8)], [0.85, 0.95, 1.05, 1.2]),
    "angular momentum": ("x*w - y*z", [(-2, 2)] * 4, [-1, 0.5, 1, 2]),
    "rigid body": ("x**2 + 0.5*y**2 + 0.3*z**2", [(-3, 3), (-3, 3), (-4, 4)], [1, 2, 3, 4]),
    "Bernoulli": ("x + 0.6*y**2 + 11.8*z", [(20, 100), (1, 9), (0.2, 4)], [110]),
    "Snell": ("sin(x)/sin(y)", [(0.1, 1.5), (0.05, 1)], [1.5]),
    "Morse": ("y**2/2 + 3*(1 - exp(-x))**2", [(-0.7, 3), (-2.5, 2.5)], [0.4, 1, 1.6, 2.3]),
}
SUITES = {"tuning": TUNING, "check": CHECK}


def main(argv: list[str] | None = None) -> None:
    parser = options(__doc__)
    parser.add_argument("--suite", choices=SUITES, default="check")
    parser.add_argument("--noise", type=float, default=0.01)
    add_batch_options(parser)
    args = parser.parse_args(argv)
    laws, found = SUITES[args.suite], []
    names, work = selected(laws, args), partial(attempt, args.noise, args.seed[0])
    for name, (*figures, text) in zip(
        names, run_all(work, [laws[n] for n in names], args.jobs), strict=True
    ):
        print(f"{name:18}", *(f"{figure:5.2g}" for figure in figures), text, flush=True)
        found.append(figures)
    right, _, seconds = np.array(found).T
    print_table(
        ["Laws", "Right", "Median CPU, s"],
        [[len(found), int(right.sum()), f"{np.median(seconds):.2f}"]],
    )


def attempt(noise: float, seed: int, law: tuple) -> tuple:
    text, box, levels = law
    rng, symbols = np.random.default_rng(seed), sp.symbols(f"x0:{len(box)}", real=True)
    true = sp.sympify(text, dict(zip("xyzw", symbols, strict=False)))
    X, fresh = (
        np.vstack(
            [on_level(true - level, symbols, box, ROWS // len(levels), rng) for level in levels]
        )
        for _ in range(2)
    )
    groups = np.repeat(levels, ROWS // len(levels)) if len(levels) > 1 else None
    began = time.process_time()
    model = Invariant(n_jobs=1, random_state=seed).fit(
        X * rng.normal(1, noise, X.shape), groups=groups
    )
    seconds = time.process_time() - began
    if model.formula_ is None:
        return False, 90.0, seconds, None
    found = model.formula_.to_sympy()
    found = found.xreplace({each: sp.Symbol(each.name, real=True) for each in found.free_symbols})
    a, b = (gradient(each, symbols, fresh) * fresh.std(axis=0) for each in (true, found))
    cosines = abs((a * b).sum(axis=1)) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    angle = np.sqrt(np.mean(np.degrees(np.arccos(cosines.clip(0, 1))) ** 2))
    return (
        angle < MOST_ANGLE and nodes(found) <= nodes(true.expand()) + 6,
        angle,
        seconds,
        model.formula_.rounded(),
    )


def gradient(formula: sp.Expr, symbols: tuple, X: np.ndarray) -> np.ndarray:
    slopes = sp.lambdify(symbols, [formula.diff(each) for each in symbols])(*X.T)
    return np.column_stack([each + 0 * X[:, 0] for each in slopes])


def on_level(
    formula: sp.Expr, symbols: tuple, box: list, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random points of the box, moved to where the formula is 0 by Newton's method."""
    (low, high), value = np.array(box, float).T, sp.lambdify(symbols, formula)
    X = rng.uniform(low, high, (20 * count, len(box)))
    with np.errstate(all="ignore"):
        for _ in range(12):
            slopes = gradient(formula, symbols, X) * (high - low)
            X -= (value(*X.T) / (slopes**2).sum(axis=1))[:, None] * slopes * (high - low)
        return X[(abs(value(*X.T)) < 1e-9) & ((low <= X) & (high >= X)).all(axis=1)][:count]


if __name__ == "__main__":
    main()
