"""Finding a relation by orthogonal least squares: add the best terms, drop idle ones, and repeat.

The terms with the highest power of u *lead*. A relation's misfit is the least share of their sum
that the other terms cannot match, so it is 0 only if the relation says something about u.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.rows import Array
from sapwood.search.relations.dictionary import Dictionary

# A relation holds if its misfit is small, and leaving out any term would multiply that by much.
# A series that only approximates has no such jump, but for one down to rounding.
_SMALL, _JUMP, _ROUNDING = 1e-10, 1e6, 1e-22
_IDLE = 0.02  # of the misfit: a term that removes less is dropped
_LEAST_GAIN = 0.001  # of the misfit: a candidate that removes less is not added
_ADDED = 16  # terms in a step
_MOST_STEPS = 16
_PATIENCE, _PROGRESS = 2, 0.6  # steps in a row that may leave more than this share of the misfit
_PARENTS, _RANDOM_PARENTS = 20, 50  # products whose neighbours are screened
_DIRECTIONS, _SCREENED, _FINALISTS = 5, 600, 100
_COST_WEIGHT = 0.25  # against the logarithm of a gain
_MOST_NARROW_COST = 8.0  # of a term, for each e-fold fewer rows on which it is large
_INDEPENDENT = 1e-18  # the least share of a new term's square that the others must leave


class Kind(Enum):
    """The highest power of u, and how many sums there are."""

    SUM = 1, 1  # u = A
    RATIO = 1, 2  # u*B = A
    ROOT = 2, 2  # u^2 = u*B + A


class Terms(NamedTuple):
    """Products, each times a power of u."""

    exponents: Array
    powers: NDArray[np.intp]

    def take(self, places: NDArray[np.intp | np.bool_]) -> Terms:
        """Return some of them."""
        return Terms(self.exponents[places], self.powers[places])

    def distinct(self) -> NDArray[np.intp]:
        """Return the place of the first of each different term."""
        rows = np.column_stack([2 * self.exponents, self.powers]).astype(np.int8)
        return np.unique(rows.view(f"V{rows.shape[1]}"), return_index=True)[1]


def _joined(*parts: Terms) -> Terms:
    return Terms(np.vstack([p.exponents for p in parts]), np.concatenate([p.powers for p in parts]))


class _Fit(NamedTuple):
    """The best sum of some terms, which are scaled to a length of 1."""

    misfit: float
    coefficients: Array
    spreads: Array
    """A square root of the coefficients' covariance. The largest one is held, and has none."""
    leading: Array
    """The sum of the leading terms."""
    residual: Array
    basis: Array
    """Orthonormal columns, along which the coefficients can move the residual."""


def _fit(vectors: Array, leads: NDArray[np.bool_]) -> _Fit:
    """The first canonical correlation between the leading terms and the others."""
    others, (lead, factor) = np.linalg.qr(vectors[~leads].T)[0], np.linalg.qr(vectors[leads].T)
    left = lead - others @ (others.T @ lead)
    left -= others @ (others.T @ left)  # Rounding leaves some after one pass.
    directions, sizes, mixes = np.linalg.svd(left, full_matrices=False)
    residual, coefficients = directions[:, -1] * sizes[-1], np.zeros(len(vectors))
    coefficients[leads] = np.linalg.solve(factor, mixes[-1])
    free = np.arange(len(vectors)) != abs(coefficients).argmax()
    basis, triangle = np.linalg.qr(vectors[free].T)
    spreads = np.zeros((len(vectors), len(triangle)))
    spreads[free] = np.linalg.inv(triangle)
    coefficients += spreads @ (basis.T @ (residual - coefficients @ vectors))
    basis = np.hstack([others, directions[:, :-1]])
    return _Fit(sizes[-1] ** 2, coefficients, spreads, lead @ mixes[-1], residual, basis)


def _gains(coefficients: Array, spreads: Array) -> Array:
    """What the misfit would rise by, without each term."""
    return coefficients**2 / np.square(spreads).sum(axis=1)


