"""A forecaster's fit from end to end: design, search, and a backtest of both."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from sapwood.estimators.fitting.split import MOST_TEST_ROWS, TEST_SHARE
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.result import Result
from sapwood.estimators.series.backtest import backtest
from sapwood.estimators.series.design import Design, SeriesArguments, design_for
from sapwood.estimators.series.errors import error_quantiles
from sapwood.estimators.series.observations import Series, carried_forward
from sapwood.estimators.series.searching import search_series
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Target
from sapwood.language.checks import SettingError

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher

# A forecast feeds on its own results, where waves and exponentials seldom stay sensible.
SERIES_OPERATORS = "+ - * / neg square sqrt log"
_LEAST_TEST_ROWS = 5  # Fewer say too little to be worth a second search.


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
    began = perf_counter()
    whole, earlier = design_for(series, arguments), _without_end(series, arguments)
    seconds = perf_counter() - began
    operators = SERIES_OPERATORS if settings.operators is None else settings.operators
    with start_fit(replace(settings, operators=operators), 2 if earlier else 1, watcher) as fit:
        fit.charge(seconds)
        model = _model(whole, search_series(fit, whole), arguments, settings)
        if earlier and not fit.interrupted:
            shorter = _model(earlier, search_series(fit, earlier), arguments, settings)
            model = replace(model, backtest=backtest(shorter, series))
    return replace(model, notes=(*notes, *whole.notes), date_column=date_column or {})


def _without_end(series: Series, arguments: SeriesArguments) -> Design | None:
    """The design for a backtest, if the series is long enough for one."""
    known = np.flatnonzero(~np.isnan(series.values))
    held_out = min(int(TEST_SHARE * len(known)), MOST_TEST_ROWS)
    if held_out >= _LEAST_TEST_ROWS:
        with suppress(ValueError):  # The rest is too short for the lags or the season.
            return design_for(series.part(0, known[-held_out - 1] + 1), arguments)
    return None


def _model(
    design: Design, result: Result, arguments: SeriesArguments, settings: Settings
) -> Forecast:
    series, recurrence = design.series, design.recurrence
    last = {n: Target(n, series.regressors.columns[n]).numbers()[-1] for n in design.delayed}
    lags = arguments.lags if arguments.lags is None else recurrence.lags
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
        errors=tuple(error_quantiles(entry.formula, design) for entry in result.front),
    )
