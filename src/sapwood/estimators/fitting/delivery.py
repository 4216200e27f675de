"""From a search's proposals to the front: choose on the search rows, then refit on all rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from sapwood.estimators.findings import Findings
from sapwood.estimators.fitting.constraints import last_resorts
from sapwood.estimators.fitting.problem import Prepared
from sapwood.fitting import strays
from sapwood.fitting.choice import Choice, choose
from sapwood.fitting.exactness import has_all_digits, may_hide_a_law
from sapwood.fitting.fitter import Fit, Fitter
from sapwood.fitting.front import Entry, build_front
from sapwood.fitting.losses import SQUARED
from sapwood.fitting.noise_growth import NoiseGrowth
from sapwood.fitting.ranges import as_ranges, widened
from sapwood.fitting.rows import Array, Positions, Rows
from sapwood.fitting.shrinkage import with_free_effects
from sapwood.fitting.solver import FULL, NEAR
from sapwood.fitting.uncertainty.rivalry import Rival
from sapwood.language.formula import Formula
from sapwood.language.intervals import is_regular
from sapwood.language.parameters import Parameter
from sapwood.language.signs import with_ratios_upright
from sapwood.search.constraints.resolved import ResolvedConstraints
from sapwood.search.problem import Problem

NO_FORMULA = (
    "The search found no formula that obeys all constraints and is defined on all rows. "
    "Loosen them, or allow it more time."
)
_CHOSEN = NEAR._replace(tolerance=1e-9)
_SLIGHT = 0.01  # of the targets' spread
_CLOSE, _MINUTE = 0.05, 1e-5  # of the variance
_SAME_FIT = 1.001  # times the loss


class Delivery(NamedTuple):
    """The front, and what goes with it."""

    front: list[Entry]
    chosen: Entry
    tested: dict[int, Formula]
    """As in `Result`."""
    rivals: list[Rival]
    findings: Findings
    outliers: Positions
    """Places among all rows, worst first."""
    variance: float
    test_variance: float | None
    growth: NoiseGrowth | None
    """As in `Fit`, for the chosen formula."""


def deliver(formulas: Sequence[Formula], prepared: Prepared) -> Delivery:
    """Build the front, of formulas that obey all constraints as they stand.

    Held-out test rows only bar formulas that are undefined on them.
    """
    problem, holdout, set_aside = prepared.problem, prepared.holdout, prepared.sets_aside
    rows, test, known = prepared.rows, prepared.test, prepared.provenance.at(prepared.positions)
    constant, everything = _constant(problem, problem.rows), Fitter(problem, rows, known)
    formulas = [*formulas, *(() if problem.admits(constant) else last_resorts(problem))]
    tame = np.delete(rows.X, strays.wild_cells(rows.X), 0) if set_aside else rows.X
    formulas = [f for f in formulas if np.isfinite(f.with_columns(problem.columns)(tame)).all()]
    choice = choose(constant, formulas, problem.fitter(), set_aside)
    if choice is None:
        raise ValueError(NO_FORMULA)
    chosen = choice.chosen
    if vetting := prepared.choice:
        chosen = _vetted(choice.fits, chosen, problem, vetting, holdout.blocks[: len(vetting.y)])
    outliers = _outliers(chosen, choice, everything, set_aside)
    fitter = everything.without(outliers) if set_aside else everything
    if set_aside and len(outliers):
        rows = fitter.rows
        sound = ~np.isin(holdout.test, prepared.positions[outliers])
        test = test.take(sound) if test and sound.any() else test
    refitted = cache(partial(_refitted, problem=problem, fitter=fitter, chosen=chosen.formula))
    entries, tested = {}, {}
    sized = (Entry(fit.formula, fit.formula.size, fit.loss) for fit in choice.fits)
    keep = Entry(chosen.formula, chosen.formula.size, chosen.loss)
    for blind, *_ in build_front(sized, keep, problem.loss.least(rows)):
        # The user's own test rows are no part of the refit, so they can test what is delivered.
        formula = refitted(blind)
        as_tested = formula if holdout.scheme == "given" else blind.with_columns(problem.columns)
        test_loss = _loss(as_tested, test, problem) if test else math.nan
        entry = Entry(
            formula,
            formula.size,
            _loss(formula, rows, problem),
            test_loss if math.isfinite(test_loss) else None,
        )
        if math.isfinite(entry.loss) or blind == chosen.formula:
            entries[blind], tested[entry] = entry, as_tested
    front = build_front(entries.values(), entries[chosen.formula], problem.loss.floor(rows))
    rivals = choice.rivals if chosen is choice.chosen else [(chosen, 1.0)]
    return Delivery(
        front,
        entries[chosen.formula],
        {entry.size: tested[entry] for entry in front},
        [Rival(refitted(fit.formula), weight) for fit, weight in rivals],
        _findings(refitted(chosen.formula), choice, fitter, problem, set_aside),
        outliers,
        problem.loss.baseline(rows),
        problem.loss.baseline(test) if test else None,
        chosen.growth,
    )


def _refitted(formula: Formula, problem: Problem, fitter: Fitter, chosen: Formula) -> Formula:
    """Fitted to all rows, under the very loss that was asked for."""
    loss, last = problem.loss, problem.loss.for_finishing()
    if formula.size == 1 and not formula.variables and not problem.template:
        return _constant(problem, fitter.rows)
    # A formula that is exact but for some outliers stays, as they would pull it off.
    if loss == last or not loss.fits_exactly(fitter.values(formula), fitter.rows):
        # Near a corner of the loss, steps are short. A known model is wanted to its last digits.
        is_thorough = problem.is_known_model or loss != last
        effort = FULL if is_thorough else _CHOSEN if formula == chosen else NEAR
        start = with_free_effects(formula) if loss.usual_effect else formula
        fitted = fitter.fit(start, effort, last).formula
        formula = fitted if problem.admits(fitted) else formula
    plain = problem.with_plain_signs(with_ratios_upright(formula))
    return plain if problem.admits(plain) else formula.with_columns(problem.columns)


def _loss(formula: Formula, rows: Rows, problem: Problem) -> float:
    return problem.loss.mean(formula(rows.X), rows)


def _constant(problem: Problem, rows: Rows) -> Formula:
    """Return the best constant, against which every other formula has to earn its size."""
    low, high = (problem.constraints or ResolvedConstraints()).bounds
    return Formula(
        [Parameter(min(max(problem.loss.best_constant(rows), low), high))], problem.columns
    )


def _outliers(chosen: Fit, choice: Choice, everything: Fitter, set_aside: bool) -> Positions:
    """The gross errors among all rows, of which the choice has seen only the first."""
    X, y, weight = everything.rows
    if not everything.loss.shows_outliers(y):
        return np.empty(0, np.intp)
    fitted, _, deviations = everything.scatter(chosen.formula)
    if everything.provenance.filled or everything.provenance.input_errors:
        weight = (deviations.min() / deviations) ** 2
    found = strays.gross_errors(y, fitted, weight)
    if set_aside:
        seen = len(choice.fitter.rows.y) + len(choice.strays)
        unseen = found[found >= seen] if not strays.is_regime(X, found) else found[:0]
        found = np.concatenate([choice.strays, unseen])
    return found[np.argsort(-abs(y - fitted)[found], kind="stable")]


def _findings(
    formula: Formula, choice: Choice, fitter: Fitter, problem: Problem, set_aside: bool
) -> Findings:
    places = [problem.columns.index(name) for name in formula.variables]
    nearby = as_ranges(formula.variables, *widened(fitter.rows.X[:, places]))
    is_provable = all(getattr(node, "interval", True) for node in formula.nodes)
    share, cause, correlation = choice.dependence
    return Findings(
        share=float(share),
        cause=cause,
        correlation=float(correlation),
        set_aside=set_aside,
        approximate=not problem.is_known_model and _is_approximate(choice),
        pole_nearby=is_provable and not is_regular(formula, nearby),
        reached_once=problem.is_known_model
        and not problem.groups
        and _is_reached_once(choice, problem),
        known_model=problem.is_known_model,
        conditional=problem.template is not None,
        support=_support(choice),
        at_limits=tuple(
            dict.fromkeys(
                n.name
                for n in formula.nodes
                if isinstance(n, Parameter) and n.constant in problem.limits.get(n.name, ())
            )
        ),
    )


def _is_approximate(choice: Choice) -> bool:
    """Whether the targets look computed, and a close fit leaves a pattern.

    In many columns no row has a near neighbour to show one, so a minute misfit counts too.
    """
    fitter, chosen, (X, y, _) = choice.fitter, choice.chosen, choice.fitter.rows
    if fitter.loss != SQUARED or not fitter.floor < chosen.loss < _CLOSE * fitter.baseline:
        return False
    if choice.dependence.cause == "smooth":
        return has_all_digits(y)
    is_minute = chosen.loss < _MINUTE * fitter.baseline
    return is_minute and may_hide_a_law(X, y, fitter.values(chosen.formula), chosen.formula.size)


def _support(choice: Choice) -> float:
    """The weight of the chosen form, and of the rivals that only add slight corrections to it."""
    chosen, fitter = choice.chosen, choice.fitter
    values, slight = fitter.values(chosen.formula), _SLIGHT * fitter.rows.y.std()
    return choice.rivals[0][1] + sum(
        weight
        for fit, weight in choice.rivals
        if fit.constants > chosen.constants and np.std(fitter.values(fit.formula) - values) < slight
    )


def _is_reached_once(choice: Choice, problem: Problem) -> bool:
    """Whether other starts fail to find a known model's fit again."""
    fitter, template = choice.fitter, problem.template
    assert template
    again = fitter.fit(fitter.fit_from_many_starts(template.outer, seed=1), FULL)
    return not again.loss <= _SAME_FIT * choice.chosen.loss + fitter.floor


