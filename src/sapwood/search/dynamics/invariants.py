"""The search for a formula that stays constant over the rows, or within each group.

A row's residual is the formula's distance from its level, over the length of its gradient. That is
how far the row lies from the level's surface, so a formula gains nothing by being flat. A surface
that fills the space is near any row, and pays for being as near to rows whose cells were shuffled.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sapwood.fitting.fitter import Fit, narrowing, price_of
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.solver import ROUGH, solve
from sapwood.language.constants import name_of
from sapwood.search.dynamics.clouds import Cloud, Ratios, plain_terms, with_gradients
from sapwood.search.dynamics.rules import Laws
from sapwood.search.dynamics.shooting import FAIR_SHARE, Shot, covariance_of
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import Terms, scaled
from sapwood.search.dynamics.weak_form import SHORT

_MOST_CROWDING = 0.2  # An invariant's surface passes near a smaller share of shuffled rows.
_LEAST_NOISE = 1e-7  # in units of a column's noise scale
_NEAREST = 0.04  # the least share of the shuffled rows that a density rests on


class Distances:
    """Each row's distance from a formula's level in its group. It stands in for a `Model`."""

    def __init__(self, system: System, columns: Sequence[str], cloud: Cloud) -> None:
        self.model, self.tape = Model(system.labelled().equations[0]), self
        self.limits, self.ridge = self.model.limits, self.model.ridge
        self._used, self.linear = list(map(columns.index, self.model.columns)), np.empty(0, np.intp)
        self.look_at(cloud)
        found = self.model.tape.values(self._probes, self.model.values, self._all)[0]
        levels = [np.median(found[a:b]) for a, b in itertools.pairwise(cloud.edges)]
        self.values = np.column_stack([self.model.values.repeat(len(levels), axis=0), levels])
        self.own = np.arange(self.values.shape[1]) == len(self.model.places)

    def look_at(self, cloud: Cloud) -> None:
        """Measure these rows from now on."""
        self._probes = Cloud(cloud.data[self._used], cloud.scales[self._used], cloud.edges).probes()
        self._all = np.array([0, self._probes.shape[1]])

    def values_and_slopes(self, data: Any, values: Array, edges: Positions) -> Array:
        """Return the distances, and below them the slopes in the constants and the level."""
        constants = np.ascontiguousarray(values[:1, :-1])
        probed = self.model.tape.values_and_slopes(self._probes, constants, self._all)
        found, gradients = with_gradients(probed, edges[-1])
        length = np.linalg.norm(gradients[0], axis=0)
        distances = (found[0] - values[:, -1].repeat(np.diff(edges))) / length
        slopes = found[1:] - distances * (gradients[1:] * gradients[0]).sum(axis=1) / length
        return np.vstack([distances, slopes / length, -1 / length])


class InvariantSearch:
    """Proposes, fits and prices invariants under one kind of noise."""

    def __init__(self, laws: Laws, cloud: Cloud, seed: int, stop: Callable[[], bool]) -> None:
        self.laws, self.cloud, self._stop = laws, cloud, stop
        self._shuffled, count = cloud.shuffled(np.random.default_rng(seed)), cloud.edges[-1]
        self._batch = Batch(cloud.data, np.zeros(count), np.ones(count), cloud.edges)
        self.shots: list[Shot] = []

    @property
    def best(self) -> Shot:
        """The leader, which may be an empty system."""
        return self.shots[0] if self.shots else Shot(self.laws.known)

    @property
    def is_found(self) -> bool:
        """Whether the best formula is tight, and likelier than that the columns are unrelated."""
        return self.best.crowding < _MOST_CROWDING and self.best.price < 0

    def run(self, proposals: Sequence[Terms] = ()) -> None:
        """Fit the proposals and the best sums, and keep the leaders, best first."""
        columns = dict(zip(self.laws.columns, self.cloud.data, strict=True))
        terms = itertools.chain(plain_terms(columns), *proposals)
        library = self.laws.library(filter(self.laws.problems[0].can_write, terms))
        shots = {shot.system.form: shot for shot in self.shots}
        for each in (*proposals, *Ratios(self.cloud, library).best_sums(self._stop)):
            system = System(((),), ((scaled(each[0], 1.0), *each[1:]),))
            if system.form not in shots and (len(each) <= SHORT or not self._stop()):
                shots[system.form] = self.fit(system)
        self.shots = sorted(
            (s for s in shots.values() if s.price < math.inf), key=lambda s: s.price
        )

    def fit(self, system: System) -> Shot:
        """Return the system with fitted constants, and its price against unrelated columns."""
        if not system.equations[0].variables:
            return Shot(system)
        model, batch = Distances(system, self.laws.columns, self.cloud), self._batch
        solution, count = solve(model, [batch], SQUARED, model.values, ROUGH), len(batch.y)
        values, noise = solution.values, math.sqrt(solution.losses.sum() / count + _LEAST_NOISE**2)
        slopes = model.values_and_slopes(None, values, batch.edges)[1:] / noise
        widths = np.append(abs(values[0, :-1]), 1 / np.median(abs(slopes[-1])) / noise)
        linear = model.model.linear
        widths[linear] = np.maximum(widths, FAIR_SHARE / noise / slopes.std(axis=1))[linear]
        if not math.isfinite(noise + np.square(slopes * widths[:, None]).sum()):
            return Shot(system)
        information, variances, _ = narrowing(slopes * widths[:, None], batch, model.own)
        model.look_at(self._shuffled)
        far = abs(model.values_and_slopes(None, values, self._shuffled.edges)[0])
        reach = max(noise, float(np.nanquantile(far, _NEAREST)))
        density = math.log(np.nanmean(np.exp(-0.5 * (far / reach) ** 2)) / reach + 1e-300)
        system = system.at(
            dict(zip(map(name_of, model.model.leaves), values[0].tolist(), strict=False))
        )
        misfit, cost = 0.5 + math.log(noise) + density, self.laws.cost(system)
        errors, shares = tuple(widths * np.sqrt(variances)), tuple(information / count)
        fit = Fit(model.model.formula, noise**2, misfit, cost, shares, errors)
        return Shot(
            system, price_of(fit, count), fit=fit, crowding=min(math.exp(density) * noise, 1.0)
        )

    def covariance(self, shot: Shot) -> Array:
        """Return that of the constants, with the levels unknown."""
        model, (_, y, _, edges) = Distances(shot.system, self.laws.columns, self.cloud), self._batch
        found = model.values_and_slopes(None, model.values, edges)
        spare = max(len(y) - model.values.shape[1] - len(edges) + 2, 1)
        squares = shot.fit.loss * len(y) if shot.fit else math.inf
        return covariance_of(found[1:].T, model.own, edges) * squares / spare
