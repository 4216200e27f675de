"""Fitting a formula to some rows, and pricing it by its evidence.

The price is minus the logarithm of the probability of the form and the targets together. It is the
sum of the form's prior, the constants' priors, the misfit, and the factor by which the data narrow
the constants down, in Laplace's approximation. The route that found a formula plays no part.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sapwood.fitting.dependence import Dependence, copies
from sapwood.fitting.form_prior import form_cost
from sapwood.fitting.losses import EXACT_MARGIN, SQUARED, Loss
from sapwood.fitting.model import Batch, Limits, Model
from sapwood.fitting.multistart import MOST_SWEEPS, best_values
from sapwood.fitting.noise_growth import NoiseGrowth
from sapwood.fitting.noise_in_inputs import InputNoise
from sapwood.fitting.ranges import probes, two_valued
from sapwood.fitting.relevance import column_costs
from sapwood.fitting.rows import Array, Positions, Provenance, Rows, sites_of
from sapwood.fitting.scatter import Scatter, Scatters, input_rounding
from sapwood.fitting.shrinkage import shrunk
from sapwood.fitting.solver import NEAR, Effort, Mask, solve
from sapwood.fitting.value_prior import intercept_widths, value_prior
from sapwood.language.constants import in_group
from sapwood.language.formula import Formula

_REWEIGHTINGS, _SETTLED = 8, 0.05  # the most fits under new weights, and a change that needs none
_BEYOND = 0.25  # of a column's range: how far out a formula should stay tame
_WILD_COST = 12.0  # the most for wildness between the rows, and again beyond them
_UNDEFINED_COST = 3.0  # the least for having no value beyond them
_MOST_ROWS_TO_LEAVE_OUT, _LEAST_OF_OTHERS, _MOST_LEVERAGE_COST = 1024, 0.01, 30.0
_USUAL_LEVERAGE = 2.5  # nats for each constant, which chance alone gives in small tables
_ROUNDING_SHARE = 0.03  # of a constant's error with the others held: what rounding it may add


class Rules(Protocol):
    """What a problem asks of its formulas."""

    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def limits(self) -> Limits: ...
    @property
    def simple_numbers(self) -> Sequence[float]:
        """The magnitudes to which a constant may snap."""

    @property
    def is_known_model(self) -> bool:
        """Whether the user has given the whole form, so that only constants are to be found."""

    def admits(self, formula: Formula) -> bool:
        """Return whether a formula may be delivered as it stands."""

    def simplified(self, formula: Formula) -> Formula:
        """Return a formula at its shortest."""

    def surcharge(self, formula: Formula) -> float:
        """Return the nats that the user's costs and units add to a formula."""

    def pure_columns(self, flags: Collection[str]) -> Collection[str] | None:
        """Return the columns that have no unit, or None if the user has stated the units."""


class Fit(NamedTuple):
    """A fitted formula, and the parts of its price."""

    formula: Formula
    loss: float = math.inf
    """The weighted mean, beyond that of an exact fit."""
    misfit: float = math.inf
    """The nats of the residuals, for each row."""
    cost: float = math.inf
    """The nats of the form and of the constants' priors."""
    information: tuple[float, ...] = ()
    """For each fitted number, how far one row narrows its prior down: a ratio of variances."""
    errors: tuple[float, ...] = ()
    """A rough standard error for each free constant."""
    growth: NoiseGrowth | None = None
    """As in `Scatter`."""

    @property
    def constants(self) -> int:
        """How many numbers are fitted."""
        return len(self.information)


