"""Fitting the coefficients of all classes at once, to the probabilities that they give together.

A class's value is a weighted sum of its terms. With two classes only the second has terms. Newton's
method is written out here because a row ties the classes together: `solver.py` would need a row for
each class of each row, and would build its normal equations anew at every step.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions

_STEPS, _SETTLED = 30, 0.05  # and the nats that are not worth another
_STRIDES = (1.0, 0.4, 0.1, 0.02)
# Scaling to a sum of 1 hides a shift that is common to all classes. This much of each class's own
# loss keeps its formula close to its log-odds against the rest.
_OWN_LOSS = 0.01


class Terms(NamedTuple):
    """The terms of all classes."""

    values: Array
    """A row for each shape, which several classes may share."""
    shapes: Positions
    """The row of each term."""
    owners: Positions
    """The class of each term."""

    def sums(self, coefficients: Array, classes: int) -> Array:
        """Return a row of values for each class."""
        table = np.zeros((classes, len(self.values)))
        table[self.owners, self.shapes] = coefficients
        return table @ self.values


class JointFit(NamedTuple):
    """The likeliest coefficients."""

    coefficients: Array
    nats: float
    """Of the targets, and of the coefficients under their prior."""
    covariance: Array


def log_softmax(sums: Array) -> Array:
    """Return the logarithms of probabilities that are in proportion to `exp(sums)`."""
    sums = sums - sums.max(axis=0)
    return sums - np.log(np.exp(sums).sum(axis=0))


class JointFitter:
    """Fits under a softmax, and a normal prior around 0 on each coefficient.

    `targets` shares out each row's weight among the classes. With `odds` the values are log-odds
    against the rest, whose probabilities are scaled to add up to 1, as a classifier has them.
    """

    def __init__(self, terms: Terms, targets: Array, odds: bool = False) -> None:
        self.terms, self.targets, self.odds = terms, targets, odds
        self.weight = targets.sum(axis=0)
        # The rows' curvature is most of the work, so it is kept from step to step and fit to fit.
        self._curvature: Array = np.empty(0)
        self._bends = np.full_like(targets, np.inf)

    def fit(self, precisions: Array, start: Array, drift: float = 0.3) -> JointFit:
        """Return the fit. The curvature is renewed once a class's rows `drift` by that share."""
        (values, shapes, owners), targets, weight = self.terms, self.targets, self.weight
        coefficients, (nats, chances, own) = start, self._measured(start, precisions)
        covariance: np.ndarray | None = None
        for _ in range(_STEPS):
            rates = 1 - own  # of the logarithm of a class's probability, before that is scaled
            bends = weight * rates * (rates * chances * (1 - chances) + _OWN_LOSS * own)
            if not (abs(bends - self._bends).sum(axis=1) <= drift * bends.sum(axis=1)).all():
                self._renew(bends, np.sqrt(weight) * rates * chances)
                covariance = None
            if covariance is None:
                covariance = np.linalg.inv(self._curvature + np.diag(precisions))
            pulls = rates * (targets - weight * chances)
            if self.odds:
                pulls += _OWN_LOSS * (targets - weight * own)
            pull = (pulls @ values.T)[owners, shapes] - precisions * coefficients
            step = covariance @ pull
            if not pull @ step / 2 > _SETTLED:
                break
            for stride in _STRIDES:
                if (trial := self._measured(coefficients + stride * step, precisions))[0] < nats:
                    coefficients, (nats, chances, own) = coefficients + stride * step, trial
                    break
            else:
                break
        assert covariance is not None
        return JointFit(coefficients, nats, covariance)

    def _measured(
        self, coefficients: Array, precisions: Array
    ) -> tuple[float, Array, Array | float]:
        """The nats, the classes' probabilities, and with `odds` those before they were scaled."""
        sums = self.terms.sums(coefficients, len(self.targets))
        nats, own = float(precisions @ coefficients**2) / 2, 0.0
        if self.odds:
            against = np.maximum(sums, 0) + np.log1p(np.exp(-abs(sums)))
            nats += _OWN_LOSS * float((self.weight * against - self.targets * sums).sum())
            own = np.exp(sums := sums - against)
        logs = log_softmax(sums)
        return nats - float((self.targets * logs).sum()), np.exp(logs), own

    def _renew(self, bends: Array, ties: Array) -> None:
        """Take each row's curvature within a class, and its factors of that between two."""
        values, shapes, owners = self.terms
        curvature, classes = np.zeros((len(owners),) * 2), np.unique(owners)
        if len(classes) > 1:
            scaled = values[shapes]
            for term, owner in zip(scaled, owners, strict=True):
                term *= ties[owner]
            curvature -= scaled @ scaled.T
        for owner in classes:
            block = np.flatnonzero(owners == owner)
            scaled = values[shapes[block]] * np.sqrt(bends[owner])
            curvature[np.ix_(block, block)] = scaled @ scaled.T
        self._curvature, self._bends = curvature, bends
