"""Models of all classes at once, whose evidence can be compared.

The reference model has a line and a few smooth waves for every column. It selects nothing, and so
chance moves it far less than it moves a search. Each term's coefficient has a normal prior. The
widths are estimated by MacKay's rule: one for lines, one for waves, and a factor for each column.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.joint import JointFit, JointFitter, Terms, log_softmax
from sapwood.fitting.losses import LOGISTIC
from sapwood.fitting.rows import Array
from sapwood.fitting.shrinkage import likeliest_width, standardised, width_cost
from sapwood.fitting.solver import Mask
from sapwood.language.formula import Formula
from sapwood.search.rules.deadline import seconds_left

MOST_COEFFICIENTS = 800
_WAVES = 4  # for each column. The last has two periods.
_WAVE_SECONDS = 0.8  # A model that takes longer gets no further waves.
# Seconds for each pair of coefficients on each row, and for each three of them.
_PAIR_SECONDS, _TRIPLE_SECONDS = 3e-10, 1.5e-9
_LINE, _WAVE = 0, 1
_USUAL_EFFECTS = np.array([1.0, 0.6]) * LOGISTIC.usual_effect  # of those kinds
_UPDATES = 5
_FLAT, _PINNED = 0.01, 1e12  # the precision of a constant term, and one that holds a term at 0
_DRIFT = 0.02  # of the curvature by which the evidence is measured


class Feature(NamedTuple):
    """What a coefficient of each of some classes multiplies."""

    values: Array
    owners: Sequence[int]
    source: int
    """Features of one source share a factor of their width."""
    kind: int = _LINE
    cost: float = 0.0
    shape: Formula | None = None
    """If a search has picked it, for that many nats."""


class Estimate(NamedTuple):
    """A fitted model."""

    chances: Array
    """A row for each class, on all of the features' rows."""
    price: float
    """Minus the logarithm of the evidence."""
    kept: list[Formula]
    """The shapes that have paid their cost."""


def model_seconds(rows: int, coefficients: int) -> float:
    """Return about how long a `JointModel` takes on one core."""
    return coefficients**2 * (_PAIR_SECONDS * rows + _TRIPLE_SECONDS * coefficients)


def largest_reference(rows: int, lines: int) -> int:
    """Return the most coefficients that `additive` gives, or 0 if there are too many lines."""
    sizes = range(lines, MOST_COEFFICIENTS + 1)[: _WAVES * lines + 1]
    return max(
        (n for n in sizes if n == lines or model_seconds(rows, n) < _WAVE_SECONDS), default=0
    )


def additive(X: Array, owners: Sequence[int], rows: int) -> list[Feature]:
    """Return the reference model's features, as far as there is time to fit them to so many rows.

    Waves are in a column's ranks, which have no tail.
    """
    most = largest_reference(rows, X.shape[1] * len(owners))
    if not most or model_seconds(rows, X.shape[1] * len(owners)) > seconds_left():
        return []
    features, waves = [], [list[Feature]() for _ in range(_WAVES)]
    for column, cells in enumerate(X.T):
        _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if np.isfinite(line := standardised(cells[None])[0]).all():
            features.append(Feature(line, owners, column))
        angles = np.pi * (counts.cumsum() - counts / 2)[places] / len(cells)
        for order in range(1, min(len(counts), _WAVES + 1) if len(counts) > 2 else 0):
            wave = np.sqrt(2) * np.cos(order * angles) / order
            waves[order - 1].append(Feature(wave - wave.mean(), owners, column, _WAVE))
    for each in waves:
        size = (len(features) + len(each)) * len(owners)
        if size <= most and model_seconds(rows, size) < seconds_left():
            features += each
    return features


