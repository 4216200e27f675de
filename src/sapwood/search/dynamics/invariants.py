"""The search for a formula that stays constant over the rows, or within each group.

A row's residual is the formula's distance from its level, over the length of its gradient. That is
how far the row lies from the level's surface, so a formula gains nothing by being flat. A surface
that fills the space is near any row, and pays for being as near to rows whose cells were shuffled.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sapwood.fitting.fitter import Fit, narrowing, price_of
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.model import Batch, Model
from sapwood.fitting.prices import usual_digits
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.solver import ROUGH, solve
from sapwood.language.constants import name_of
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.search.dynamics.rules import Laws, surcharge
from sapwood.search.dynamics.shooting import FAIR_SHARE, Shot, covariance_of
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import Library, Terms, inner_constants, scaled, usual_terms
from sapwood.search.dynamics.weak_form import MOST_TERMS, Sum, beam_search

_MOST_CROWDING = 0.2  # An invariant's surface passes near a smaller share of shuffled rows.
_STEP, _LEAST_NOISE = 1e-4, 1e-7  # in units of a column's noise scale
_SOFTNESS = 0.05  # of a column's typical size, below which its noise stops shrinking with it
_SHUFFLED, _NEAREST = 6000, 0.04  # rows, and the least share of them that a density rests on
_SAME_SURFACE = 0.3  # nats by which the measured density of one surface may vary with its formula
_RIDGE, _LEAST_SUPPORT = 1e-11, 0.04  # the latter a share of the rows
_GAINS = (0.1, 3.0)  # the range in which a distance's own slope is believed
_WIDTH, _FITTED, _PLAINEST = 25, 4, 24  # the beam; its sums of each size that are fitted; terms


class Cloud(NamedTuple):
    """Rows in order of group, with the size of each cell's noise up to a common factor."""

    data: Array
    """A row for each column."""
    scales: Array
    edges: Positions

    def probes(self) -> Array:
        """Return the rows, and copies with each column in turn a small step up, and then down."""
        steps = _STEP * np.eye(len(self.data))[:, :, None] * self.scales
        return np.hstack([self.data, *(self.data + steps), *(self.data - steps)])

    def shuffled(self, rng: np.random.Generator) -> Cloud:
        """Return many rows whose cells come from different rows of one group."""
        sizes = np.diff(self.edges)
        counts = sizes * math.ceil(_SHUFFLED / self.edges[-1])
        rows = rng.integers(sizes.repeat(counts), size=(len(self.data), counts.sum()))
        rows += self.edges[:-1].repeat(counts)
        data, scales = (np.take_along_axis(each, rows, axis=1) for each in self[:2])
        return Cloud(data, scales, np.append(0, counts.cumsum()))


def clouds(data: Array, edges: Positions) -> list[Cloud]:
    """Return the rows with even noise, and with noise in proportion to each cell."""
    spreads = np.sqrt(np.mean(_centred(data, edges) ** 2, axis=1, keepdims=True))
    typical = np.sqrt(np.mean(data**2, axis=1, keepdims=True))
    moves = spreads > np.finfo(float).eps * 100 * typical  # One that is set for each run is exact.
    sizes = spreads * np.ones_like(data), np.hypot(data, _SOFTNESS * typical)
    return [Cloud(data, size * moves, edges) for size in sizes]


def _centred(rows: Array, edges: Positions) -> Array:
    sizes = np.diff(edges)
    return rows - (np.add.reduceat(rows, edges[:-1], axis=1) / sizes).repeat(sizes, axis=1)


