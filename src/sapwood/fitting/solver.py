"""Levenberg and Marquardt's method, for any loss, groups, limits, and rows in blocks.

Constants in which the formula is linear are solved for exactly after each step (variable
projection). Segments that share no constant are fitted side by side, each with its own damping.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import Loss
from sapwood.fitting.model import Batch, Ridge
from sapwood.fitting.rows import Array, Positions
from sapwood.kernels.normal_equations import add_normal_equations, solve_damped

Mask = NDArray[np.bool_]

_LEAST_DAMPING, _MOST_DAMPING = 1e-14, 1e3
_EASE, _STIFFEN = 0.05, 20.0  # factors of the damping, after a good step and after a bad one
_LEAST_AFTER_FAILURE = 1e-6  # A smaller damping would take many bad steps to have an effect.
_UNDAMPED = 1e-7  # Below this damping, the gain that a step predicts is all there is to gain.
_LINEAR_GAIN = 0.02  # of the loss: worth another pass over the rows


class Solvable(Protocol):
    """What is fitted: a `Model`, or anything else with these of its attributes."""

    values: Array
    own: Mask
    limits: Array | None
    ridge: Ridge | None

    @property
    def tape(self) -> Any:
        """It has the method `values_and_slopes`."""

    @property
    def linear(self) -> Positions: ...


class Effort(NamedTuple):
    """How hard to try."""

    steps: int
    tolerance: float
    """The share of the loss that is not worth another step."""
    damping: float


MEASURE = Effort(0, 0.0, 0.0)
ROUGH = Effort(20, 1e-4, 1e-4)
"""From a start that may be far off, to tell good starts from bad."""
NEAR = Effort(12, 1e-5, 1e-9)
"""From nearly the best values, to within a small part of their errors."""
FULL = Effort(200, 1e-11, 1e-9)


class Solution(NamedTuple):
    """Values for a model's constants, and what they give. Each array has a row for each segment."""

    values: Array
    losses: Array
    """The weighted sum of the loss beyond that of an exact fit. It is infinite if undefined."""
    grams: Array
    """The dot products among the residual and, after it, the slopes."""


def linearised(model: Solvable, blocks: Iterable[Batch], loss: Loss, values: Array) -> Solution:
    """Return the losses and the normal equations at some values."""
    count = values.shape[1] + 1
    grams, losses = np.zeros((len(values), count, count)), np.zeros(len(values))
    for data, y, weight, edges in blocks:
        vectors, root = model.tape.values_and_slopes(data, values, edges), np.sqrt(weight)
        excess, residual, rate = loss.least_squares(vectors[0], y)
        np.multiply(residual, root, out=vectors[0])
        add_normal_equations(vectors, rate * root, weight * excess, edges, grams, losses)
    if model.ridge:  # It is as one more row for each constant, which says that it is 0.
        pulls, diagonal = model.ridge.precisions * values, np.arange(1, count)
        squares = (pulls * values).sum(axis=1)
        losses += squares / 2
        grams[:, 0, 0] += squares
        grams[:, 0, 1:] -= pulls
        grams[:, 1:, 0] -= pulls
        grams[:, diagonal, diagonal] += model.ridge.precisions
    if not math.isfinite(losses.sum() + grams.sum()):
        losses[~np.isfinite(losses + values.sum(axis=1))] = math.inf
        grams[~np.isfinite(grams.sum(axis=(1, 2)))] = 0.0
    return Solution(values, losses, grams)


def with_linear_solved(model: Solvable, at: Solution) -> Solution:
    """Return the best linear constants of separate segments, and the losses that they promise."""
    step, gains = _steps(at.grams, model.linear, np.full(len(at.grams), _LEAST_DAMPING))
    return Solution(_within(model, at.values + step), np.maximum(at.losses - gains, 0), at.grams)


