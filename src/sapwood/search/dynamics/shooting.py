"""Fitting a system to trajectories by multiple shooting, and pricing it by its evidence.

The rows are cut into segments, each with an unknown start. Short segments forgive a poor guess and
chaos, and long ones pin the constants down. The evidence says how long they should be.
"""

from __future__ import annotations

import itertools
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sapwood.fitting.fitter import Fit, narrowing, price_of
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.solver import Effort, Mask, solve
from sapwood.fitting.value_prior import value_prior
from sapwood.kernels.integration import STAGE_TIMES, Grid, Integrator, responses
from sapwood.kernels.tape import Tape
from sapwood.language.constants import name_of
from sapwood.language.formula import Formula, Node, Variable
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter
from sapwood.search.dynamics.rules import Laws
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import joined
from sapwood.search.dynamics.trajectories import LEAST_NOISE, Trajectories, noise_variances

FAIR_SHARE = 0.3
"""Of a whole sum: the least width of the prior of one term's part in it."""

_COMPARE = Effort(12, 3e-4, 1e-7)  # to within a small part of a nat
_LOOSE = 1e-10  # of a constant's slopes. With less of its own, others can stand in for it.
_SEGMENT_ROWS = 4  # at least. A quick chaotic flow strays too far over many more.
_MOST_STEPS = 4000  # or two for each row
_STABLE, _STIFF_ROWS = 1.2, 150  # a step times the quickest rate of change; rows that show that
_PRIOR_ROWS = 200  # on which the constants' priors look at the formulas