def _with_gradients(probed: Array, count: int) -> tuple[Array, Array]:
    """From rows of values at a cloud's probes: those at its rows, and the slope in each column."""
    up, down = probed[:, count:].reshape(len(probed), 2, -1, count).swapaxes(0, 1)
    return probed[:, :count], (up - down) / (2 * _STEP)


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

    def squeeze(self, cloud: Cloud, values: Array, step: float) -> float:
        """Return the nats by which distances are understated, as those of a squared formula are."""
        self.look_at(cloud)
        probed = self.model.tape.values(
            self._probes, np.ascontiguousarray(values[:1, :-1]), self._all
        )
        gradient, move = _with_gradients(probed, cloud.edges[-1])[1][0], np.zeros_like(cloud.data)
        move[self._used] = step * gradient / np.linalg.norm(gradient, axis=0)
        ends = []
        for sign in (1, -1):
            self.look_at(cloud._replace(data=cloud.data + sign * move * cloud.scales))
            ends.append(self.values_and_slopes(None, values, cloud.edges)[0])
        gains = np.nan_to_num((ends[0] - ends[1]) / (2 * step), nan=1.0).clip(*_GAINS)
        return max(-float(np.log(gains).mean()), 0.0)

    def values_and_slopes(self, data: Any, values: Array, edges: Positions) -> Array:
        """Return the distances, and below them the slopes in the constants and the level."""
        constants = np.ascontiguousarray(values[:1, :-1])
        probed = self.model.tape.values_and_slopes(self._probes, constants, self._all)
        found, gradients = _with_gradients(probed, edges[-1])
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
        self._density: float | None = None
        self.shots: list[Shot] = []

    @property
    def crowding(self) -> float:
        """The share of shuffled rows that lie as near to the best surface as the real ones do."""
        return (
            min(math.exp(self.shots[0].path[0]) * float(self.shots[0].path[1]), 1.0)
            if self.shots
            else 1.0
        )

    @property
    def is_found(self) -> bool:
        """Whether the best formula is tight, and likelier than that the columns are unrelated."""
        return self.crowding < _MOST_CROWDING and self.shots[0].price < 0

    @np.errstate(all="ignore")
    def run(self, proposals: Sequence[Terms] = ()) -> None:
        """Fit the proposals and the best sums, and keep the leaders, best first."""
        self._density, systems = None, [shot.system for shot in self.shots]
        terms = [term for each in proposals for term in each]
        for each in (*proposals, *self._sums(terms)):
            systems.append(System(((),), ((scaled(each[0], 1.0), *each[1:]),)))
        distinct = {system.form: system for system in reversed(systems)}.values()
        shots = sorted(map(self.fit, distinct), key=lambda shot: shot.price)
        self.shots = [shot for shot in shots if shot.price < math.inf]

    @np.errstate(all="ignore")
    def settle(self) -> None:
        """Price the leaders again. Those of the best one's surface differ only by their fit."""
        if self.shots:
            self._density = float(self.shots[0].path[0] - self.shots[0].path[2])
            shots = (self.fit(shot.system) for shot in self.shots)
            self.shots = sorted(shots, key=lambda shot: shot.price)

    @np.errstate(all="ignore")
    def fit(self, system: System) -> Shot:
        """Return the fit. Its `path` holds the surface's log density, the noise and the squeeze."""
        if not system.equations[0].variables:
            return Shot(system)
        model, batch = Distances(system, self.laws.columns, self.cloud), self._batch
        solution, count = (
            solve(model, [batch], SQUARED, model.values, ROUGH),
            len(batch.y),
        )
        values, noise = solution.values, math.sqrt(solution.losses.sum() / count + _LEAST_NOISE**2)
        slopes = model.values_and_slopes(None, values, batch.edges)[1:] / noise
        widths = np.append(abs(values[0, :-1]), 1 / np.median(abs(slopes[-1])) / noise)
        linear = model.model.linear
        widths[linear] = np.maximum(widths, FAIR_SHARE / noise / slopes.std(axis=1))[linear]
        if not math.isfinite(noise + np.square(slopes * widths[:, None]).sum()):
            return Shot(system)
        information, variances, _ = narrowing(slopes * widths[:, None], batch, model.own)
        squeeze = model.squeeze(self.cloud, values, max(noise, _STEP))
        model.look_at(self._shuffled)
        far = abs(model.values_and_slopes(None, values, self._shuffled.edges)[0])
        reach = max(noise, float(np.nanquantile(far, _NEAREST)))
        density = math.log(np.nanmean(np.exp(-0.5 * (far / reach) ** 2)) / reach + 1e-300)
        if self._density is not None:
            density = max(self._density + squeeze, density - _SAME_SURFACE)
        system = system.at(
            dict(zip(map(name_of, model.model.leaves), values[0].tolist(), strict=False))
        )
        misfit, cost = 0.5 + math.log(noise) + density, self.laws.cost(system)
        errors, shares = tuple(widths * np.sqrt(variances)), tuple(information / count)
        fit = Fit(model.model.formula, noise**2, misfit, cost, shares, errors)
        return Shot(system, price_of(fit, count), np.array([density, noise, squeeze]), fit)

    def covariance(self, shot: Shot) -> Array:
        """Return that of the constants, with the levels unknown."""
        model, (_, y, _, edges) = Distances(shot.system, self.laws.columns, self.cloud), self._batch
        slopes = model.values_and_slopes(None, model.values, edges)[1:].T / shot.path[1]
        spare = max(len(y) - model.values.shape[1] - len(edges) + 2, 1)
        return covariance_of(slopes, model.own, edges) * len(y) / spare

    def _sums(self, proposed: Iterable[Formula]) -> Iterator[Terms]:
        """The sums of the least spread over gradient, each taken over all rows together."""
        cloud, columns, count = self.cloud, self.laws.columns, self.cloud.edges[-1]
        terms = itertools.chain(_plain_terms(dict(zip(columns, cloud.data, strict=True))), proposed)
        library = Library(filter(self.laws.problems[0].can_write, terms), columns)
        values, gradients = _with_gradients(library.values(cloud.probes()), count)
        # A term that is steep on a few rows only, as near a pole, would win by those rows alone.
        steep = np.square(gradients).sum(axis=1)
        is_even = steep.sum(axis=1) ** 2 > _LEAST_SUPPORT * count * np.square(steep).sum(axis=1)
        values, gradients = _centred(values, cloud.edges), gradients.reshape(len(values), -1)
        lengths = np.linalg.norm(gradients, axis=1)
        usable = np.isfinite(lengths + values.sum(axis=1)) & is_even
        values, gradients = (
            np.where(usable[:, None], a / lengths[:, None], 0) for a in (values, gradients)
        )
        # The ridge keeps a sum that is the same everywhere, such as sin^2 + cos^2, from winning.
        spreads, steepness = (
            values @ values.T + _RIDGE * np.eye(len(values)),
            gradients @ gradients.T,
        )
        costs = library.costs + (1 + usual_digits(count)) * library.constants
        costs = np.where(usable, costs + list(map(surcharge, library.terms)), np.inf)

        def best_of(sums: Positions) -> tuple[Array, Array]:
            pairs = sums[..., :, None], sums[..., None, :]
            whitening = np.linalg.inv(
                np.linalg.cholesky(spreads[pairs] + _RIDGE * np.eye(sums.shape[-1]))
            )
            return whitening, whitening @ steepness[pairs] @ whitening.swapaxes(-1, -2)

        def prices_of(beam: Positions) -> tuple[Array, Array]:
            sums = np.empty((len(beam), len(costs), beam.shape[1] + 1), np.intp)
            sums[..., :-1], sums[..., -1] = beam[:, None], np.arange(len(costs))
            squares = 1 / np.maximum(np.linalg.eigvalsh(best_of(sums)[1])[..., -1], 1e-300)
            prices = count / 2 * np.log(squares) + costs[sums].sum(axis=2)
            prices[np.arange(len(beam))[:, None], beam] = np.inf
            return prices, squares

        def factors_of(chosen: Sequence[int]) -> Array:
            whitening, pencil = best_of(np.array(chosen))
            return np.linalg.eigh(pencil)[1][:, -1] @ whitening

        # A part of an invariant is no better than any other sum. So many plain terms are also
        # thinned down, and the best sums are tried with one and two terms exchanged.
        kept, seeds = [k for k in np.argsort(costs)[:_PLAINEST] if usable[k]], []
        while len(kept) > 1:
            fewer = np.array(list(itertools.combinations(kept, len(kept) - 1)))
            ratios = np.linalg.eigvalsh(best_of(fewer)[1])[:, -1]
            kept = fewer[np.argmin(costs[fewer].sum(axis=1) - count / 2 * np.log(ratios))].tolist()
            seeds += [kept[1:]] * (len(kept) <= MOST_TERMS)
        sums: list[Sum] = list(beam_search(prices_of, costs, seeds, width=_WIDTH))
        if sums and not self._stop():
            best = min(sums).columns
            seeds = [
                list(s) for k in (1, 2) for s in itertools.combinations(best, max(len(best) - k, 0))
            ]
            sums += beam_search(prices_of, costs, seeds, width=_WIDTH)
        by_size = sorted(
            {each.columns: each for each in sums}.values(), key=lambda s: (len(s.columns), s)
        )
        for _, alike in itertools.groupby(by_size, lambda each: len(each.columns)):
            for each in itertools.islice(alike, _FITTED):
                factors, chosen = factors_of(each.columns), list(each.columns)
                # The first term keeps the factor 1: the plainest of those that matter.
                order = np.argsort(
                    costs[chosen] + 1e3 * (abs(factors) < 0.2 * abs(factors).max()), kind="stable"
                )
                factors = (factors / lengths[chosen])[order]
                yield tuple(
                    scaled(library.terms[chosen[k]], Parameter(c / factors[0]))
                    for k, c in zip(order, factors, strict=True)
                )


def _plain_terms(columns: dict[str, Array]) -> Iterator[Formula]:
    """The usual terms of rates, without most that have inner constants; and powers of distances."""
    for term in usual_terms(columns):
        if len(term.variables) == 1 or (term.variables and not inner_constants(term)):
            yield term
    one, squares = Parameter(1.0), [Formula.variable(name) ** 2 for name in columns]
    yield from (one / square for square in squares)
    for a, b in itertools.combinations(squares, 2):
        yield from (one * Formula.apply("sqrt", a + b), one / Formula.apply("sqrt", a + b))
