"""Measured trajectories, their noise, and a smooth curve through them to start from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import BSpline, PchipInterpolator
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded
from scipy.ndimage import median_filter

from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.strays import LEAST_SIZE

Drive = Callable[[Any], Any]
"""An input as a function of time."""

LEAST_POINTS = 8
"""Of a state in a run, and of rows in the first segments."""
LEAST_NOISE = 1e-6
"""As a share of a state's spread. Integration is not asked to be more accurate."""

_SOFTNESSES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)  # times a state's typical size
_PROPORTION_COST = 4.0
_NEIGHBOURS = 5  # cells around a spike, itself included
_DEGREE, _PENALISED, _MOST_KNOTS = 5, 3, 2000  # of the spline, and the derivative to keep small
_STIFFNESSES = np.logspace(-7, 12, 29)
_CALMINGS = (0, 3, 6)  # powers of the time by which the penalty may rise, as a transient dies down


class Trajectories(NamedTuple):
    """Rows in order of run and then of time."""

    t: Array
    states: Array
    """A column for each. NaN is an empty cell, as all those of a velocity are."""
    runs: Positions
    """Where each run starts, and where the last one ends."""
    drives: Sequence[Sequence[Drive]]
    """For each run, its inputs, which may include the time itself."""
    input_gap: float = math.inf
    """The usual time between two values of an input. No step may pass over those."""

    @property
    def spans(self) -> list[slice]:
        """The rows of each run."""
        return list(itertools.starmap(slice, itertools.pairwise(self.runs)))

    @property
    def is_filled(self) -> NDArray[np.bool_]:
        """Which cells have a value, in a column for each state that is no velocity."""
        is_filled = ~np.isnan(self.states)
        return is_filled[:, is_filled.any(axis=0)]

    def take(self, rows: Positions) -> Trajectories:
        """Return some of the rows, in order."""
        runs = np.searchsorted(rows, self.runs)
        drives = list(itertools.compress(self.drives, np.diff(runs)))
        return self._replace(
            t=self.t[rows], states=self.states[rows], runs=np.unique(runs), drives=drives
        )

    def inputs(self, times: Sequence[Array] = ()) -> Array:
        """Return a row for each input, at some times of each run, or else at those of the rows."""
        pairs = zip(self.drives, times or [self.t[run] for run in self.spans], strict=True)
        return np.hstack(
            [np.reshape([drive(t) for drive in run], (len(run), len(t))) for run, t in pairs]
        )


def interpolated(t: Array, values: Array) -> Drive:
    """Return an input as a function of time. It does not overshoot, and passes over empty cells."""
    known = ~np.isnan(values)
    curve = PchipInterpolator(t[known], values[known])
    return lambda times: curve(np.clip(times, curve.x[0], curve.x[-1]))


def spikes(t: Array, y: Array) -> Positions:
    """Return the cells of a state that leap away from their neighbours, which then carry on."""
    rows = np.flatnonzero(~np.isnan(y))
    y, gaps = y[rows], np.diff(t[rows])
    steps, level = abs(np.diff(y)), median_filter(y, _NEIGHBOURS, mode="mirror")
    if not steps.any():
        return rows[:0]
    usual = median_filter(steps, 2 * _NEIGHBOURS + 1, mode="mirror")[1:]
    usual = np.maximum(usual, np.median(steps[steps > 0]))
    usual *= np.maximum(np.minimum(gaps[1:], gaps[:-1]) / np.median(gaps), 1)
    # At an end a quick transient leaps too, so only a cell far outside the whole range is one.
    reach = np.pad(usual, 1, constant_values=max(np.ptp(level), usual.max()))
    return rows[abs(y - level) > LEAST_SIZE * reach]


def noise_variances(measured: Array, fitted: Array, least: float) -> Array:
    """Return the likeliest variance for each cell of a state: even, or rising with its size."""
    known = ~np.isnan(measured)
    squares, typical = (measured - fitted)[known] ** 2 + least, np.mean(fitted**2) or 1.0
    shapes = np.array([np.ones_like(fitted), *(fitted**2 / typical + s**2 for s in _SOFTNESSES)])
    scales = (squares / shapes[:, known]).mean(axis=1)
    nats = 0.5 * np.log(scales[:, None] * shapes[:, known]).sum(axis=1)
    nats[1:] += _PROPORTION_COST
    return scales[nats.argmin()] * shapes[nats.argmin()]


