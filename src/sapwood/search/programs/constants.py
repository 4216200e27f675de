"""Fitting the constants of a formula by least squares: Levenberg and Marquardt's method."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.language.formula import Formula
from sapwood.search.programs.objective import Loss, Objective
from sapwood.search.programs.scoring import Scorer
from sapwood.search.programs.space import Batch, Space
from sapwood.search.protocol import Problem, Rows

MOST_STEPS = 8
# Each step tries all of these at once and keeps the best. The first is nearly Gauss-Newton.
DAMPINGS = np.array([1e-13, 1e-7, 1e-4, 1e-2, 1.0, 1e2])
# The relative change by which slopes are measured: the square root of float64's precision.
NUDGE = 1.5e-8
LEAST_GAIN = 1e-4


class ConstantFitter:
    """Fits formulas of a problem to one set of rows."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.space = Space(problem.operators, problem.columns, problem.max_size)
        self.scorer = Scorer(self.space, Objective(*rows, Loss.SQUARED))
        self.y, self.scale = rows.y, np.sqrt(rows.weight / rows.weight.sum())

    def values(self, formula: Formula) -> NDArray[np.float64]:
        """Return the formula's value on each row."""
        return self.scorer.outputs(self.space.encode([formula]))[0]

    def fit(self, formula: Formula) -> tuple[Formula, float]:
        """Return the formula with constants that are no worse, and its mean squared error."""
        program = self.space.encode([formula])
        places = np.flatnonzero(program.symbols == self.space.constant)

        def residuals(trials: NDArray[np.float64]) -> NDArray[np.float64]:
            constants = np.tile(program.constants, (len(trials), 1))
            constants[:, places] = trials
            starts = np.arange(len(trials) + 1) * formula.size
            copies = Batch(np.tile(program.symbols, len(trials)), constants.ravel(), starts)
            return (self.scorer.outputs(copies) - self.y) * self.scale

        with np.errstate(all="ignore"):
            current = program.constants[places]
            residual = residuals(current[None])[0]
            loss = float(residual @ residual)
            for _ in range(MOST_STEPS if len(places) and loss < math.inf else 0):
                nudges = NUDGE * np.where(current == 0, 1, np.abs(current))
                slopes = (residuals(current + np.diag(nudges)) - residual) / nudges[:, None]
                trials = current - _steps(slopes, residual)
                tried = residuals(trials)
                losses = np.einsum("ij,ij->i", tried, tried)
                losses[~(np.isfinite(losses) & np.isfinite(trials).all(axis=1))] = math.inf
                best, before = losses.argmin(), loss
                if losses[best] < loss:
                    current, residual, loss = trials[best], tried[best], float(losses[best])
                if loss >= before * (1 - LEAST_GAIN):
                    break
        program.constants[places] = current
        return self.space.formula(program.symbols, program.constants), loss


def _steps(slopes: NDArray[np.float64], residual: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a step for each damping. A constant with no usable slope stays where it is."""
    lengths = np.linalg.norm(slopes, axis=1)
    unusable = ~(np.isfinite(lengths) & (lengths > 0))
    slopes[unusable], lengths[unusable] = 0, 1
    slopes /= lengths[:, None]
    damped = slopes @ slopes.T + DAMPINGS[:, None, None] * np.eye(len(slopes))
    return np.linalg.solve(damped, (slopes @ residual)[None, :, None])[..., 0] / lengths