def _eliminated(fit: _Fit, costs: Array, kept: int) -> Iterator[tuple[int, float]]:
    """Yield the least useful term and its gain, again and again. The first `kept` terms stay."""
    coefficients, spreads = fit.coefficients, fit.spreads
    waiting = [k for k in range(kept, len(costs)) if spreads[k].any()]
    while waiting:
        gains = _gains(coefficients[waiting], spreads[waiting])
        place = int((gains / (1 + costs[waiting]) ** 2).argmin())
        yield (worst := waiting.pop(place)), gains[place]
        shares = spreads @ spreads[worst] / (spreads[worst] @ spreads[worst])
        coefficients = coefficients - shares * coefficients[worst]
        spreads = spreads - np.outer(shares, spreads[worst])


def _pruned(
    fit: _Fit, costs: Array, kept: int, most: int, small: float
) -> tuple[NDArray[np.bool_], bool]:
    """Which terms are left, and whether they are a relation that holds."""
    left, misfit = np.ones(len(costs), bool), fit.misfit + _ROUNDING
    for term, gain in _eliminated(fit, costs, 0):
        if misfit > small:
            break
        if gain > _JUMP * misfit:
            return left, True
        left[term], misfit = False, misfit + gain
    left[:] = True
    for term, gain in _eliminated(fit, costs, kept):
        if left.sum() == 2 or (gain > _IDLE * fit.misfit and left.sum() <= most):
            break
        left[term] = False
    return left, False


