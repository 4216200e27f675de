"""From constants that fit a sample to those that fit all rows: Gauss-Newton steps, block by block.

A sample leaves them so close that two steps suffice, of which only the last reads every row.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.slopes import Tape
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.language.simple_numbers import is_simple
from sapwood.search.large.all_rows import AllRows
from sapwood.search.programs.constant_fitting import DAMPINGS, damped_steps
from sapwood.search.protocol import Problem, Rows

Array = NDArray[np.float64]

_FIRST_STEP_ROWS = 2**17
_TRIAL_ROWS = 1024
# A step is damped until the formula changes as its slopes predict, to within this share.
_MOST_CURVATURE = 0.25
# A step that raises the loss by more than this share has overshot. Under relative errors, the
# plain loss may rightly rise much more.
_TOLERANCE, _RELATIVE_TOLERANCE = 1e-4, 1.0
# A simple number is given up once the rows are this sure that it is wrong: over five sigma.
_CHI_SQUARE = 30.0


class Refit(NamedTuple):
    """A formula on its way to all rows."""

    formula: Formula
    softness: float | None = None
    """As in `Candidate`."""
    exact: frozenset[float] = frozenset()
    """Magnitudes that count as simple numbers, such as the factor between two units."""
    loss: float = math.inf


def refit_on_all(
    refits: Sequence[Refit], problem: Problem, all_rows: AllRows, last_step: bool = True
) -> list[Refit]:
    """Return the formulas with their losses on all rows, and after a `last_step` on those."""
    used = {name for each in refits for name in each.formula.variables}
    columns = [place for place, name in enumerate(problem.columns) if name in used]
    refits = _Passes(problem, columns, all_rows.thinned(_FIRST_STEP_ROWS)).improved(refits)
    last = _Passes(problem, columns, all_rows)
    refits = last.improved(refits) if last_step else last.measured(refits)
    return [each._replace(formula=each.formula.with_columns(problem.columns)) for each in refits]


class _Passes:
    """Passes over some columns of one set of rows."""

    def __init__(self, problem: Problem, columns: list[int], all_rows: AllRows) -> None:
        self.problem, self.columns, self.all_rows = problem, columns, all_rows
        self.names = [problem.columns[place] for place in columns]
        self.total = float(all_rows.weight.sum())
        self.targets = problem.loss.for_fitting(Rows(*all_rows)).y
        self.trial = problem.rows.X[:_TRIAL_ROWS, columns].T

    def improved(self, refits: Sequence[Refit]) -> list[Refit]:
        """Take one step with each formula, and keep it unless it has overshot."""
        with np.errstate(all="ignore"):
            before, systems = self._linearise(refits)
            floor = self.problem.loss.floor(self.problem.rows)
            moved = [
                self._stepped(each, system) if floor < loss < math.inf else each.formula
                for each, system, loss in zip(refits, systems, before, strict=True)
            ]
            changed = [k for k, each in enumerate(refits) if moved[k] != each.formula]
            after = dict(zip(changed, self._measure([moved[k] for k in changed]), strict=True))
        results = []
        for k, (each, loss) in enumerate(zip(refits, before, strict=True)):
            tolerance = _TOLERANCE if each.softness is None else _RELATIVE_TOLERANCE
            if after.get(k, math.nan) <= loss + tolerance * abs(loss):
                each, loss = each._replace(formula=moved[k]), after[k]
            results.append(each._replace(loss=loss))
        return results

    def measured(self, refits: Sequence[Refit]) -> list[Refit]:
        """Give each formula its loss."""
        with np.errstate(all="ignore"):
            losses = self._measure([each.formula for each in refits])
        return [each._replace(loss=loss) for each, loss in zip(refits, losses, strict=True)]

    def _share_of_loss(self, fitted: Array, rows: Rows) -> float:
        return self.problem.loss.mean(fitted, rows) * len(fitted) / self.total

    def _measure(self, formulas: Sequence[Formula]) -> list[float]:
        losses, tapes = np.zeros(len(formulas)), [Tape(each, self.names) for each in formulas]
        for _, rows in self.all_rows.blocks(self.columns) if formulas else ():
            losses += [self._share_of_loss(tape.values(rows.X.T), rows) for tape in tapes]
        return losses.tolist()

    def _linearise(self, refits: Sequence[Refit]) -> tuple[list[float], list[Array]]:
        """Return each loss, and the dot products among the residual and the constants' slopes."""
        losses = [0.0] * len(refits)
        systems = [np.zeros((len(_places(each.formula)) + 1,) * 2) for each in refits]
        tapes = [Tape(each.formula, self.names) for each in refits]
        for place, rows in self.all_rows.blocks(self.columns):
            root_weight, targets = np.sqrt(rows.weight), self.targets[place]
            for k, (_, softness, *_) in enumerate(refits):
                vectors = tapes[k].values_and_slopes(rows.X.T)
                fitted, scale = vectors[0], root_weight
                losses[k] += self._share_of_loss(fitted, rows)
                if len(vectors) > 1:
                    if softness is not None:
                        scale = scale * softness / (softness + abs(fitted))
                    residual, slope = self.problem.loss.linearised(fitted, targets)
                    np.multiply(residual, scale, out=vectors[0])
                    vectors[1:] *= slope * scale
                    systems[k] += vectors @ vectors.T
        return losses, systems

    def _stepped(self, refit: Refit, system: Array) -> Formula:
        """Return the formula after the boldest step that its slopes still describe."""
        formula, places = refit.formula, _places(refit.formula)
        if not places:
            return formula
        constants = np.array([formula.nodes[place] for place in places])
        steps = _steps(formula, refit.exact, system, self.total)
        vectors = Tape(formula, self.names).values_and_slopes(self.trial)
        for step in steps[np.isfinite(steps).all(axis=1)]:
            nodes = dict(enumerate(formula.nodes))
            nodes.update(zip(places, (constants + step).tolist(), strict=True))
            moved = Formula(nodes.values())
            predicted = np.nan_to_num(step @ np.nan_to_num(vectors[1:]))
            surprise = Tape(moved, self.names).values(self.trial) - vectors[0] - predicted
            if np.linalg.norm(surprise) <= _MOST_CURVATURE * np.linalg.norm(predicted):
                return moved if self.problem.admits(moved) else formula
        return formula


