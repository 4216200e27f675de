"""One formula of a model, with the rows against which it is shown."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sapwood.estimators.classification import Classification
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.forecasting import Forecast
from sapwood.estimators.frames import kind_of
from sapwood.estimators.groups import require_known
from sapwood.estimators.result import Result
from sapwood.estimators.series.observations import taken
from sapwood.estimators.summary import r_squared
from sapwood.estimators.table import Examples, Target
from sapwood.estimators.verdict import Verdict, lowered, verdict_of, verdict_of_forecast
from sapwood.fitting.losses import LOGISTIC, SQUARED
from sapwood.fitting.rows import Rows
from sapwood.fitting.sample import MOST_ROWS, Array, Sample, leaves_of, spread
from sapwood.fitting.scaled import resolve_loss
from sapwood.language.cells import as_text
from sapwood.language.formula import Formula

_SPARE_INPUTS = 16  # that no formula need read, to plot the residuals against


class View(NamedTuple):
    """A model, one of its searches, and rows. It shows the entry that the search has selected."""

    fitted: Fitted
    result: Result
    sample: Sample | None
    given: bool = False
    """Whether the user gave the rows, in place of those that the fit kept."""

    @property
    def formula(self) -> Formula:
        """The entry's formula."""
        return self.result.selected.formula

    @property
    def rows(self) -> Sample:
        """The sample, for a figure that cannot do without."""
        if self.sample is None:
            raise ValueError(
                "This plot needs rows, and a saved or pickled model has none. Give X and y."
            )
        return self.sample

    @property
    def subject(self) -> str:
        """What is predicted: a target's name, or a statement that a row has a class."""
        if isinstance(self.fitted, Classification):
            return f"{self.fitted.target} is {self.result.target}"
        if isinstance(self.fitted, Forecast) and self.fitted.pattern.period > 1:
            return f"{self.result.target} without its season"
        return self.result.target

    @property
    def has_labels(self) -> bool:
        """Whether the formula gives log-odds."""
        return isinstance(self.fitted, Classification) or self.result.loss == LOGISTIC.name

    def skill(self) -> float | None:
        """Return the share of a constant's loss that the formula saves on rows that vary."""
        name = self.result.loss  # Of a user's function only the name is kept.
        loss = (
            LOGISTIC if self.has_labels else SQUARED if name.endswith("()") else resolve_loss(name)
        )
        values, y = self.rows.values(self.formula), self.rows.y
        if loss.is_minimax:
            return r_squared(abs(values - y).max(), np.ptp(y) / 2)
        rows = Rows(values[:, np.newaxis], y, self.rows.weight)
        return r_squared(loss.mean(values, rows), loss.baseline(rows)) if np.ptp(y) else None

    def verdict(self) -> Verdict:
        """Return whether to trust the formula."""
        if isinstance(self.fitted, Forecast):
            return verdict_of_forecast(self.result, self.fitted.backtest)
        own = verdict_of(self.result, self.subject if self.has_labels else "")
        if not self.given or (skill := self.skill()) is None:
            return own
        rows = f"the {self.rows.total:,} rows given for this page"
        return lowered(own, self.result, 1 - skill, rows)

    def at(self, size: int) -> View:
        """Return the view of another entry of the front."""
        # Not a subclass's `select`: constructed features refuse one, but their search has a front.
        fitted = Fitted.select(self.fitted, size, self.result.target)
        return self._replace(fitted=fitted, result=fitted.result_for(self.result.target))


def view_of(fitted: Fitted, target: str | None = None, examples: Examples | None = None) -> View:
    """Return a view against the given rows, or else against those that the fit kept."""
    result = fitted.result_for(target)
    if examples is None:
        return View(fitted, result, result.sample)
    if isinstance(fitted, Forecast):
        raise ValueError("A forecaster is shown against its own series. Give it no other.")
    y = _target_values(fitted, result, examples.targets)
    known = np.flatnonzero(~np.isnan(y))
    if not len(known):
        raise ValueError(f"No row has a value for {result.target!r}. Give rows that do.")
    rows = known[spread(len(known), MOST_ROWS)]
    formulas = [*(entry.formula for entry in result.front), *fitted.formulas.values()]
    require_known(formulas, examples.frame)
    read = leaves_of([*formulas, *(rival.formula for rival in result.rivals)])
    spare = list(fitted.encoding.inputs)[:_SPARE_INPUTS]
    leaves = [
        leaf for leaf in dict.fromkeys([*read, *spare]) if leaf.name in examples.frame.columns
    ]
    values = fitted.encoding.values(
        [Formula([leaf]) for leaf in leaves], taken(examples.frame, rows)
    )
    columns = dict(zip(leaves, values, strict=True))
    sample = Sample(columns, y[rows], np.ones(len(rows)), len(known))
    return View(fitted, result, sample, given=True)


def _target_values(fitted: Fitted, result: Result, targets: tuple[Target, ...]) -> Array:
    """What the search had for its target, with NaN on a row that has none."""
    if isinstance(fitted, Classification):
        label = fitted.classes[fitted.names.index(result.target)]
        return np.where(targets[0].present, targets[0].values.astype(object) == label, np.nan)
    if result.loss == LOGISTIC.name:  # A transformer's search for a label.
        text = as_text(next((t for t in targets if kind_of(*t) == "text"), targets[0]).values)
        wanted = [label for label in set(text) if result.target.endswith(f" == {label!r}")]
        return np.where(text == "", np.nan, np.isin(text, wanted))
    by_name = {target.name: target for target in targets}
    if result.target in by_name:
        return by_name[result.target].numbers()
    if len(targets) != len(fitted.results):
        raise ValueError(f"y has {len(targets)} columns. Give the fit's {len(fitted.results)}.")
    return targets[[each.target for each in fitted.results].index(result.target)].numbers()