class Fitter:
    """Fits and prices formulas on one set of rows."""

    def __init__(self, rules: Rules, rows: Rows, provenance: Provenance | None = None) -> None:
        self.rules, self.rows, self.provenance = rules, rows, provenance or Provenance()
        self.columns, self.loss = rules.columns, rules.loss
        self.count: float = len(rows.y)
        """The effective rows."""
        self.floor = (
            EXACT_MARGIN * self.loss.least(rows) + self.loss.is_quadratic * input_rounding(rows)
            or np.finfo(float).tiny
        )
        """A loss below this is exact."""
        sigma = self.provenance.sigma
        self.precision = None if sigma is None else float(np.mean(sigma**-2.0))
        self._scatters = Scatters(rows, self.precision, may_grow=not rules.is_known_model)
        self._inputs = InputNoise(rows, self.columns, self.provenance)
        flags = [name for name, flag in zip(self.columns, two_valued(rows.X), strict=True) if flag]
        self._pure, self._flags = rules.pure_columns(flags), set(flags)
        self._intercepts = intercept_widths(rows.y) if self.loss.has_scale else (1.0, 1.0)
        self._tame = self.loss.tame_range(rows.y)

    def without(self, places: Positions) -> Fitter:
        """Return the fitter of all rows but some."""
        if not len(places):
            return self
        kept = np.delete(np.arange(len(self.rows.y)), places)
        return Fitter(self.rules, self.rows.take(kept), self.provenance.take(kept))

    def price(self, fit: Fit, emphasis: float = 1.0) -> float:
        """Return a fit's price in nats, with the rows counted `emphasis` times over."""
        return price_of(fit, self.count * emphasis, self.loss.has_scale)

    def form_cost(self, formula: Formula, odds: bool = False) -> float:
        """Return the nats of a form on this table, which take no fit."""
        return form_cost(in_group(formula, 0), len(self.columns), self._pure, self._flags, odds)

    def values(self, formula: Formula) -> Array:
        """Return a formula's value on each row."""
        model = Model(formula)
        batch, order = model.batch(self.rows, self.columns)
        values = np.empty(len(batch.y))
        values[order] = model(batch, model.values)
        return values

    @np.errstate(all="ignore")
    def fit(self, formula: Formula, effort: Effort = NEAR, loss: Loss | None = None) -> Fit:
        """Return the formula with constants that are no worse, and its price."""
        model, loss = Model(formula, self.rules.limits), loss or self.loss
        batch, order = model.batch(self.rows, self.columns)
        if loss.usual_effect and not self.rules.is_known_model:
            return self._priced(model, batch, shrunk(model, batch, loss, effort), None)
        if loss != SQUARED:
            values = solve(model, [batch], loss, model.values, effort).values
            return self._priced(model, batch, values, None)
        values, used = model.values, batch
        scatter = self._scatter(model, batch, order, values)
        for _ in range(_REWEIGHTINGS if effort.steps and len(model.places) else 0):
            weight = scatter.variances.min() / scatter.variances
            used = self._inputs.adjusted(
                model, batch._replace(weight=weight), order, values, scatter
            )
            moved, before = solve(model, [used], loss, values, effort).values, scatter
            after = self._scatter(model, batch, order, moved)
            if before.growth and not after.growth and after.nats > before.nats:
                break  # The weights have drawn it so far off that they no longer hold.
            values, scatter = moved, after
            change = np.log(scatter.variances / before.variances)
            if not np.ptp(change) > _SETTLED and not self._inputs.errors:
                break
        return self._priced(model, batch, values, scatter)

    def fit_from_many_starts(
        self,
        formula: Formula,
        unknown: Collection[int] | None = None,
        seed: int = 0,
        sweeps: int = MOST_SWEEPS,
    ) -> Formula:
        """Return the formula with the best values that were found, each group's own.

        `unknown` numbers the free constants whose values say nothing. By default that is all.
        """
        model = Model(formula, self.rules.limits)
        unknown = range(len(model.places)) if unknown is None else unknown
        values = best_values(
            model, model.batch(self.rows, self.columns)[0], self.loss, unknown, seed, sweeps
        )
        values[:, ~model.own] = np.quantile(values[:, ~model.own], 0.5, axis=0, method="lower")
        return model.written(values)

    def scatter(self, formula: Formula) -> tuple[Array, Array, Array]:
        """Return for each row the fitted value, the residual, and the deviation of its noise."""
        model = Model(formula)
        batch, order = model.batch(self.rows, self.columns)
        found = np.empty((3, len(batch.y)))
        with np.errstate(all="ignore"):
            fitted = model(batch, model.values)
            if self.loss == SQUARED:
                scatter = self._scatter(model, batch, order, model.values)
                residual, deviations = batch.y - fitted, np.sqrt(scatter.variances * scatter.scale)
            else:
                residual, rate = self.loss.linearised(fitted, batch.y)
                residual, deviations = residual / rate, 1 / rate / np.sqrt(batch.weight)
        found[:, order] = fitted, residual, deviations
        return found[0], found[1], found[2]

    def trust(self, formula: Formula) -> Array:
        """Return the share of each row's variance that is the target's own, and not its inputs'."""
        model = Model(formula)
        batch, order = model.batch(self.rows, self.columns)
        shares = np.empty(len(batch.y))
        with np.errstate(all="ignore"):
            scatter = self._scatter(model, batch, order, model.values)
        sizes = scatter.growth.size(model(batch, model.values)) if scatter.growth else 1.0
        shares[order] = sizes**2 / (scatter.variances * batch.weight)
        return shares

    def _scatter(
        self, model: Model, batch: Batch, order: Positions | slice, values: Array
    ) -> Scatter:
        """The likeliest noise, in the batch's order."""
        fitted, scatters = np.empty(len(batch.y)), self._scatters
        fitted[order] = model(batch, values)
        extra = self._inputs.variances(model, batch, order, values)
        scatter = scatters.likeliest(self.rows.y - fitted, fitted, extra)
        return scatter._replace(variances=scatter.variances[order])

    def _priced(self, model: Model, batch: Batch, values: Array, scatter: Scatter | None) -> Fit:
        vectors, count = model.tape.values_and_slopes(batch.data, values, batch.edges), len(batch.y)
        excess, residual, rate = self.loss.least_squares(vectors[0], batch.y)
        loss = float(batch.weight @ excess) / count
        if not (math.isfinite(loss) and np.isfinite(values).all()):
            return Fit(model.formula)
        if scatter:
            nats, root = scatter.nats, 1 / np.sqrt(scatter.variances * scatter.scale)
        else:
            nats = self.loss.nats(vectors[0], Rows(batch.data.T, batch.y, batch.weight))
            root = np.sqrt(batch.weight)
        widths, cost = value_prior(model, batch, values, vectors[1:], self._intercepts)
        slopes = vectors[1:] * np.repeat(widths, np.diff(batch.edges), axis=0).T * (root * rate)
        if not math.isfinite(float(np.square(slopes).sum()) + nats):
            return Fit(model.formula)
        information, variances, leverage = narrowing(slopes, batch, model.own)
        held = widths[0] / np.sqrt(1 + np.square(slopes).sum(axis=1))
        digits = np.fmin(np.fmax(np.log10(abs(values[0]) / (_ROUNDING_SHARE * held)), 2), 16)
        formula = model.written(values, np.ceil(digits + 0.5).astype(int).tolist())
        # The constant is the yardstick, which a heavy row must not make easier to beat.
        if leverage is not None and model.columns and self.loss.has_scale and loss > self.floor:
            cost += _leverage_cost(root * residual, leverage, self.copies.share)
        cost += self.form_cost(formula, bool(model.ridge))
        cost += self._wildness(model, values) + self.rules.surcharge(formula)
        cost += sum(self.column_costs.get(name, 0.0) for name in model.columns)
        errors = tuple((widths[0] * np.sqrt(variances)).tolist())
        growth = scatter.growth if scatter else None
        return Fit(
            formula,
            loss,
            nats / count,
            cost,
            tuple((information / count).tolist()),
            errors,
            growth,
        )

    @cached_property
    def baseline(self) -> float:
        """The loss of the best constant, as a `Fit` has it."""
        constant = np.full(len(self.rows.y), self.loss.best_constant(self.rows))
        with np.errstate(all="ignore"):
            excess = self.loss.least_squares(constant, self.rows.y)[0]
        return max(float(np.mean(self.rows.weight * excess)), self.floor)

    @cached_property
    def column_costs(self) -> dict[str, float]:
        """The nats of reading each column, where effects are expected to be many and weak."""
        if not self.loss.usual_effect:
            return {}
        return dict(zip(self.columns, column_costs(self.rows).tolist(), strict=True))

    @cached_property
    def perfect(self) -> float:
        """The mean loss of an exact fit, which a `Fit` leaves out."""
        return self.loss.floor(self.rows) - self.loss.least(self.rows)

    @cached_property
    def copies(self) -> Dependence:
        """What the rows are worth, as far as some are the same throughout."""
        return copies(self.rows.X, self.rows.y)

    @cached_property
    def typical(self) -> dict[str, float]:
        """Each column's upper quartile, near which a steep power of it matters."""
        return dict(zip(self.columns, np.quantile(self.rows.X, 0.75, axis=0).tolist(), strict=True))

    @cached_property
    def sites(self) -> int:
        """How many different inputs the rows have."""
        return int(sites_of(self.rows.X).max()) + 1

    @property
    def most_constants(self) -> int:
        """Half the sites. A formula with more constants can pass through anything."""
        return max((self.sites + 1) // 2, 2)

    @cached_property
    def _probes(self) -> Array:
        return np.ascontiguousarray(probes(self.rows.X, _BEYOND).T)

    def _wildness(self, model: Model, values: Array) -> float:
        """The nats of leaving the target's range between the rows, or by far just beyond them."""
        if not model.columns:
            return 0.0
        data = self._probes[[self.columns.index(name) for name in model.columns]]
        found = model.tape.values(data, values[:1], np.array([0, data.shape[1]]))[0]
        low, high = self._tame
        excess = np.maximum(np.maximum(found - high, low - found), 0) / (high - low or 1.0)
        if not excess.any():
            return 0.0
        between = np.log1p(np.nan_to_num(excess[::2], nan=1.0)).sum()
        beyond = np.nan_to_num(np.log1p(excess[1::2] / 2), nan=_UNDEFINED_COST).max()
        return float(min(between, _WILD_COST) + min(beyond, _WILD_COST))


def price_of(fit: Fit, rows: float, has_scale: bool = True) -> float:
    """Return a fit's price in nats, on so many effective rows."""
    spare = rows - fit.constants if has_scale else rows
    if spare <= 0 or fit.cost == math.inf:
        return math.inf
    nats = rows * fit.misfit + fit.cost + 0.5 * sum(math.log1p(spare * i) for i in fit.information)
    if has_scale:  # Fitted numbers make the noise look smaller than it is.
        nats += (rows - 1) / 2 * math.log(rows / spare) - fit.constants / 2
    return nats


def narrowing(slopes: Array, batch: Batch, own: Mask) -> tuple[Array, Array, Array | None]:
    """The information in slopes that are scaled by the priors' widths and by the noise.

    Returns its eigenvalues, each constant's share of its prior variance that is left, and for a
    small table each row's leverage. With groups there is no leverage, and a group's own constant
    has a share of 1.
    """
    if not own.any():
        if not len(slopes):
            return np.empty(0), np.empty(0), None
        # The triangular factor keeps the digits that an exact fit's Gram matrix would lose.
        _, singular, directions = np.linalg.svd(np.linalg.qr(slopes.T, mode="r"))
        information = np.append(singular**2, np.zeros(len(slopes) - len(singular)))
        scaled = directions / np.sqrt(1 + information)[:, None]
        is_small = len(batch.y) <= _MOST_ROWS_TO_LEAVE_OUT
        leverage = np.square(scaled @ slopes).sum(axis=0) if is_small else None
        return information, np.square(scaled).sum(axis=0), leverage
    found, rest, variances = [], slopes[~own], np.ones(len(own))
    for first, last in itertools.pairwise(batch.edges):
        basis, singular, _ = np.linalg.svd(slopes[own, first:last].T, full_matrices=False)
        found += [singular**2, np.zeros(own.sum() - len(singular))]
        rest[:, first:last] -= rest[:, first:last] @ basis @ basis.T
    information, variances[~own], _ = narrowing(rest, batch, own[~own])
    return np.concatenate([*found, information]), variances, None


def _leverage_cost(residuals: Array, leverage: Array, distinct: float) -> float:
    """The nats of fit that rest on single rows, by leaving each out in turn with its copies.

    `distinct` is the share of the rows that are no copies. The leverages add up to the number of
    constants that have an effect, so an idle one earns no allowance.
    """
    left_out = residuals / np.maximum(1 - leverage / distinct, _LEAST_OF_OTHERS)
    growth = (left_out @ left_out) / (residuals @ residuals or 1.0) or 1.0
    gain = 0.5 * len(residuals) * distinct * math.log(growth)
    return min(max(gain - _USUAL_LEVERAGE * float(leverage.sum()), 0.0), _MOST_LEVERAGE_COST)
