"""The products of powers from which a relation is made. Each is a row of exponents of the bases."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul

import numpy as np

from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula

_CALL_COST, _NEGATIVE_COST, _HALF_COST = 3.0, 0.5, 2.0  # beside 1 for a column
_FEW_COLUMNS = 3  # Up to so many have steps of degree 3, even with negative powers.


class Dictionary:
    """Columns and calls on some rows, and the steps by which one product leads to another."""

    def __init__(
        self, bases: Sequence[Formula], values: Array, columns: int, quotients: bool
    ) -> None:
        """`values` has a row for each base. The first `columns` bases are columns."""
        self.bases, self.columns = bases, columns
        self._logs, self._negative = np.log(abs(values) + 1e-300), (values < 0) * 1.0
        self._costs = np.where(np.arange(len(bases)) < columns, 1.0, _CALL_COST)
        units, signs = np.eye(len(bases)), (1, -1) if quotients else (1,)
        factors = [0 * units[0], *(sign * unit for unit in units[:columns] for sign in signs)]
        degree = 3 if columns <= _FEW_COLUMNS or not quotients else 2
        self.monomials = np.unique(
            np.sum(list(combinations_with_replacement(factors, degree)), axis=1), axis=0
        )
        """The products of columns that have a low degree."""
        others = [power * unit for unit in units[columns:] for power in (*signs, 2)]
        if others:  # With columns alone, only polynomials and their ratios are sought.
            positive = units[:columns][values[:columns].min(axis=1) > 0]
            others += [sign * unit / 2 for unit in positive for sign in signs]
        self.steps = np.vstack([self.monomials, *others])
        self.step_values = self.values(self.steps)

    def values(self, exponents: Array) -> Array:
        """Return the values of products, on each row."""
        odd = np.rint(exponents) @ self._negative % 2
        return np.exp(exponents @ self._logs) * (1 - 2 * odd)

    def formula(self, exponents: Array) -> Formula:
        """Return one product, written out."""
        pairs = zip(self.bases, exponents.tolist(), strict=True)
        return reduce(mul, (base**power for base, power in pairs if power), Formula.constant(1.0))

    def costs(self, exponents: Array) -> Array:
        """Return how unlikely each product is to be a term of a law."""
        sizes = abs(exponents)
        costs = np.sqrt(sizes) * self._costs + _NEGATIVE_COST * (exponents < 0)
        return (costs + _HALF_COST * (sizes % 1 > 0)).sum(axis=-1)

    def power_law(self, target: Array) -> Array:
        """Return the exponents of the product of columns that is most like a target in size."""
        logs = np.column_stack([self._logs[: self.columns].T, np.ones(len(target))])
        slopes = np.linalg.lstsq(logs, np.log(abs(target) + 1e-300), rcond=None)[0]
        return np.append(slopes[:-1], np.zeros(len(self.bases) - self.columns))