class Pursuit:
    """The search for one kind of relation, for one target."""

    def __init__(
        self, dictionary: Dictionary, target: Array, kind: Kind, random: np.random.Generator
    ) -> None:
        self.dictionary, self.random, (self.top, sums) = dictionary, random, kind.value
        self.scale = float(np.median(abs(target[target != 0])))
        self.target, self.free_powers = target / self.scale, np.arange(sums)
        self.weight = 1 / (abs(self.target) ** self.top + 1)
        self.narrow_cost = random.uniform(0, _MOST_NARROW_COST)
        gaps = (self.top - self.free_powers)[:, None]
        self.seeds = _joined(
            self._bare(self.free_powers),
            Terms(np.rint(gaps * dictionary.power_law(target)), self.free_powers),
        )

    def run(self, dense: int, sparse: int) -> tuple[Terms, Array] | None:
        """Return terms and coefficients whose sum is 0 on every row, if it finds any.

        It holds on to the `dense` polynomial terms of lowest degree, and at most `sparse` more.
        """
        terms, best, failures = self._first(dense), np.inf, 0
        small = _SMALL**self.top  # A double root would square the misfit of a rough fit.
        for _ in range(_MOST_STEPS):
            vectors = self._vectors(terms)
            fit = _fit(vectors, terms.powers == self.top)
            costs = self.dictionary.costs(terms.exponents)
            left, holds = _pruned(fit, costs, dense, dense + sparse, small)
            terms = terms.take(left)
            if len(set(terms.powers == self.top)) < 2:  # only an identity among the bases
                break
            fit, values = _fit(vectors[left], terms.powers == self.top), self._values(terms)
            coefficients = fit.coefficients / np.linalg.norm(values * self.weight, axis=1)
            if holds:
                return terms, coefficients / self.scale**terms.powers
            failures = 0 if fit.misfit < _PROGRESS * best else failures + 1
            if failures > _PATIENCE:
                break
            finalists = self._screened(self._parents(terms, fit), fit)
            terms, best = _joined(terms, self._best_of(finalists, fit)), min(best, fit.misfit)
            sizes = abs(coefficients) @ abs(values)  # No few large rows may rule the fit.
            self.weight = 1 / (sizes + np.median(sizes))
        return None

    def _bare(self, powers: NDArray[np.intp]) -> Terms:
        return Terms(np.zeros((len(powers), len(self.dictionary.bases))), powers)

    def _first(self, dense: int) -> Terms:
        monomials, powers = self.dictionary.monomials, self.free_powers
        polynomial = monomials[(monomials >= 0).all(axis=1)]
        terms = Terms(np.tile(polynomial, (len(powers), 1)), powers.repeat(len(polynomial)))
        # In a quadratic, u counts as a column does. Ties are broken at random.
        degrees = terms.exponents.sum(axis=1) + terms.powers * (self.top - 1)
        lowest = np.lexsort([self.random.random(len(degrees)), terms.powers, degrees])
        terms = terms.take(lowest[: max(dense, 1)])
        return (
            terms if self.top in terms.powers else _joined(self._bare(np.array([self.top])), terms)
        )

    def _values(self, terms: Terms) -> Array:
        return self.dictionary.values(terms.exponents) * self.target ** terms.powers[:, None]

    def _vectors(self, terms: Terms) -> Array:
        vectors = self._values(terms) * self.weight
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _parents(self, terms: Terms, fit: _Fit) -> Terms:
        """The terms that matter most, the same without one base, and some short products."""
        dictionary, random, powers = self.dictionary, self.random, self.free_powers
        best = terms.take(np.argsort(-_gains(fit.coefficients, fit.spreads))[:_PARENTS])
        term, base = np.nonzero(best.exponents)
        shorter = best.take(term)
        shorter.exponents[np.arange(len(term)), base] = 0
        drawn = Terms(
            random.choice(dictionary.steps, _RANDOM_PARENTS), random.choice(powers, _RANDOM_PARENTS)
        )
        found = _joined(best, shorter, self.seeds, drawn)
        found = found.take(found.distinct())
        return found.take(found.powers < len(powers))

    def _screened(self, parents: Terms, fit: _Fit) -> Terms:
        """The best of their neighbours.

        A term's gain is its square along the residual, over its square outside the fit's basis.
        The latter is estimated from its projections on a few random directions.
        """
        dictionary, rows = self.dictionary, len(self.target)
        known = np.column_stack([fit.basis, fit.residual / np.sqrt(fit.misfit)])
        others = self.random.normal(size=(_DIRECTIONS, rows))
        others -= others @ known @ known.T
        vectors = self._values(parents) * self.weight
        # A leading term also changes the size of the sum that the misfit is a share of.
        aims = fit.residual - np.outer(parents.powers == self.top, fit.misfit * fit.leading)
        along = np.square((vectors * aims) @ dictionary.step_values.T) / fit.misfit
        across = (vectors * others[:, None]).reshape(-1, rows) @ dictionary.step_values.T
        across = np.square(across, out=across).reshape(_DIRECTIONS, *along.shape).mean(axis=0)
        squares = vectors**2 @ dictionary.step_values.T**2
        shares = along / (along + across + _INDEPENDENT * squares)
        best = np.argpartition(-shares.ravel(), min(_SCREENED, shares.size - 1))[:_SCREENED]
        parent, step = np.unravel_index(best, shares.shape)
        found = Terms(parents.exponents[parent] + dictionary.steps[step], parents.powers[parent])
        merits = _merits(shares[parent, step], dictionary.costs(found.exponents))
        distinct = found.distinct()
        return found.take(distinct[np.argsort(-merits[distinct])[:_FINALISTS]])

    def _best_of(self, finalists: Terms, fit: _Fit) -> Terms:
        """Take one after another, each for what it adds to those before it."""
        vectors, residual, taken = self._vectors(finalists), fit.residual.copy(), list[int]()
        costs = self.dictionary.costs(finalists.exponents)
        costs += self.narrow_cost * np.log(np.square(vectors**2).sum(axis=1))
        vectors -= np.outer(vectors @ fit.leading * (finalists.powers == self.top), residual)
        vectors -= vectors @ fit.basis @ fit.basis.T
        while len(taken) < _ADDED and (left := residual @ residual) > _ROUNDING / _JUMP:
            squares = np.square(vectors).sum(axis=1)
            shares = np.where(squares > _INDEPENDENT, (vectors @ residual) ** 2 / squares / left, 0)
            best = int(_merits(shares, costs).argmax())
            if not shares[best] > _LEAST_GAIN:
                break
            taken.append(best)
            direction = vectors[best] / np.sqrt(squares[best])
            residual -= direction * (direction @ residual)
            vectors -= np.outer(vectors @ direction, direction)
        return finalists.take(np.array(taken, np.intp))


def _merits(shares: Array, costs: Array) -> Array:
    """Of terms that would each remove some share of the misfit."""
    return np.log(-np.log1p(-shares.clip(1e-30, 1 - 1e-15))) - _COST_WEIGHT * costs