class JointModel:
    """Some features and a constant for each class, fitted to as many rows as `targets` has."""

    def __init__(self, features: Sequence[Feature], owners: Sequence[int], targets: Array) -> None:
        ones = np.ones_like(features[0].values if features else targets[0])
        values, users, *fields = zip(*features, Feature(ones, owners, 0), strict=True)
        rows = np.repeat(np.arange(len(values)), list(map(len, users)))
        self.sources, self.kinds, self.costs = (np.array(each)[rows] for each in fields[:3])
        self.shapes, self.drawn = [fields[3][row] for row in rows], rows < len(features)
        self.terms = Terms(np.array(values), rows, np.concatenate(users))
        fitted = self.terms._replace(values=self.terms.values[:, : targets.shape[1]])
        self.fitter, self.coefficients = JointFitter(fitted, targets), np.zeros(len(rows))
        self.widths, self.factors = _USUAL_EFFECTS, np.ones(self.sources.max() + 1)

    def estimate(self, absent: Mask | None = None, updates: int = _UPDATES) -> Estimate:
        """Fit the coefficients and their priors' widths in turn, without the `absent` features."""
        absent = np.zeros_like(self.drawn) if absent is None else absent
        for _ in range(updates):
            if seconds_left() < 0:
                break
            self._update_widths(*self._fit(absent))
        fit, precisions = self._fit(absent, drift=_DRIFT)
        narrowing = -(np.linalg.slogdet(fit.covariance)[1] + np.log(precisions).sum()) / 2
        priors = width_cost(self.widths / _USUAL_EFFECTS) + width_cost(self.factors)
        return Estimate(
            np.exp(log_softmax(self.terms.sums(fit.coefficients, len(self.fitter.targets)))),
            float(fit.nats + narrowing + priors + self.costs @ ~absent),
            [shape for shape, gone in zip(self.shapes, absent, strict=True) if shape and not gone],
        )

    def pruned(self) -> Estimate:
        """Estimate with only those of a search's features that pay for themselves beside the rest.

        If none does, nothing that the search found has any bearing on the result.
        """
        plain = self.estimate(picked := self.costs > 0)
        if not picked.any():
            return plain
        unpaid = _unpaid(*self._fit(np.zeros_like(picked)), self.costs)
        return plain if (unpaid == picked).all() else self.estimate(unpaid, _UPDATES // 2)

    def _fit(self, absent: Mask, **options: float) -> tuple[JointFit, Array]:
        widths = self.widths[self.kinds] * self.factors[self.sources]
        precisions = np.where(absent, _PINNED, np.where(self.drawn, widths**-2.0, _FLAT))
        fit = self.fitter.fit(precisions, self.coefficients * ~absent, **options)
        self.coefficients = fit.coefficients
        return fit, precisions

    def _update_widths(self, fit: JointFit, precisions: Array) -> None:
        determined = (1 - precisions * fit.covariance.diagonal()) * self.drawn
        effects, kinds, sources = fit.coefficients * self.drawn, self.kinds, self.sources
        squares = np.bincount(kinds, np.square(effects / self.factors[sources]), 2)
        self.widths = likeliest_width(squares, np.bincount(kinds, determined, 2), _USUAL_EFFECTS)
        squares = np.bincount(sources, np.square(effects / self.widths[kinds]))
        self.factors = likeliest_width(squares, np.bincount(sources, determined), 1.0)


def _unpaid(fit: JointFit, precisions: Array, costs: Array) -> Mask:
    """Which features gain less than they cost. As each goes, the others take over its part."""
    places, unpaid = np.flatnonzero(costs), np.zeros(len(costs), dtype=bool)
    values, covariance = fit.coefficients[places], fit.covariance[np.ix_(places, places)]
    for _ in places:
        variances = covariance.diagonal()
        gains = (values**2 / variances + np.log(variances * precisions[places])) / 2 - costs[places]
        worst = np.where(unpaid[places], np.inf, gains).argmin()
        if gains[worst] > 0:
            break
        unpaid[places[worst]], shares = True, covariance[worst] / variances[worst]
        values = values - shares * values[worst]
        covariance = covariance - np.outer(shares, covariance[worst])
    return unpaid
