"""Simulating a fitted system with SciPy."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.integrate import LSODA

from sapwood.estimators.dynamics.models import Motion
from sapwood.estimators.frames import listed
from sapwood.fitting.rows import Array
from sapwood.kernels.tape import Tape
from sapwood.search.dynamics.terms import joined
from sapwood.search.dynamics.trajectories import Drive, interpolated

_TOLERANCE, _FLOOR = 1e-9, 1e-3  # relative; and the share of a state's size that counts as none
_MOST_STEPS = 20_000  # between two of the times that are asked for


def solution(fitted: Motion, start: Array, t: Array, drives: Sequence[Drive]) -> Array:
    """Return the states from a start at the first time. They are NaN from where they blow up."""
    whole, places = joined(list(fitted.outputs().values()))
    columns, sizes = fitted.encoding.columns, abs(np.array([start, *fitted.starts])).max(axis=0)
    tape, none, edges = Tape(whole, columns), np.empty((1, 0)), np.array([0, 1])

    def field(time: float, y: Array) -> Array:
        row = np.array([*y, *(drive(time) for drive in drives)], np.float64)[:, None]
        return tape.values(row, none, edges, places)[:, 0]

    path, done, steps = np.full((len(t), len(start)), np.nan), 1, 0
    path[0], ahead = start, abs(t - t[0])
    if len(t) == 1:
        return path
    longest = np.diff(ahead).max() if drives else np.inf  # A step must not pass over a pulse.
    floors = _TOLERANCE * _FLOOR * np.where(sizes > 0, sizes, sizes.max() or 1.0)
    solver = LSODA(field, t[0], start, t[-1], max_step=longest, rtol=_TOLERANCE, atol=floors)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        while solver.status == "running" and steps < _MOST_STEPS:
            if solver.step() or not np.isfinite(solver.y).all():
                break
            reached, steps = int(np.searchsorted(ahead, abs(solver.t - t[0]), "right")), steps + 1
            if reached > done:
                path[done:reached] = solver.dense_output()(t[done:reached]).T
                done, steps = reached, 0
    return path


def simulate(fitted: Motion, start: Any, t: Any, inputs: Mapping[str, Any] | None = None) -> Array:
    """Check what a user asks for, and return the solution."""
    states, inputs = fitted.states, {} if inputs is None else inputs
    if hasattr(start, "keys"):
        start = [start.get(name, np.nan) for name in states]
    start, t = np.ravel(np.asarray(start, np.float64)), np.asarray(t, np.float64)
    if len(start) != len(states) or not np.isfinite(start).all():
        raise ValueError(f"The start must be a number for each of {listed(states, 24)}.")
    is_ordered = t.ndim == 1 and t.size and ((np.diff(t) > 0).all() or (np.diff(t) < 0).all())
    if not (is_ordered and np.isfinite(t).all()):
        raise ValueError(
            "The times must be numbers that only rise or only fall. The first is the start's."
        )
    if unknown := [name for name in inputs if name not in fitted.inputs]:
        raise ValueError(f"The system was fitted with no input {unknown[0]!r}. Leave it out.")
    drives: list[Drive] = []
    for name in fitted.inputs:
        if name not in inputs:
            raise ValueError(
                f"The system is driven by {name!r}. "
                f"Give inputs={{{name!r}: values or a function of time}}."
            )
        drives.append(inputs[name] if callable(inputs[name]) else _through(name, t, inputs[name]))
    drives += [float] * fitted.time_dependent  # `float` hands on the time unchanged.
    return solution(fitted, start, t, drives)


def _through(name: str, t: Array, given: Any) -> Drive:
    values, order = np.asarray(given, np.float64), np.argsort(t)
    if values.shape not in ((), t.shape) or not np.isfinite(values).all():
        raise ValueError(f"The input {name!r} must be one number, or one for each time.")
    if values.size == 1:
        return lambda _: values.item()
    return interpolated(t[order], values[order])
