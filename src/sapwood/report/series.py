"""The end of a series and its forecast."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import Frame
from sapwood.estimators.series.lags import STEP
from sapwood.estimators.series.observations import taken
from sapwood.fitting.sample import Array
from sapwood.fitting.uncertainty.errors import USUAL_LEVEL
from sapwood.language.formula import Variable
from sapwood.report.figures import Band, Chart, Line, axis_for

_USUAL_STEPS = 12
# The past that is shown is this many times the forecast, and at least this many steps.
_PAST_TO_FUTURE, _LEAST_PAST = 4, 100
_DATE_TICKS = 4


class Outlook(NamedTuple):
    """What to forecast."""

    steps: int | None = None
    """By default the rows of `future`, or 12."""
    level: float = USUAL_LEVEL
    future: Frame | None = None

    def of(self, fitted: Forecast) -> tuple[Array, Array]:
        """Return the forecasts and the ends of their intervals."""
        usual = self.future.rows if self.future else _USUAL_STEPS
        steps = usual if self.steps is None else self.steps
        return fitted.ahead(steps, self.future), fitted.interval(steps, self.level, self.future)

    def at_most(self, steps: int) -> Outlook:
        """Return the outlook for no more than so many steps."""
        future = self.future and taken(self.future, np.arange(min(self.future.rows, steps)))
        return Outlook(self.steps and min(self.steps, steps), self.level, future)


def forecast(
    fitted: Forecast, values: Array, ends: Array, level: float, private: bool = False
) -> Chart:
    """Return the chart. A saved model has only its last few values, which `private` leaves out."""
    known, adjusted = fitted.end + np.arange(-len(fitted.past), 0), np.array(fitted.past)
    if (sample := fitted.results[0].sample) is not None:
        shown = slice(-max(_LEAST_PAST, _PAST_TO_FUTURE * len(values)), None)
        known, adjusted = sample.columns[Variable(STEP)][shown].astype(np.intp), sample.y[shown]
    elif private:
        known, adjusted = known[:0], adjusted[:0]
    past, ahead = fitted.pattern.restored(adjusted, known), fitted.end + np.arange(len(values))
    onward = np.append(known[-1:], ahead)
    middle, low, high = (np.append(past[-1:], each) for each in (values, *ends.T))
    x = axis_for("" if fitted.calendar else "step", known, ahead)
    if fitted.calendar:
        first = np.append(known, ahead)[0]
        named = np.unique(np.linspace(first, ahead[-1], _DATE_TICKS).astype(np.intp))
        x = x._replace(ticks=list(zip(named.tolist(), fitted.labels(named), strict=True)))
    marks = (
        Band(onward, low, high, "model", f"{100 * level:g}% interval"),
        Line(known, past, "data", "observed" if len(known) else ""),
        Line(onward, middle, "model", "forecast"),
    )
    return Chart("The forecast", x, axis_for(fitted.results[0].target, past, ends), marks)
