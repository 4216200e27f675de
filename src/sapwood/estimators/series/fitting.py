"""A forecaster's fit from end to end: design, search, and a backtest of both."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from sapwood.estimators.fitting.split import MOST_TEST_ROWS, TEST_SHARE
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.result import Result
from sapwood.estimators.series.backtest import backtest, scored
from sapwood.estimators.series.design import Design, SeriesArguments, design_for
from sapwood.estimators.series.lags import SMOOTHED
from sapwood.estimators.series.observations import Series, carried_forward
from sapwood.estimators.series.searching import is_exact, search_series
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Target
from sapwood.fitting.scaled import resolve_loss
from sapwood.language.checks import SettingError
from sapwood.language.constants import free_constants
from sapwood.language.formula import Formula
from sapwood.language.parser import TOKEN
from sapwood.search.informed.settings import Hints

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher

# A forecast feeds on its own results, where waves and exponentials seldom stay sensible.
SERIES_OPERATORS = "+ - * / neg square sqrt log"
_LEAST_TEST_ROWS = 5  # Fewer say too little to be worth a second search.
_QUANTILES = 200  # The outermost then lie beyond the ends of a 99% interval.
_MOST_ERRORS = 5_000  # The latest so many give those as well as all would.
# Errors grow and shrink over the years, so intervals take the later half, or at least this many.
_LEAST_ERRORS = 80
_OWN_NAME = re.compile(rf"lag\d+|{SMOOTHED}")


def fit_forecast(
    series: Series,
    arguments: SeriesArguments,
    settings: Settings,
    watcher: Watcher | None = None,
    notes: tuple[str, ...] = (),
    date_column: dict[str, str] | None = None,
) -> Forecast:
    """Fit a series that starts and ends with a value."""
    from sapwood.estimators.fitting.fit import start_fit  # Loads Numba.

    if not (settings.cv is None or isinstance(settings.cv, str)):
        raise SettingError(
            "cv", settings.cv, "None: a forecaster is always tested on the last steps"
        )
    if (loss := resolve_loss(settings.loss)).name == "quantile":
        raise SettingError(
            "loss", settings.loss, "another. For quantiles of a forecast, use its interval"
        )
    began = perf_counter()
    whole, earlier = _design(series, arguments, settings), _without_end(series, arguments, settings)
    seconds = perf_counter() - began
    operators = SERIES_OPERATORS if settings.operators is None else settings.operators
    with start_fit(replace(settings, operators=operators), 2 if earlier else 1, watcher) as fit:
        fit.charge(seconds)
        model = _model(whole, search_series(fit, whole, loss), arguments, settings)
        if earlier and not fit.interrupted:
            shorter = _model(earlier, search_series(fit, earlier, loss), arguments, settings)
            model = replace(model, backtest=backtest(shorter, series))
    return replace(model, notes=(*notes, *whole.table.notes), date_column=date_column or {})


def _design(series: Series, arguments: SeriesArguments, settings: Settings) -> Design:
    """The design, unless the user's hints or constraints would mean something else under it."""
    design = design_for(series, arguments)
    hints = settings.prior if isinstance(settings.prior, Hints) else Hints()
    for text in map(str, filter(None, (hints.template, *hints.guesses))):
        for name in (token["word"] or "" for token in TOKEN.finditer(text)):
            if _OWN_NAME.fullmatch(name) and name not in design.encoding.columns:
                raise ValueError(
                    f"{text!r} reads {name}, and the lags are {list(design.recurrence.lags)}. Give "
                    "the lags that it needs."
                )
    if settings.constraints and "bounds" in settings.constraints.stated():
        raise ValueError(
            "A forecaster takes no bounds: its formula leaves the season out, and runs on its own "
            "results. Drop them. A series that was never negative stays so."
        )
    return design


def _without_end(series: Series, arguments: SeriesArguments, settings: Settings) -> Design | None:
    """The design for a backtest, if the series is long enough for one."""
    known = np.flatnonzero(~np.isnan(series.values))
    held_out = min(int(TEST_SHARE * len(known)), MOST_TEST_ROWS)
    if held_out >= _LEAST_TEST_ROWS:
        with suppress(ValueError):  # The rest is too short for the lags or the season.
            return _design(series.part(0, known[-held_out - 1] + 1), arguments, settings)
    return None


def _model(
    design: Design, result: Result, arguments: SeriesArguments, settings: Settings
) -> Forecast:
    series, recurrence = design.series, design.recurrence
    last = {n: Target(n, series.regressors.columns[n]).numbers()[-1] for n in design.delayed}
    lags = arguments.lags if arguments.lags is None else recurrence.lags
    if is_exact(result.selected.formula, design):
        recurrence = replace(recurrence, bounds=None, floor=None)
    season, rows, aside = design.season, design.rows, result.outliers * result.findings.set_aside
    fits = (
        (e.size, season.restored(design.fitted(e.formula), series.start + rows))
        for e in result.front
    )
    return Forecast(
        settings=settings,
        encoding=design.encoding,
        results=(result,),
        lags=len(lags) if lags and np.ndim(arguments.lags) == 0 else lags,
        season=arguments.season
        if isinstance(arguments.season, str | None)
        else int(arguments.season),
        trend=arguments.trend,
        pattern=design.season,
        recurrence=recurrence,
        calendar=series.calendar,
        end=series.start + len(series.values),
        start=series.start,
        past=tuple(carried_forward(design.adjusted)[-recurrence.lags[-1] :].tolist()),
        last_regressors={name: None if math.isnan(v) else float(v) for name, v in last.items()},
        errors=tuple(_error_quantiles(entry.formula, design, aside) for entry in result.front),
        widened=False,
        scores=tuple((size, scored(fit, series, rows, 1, season.period)) for size, fit in fits),
        variance=float(series.values[rows].var()),
    )


def _error_quantiles(formula: Formula, design: Design, aside: Sequence[int]) -> tuple[float, ...]:
    """Evenly spaced quantiles of the recent one-step errors, widened by Akaike's factor.

    Under growth they are errors of the logarithm. The steps that were set `aside` have no part.
    """
    count, values, levels = len(design.rows), design.adjusted[design.rows], design.fitted(formula)
    errors = values - levels
    if design.recurrence.grows:
        errors = np.log(values / np.where(levels > 0, levels, values.min()))
    errors = errors[~np.isin(design.rows, aside)][
        -np.clip(count // 2, _LEAST_ERRORS, _MOST_ERRORS) :
    ]
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    quantiles = np.quantile(errors - errors.mean(), shares, method="weibull")
    constants = min(len(free_constants(formula)) + design.season.period, count / 2)
    return tuple((math.sqrt((count + constants) / (count - constants)) * quantiles).tolist())
