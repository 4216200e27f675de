"""The known laws of the measured data, and whether a formula has the form of one.

A formula matches when some choice of the law's free constants, plus an added constant, gives the
same function to rounding error, also away from the data. So the way it is written does not matter,
but `a^1.49` is not `a^1.5`, and `1.01*log(n*T/V)` is not `log(n*T/V)`.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy.optimize import least_squares

from benchmarks import judge
from benchmarks.method import Array

TOLERANCE = 1e-7  # Of the formula's spread: above float64 rounding, below any approximation.
LEAST_SHARE = 1e-4  # Of the same: a term that adds less than this is not there.
RATE_RANGE = 10  # As its rate tends to 0 an exponential becomes a line, so the rate is bounded.
COPIES = 20  # Of each row, with every cell scaled by a factor between 1/2 and 2.

x0, x1, x2 = COLUMNS = sp.symbols("x0:3")
rate = sp.Symbol("rate")


class Law(NamedTuple):
    """`fixed`, plus a free multiple of each of `terms`, over a file's columns in their order."""

    fixed: sp.Expr = sp.S.Zero
    terms: tuple[sp.Expr, ...] = ()
    usual_rate: float = 1.0
    """Roughly the value of `rate`, the free constant inside an exponential."""


LAWS = {
    "kepler": Law(terms=(x0 ** sp.Rational(3, 2),)),
    "hubble": Law(terms=(x0,)),
    "leavitt": Law(terms=(x0,)),
    "tully_fisher": Law(terms=(sp.log(x0),)),
    "bode": Law(terms=(sp.exp(rate * x0),), usual_rate=0.7),
    "newton": Law(sp.log(x1 * x2 / x0**2)),
    "ideal_gas": Law(sp.log(x0 * x1 / x2)),
    "rydberg": Law(-sp.log(1 / x0**2 - 1 / x1**2)),
    "schechter": Law(terms=(sp.log(x0), x0)),
    "planck": Law(sp.log(x0**3 / (sp.exp(rate * x0 / x1) - 1)), usual_rate=4.8e-11),
}


def matches(law: Law, formula: sp.Expr, X: Array) -> bool:
    """Say whether a formula over x0, x1, ... has the law's form. `X` holds the measured rows."""
    formula = formula.xreplace({s: sp.Symbol(s.name) for s in formula.free_symbols})
    written = law.fixed + sum(2 * term for term in law.terms) + 1
    if not formula.free_symbols or judge.nodes(formula) > 2 * judge.nodes(written) + 4:
        return False
    with np.errstate(all="ignore"):
        points = np.repeat(X, COPIES, axis=0)
        points *= 2 ** np.random.default_rng(0).uniform(-1, 1, points.shape)
        # Keep the points where the law is defined, and overflows at no allowed rate.
        points = points[np.isfinite(_values(written, points, law.usual_rate * RATE_RANGE))]
        target = _values(formula, points)
        return bool(np.isfinite(target).all()) and _reproduces(law, points, target)


def _values(expression: sp.Expr, points: Array, at_rate: float = 1.0) -> Array:
    function = sp.lambdify([*COLUMNS[: points.shape[1]], rate], expression, "numpy")
    return function(*points.T, at_rate) + np.zeros(len(points))


def _reproduces(law: Law, points: Array, target: Array) -> bool:
    def fit(log_factor: Array) -> tuple[Array, Array]:
        """Return the residual and the size of each term, both relative to the target's spread."""
        at_rate = law.usual_rate * np.exp(log_factor[0])
        rest = (target - _values(law.fixed, points, at_rate)) / target.std()
        terms = [_values(term, points, at_rate) for term in law.terms]
        basis = np.column_stack([np.ones(len(points)), *(term / term.std() for term in terms)])
        weights = np.linalg.lstsq(basis, rest, rcond=None)[0]
        return rest - basis @ weights, weights[1:]

    if not 0 < target.std() < np.inf:
        return False
    log_factor = np.zeros(1)
    if any(part.has(rate) for part in (law.fixed, *law.terms)):
        reach = np.log(RATE_RANGE)
        log_factor = least_squares(
            lambda k: fit(k)[0], log_factor, bounds=(-reach, reach), xtol=1e-15, gtol=1e-15
        ).x
    residual, shares = fit(log_factor)
    return bool(residual.std() < TOLERANCE and (abs(shares) > LEAST_SHARE).all())