def _vetted(
    fits: Sequence[Fit], chosen: Fit, problem: Problem, rows: Rows, blocks: Positions
) -> Fit:
    """Return the smallest fit that is within a standard error of the best on `rows`.

    The evidence sees only some kinds of dependence. Where rows come in groups or in order it may
    therefore choose too large a formula, never too small a one.
    """
    smaller = (fit for fit in fits if fit.formula.size < chosen.formula.size)
    rivals = [*sorted(smaller, key=lambda fit: fit.formula.size), chosen]
    sizes = [fit.formula.size for fit in rivals]
    with np.errstate(all="ignore"):
        fitted: Array = np.array(
            [fit.formula.with_columns(problem.columns)(rows.X) for fit in rivals]
        )
        losses = rows.weight * problem.loss.of_rows(fitted, rows.y)
        means = np.nan_to_num(losses.mean(axis=1), nan=math.inf)
        excess = losses - losses[means.argmin()]
        totals = np.array([np.bincount(blocks, row - row.mean()) for row in excess])
        errors = totals.std(axis=1, ddof=1) * math.sqrt(totals.shape[1])
        close = excess.sum(axis=1) <= errors
    equals = [k for k in np.flatnonzero(close) if sizes[k] == sizes[close.argmax()]]
    return rivals[min(equals, key=means.__getitem__)] if equals else chosen