@np.errstate(all="ignore")
def solve(
    model: Solvable,
    blocks: Iterable[Batch],
    loss: Loss,
    values: Array,
    effort: Effort,
    apart: bool = False,
) -> Solution:
    """Return values that are no worse. `blocks` is read once for each step.

    With `apart`, each segment has all constants to itself, and not only the model's own.
    """
    apart = apart or len(values) == 1 or bool(model.own.all())
    projects = apart and loss.is_quadratic and 0 < len(model.linear) < values.shape[1]

    def judged(losses: Array) -> Array:
        """Segments that share a constant stand or fall together."""
        return losses if apart else np.full(len(losses), losses.sum())

    now = linearised(model, blocks, loss, _within(model, values))
    if loss.is_quadratic and apart and len(model.linear) and effort.damping > _UNDAMPED:
        now = linearised(model, blocks, loss, with_linear_solved(model, now).values)
    damping, every = np.full(len(values), effort.damping), np.arange(values.shape[1])
    active = np.isfinite(judged(now.losses)) & (values.shape[1] > 0)
    for _ in range(effort.steps if active.any() else 0):
        grams, ridge = _unpinned(model, now), np.maximum(damping, _LEAST_DAMPING)
        step, gains = (
            _steps(grams, every, ridge) if apart else _joint_steps(grams, model.own, ridge[0])
        )
        negligible = judged(gains) <= effort.tolerance * judged(grams[:, 0, 0])
        active &= ~(negligible & (damping < _UNDAMPED))
        if not active.any():
            break
        trial = linearised(model, blocks, loss, _within(model, now.values + step))
        if projects:
            solved = with_linear_solved(model, trial)
            if (solved.losses < (1 - _LINEAR_GAIN) * trial.losses).any():
                trial = linearised(model, blocks, loss, solved.values)
        before, after = judged(now.losses), judged(trial.losses)
        better = after < before
        active &= (abs(after - before) > effort.tolerance * before) | (damping > _UNDAMPED) & better
        if better.all():
            now, damping = trial, damping * _EASE
            continue
        now = Solution(*(_where(better, new, old) for new, old in zip(trial, now, strict=True)))
        stiffer = np.maximum(damping, _LEAST_AFTER_FAILURE) * _STIFFEN
        damping = np.where(better, damping * _EASE, stiffer)
        active &= damping < _MOST_DAMPING
    return now


def _where(segments: Mask, new: Array, old: Array) -> Array:
    return np.where(segments.reshape(-1, *[1] * (new.ndim - 1)), new, old)


def _within(model: Solvable, values: Array) -> Array:
    return np.ascontiguousarray(values if model.limits is None else values.clip(*model.limits))


def _unpinned(model: Solvable, at: Solution) -> Array:
    """The normal equations without the constants that press against their limits."""
    if model.limits is None:
        return at.grams
    pull = at.grams[:, 0, 1:]
    if len(model.values) > 1:
        pull = np.where(model.own, pull, pull.sum(axis=0))
    free = np.where(pull < 0, at.values > model.limits[0], at.values < model.limits[1])
    free = np.column_stack([np.ones(len(free)), free])
    return at.grams * free[:, :, None] * free[:, None, :]


def _steps(grams: Array, free: Positions, damping: Array) -> tuple[Array, Array]:
    """Each segment's own step, and the fall in its squares that this promises."""
    steps, gains = np.zeros((len(grams), grams.shape[1] - 1)), np.empty(len(grams))
    solve_damped(grams, free, damping, np.empty((len(free) + 1, len(free))), steps, gains)
    return steps, gains


def _joint_steps(grams: Array, own: Mask, damping: float) -> tuple[Array, Array]:
    """The same for groups. Eliminating their `own` constants leaves a system in the shared ones."""
    squares = grams.diagonal(axis1=1, axis2=2)[:, 1:]
    lengths = np.sqrt(np.where(own, squares, squares.sum(axis=0)))
    lengths[lengths == 0] = 1
    system = grams[:, 1:, 1:] / lengths[:, :, None] / lengths[:, None, :]
    whole = np.concatenate([system[:, :, ~own], (grams[:, 0, 1:] / lengths)[:, :, None]], axis=2)
    taken = np.linalg.solve(system[:, own][:, :, own] + damping * np.eye(own.sum()), whole[:, own])
    left = (whole[:, ~own] - system[:, ~own][:, :, own] @ taken).sum(axis=0)
    common = np.linalg.solve(left[:, :-1] + damping * np.eye(len(left)), left[:, -1])
    steps = np.empty_like(lengths)
    steps[:, ~own], steps[:, own] = common, taken[:, :, -1] - taken[:, :, :-1] @ common
    return steps / lengths, (steps / lengths * grams[:, 0, 1:]).sum(axis=1)
