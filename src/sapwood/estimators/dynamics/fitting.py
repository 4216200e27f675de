"""The fit of a system, from end to end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sapwood.estimators.dynamics import knowledge
from sapwood.estimators.dynamics.models import Motion, Test
from sapwood.estimators.dynamics.observations import Observed, held_out
from sapwood.estimators.dynamics.searching import SEARCH_SHARE, Limit, findings, limited
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table
from sapwood.fitting.rows import Array, Positions
from sapwood.search.dynamics.search import SystemSearch
from sapwood.search.dynamics.shooting import Course, Flow, Shooter, Shot
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import total
from sapwood.search.dynamics.trajectories import Smoothed, Trajectories
from sapwood.search.dynamics.weak_form import SHORT

_PATTERN, _PRECISE = 0.5, 1e-5  # an effective share of the rows; a share of the variance
_REFIT_SHARE, _POLISH_SHARE = 0.75, 0.92  # of a time limit, at which those steps end
_TELLING = 0.5  # of the squared error of standing still: what a simulation must stay below
_NEGATIVE = 0.05  # of a state's largest value: how far its solution may stray below 0


def fit_dynamics(
    observed: Observed, settings: Settings, units: Any = None, time_unit: Any = None
) -> Motion:
    """Find a system without the rows of the test, simulate those, and go on with all rows."""
    knowledge.refuse_unsupported(settings, "Dynamics", takes_template=True)
    data, tested = observed.data, held_out(observed.data)
    kept = np.delete(np.arange(len(data.t)), tested)
    with limited(settings) as limit:
        training = data.take(kept)
        smooth, is_run = Smoothed(training), len(training.spans) < len(data.spans)
        tables = knowledge.slope_tables(observed, training, smooth, units, time_unit)
        laws = knowledge.laws_of(observed, tables, settings)
        search = SystemSearch(laws, training, smooth, partial(limit.stop, SEARCH_SHARE))
        search.run()
        _ask_for_formulas(search, tables, limit)
        blind, score, is_telling = _leader(search), None, False
        search.stop = partial(limit.stop, _REFIT_SHARE)
        if len(tested):
            path = np.empty_like(data.states)
            rows = tested if is_run else np.arange(len(path))
            path[rows] = Smoothed(data.take(rows)).on(data.take(rows))
            path[kept] = blind.path
            score, is_telling = _test_score(blind.system, search, data, tested, path)
            search.extend(data, path)
            _leader(search)
        search.adapt()
        search.stop = partial(limit.stop, _POLISH_SHARE)
        found = search.finish(next(iter(laws.problems.values())).simple_numbers)
        best, shooter, count = found[0][0], search.shooter, len(tables)
        fields = findings(found, shooter.covariance, shooter.count, laws.columns, count)
    score_of = partial(_score_in_segments, data.states, best.path, shooter.course.edges)
    is_same = blind.system.terms == best.system.terms
    return Motion(
        settings=settings,
        encoding=tables[0].encoding,
        results=(),
        notes=(*observed.notes, *tables[0].notes),
        names=tuple(table.targets[0].name for table in tables),
        **fields,
        rows=len(data.t),
        seed=limit.settings.random_state,
        order=smooth.order,
        inputs=observed.inputs,
        time_dependent=observed.time_dependent,
        time=observed.time,
        score=score_of(slice(count)),
        scores=tuple(score_of(slice(k, k + 1)) for k in range(count)),
        negative=tuple(laws.columns[k] for k in _negative(data.states[:, :count], best.path)),
        segments=len(shooter.course.edges) - 1,
        independent=shooter.count / len(shooter.batch.y),
        test=Test(len(tested), is_run, score, is_same, is_telling) if len(tested) else None,
        starts=tuple(map(tuple, best.path[data.runs[:-1]].tolist())),
        spans=tuple((float(data.t[run][0]), float(data.t[run][-1])) for run in data.spans),
    )


def _leader(search: SystemSearch) -> Shot:
    if not search.ranked:
        raise ValueError(
            "No system that obeys the template and the constraints could be integrated. Loosen "
            "those, give starting values, or measure more often."
        )
    return search.ranked[0]


def _ask_for_formulas(search: SystemSearch, tables: Sequence[Table], limit: Limit) -> None:
    """Search the smoothed slopes, where the usual terms leave a pattern or only imitate a law."""
    laws, leader = search.laws, search.ranked[0] if search.ranked else None
    has_pattern = leader is None or search.worth() < _PATTERN
    states = search.shooter.course.data.states[:, : len(tables)]
    is_precise = leader and 1 - _score(states, leader.path, slice(None)) < _PRECISE
    due = [
        (state, table)
        for (state, problem), table in zip(laws.problems.items(), tables, strict=True)
        if problem.columns
        and (
            has_pattern
            or limit.asks_for_search
            or (leader and is_precise and len(leader.system.found[state]) > SHORT)
        )
    ]
    for state, table in due:
        known = (leader.system if leader else laws.known).known[state]
        allowed = laws.problems[state].columns
        y, changes = table.targets[0].values, {}
        if known or allowed != table.encoding.columns:  # The constraints are for the whole rate.
            y = y - table.values(total(known).with_columns(laws.columns))
            columns = {name: table.X[:, laws.columns.index(name)] for name in allowed}
            table = knowledge.table_of(columns, table.targets[0].name, y)
            changes = {"constraints": None}
        if np.isfinite(y).all():
            search.propose(state, limit.proposals(table, y, 1 / len(due), **changes))
    if due:
        search.adapt()
        search.improve()


def _test_score(
    system: System, search: SystemSearch, data: Trajectories, tested: Positions, path: Array
) -> tuple[float | None, bool]:
    """Return the simulation's R2, and whether that is clearly above the R2 of standing still.

    A stretch goes on from the fitted state before it. Of a run, only the start is fitted.
    """
    simulated, still, course = np.empty_like(path), np.empty_like(path), search.shooter.course
    for run in data.spans:
        if not len(rows := tested[(tested >= run.start) & (tested < run.stop)]):
            continue
        if rows[0] > run.start:
            rows = np.append(rows[0] - 1, rows)
        else:
            pieces = Course(data.take(rows), course.length, course.step)
            if (shot := Shooter(search.laws, pieces, path[rows]).fit(system.changed(float))).fit:
                path[rows] = shot.path
        whole = Course(data.take(rows), math.inf, course.step / 2)
        flow = Flow(system, search.laws, whole).started(path[rows])
        still[rows], simulated[rows] = path[rows[0]], flow.integrate(flow.values)[0]
    states = data.states[:, : search.smooth.measured]
    score, idle = _score(states, simulated, tested), _score(states, still, tested)
    return score if math.isfinite(score) else None, 1 - score < _TELLING * (1 - idle)


def _negative(states: Array, path: Array) -> Positions:
    """The states whose solution goes well below 0, though no measurement does."""
    is_below = path[:, : states.shape[1]].min(axis=0) < -_NEGATIVE * np.nanmax(states, axis=0)
    return np.flatnonzero(is_below & (np.nanmin(states, axis=0) >= 0))


def _score_in_segments(states: Array, path: Array, edges: Positions, chosen: slice) -> float:
    """R2 against each segment's own mean, since the fitted starts alone explain the rest."""
    states, path = states[:, chosen], path[:, chosen]
    sums = np.add.reduceat(np.nan_to_num(states), edges[:-1])
    counts = np.add.reduceat(~np.isnan(states), edges[:-1], dtype=int)
    means = (sums / np.maximum(counts, 1)).repeat(np.diff(edges), axis=0)
    left, whole = (1 - _score(states, each, slice(None)) for each in (path, means))
    return 1 - left / whole if whole else 0.0


def _score(states: Array, path: Array, rows: Any) -> float:
    """R2 on some rows, with each state in units of its spread over all of them."""
    errors = (states[rows] - path[rows, : states.shape[1]]) / np.nanstd(states, axis=0)
    return 1 - float(np.mean(errors[~np.isnan(states[rows])] ** 2))
