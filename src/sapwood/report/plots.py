"""The `plot` methods: from the name of a plot to its figure."""

from __future__ import annotations

from typing import Any

import numpy as np

from sapwood.estimators.forecasting import Forecast
from sapwood.language.checks import SettingError
from sapwood.language.formula import Formula
from sapwood.report import charts, series, slices
from sapwood.report.distributions import diagram_of
from sapwood.report.drawing import draw
from sapwood.report.figures import Chart
from sapwood.report.trees import formula_tree
from sapwood.report.views import View

KINDS = ("front", "observed", "residuals", "along", "history", "tree", "distribution", "forecast")


def plot_view(view: View, kind: str, column: str | None, outlook: series.Outlook, ax: Any) -> Any:
    """Draw one of `KINDS` for a fitted model, and return the axes."""
    if kind not in KINDS:
        raise SettingError("kind", kind, f"one of: {', '.join(KINDS)}")
    if column is not None and kind not in ("along", "residuals"):
        raise ValueError(f'The plot {kind!r} takes no column. Only "along" and "residuals" do.')
    if kind in ("tree", "distribution"):
        return plot_object(view.formula if kind == "tree" else view.result.distribution, ax)
    with np.errstate(all="ignore"):  # A formula may be undefined between its rows.
        return draw(_chart(view, kind, column, outlook), ax)


def _chart(view: View, kind: str, column: str | None, outlook: series.Outlook) -> Chart:
    if kind == "residuals" and column is not None:
        return slices.residuals_against(view, column)
    if kind != "forecast":
        return slices.along(view, column) if kind == "along" else getattr(charts, kind)(view)
    if not isinstance(view.fitted, Forecast):
        raise ValueError("Only a Forecaster has a forecast to plot. Choose another kind.")
    return series.forecast(view.fitted, *outlook.of(view.fitted), outlook.level)


def plot_object(thing: Any, ax: Any) -> Any:
    """Draw a formula's tree or a learned distribution, and return the axes."""
    diagram = formula_tree(thing) if isinstance(thing, Formula) else diagram_of(thing)
    if diagram is None:
        raise ValueError(
            "This search has no distribution to plot. Those that learn one are terms, pipe and "
            'boap. Try plot("history").'
        )
    return draw(diagram, ax)
