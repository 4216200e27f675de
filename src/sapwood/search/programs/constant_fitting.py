"""Fitting the constants of a formula by least squares: Levenberg and Marquardt's method."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.slopes import NUDGE
from sapwood.language.formula import Formula
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.scoring import Scorer
from sapwood.search.programs.space import Batch, Space
from sapwood.search.protocol import Problem, Rows

MOST_STEPS = 8
# Each step tries all of these at once and keeps the best. The first is nearly Gauss-Newton.
DAMPINGS = np.array([1e-13, 1e-7, 1e-4, 1e-2, 1.0, 1e2])
LEAST_GAIN = 1e-4  # of the loss. After a step that gains less, the fit ends.
# The values at which a constant can drop out of a formula.
NEUTRAL = np.array([0.0, 1.0, -1.0])


class ConstantFitter:
    """Fits formulas of a problem to one set of rows."""

    def __init__(self, problem: Problem, rows: Rows) -> None:
        self.space = Space(problem.operators, problem.columns, problem.max_size)
        self.scorer = Scorer(self.space, Objective(*rows, Metric.SQUARED))
        self.rows, self.share, self.loss = rows, rows.weight / rows.weight.sum(), problem.loss

    def values(self, formula: Formula) -> NDArray[np.float64]:
        """Return the formula's value on each row."""
        return self.scorer.outputs(self.space.encode([formula]))[0]

    def loss_of(self, formula: Formula) -> float:
        """Return what `fit` minimises, for the formula as it stands."""
        with np.errstate(all="ignore"):
            return float(self._losses(self.values(formula)))

    def fit(self, formula: Formula, steps: int = MOST_STEPS) -> tuple[Formula, float]:
        """Return the formula with constants that are no worse, and its mean loss."""
        program, places = self._encode(formula)
        current = program.constants[places]
        with np.errstate(all="ignore"):
            fitted = self._outputs(program, places, current[None])[0]
            loss, scale = float(self._losses(fitted)), np.sqrt(self.share)
            for _ in range(steps if len(places) and loss < math.inf else 0):
                nudges = NUDGE * np.where(current == 0, 1, np.abs(current))
                nudged = self._outputs(program, places, current + np.diag(nudges))
                residual, slope = self.loss.linearised(fitted, self.rows.y)
                slopes = (nudged - fitted) * (scale * slope) / nudges[:, None]
                trials = current + damped_steps(slopes @ slopes.T, slopes @ (scale * residual))
                tried = self._outputs(program, places, trials)
                losses = np.where(np.isfinite(trials).all(axis=1), self._losses(tried), math.inf)
                best, before = losses.argmin(), loss
                if losses[best] < loss:
                    current, fitted, loss = trials[best], tried[best], float(losses[best])
                if loss >= before * (1 - LEAST_GAIN):
                    break
        program.constants[places] = current
        return self.space.formula(program.symbols, program.constants), loss

    def neutralised(self, formula: Formula, allowed_loss: float) -> Formula:
        """Return the formula with 0, 1 or -1 for each constant that can be spared."""
        program, places = self._encode(formula)
        with np.errstate(all="ignore"):
            for place in places[:, None]:
                losses = self._losses(self._outputs(program, place, NEUTRAL[:, None]))
                if (losses <= allowed_loss).any():
                    program.constants[place] = NEUTRAL[np.argmax(losses <= allowed_loss)]
        return self.space.formula(program.symbols, program.constants)

    def _encode(self, formula: Formula) -> tuple[Batch, NDArray[np.intp]]:
        program = self.space.encode([formula])
        return program, np.flatnonzero(program.symbols == self.space.constant)

    def _outputs(
        self, program: Batch, places: NDArray[np.intp], trials: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The values of the program, with each row of `trials` at `places` in turn."""
        constants = np.tile(program.constants, (len(trials), 1))
        constants[:, places] = trials
        starts = np.arange(len(trials) + 1) * len(program.symbols)
        copies = Batch(np.tile(program.symbols, len(trials)), constants.ravel(), starts)
        return self.scorer.outputs(copies)

    def _losses(self, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
        losses = self.loss.minimised(outputs, self.rows)
        return np.where(np.isnan(losses), math.inf, losses)


def damped_steps(gram: NDArray[np.float64], gradient: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a step for each damping. A constant with no usable slope stays where it is."""
    lengths = np.sqrt(gram.diagonal())
    usable = np.isfinite(lengths) & (lengths > 0)
    lengths = np.where(usable, lengths, 1)
    scaled = np.where(np.outer(usable, usable), gram / lengths / lengths[:, None], 0)
    damped = scaled + DAMPINGS[:, None, None] * np.eye(len(gram))
    pull = np.where(usable, gradient / lengths, 0)
    return np.linalg.solve(damped, pull[None, :, None])[..., 0] / lengths
