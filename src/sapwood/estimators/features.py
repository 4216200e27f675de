"""Choosing a few features, no two alike, from the formulas of finished searches.

The terms of the chosen formulas come first, so that a linear model on the features can do all that
the formula does. Parts of the other formulas, and plain columns, make up the number.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.result import Result
from sapwood.estimators.table import Table
from sapwood.language.formula import Formula
from sapwood.language.summands import operator_of

# Two features are near copies if their values, or their ranks, correlate by more than this.
MOST_CORRELATION = 0.9
# This many rows give a correlation to about 0.01.
MOST_ROWS = 5_000
# Plain columns to consider. Each costs a sort, and those that matter are in the formulas anyway.
MOST_COLUMNS = 200
# A spare feature must explain this share of the targets' variance to be preferred for it.
LEAST_GAIN = 1e-4


class _Feature(NamedTuple):
    formula: Formula
    spread: float
    values: NDArray[np.float64]
    """Standardised, as are the ranks."""
    ranks: NDArray[np.float64]

    def likeness(self, other: _Feature) -> float:
        return float(max(abs(self.values @ other.values), abs(self.ranks @ other.ranks)))


def choose_features(
    table: Table, results: Sequence[Result], targets: Sequence[NDArray[np.float64]], count: int
) -> tuple[Formula, ...]:
    """Return up to `count` features, and at least one."""
    rows = np.random.default_rng(results[0].seed).permutation(table.training)[:MOST_ROWS]
    chooser = _Chooser(table._replace(X=table.X[rows], weight=table.weight[rows]))
    share = max(1, count // len(results))
    terms = [chooser.terms(result.selected.formula, share) for result in results]
    for rank in zip_longest(*terms):
        for feature in filter(None, rank):
            if len(chooser.chosen) < count and chooser.likeness(feature) <= MOST_CORRELATION:
                chooser.chosen.append(feature)

    columns = [Formula([leaf], table.encoding.columns) for leaf in table.encoding.inputs]
    parts = [part for result in results for entry in result.front for part in _parts(entry.formula)]
    spares = dict.fromkeys(map(_bare, [*parts, *columns[:MOST_COLUMNS]]))
    chooser.top_up(list(spares), np.array([chooser.standardised(y[rows]) for y in targets]), count)
    return tuple(_bare(feature.formula) for feature in chooser.chosen) or (columns[0],)


class _Chooser:
    """Measures features on some rows of a table, and holds those chosen so far."""

    def __init__(self, table: Table) -> None:
        self.table, self.weight = table, table.weight / table.weight.sum()
        self.chosen: list[_Feature] = []

    def measured(self, formulas: Sequence[Formula]) -> list[_Feature]:
        """The formulas that vary, and that are finite on all rows."""
        features = []
        for formula in formulas:
            values = self.table.values(formula)
            if np.isfinite(values).all() and values.min() < values.max():
                places = np.unique(values, return_inverse=True)[1]
                shares = np.bincount(places, self.weight)
                ranks = (shares.cumsum() - shares / 2)[places]
                spread = float(self.weight @ abs(values - self.weight @ values))
                features.append(_Feature(formula, spread, *map(self.standardised, (values, ranks))))
        return features

    def standardised(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The dot product of two results is a weighted correlation. NaN counts as the mean."""
        known = ~np.isnan(values)
        mean = np.average(values[known], weights=self.weight[known]) if known.any() else 0.0
        centred = np.nan_to_num(values - mean) * np.sqrt(self.weight)
        centred /= abs(centred).max() or 1.0  # so that the squares neither overflow nor vanish
        return centred / (np.linalg.norm(centred) or 1.0)

    def likeness(self, feature: _Feature) -> float:
        return max(map(feature.likeness, self.chosen), default=0.0)

    def terms(self, formula: Formula, most: int) -> list[_Feature]:
        """A formula's terms, largest first. Those that are alike, or too many, are added up."""
        terms = self.measured(_terms(formula))
        while True:
            terms.sort(key=lambda term: -term.spread)
            pairs = combinations(range(len(terms)), 2)
            alike = [(i, j) for i, j in pairs if terms[i].likeness(terms[j]) > MOST_CORRELATION]
            if not alike and len(terms) <= most:
                return terms
            first, second = alike[0] if alike else (len(terms) - 2, len(terms) - 1)
            smaller, larger = terms.pop(second), terms.pop(first)
            terms += self.measured([_sum(larger.formula, smaller.formula)])

    def top_up(self, formulas: Sequence[Formula], targets: NDArray[np.float64], count: int) -> None:
        """Add what, for its size, explains most of what is left, or else is newest."""
        spares = self.measured(formulas) if len(self.chosen) < count else []
        while len(self.chosen) < count:
            spares = [spare for spare in spares if self.likeness(spare) <= MOST_CORRELATION]
            if not spares:
                return
            new = np.array([spare.values for spare in spares])
            if self.chosen:
                basis = np.linalg.qr(np.array([feature.values for feature in self.chosen]).T)[0]
                new -= new @ basis @ basis.T
            lengths = np.square(new).sum(axis=1)
            gains = np.square(new @ targets.T).mean(axis=1) / np.maximum(lengths, LEAST_GAIN)
            merits = gains if gains.max() >= LEAST_GAIN else lengths
            sizes = [spare.formula.size for spare in spares]
            self.chosen.append(spares[(merits / np.sqrt(sizes)).argmax()])


def _terms(formula: Formula) -> list[Formula]:
    """The terms that add up to the formula, with signs and outer constant factors carried in."""
    match operator_of(formula), formula.arguments:
        case "add", (a, b):
            return _terms(a) + _terms(b)
        case "sub", (a, b):
            return _terms(a) + [-term for term in _terms(b)]
        case "neg", (a,):
            return [-term for term in _terms(a)]
        case "mul", (a, b) if not a.variables:
            return [a * term for term in _terms(b)]
        case "mul" | "div" as name, (a, b) if not b.variables:
            return [Formula.apply(name, term, b) for term in _terms(a)]
    return [formula]


def _sum(a: Formula, b: Formula) -> Formula:
    return a - b.arguments[0] if operator_of(b) == "neg" else a + b


def _bare(formula: Formula) -> Formula:
    """The formula without its sign and constant factors, which say nothing about a feature."""
    match operator_of(formula), formula.arguments:
        case "neg", (a,):
            return _bare(a)
        case "mul", (a, b) if not a.variables:
            return _bare(b)
        case "mul" | "div", (a, b) if not b.variables:
            return _bare(a)
        case "mul" | "div" as name, (a, b):
            return Formula.apply(name, _bare(a) if a.variables else 1.0, b)
    return formula


def _parts(formula: Formula) -> Iterator[Formula]:
    waiting = [formula]
    while waiting:
        if (part := waiting.pop()).variables:
            yield part
            waiting += part.arguments
