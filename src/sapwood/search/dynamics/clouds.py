"""Rows in which to look for an invariant, and a screen of sums by their spread over gradient."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.search.dynamics.terms import (
    Library,
    Terms,
    degree_of,
    inner_constants,
    is_monomial,
    scaled,
    usual_terms,
)
from sapwood.search.dynamics.weak_form import MOST_TERMS, beam_search

_STEP = 1e-4  # of a difference, in units of a column's noise scale
_SOFTNESS = 0.05  # of a column's typical size, below which its noise stops shrinking with it
_SHUFFLED = 6000  # rows
_RIDGE = 1e-11  # keeps a sum that is the same everywhere, such as sin^2 + cos^2, from winning
_LEAST_SUPPORT = 0.04  # of the rows, over which a term's gradient must be spread
_WIDTH, _FITTED, _PLAINEST = 25, 4, 24  # the beam; its sums of each size that are fitted; terms
_LEAST_LEAD = 0.2  # of the largest term: what the one whose factor is 1 must weigh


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


def with_gradients(probed: Array, count: int) -> tuple[Array, Array]:
    """From rows of values at a cloud's probes: those at its rows, and the slope in each column."""
    up, down = probed[:, count:].reshape(len(probed), 2, -1, count).swapaxes(0, 1)
    return probed[:, :count], (up - down) / (2 * _STEP)


class Ratios:
    """The least spread over gradient that sums of some terms can have, over all rows together.

    That is an eigenvalue of two matrices of dot products, as in Taubin's fit of a conic.
    """

    def __init__(self, cloud: Cloud, library: Library) -> None:
        self.terms, self.count = library.terms, cloud.edges[-1]
        values, gradients = with_gradients(library.values(cloud.probes()), self.count)
        # A term that is steep on a few rows only, as near a pole, would win by those rows alone.
        steep = np.square(gradients).sum(axis=1)
        support = steep.sum(axis=1) ** 2 / np.square(steep).sum(axis=1)
        usable = np.isfinite(values.sum(axis=1)) & (support > _LEAST_SUPPORT * self.count)
        self._lengths = np.sqrt(steep.sum(axis=1))
        values, gradients = (
            np.where(usable[:, None], rows / self._lengths[:, None], 0)
            for rows in (_centred(values, cloud.edges), gradients.reshape(len(values), -1))
        )
        self._spreads = values @ values.T + _RIDGE * np.eye(len(values))
        self._steepness = gradients @ gradients.T
        self._costs = np.where(usable, library.costs(self.count), np.inf)

    def best_sums(self, stop: Callable[[], bool]) -> Iterator[Terms]:
        """Yield the best few of each size, best first. The first term of each has the factor 1."""
        # A part of an invariant is no better than any other sum, so adding terms one by one can
        # miss it. Backward elimination gives seeds too, as does the best sum less one or two terms.
        cheapest = [k for k in np.argsort(self._costs) if self._costs[k] < np.inf]
        degrees = {k: degree_of(self.terms[k]) for k in cheapest if is_monomial(self.terms[k])}
        polynomials = ([k for k in degrees if degrees[k] <= most] for most in (2, 3))
        seeds = [seed for kept in (cheapest, *polynomials) for seed in self._thinned(kept)]
        sums = list(beam_search(self._extended, seeds, width=_WIDTH, stop=stop))
        if sums and not stop():
            best = min(sums).columns
            less = [s for k in (1, 2) for s in itertools.combinations(best, max(len(best) - k, 0))]
            sums += beam_search(self._extended, less, width=_WIDTH, stop=stop)
        sizes = Counter[int]()
        for columns in dict.fromkeys(each.columns for each in sorted(sums)):
            sizes[len(columns)] += 1
            if sizes[len(columns)] <= _FITTED:
                yield self._with_factors(np.array(columns))

    def _pencils(self, sums: Positions) -> tuple[Array, Array]:
        """For each sum, a basis in which its spreads are 1, and its gradients' products in that."""
        pairs, ridge = (sums[..., :, None], sums[..., None, :]), _RIDGE * np.eye(sums.shape[-1])
        basis = np.linalg.inv(np.linalg.cholesky(self._spreads[pairs] + ridge))
        return basis, basis @ self._steepness[pairs] @ basis.swapaxes(-1, -2)

    def _prices(self, sums: Positions) -> Array:
        squares = 1 / np.maximum(np.linalg.eigvalsh(self._pencils(sums)[1])[..., -1], 1e-300)
        return self.count / 2 * np.log(squares) + self._costs[sums].sum(axis=-1)

    def _extended(self, beam: Positions) -> Array:
        sums = np.empty((len(beam), len(self.terms), beam.shape[1] + 1), np.intp)
        sums[..., :-1], sums[..., -1] = beam[:, None], np.arange(len(self.terms))
        prices = self._prices(sums)
        prices[np.arange(len(beam))[:, None], beam] = np.inf
        return prices

    def _thinned(self, kept: list[int]) -> list[list[int]]:
        """Seeds from backward elimination among the first of some terms."""
        seeds, kept = [], kept[:_PLAINEST]
        while len(kept) > 1:
            seeds += [kept[1:]] * (len(kept) <= MOST_TERMS)
            fewer = np.array(list(itertools.combinations(kept, len(kept) - 1)))
            kept = fewer[self._prices(fewer).argmin()].tolist()
        return seeds

    def _with_factors(self, chosen: Positions) -> Terms:
        """The plainest of the terms that matter comes first."""
        basis, pencil = self._pencils(chosen)
        weights = np.linalg.eigh(pencil)[1][:, -1] @ basis
        order = np.lexsort((self._costs[chosen], abs(weights) < _LEAST_LEAD * abs(weights).max()))
        pairs = zip(chosen[order], factors := (weights / self._lengths[chosen])[order], strict=True)
        return tuple(scaled(self.terms[k], Parameter(factor / factors[0])) for k, factor in pairs)


def plain_terms(columns: dict[str, Array]) -> Iterator[Formula]:
    """The usual terms of rates, without most that have inner constants; and powers of distances."""
    for term in usual_terms(columns):
        if len(term.variables) == 1 or (term.variables and not inner_constants(term)):
            yield term
    one, squares = Parameter(1.0), [Formula.variable(name) ** 2 for name in columns]
    yield from (one / square for square in squares)
    for a, b in itertools.combinations(squares, 2):
        yield from (one * Formula.apply("sqrt", a + b), one / Formula.apply("sqrt", a + b))