def _places(formula: Formula) -> list[int]:
    return [place for place, node in enumerate(formula.nodes) if isinstance(node, float)]


def _steps(formula: Formula, exact: frozenset[float], system: Array, rows: float) -> Array:
    """Return a step for each damping. Equal constants stay equal, and simple ones mostly stay."""
    places, nodes = _places(formula), (*formula.nodes, None)
    values = np.array([nodes[place] for place in places])
    usable = np.isfinite(system.diagonal()[1:])
    system = np.nan_to_num(system, posinf=0, neginf=0)
    free, held = [], []
    for size in np.unique(abs(values)).tolist():
        alike = (abs(values) == size) & usable
        if not (size in exact or is_simple(size)):
            free.append(np.sign(values) * alike)
            continue
        for k in np.flatnonzero(alike).tolist():
            if nodes[places[k] + 1] != OPERATORS["pow"]:  # An exponent is part of the law.
                held.append(np.eye(len(values))[k])

    def solved(directions: list[Array]) -> Array:
        if not directions:
            return np.zeros((len(DAMPINGS), len(values)))
        basis = np.array(directions)
        return damped_steps(basis @ system[1:, 1:] @ basis.T, basis @ system[1:, 0]) @ basis

    def gain(directions: list[Array]) -> float:
        return float(solved(directions)[0] @ system[1:, 0])

    while held:
        gains = [gain([*free, direction]) for direction in held]
        if not max(gains) - gain(free) > _CHI_SQUARE * system[0, 0] / rows:
            break
        free.append(held.pop(int(np.argmax(gains))))
    return solved(free)