class Course:
    """The steps through some trajectories, in segments of about a `length` of time."""

    def __init__(self, data: Trajectories, length: float, step: float) -> None:
        self.data, self.length, self.step = data, length, step
        t, firsts = data.t, []
        for run in data.spans:
            count = max(min(math.ceil(np.ptp(t[run]) / length), len(t[run]) // _SEGMENT_ROWS), 1)
            firsts.append(run.start + np.arange(count) * len(t[run]) // count)
        self.edges: Positions = np.append(np.concatenate(firsts), len(t))
        gaps = np.diff(t, prepend=0.0)
        gaps[self.edges[:-1]] = 0.0
        counts = np.ceil(gaps / step).astype(np.intp)
        rows, reached = np.repeat(np.arange(len(t)), counts), np.append(0, counts.cumsum())
        self.grid = Grid(gaps[rows] / counts[rows], reached, self.edges)
        left = reached[rows + 1] - np.arange(len(rows))
        times = t[rows, None] + self.grid.sizes[:, None] * (STAGE_TIMES - left[:, None])
        self.times = [times[reached[run.start] : reached[run.stop]].ravel() for run in data.spans]
        """Of the stages of each run."""
        self.inputs, self.row_inputs = data.inputs(self.times), data.inputs()

    @cached_property
    def finer(self) -> Course | None:
        """The course with steps of half the size, unless those would be too many."""
        is_allowed = self.step / 2 >= finest_step(self.data)
        return Course(self.data, self.length, self.step / 2) if is_allowed else None


def finest_step(data: Trajectories) -> float:
    """Return the least step, which bounds the time that any system can take."""
    span = sum(data.t[run][-1] - data.t[run][0] for run in data.spans)
    return float(span / max(_MOST_STEPS, 2.1 * len(data.t)))


class Flow:
    """A system's solution as a function of its constants and starts. It stands in for a `Model`."""

    def __init__(self, system: System, laws: Laws, course: Course) -> None:
        equations, self.course, self.tape = system.labelled().equations, course, self
        self.states = states = len(equations)
        whole, self._roots = joined(equations)
        self.model = Model(whole, laws.limits)
        self.keys = list(map(name_of, self.model.leaves))
        self._integrator = Integrator(whole, laws.columns, self.model.places)
        self._tapes = [_with_slopes(each, laws, self.keys, states) for each in equations]
        self.own = np.arange(len(self.keys) + states) >= len(self.keys)
        self.linear, self.ridge = np.empty(0, np.intp), self.model.ridge
        self.values = np.pad(
            self.model.values.repeat(len(course.edges) - 1, 0), ((0, 0), (0, states))
        )
        self.limits = self.model.limits
        if self.limits is not None:
            self.limits = np.hstack([self.limits, np.outer([-1, 1], np.full(states, np.inf))])
        self._measured = np.flatnonzero(~np.isnan(course.data.states))
        self._last: dict[bytes, tuple[Array, Array, Array]] = {}

    def started(self, path: Array) -> Flow:
        """Put the starts on a path, and take finer steps if the system is stiff along that."""
        self.values[:, self.own] = path[self.course.edges[:-1]]
        points = np.vstack([path.T, self.course.row_inputs])[:, :: max(len(path) // _STIFF_ROWS, 1)]
        jacobians = self.rates(np.ascontiguousarray(points), self.values)[2]
        # The eighth root of the trace of an eighth power is near the largest eigenvalue's size.
        traces = np.trace(np.linalg.matrix_power(jacobians, 8), axis1=1, axis2=2)
        stiffness = abs(np.nan_to_num(traces)).max() ** (1 / 8)
        while self.course.step * stiffness > _STABLE and self.course.finer:
            self.course = self.course.finer
        return self

    def integrate(self, values: Array) -> tuple[Array, Array]:
        """Return the states on each row, and the columns at each stage."""
        inputs = self.course.inputs
        stages = np.vstack([np.zeros((self.states, inputs.shape[1])), inputs])
        constants, starts = values[0, ~self.own], values[:, self.own]
        grid = self.course.grid
        return self._integrator.integrate(self._roots, constants, starts, grid, stages), stages

    def rates(self, stages: Array, values: Array) -> tuple[Array, Array, Array]:
        """Return at each stage the rates, and their slopes in the constants and in the states."""
        count, edges = stages.shape[1], np.array([0, stages.shape[1]])
        rates, forcing, jacobians = (
            np.zeros((count, self.states, size)) for size in (1, len(self.keys), self.states)
        )
        inputs = values[:1] * ~self.own
        for k, (tape, constants, states) in enumerate(self._tapes):
            used = [*constants, *(len(self.keys) + state for state in states)]
            found = tape.values_and_slopes(stages, inputs[:, used], edges).T
            rates[:, k] = found[:, :1]
            forcing[:, k, constants] = found[:, 1 : 1 + len(constants)]
            jacobians[:, k, states] = found[:, 1 + len(constants) :]
        return rates, forcing, jacobians

    def values_and_slopes(self, data: Any, values: Array, edges: Any) -> Array:
        """Return the solution in each measured cell, and below it the slopes."""
        return self.solved(values)[2].copy()

    def solved(self, values: Array) -> tuple[Array, Array, Array]:
        """Return what both `integrate` and `values_and_slopes` do. The last result is kept."""
        if values.tobytes() not in self._last:
            found = np.zeros((1 + values.shape[1], len(self._measured)))
            path, stages = self.integrate(values)
            found[0] = path.ravel()[self._measured]
            if math.isfinite(path[0, 0]):
                _, forcing, jacobians = self.rates(stages, values)
                slopes = responses(self.course.grid, jacobians, forcing)
                found[1:] = slopes.reshape(-1, values.shape[1])[self._measured].T
            self._last = {values.tobytes(): (path, stages, found)}
        return self._last[values.tobytes()]


def _with_slopes(
    rate: Formula, laws: Laws, keys: list[str], count: int
) -> tuple[Tape, list[int], list[int]]:
    """A tape whose inputs are a rate's constants and a shift of each of its states; and those."""
    nodes: list[Node] = []
    constants: dict[int, list[int]] = {}
    states: dict[int, list[int]] = {}
    for node in rate.nodes:
        if isinstance(node, Parameter) and node.name:
            constants.setdefault(keys.index(node.name), []).append(len(nodes))
            node = node.at(1.0)
        nodes.append(node)
        if isinstance(node, Variable) and (state := laws.columns.index(node.name)) < count:
            states.setdefault(state, []).append(len(nodes))
            nodes += [0.0, OPERATORS["add"]]
    places = tuple(map(tuple, (*constants.values(), *states.values())))
    if (form := (*nodes, places)) not in laws.tapes:
        laws.tapes[form] = Tape(Formula(nodes), laws.columns, places)
    return laws.tapes[form], list(constants), list(states)


class Shot(NamedTuple):
    """A system as fitted."""

    system: System
    price: float = math.inf
    path: Array = np.empty((0, 0))
    """The states on each row."""
    fit: Fit | None = None
    """Its errors are in the order of the system's constants."""
    crowding: float = 1.0
    """Of an invariant: the share of shuffled rows that lie as near to it as the real ones do."""


class Shooter:
    """Fits and prices systems on one course. A `path` near the data gives starts and noise."""

    def __init__(self, laws: Laws, course: Course, path: Array, error: Any = 0.0) -> None:
        """`error` is that of integration in each state."""
        self.laws, self.course, self.path, self.error = laws, course, path, error
        states, self.spreads = course.data.states, path.std(axis=0)
        self.measured = measured = ~np.isnan(states)
        self.least = (LEAST_NOISE * self.spreads) ** 2 + error**2
        self.variances = np.full(states.shape, np.inf)
        for k in np.flatnonzero(measured.any(axis=0)):
            self.variances[:, k] = noise_variances(states[:, k], path[:, k], self.least[k])
        edges = np.append(0, measured.sum(axis=1).cumsum())[course.edges]
        self.batch = Batch(np.empty(0), states[measured], 1 / self.variances[measured], edges)
        self.state_of = np.nonzero(measured)[1]
        """For each measured cell."""
        self.count = float(measured.sum())
        """The effective cells."""

    def fit(self, system: System) -> Shot:
        """Return the system with constants that are no worse, and its price."""
        flow = Flow(system, self.laws, self.course).started(self.path)
        solution = solve(flow, [self.batch], SQUARED, flow.values, _COMPARE)
        if not math.isfinite(solution.losses.sum()):
            return Shot(system)
        values, count = solution.values, len(self.batch.y)
        system = system.at(dict(zip(flow.keys, values[0].tolist(), strict=False)))
        path, stages, found = flow.solved(values)
        slopes, nats = self._scaled_slopes(found)
        some = np.ascontiguousarray(stages[:, :: max(stages.shape[1] // _PRIOR_ROWS, 1)])
        data = some[[self.laws.columns.index(name) for name in flow.model.columns]]
        batch = self.batch._replace(data=data, edges=np.array([0, some.shape[1]]))
        widths, cost = value_prior(flow.model, batch, values[:1, ~flow.own], slopes, (0, math.inf))
        rates, forcing, _ = flow.rates(some, values)
        # A factor at which its term would be a fair part of the rate is no more surprising than a
        # smaller one. So a faint term pays for being faint.
        fair = FAIR_SHARE * np.nanmin(
            rates.std(axis=0) / np.sqrt(np.mean(forcing**2, axis=0)), axis=0, initial=np.inf
        )
        linear = flow.model.linear
        widths[0, linear] = np.maximum(widths[0], np.nan_to_num(fair, posinf=0))[linear]
        slopes *= np.append(widths, self.spreads)[:, None]
        if not math.isfinite(np.square(slopes).sum() + nats):
            return Shot(system)
        information, variances, _ = narrowing(slopes, self.batch, flow.own)
        errors = widths[0] * np.sqrt(variances[~flow.own] * count / self.count)
        cost += self.laws.cost(system)
        loss, shares = solution.losses.sum() / count, tuple((information / count).tolist())
        fit = Fit(flow.model.formula, loss, nats / count, cost, shares, tuple(errors.tolist()))
        return Shot(system, price_of(fit, self.count), path, fit)

    def _scaled_slopes(self, found: Array) -> tuple[Array, float]:
        """The slopes in units of the noise, whose size each state has to itself; and the misfit."""
        y, weight, states = self.batch.y, self.batch.weight, self.state_of
        squares = ((y - found[0]) ** 2 + self.least[states]) * weight
        scales = np.bincount(states, squares) / np.bincount(states)
        precisions = weight / scales[states]
        return found[1:] * np.sqrt(precisions), -0.5 * float(np.log(precisions).sum())

    def covariance(self, shot: Shot) -> Array:
        """Return that of the constants, with the starts unknown. It is infinite for a loose one."""
        flow = Flow(shot.system, self.laws, self.course).started(shot.path)
        slopes = self._scaled_slopes(flow.solved(flow.values)[2])[0].T
        spare = max(self.count - (shot.fit.constants if shot.fit else 0), 1.0)
        return covariance_of(slopes, flow.own, self.batch.edges) * len(slopes) / spare


def covariance_of(slopes: Array, own: Mask, edges: Positions) -> Array:
    """Return that of the shared constants, from a column of slopes over noise for each constant."""
    rest = without_starts(slopes[:, ~own], slopes[:, own], edges)
    lengths = np.linalg.norm(slopes[:, ~own], axis=0) + 1e-300
    _, singular, directions = np.linalg.svd(rest / lengths, full_matrices=False)
    is_loose = singular < _LOOSE
    root = directions[~is_loose].T / singular[~is_loose] / lengths[:, None]
    covariance, loose = root @ root.T, (abs(directions[is_loose]) > _LOOSE**0.25).any(axis=0)
    covariance[loose, loose] = math.inf
    return covariance


def without_starts(columns: Array, starts: Array, edges: Positions) -> Array:
    """Return what is left of some columns once the start of each segment has done its best."""
    rest = np.array(columns)
    for cells in itertools.starmap(slice, itertools.pairwise(edges)):
        basis = np.linalg.qr(starts[cells])[0]
        rest[cells] -= basis @ (basis.T @ rest[cells])
    return rest