class Smoothed:
    """A smoothing spline through each measured state of each run."""

    def __init__(self, data: Trajectories) -> None:
        self.measured = data.is_filled.shape[1]
        self.order = data.states.shape[1] // self.measured
        # Series that were measured at the same times share most of the work.
        alike: dict[bytes, dict[tuple[int, int], Array]] = {}
        for (k, run), state in itertools.product(enumerate(data.spans), range(self.measured)):
            known = ~np.isnan(y := data.states[run, state])
            alike.setdefault(data.t[run][known].tobytes(), {})[k, state] = y[known]
        self._curves: dict[tuple[int, int], BSpline] = {}
        for times, series in alike.items():
            curves = _splines(np.frombuffer(times), np.column_stack(list(series.values())))
            self._curves |= zip(series, curves, strict=True)

    def at(self, run: int, times: Array, derivative: int = 0) -> Array:
        """Return a row for each state. A velocity is the slope of its position."""
        pairs = itertools.product(range(derivative, derivative + self.order), range(self.measured))
        return np.array([self._curves[run, state](times, order) for order, state in pairs])

    def on(self, data: Trajectories, derivative: int = 0) -> Array:
        """Return the states, or their rates, on each row."""
        return np.hstack(
            [self.at(k, data.t[run], derivative) for k, run in enumerate(data.spans)]
        ).T

    def time_scale(self, data: Trajectories) -> float:
        """Return the time in which the quickest state crosses its own spread."""
        speeds = np.sqrt(np.mean(self.on(data, 1) ** 2, axis=0))
        return float(np.min(self.on(data).std(axis=0) / (speeds + 1e-300)))


def _splines(t: Array, y: Array) -> list[BSpline]:
    """One for each column, with the likeliest penalty on its third derivative."""
    inner = np.linspace(t[0], t[-1], min(len(t), _MOST_KNOTS))
    if np.diff(t).max() > len(t) ** 0.5 * np.median(np.diff(t)):  # Knots follow very uneven times.
        inner = np.quantile(t, np.linspace(0, 1, len(inner)))
    knots = np.pad(inner, _DEGREE, mode="edge")
    basis = BSpline.design_matrix(t, knots, _DEGREE)
    rough = sparse.eye_array(basis.shape[1], format="csr")
    for order in range(1, _PENALISED + 1):
        widths = knots[_DEGREE + 1 : -order] - knots[order : -_DEGREE - 1]
        rough = sparse.diags_array(1 / widths) @ (rough[1:] - rough[:-1])
    gram, centre = _bands(basis.T @ basis), y.mean(axis=0)
    pull, ages = basis.T @ (y - centre), np.arange(1, len(widths) + 1) / len(widths)
    least, best = np.full(len(centre), np.inf), np.zeros_like(pull)
    for profile in (widths * ages**power for power in _CALMINGS):
        penalty = _bands(rough.T @ sparse.diags_array(profile) @ rough)
        for stiffness in np.median(gram[-1]) / np.median(penalty[-1]) * _STIFFNESSES:
            with suppress(LinAlgError):
                factor = cholesky_banded(gram + stiffness * penalty, check_finite=False)
                found = cho_solve_banded((factor, False), pull, check_finite=False)
                squares = np.square(y - centre - basis @ found).sum(axis=0)
                squares += stiffness * profile @ np.square(rough @ found) + 1e-300
                nats = (len(y) - _PENALISED) * np.log(squares) + 2 * np.log(factor[-1]).sum()
                nats -= np.log(stiffness * profile).sum()
                least, best = np.fmin(nats, least), np.where(nats < least, found, best)
    return [BSpline(knots, each, _DEGREE) for each in (best + centre).T]


def _bands(matrix: Any) -> Array:
    return np.array([np.pad(matrix.diagonal(k), (k, 0)) for k in range(_DEGREE, -1, -1)])
