"""A forecaster's step, with its bounds and its season, as a formula."""

from __future__ import annotations

from functools import partial, reduce

from sapwood.estimators.exports.pieces import cycle, otherwise
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.series.lags import SMOOTHED, STEP, lag_name, own_names
from sapwood.fitting.sample import leaves_of
from sapwood.language.formula import Formula, Reading, Variable

_larger, _smaller = partial(Formula.apply, "max"), partial(Formula.apply, "min")


def adjusted_step(fitted: Forecast, fill: bool) -> Formula:
    """Return what `Recurrence.step` computes from the adjusted lags."""
    recurrence, encoding = fitted.recurrence, fitted.encoding
    formula = fitted.results[0].selected.formula
    if recurrence.reads_smoothed(formula):
        formula = formula.replaced({Variable(SMOOTHED): recurrence.smoothed})
    if recurrence.bounds:
        low, high = _ends(fitted, *recurrence.bounds)
        formula = _smaller(_larger(formula, low), high)
    last = Formula.variable(lag_name(recurrence.lags[0]))
    held = otherwise(formula, last)
    if not fill:
        return held
    own = own_names(recurrence.lags)  # An empty lag is not its median.
    filled = encoding.filled(held)
    return filled.replaced({r: Variable(r.name) for r in filled.readings if r.name in own})


def _ends(fitted: Forecast, low: float, high: float) -> list[Formula]:
    """The least and the greatest value of a step whose departure has these bounds."""
    recurrence = fitted.recurrence
    beyond = []  # How far each input is from the middle of its fitted range, in half ranges.
    for leaf in leaves_of([fitted.results[0].selected.formula]):
        span = recurrence.ranges.get(fitted.encoding.variables[leaf].name)
        if span and not (isinstance(leaf, Reading) and leaf.kind in ("equals", "missing")):
            beyond.append(abs(2 * Formula([leaf]) - sum(span)) / (span[1] - span[0]))
    ends = [Formula.constant(low), Formula.constant(high)]
    if beyond:
        reach = (high - low) / 2 * reduce(_larger, beyond, Formula.constant(1))
        ends = [(low + high) / 2 - reach, (low + high) / 2 + reach]
    if recurrence.trend == "level":
        return ends
    anchor = recurrence.anchor
    return [anchor * end if recurrence.grows else anchor + end for end in ends]


def removed(fitted: Forecast, value: Formula, effect: Formula) -> Formula:
    """Return a value without its season."""
    if fitted.pattern.period == 1:
        return value
    return value / effect if fitted.pattern.multiplies else value - effect


def restored(fitted: Forecast, adjusted: Formula, effect: Formula) -> Formula:
    """Return the forecast for an adjusted value."""
    if fitted.pattern.period > 1:
        adjusted = adjusted * effect if fitted.pattern.multiplies else adjusted + effect
    floor = fitted.recurrence.floor
    return adjusted if floor is None else _larger(adjusted, floor)


def one_step(fitted: Forecast, fill: bool) -> Formula:
    """Return the forecast from the series' own earlier values, as `Forecast.one_step` has it."""
    step, effects = Formula.variable(STEP), fitted.pattern.effects
    lags = {Variable(lag_name(lag)): lag for lag in fitted.recurrence.lags}
    adjusted = adjusted_step(fitted, fill).replaced(
        {v: removed(fitted, Formula([v]), cycle(effects, step - lag)) for v, lag in lags.items()}
    )
    derived = {SMOOTHED} & own_names(fitted.recurrence.lags)
    columns = [name for name in fitted.encoding.columns if name not in derived]
    return restored(fitted, adjusted, cycle(effects, step)).with_columns(columns)
