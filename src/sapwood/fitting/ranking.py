"""What the table as a whole adds to the price of each formula."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sapwood.fitting.dependence import Dependence
from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.prices import ROUGH, roughness
from sapwood.fitting.roles import CORNERS, STEPS, WAVES
from sapwood.fitting.rows import Array
from sapwood.fitting.scatter import LAWFUL
from sapwood.fitting.worth import LAW_LEAVES, READABLE_SIZE
from sapwood.language import products
from sapwood.language.constants import in_group
from sapwood.language.formula import Formula
from sapwood.language.operators import Operator

_RELATION_COST = 2.0  # of there being any relation at all
_ARITHMETIC_EMPHASIS = 1.3  # at which a formula of sums and products must establish one
_FEW_ROWS = 20
_PLAIN = {"add", "sub", "mul", "neg"}
_RANK_SHARE = 0.5  # of a formula's cost, that it must earn on the ranks of the targets too
# Where more is unexplained than a law leaves, each node past a readable size must take about 1.6%
# off the squared error, however many rows vouch for it.
_NODE_NATS_A_ROW = 0.008
_SMOOTH_ROWS = 6  # the least that rows count for, toward shrinking a small and smooth error
_ROUGH_SIZE = 10  # further nodes that are readable on a rough table, where formulas are plain sums
# There a wild part, which mostly bends to a few rows, costs so many nats and must take about 2% off
# the squared error. Rows that may follow a law are spared that.
_WILD_COST, _WILD_NATS_A_ROW = 8.0, 0.01


class Ranking:
    """The price by which formulas are ranked.

    A table that leaves much unexplained hides no law, and is only to be predicted. There the fit
    counts for more, but only once a relation is established, and long formulas cost more.

    Where the error is smooth and small, every formula is an approximation, and more terms always
    shrink it further. For that gain the rows are discounted twice over. But a table that some
    formula fits so closely has no noise, and all its rows count against one that does not.
    """

    def __init__(
        self, fits: Sequence[Fit], yardstick: Fit, fitter: Fitter, worth: Dependence
    ) -> None:
        self.fitter, loss = fitter, fitter.loss
        best = min(fits, key=fitter.price)
        self.unexplained = math.exp(2 * min(best.misfit - yardstick.misfit, 0)) * loss.has_scale
        rough = roughness(self.unexplained) * (len(fitter.columns) > 1)
        self.emphasis = (1 + rough) * (len(fitter.rows.y) / fitter.count) ** rough
        lawless = float(np.interp(self.unexplained, (LAWFUL, ROUGH), (0, 1))) * bool(rough)
        self.wild_cost = lawless * (_WILD_COST + _WILD_NATS_A_ROW * fitter.count)
        self.readable_size = READABLE_SIZE + _ROUGH_SIZE * rough
        self.bar = fitter.price(yardstick)
        self.small_misfit = yardstick.misfit + 0.5 * math.log(LAW_LEAVES)
        twice = len(fitter.rows.y) * ((1 - worth.correlation) / (1 + worth.correlation)) ** 2
        self.idle_rows = max(fitter.count - max(twice, _SMOOTH_ROWS), 0)
        self.is_table = loss.has_scale and len(fitter.columns) > 1
        is_reached = self.is_table and worth.cause == "smooth" and self.unexplained < LAW_LEAVES / 3
        self.spare_rows = (len(fitter.rows.y) - fitter.count) * is_reached
        self.is_related = all(fit.formula.variables for fit in fits) or any(
            self._establishes(fit, yardstick) for fit in sorted(fits, key=fitter.price)
        )

    def _establishes(self, fit: Fit, yardstick: Fit) -> bool:
        """Whether a formula beats the constant, and not just by chasing a heavy tail."""
        fitter, emphasis = self.fitter, 1.0
        names = {node.name for node in fit.formula.nodes if isinstance(node, Operator)}
        # Some wave or peak fits any noise. Few sums do, unless the rows are few too.
        if self.is_table and names <= _PLAIN and fitter.count > _FEW_ROWS:
            emphasis = _ARITHMETIC_EMPHASIS
        margin = fitter.price(yardstick, emphasis) - fitter.price(fit, emphasis)
        if not (fit.formula.variables and margin > _RELATION_COST):
            return False
        if not fitter.loss.has_scale or fit.loss <= fitter.floor:
            return True
        if fit.constants > fitter.most_constants:
            return False
        gain = fitter.count * (yardstick.misfit - fit.misfit)
        correlation = _rank_correlation(fitter.values(fit.formula), fitter.rows.y)
        by_rank = -fitter.count / 2 * math.log1p(-(correlation**2))
        return by_rank > _RANK_SHARE * min(gain, fit.cost)

    def __call__(self, fit: Fit) -> float:
        if not self.is_related:
            price = self.fitter.price(fit)
            return max(price, self.bar) + _RELATION_COST if fit.formula.variables else price
        excess = max(fit.formula.size - self.readable_size, 0) * (len(self.fitter.columns) > 1)
        sprawl = (
            min(self.unexplained / LAW_LEAVES, 1) * self.fitter.count * _NODE_NATS_A_ROW * excess
        )
        if self.wild_cost:
            sprawl += self.wild_cost * _wildness(fit.formula)
        beyond = self.small_misfit - fit.misfit
        # Where noise grows with the value, the misfit can be small though much is left.
        is_close = not fit.growth or fit.loss < LAW_LEAVES * self.fitter.baseline
        polish = max(self.idle_rows * beyond * is_close, -self.spare_rows * beyond)
        return self.fitter.price(fit, self.emphasis) / self.emphasis + sprawl + polish


def _wildness(formula: Formula) -> float:
    """Count waves, poles of sums, nested functions, and doublings of powers beyond the square."""

    def of_sum(terms: products.Sum, nested: bool) -> float:
        total = 0.0
        for _, powers, factors in terms:
            exponents = (*powers.values(), *(factor.exponent for factor in factors))
            total += sum(math.log2(max(abs(exponent) / 2, 1)) for exponent in exponents)
            for operator, arguments, exponent in factors:
                name = operator.name if operator else ""
                is_curved = name not in {"", *CORNERS, *STEPS}
                total += (name in WAVES) + (exponent < 0) + (is_curved and nested)
                total += sum(of_sum(each, nested or is_curved) for each in arguments)
        return total

    return of_sum(products.read(in_group(formula, 0)), False)


def _rank_correlation(a: Array, b: Array) -> float:
    """That of the normal scores, which is below 1."""

    def scores(values: Array) -> Array:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        shares = (counts.cumsum() - counts / 2) / len(values)
        found = (shares**0.14 - (1 - shares) ** 0.14)[places]  # Tukey's approximation
        return found - found.mean()

    a, b = scores(a), scores(b)
    return min(max(float(a @ b / (math.sqrt((a @ a) * (b @ b)) or 1.0)), 0.0), 1 - 1e-12)
