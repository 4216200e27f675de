"""After each class's search: the formulas for all classes together, put on their fronts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from sapwood.estimators.fitting.problem import Prepared
from sapwood.estimators.result import Result
from sapwood.fitting.fitter import Fitter
from sapwood.fitting.front import Entry, build_front
from sapwood.fitting.losses import LOGISTIC
from sapwood.fitting.ranges import as_ranges, widened
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.sample import MOST_ROWS, leaves_of, spread
from sapwood.fitting.solver import MEASURE
from sapwood.fitting.uncertainty.rivalry import Rival
from sapwood.language.formula import Formula
from sapwood.language.intervals import is_regular
from sapwood.run.sampling import FIRST_ROWS, LARGE_SAMPLES
from sapwood.search.rules.deadline import share_of_time
from sapwood.search.rules.projection import REFERENCE_SHARE, joint_formulas, log_likelihood
from sapwood.search.rules.reference import largest_reference, model_seconds

# Seconds for each formula's scorecard, and more for each row up to `FIRST_ROWS`.
_CARD_SECONDS, _ROW_SECONDS = 0.03, 1.5e-5
_REFIT_SHARE = 0.3  # of those, that a formula takes if it is only refitted
_PASS_SHARE = 0.45  # of the time, for each of the two passes


def joint_seconds(rows: int, columns: int, formulas: int, most: float) -> float:
    """Return about how long `fitted_jointly` needs, if it may have at `most` so many seconds."""
    if rows > LARGE_SAMPLES * FIRST_ROWS:
        return 0.0
    cards = formulas * (_CARD_SECONDS + _ROW_SECONDS * min(rows, FIRST_ROWS))
    least, whole = (
        model_seconds(rows, size) / REFERENCE_SHARE / _PASS_SHARE
        for size in (columns * formulas, largest_reference(rows, columns * formulas))
    )
    return cards / _PASS_SHARE + whole if whole and least < most else _REFIT_SHARE * cards


def fitted_jointly(
    results: Sequence[Result], prepared: Prepared, codes: Positions
) -> Sequence[Result]:
    """Return the results with `joint_formulas` as their choices, unless the form is the user's.

    Those formulas are made from all rows, so that the split has no say in them. The same steps on
    the search rows alone give what is tested. `prepared` is that of any class.
    """
    problem, table, holdout = prepared.problem, prepared.table, prepared.holdout
    is_free = not (problem.template or problem.groups or problem.units or prepared.search.source)
    if not (is_free and problem.can_write_sums):
        return results
    share = min(result.findings.share for result in results)

    def rows_at(positions: Positions) -> tuple[Array, Array]:
        rows = np.sort(positions)
        weight = table.weight[rows] / table.weight[rows].max()
        classes = np.arange(max(len(results), 2))[:, None] == codes[rows]
        return table.X[rows].astype(np.float64), classes * weight * share / weight.mean()

    encoded = table.encoding.encoded
    blind = [encoded(result.tested[result.chosen_size]) for result in results]
    found = [encoded(result.selected.formula) for result in results]
    with share_of_time(_PASS_SHARE):
        formulas = joint_formulas(problem, *rows_at(holdout.all), found)
    if formulas is found or not all(map(problem.admits, formulas)):
        return results
    tested = formulas
    if len(holdout.search) < len(holdout.all) and len(holdout.test):
        with share_of_time(_PASS_SHARE / (1 - _PASS_SHARE)):
            tested = joint_formulas(problem, *rows_at(holdout.search), blind)
    if len(holdout.choice):  # The evidence does not see that rows come in groups or in order.
        X, targets = rows_at(holdout.choice)
        new, old = (log_likelihood(each, problem, X, targets) for each in (tested, blind))
        if not new > old:
            return results
    tested = formulas if holdout.scheme == "given" else tested
    owners = range(max(len(results), 2))[-len(results) :]
    parts = zip(results, owners, formulas, tested, strict=True)
    return [_with_choice(r, prepared, 1.0 * (codes == k), f, t) for r, k, f, t in parts]


@np.errstate(all="ignore")
def _with_choice(
    result: Result, prepared: Prepared, y: Array, formula: Formula, tested: Formula
) -> Result:
    """The result with another formula as its choice, and with what goes with that."""
    problem, table, holdout = prepared.problem, prepared.table, prepared.holdout
    decoded, rows = table.encoding.decoded, prepared.rows._replace(y=y[holdout.all])
    formula = Fitter(problem, rows).fit(formula, MEASURE).formula  # for the digits that it needs
    formula = problem.with_plain_signs(formula)
    tested = tested.with_columns(problem.columns)
    entry = Entry(decoded(formula), formula.size, LOGISTIC.mean(formula(rows.X), rows))
    errors = [each for each in result.findings.test_errors if each[0] != entry.size]
    if test := prepared.test:
        losses = LOGISTIC.of_rows(tested(test.X), y[holdout.test])
        if np.isfinite(loss := float(np.mean(test.weight * losses))):
            entry = entry._replace(test_loss=loss)
            error = np.std(test.weight * (losses - loss)) / np.sqrt(max(len(losses) - 1, 1))
            errors.append((entry.size, float(error), 0.0))
    nearby = as_ranges(problem.columns, *widened(rows.X))
    assert result.sample
    kept = holdout.all[spread(len(holdout.all), MOST_ROWS)]
    columns = {leaf: table.values(Formula([leaf]), kept) for leaf in leaves_of([entry.formula])}
    return replace(
        result,
        front=build_front(result.front, entry),
        chosen_size=entry.size,
        selected_size=entry.size,
        rivals=(Rival(entry.formula, 1.0),),
        tested=result.tested | {entry.size: decoded(tested)},
        findings=structs.replace(
            result.findings, test_errors=tuple(errors), pole_nearby=not is_regular(formula, nearby)
        ),
        sample=result.sample._replace(columns=columns | dict(result.sample.columns)),
    )
