"""The fit of an invariant, from end to end."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sapwood.estimators.dynamics import knowledge
from sapwood.estimators.dynamics.models import Conserved
from sapwood.estimators.dynamics.observations import MOST_ROWS, group_codes, numbers
from sapwood.estimators.dynamics.searching import SHORT, Limit, findings, limited
from sapwood.estimators.frames import Frame
from sapwood.estimators.settings import Settings
from sapwood.fitting.rows import Array
from sapwood.language.formula import Formula
from sapwood.search.dynamics.clouds import clouds
from sapwood.search.dynamics.invariants import InvariantSearch
from sapwood.search.dynamics.rules import Laws
from sapwood.search.dynamics.simplest import rivals
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import Terms, terms_of

_LEAST_ROWS, _MOST_SEARCHES = 12, 3


def fit_invariant(
    frame: Frame, groups: Any, settings: Settings, notes: Sequence[str] = ()
) -> tuple[Conserved, Array]:
    """Return the better result of those under each kind of noise, and the rows that were used."""
    knowledge.refuse_unsupported(settings, "Invariant", takes_template=False)
    columns, (labels, codes) = numbers(frame), group_codes(groups, frame.rows)
    data = np.array(list(columns.values()), np.float64)
    used = np.flatnonzero(~np.isnan(data).any(axis=0))
    if len(used) < frame.rows:
        notes = (
            *notes,
            f"Dropped {frame.rows - len(used):,} of {frame.rows:,} rows that have an empty cell.",
        )
    if len(used) > MOST_ROWS // 2:
        notes = (*notes, f"Used {MOST_ROWS // 2:,} of {len(used):,} rows, drawn at random.")
        used = np.random.default_rng(0).permutation(used)[: MOST_ROWS // 2]
    present, sizes = np.unique(codes[used], return_counts=True)
    data = data[:, used[np.argsort(codes[used], kind="stable")]]
    edges = np.append(0, sizes.cumsum())
    _check_cloud(dict(zip(columns, data, strict=True)), len(sizes))
    table = knowledge.table_of(dict(zip(columns, data, strict=True)), "invariant", data[0])
    problem, names = knowledge.problem_of(table, settings), tuple(columns)
    if len(problem.columns) < 2:
        raise ValueError("An invariant relates two or more columns. Forbid fewer.")
    data = np.ascontiguousarray(data[[names.index(name) for name in problem.columns]])
    laws = Laws(problem.columns, System(((),), ((),)), {0: problem}, {})
    with limited(settings) as limit:
        searches = [
            InvariantSearch(laws, cloud, limit.settings.random_state)
            for cloud in clouds(data, edges)
        ]
        for search in searches:
            if search is searches[0] or not limit.stop():
                search.run()
        search = min(searches, key=lambda each: each.shots[0].price if each.shots else math.inf)
        is_short = search.is_found and len(search.shots[0].system.found[0]) <= SHORT
        if len(sizes) == 1 and (limit.asks_for_search or not is_short):
            search.run(list(_solved_for_columns(dict(zip(laws.columns, data, strict=True)), limit)))
        search.settle()
        found = (
            rivals(search.shots, search.fit, problem.simple_numbers, limit.stop)
            if search.is_found
            else []
        )
        fields: dict[str, Any] = (
            findings(found, search.covariance, len(used), names, 1)
            if found
            else {"rivals": (), "numbers": {}, "covariances": (), "freedom": 1}
        )
    levels = {}
    if found:
        values = fields["rivals"][0].formula.with_columns(laws.columns)(data.T)
        levels = {
            labels[k]: float(np.median(part))
            for k, part in zip(present, np.split(values, edges[1:-1]), strict=True)
        }
    fitted = Conserved(
        settings=settings,
        encoding=replace(table.encoding, named=frame.named),
        results=(),
        notes=tuple(notes),
        names=("invariant",),
        **fields,
        rows=len(used),
        seed=limit.settings.random_state,
        levels=levels,
        crowding=search.crowding,
    )
    return fitted, np.asarray(table.X, np.float64)


def _check_cloud(columns: dict[str, Array], groups: int) -> None:
    if len(columns) < 2:
        raise ValueError("An invariant relates two or more columns. Give another.")
    for name, values in columns.items():
        if len(values) - groups + 1 < _LEAST_ROWS:
            raise ValueError(
                f"There are too few points: {len(values)} full rows. Give at least {_LEAST_ROWS}, "
                "and one more for each further group."
            )
        if values.min() == values.max():
            raise ValueError(
                f"Column {name!r} never changes, so it is an invariant by itself. Leave it out."
            )


def _solved_for_columns(columns: dict[str, Array], limit: Limit) -> Iterator[Terms]:
    """Yield each of the last few columns, less the formulas in the others that a search finds."""
    names = list(columns)[::-1][:_MOST_SEARCHES]
    for number, name in enumerate(names):
        others = {other: values for other, values in columns.items() if other != name}
        table = knowledge.table_of(others, name, columns[name])
        for terms in limit.proposals(table, -columns[name], len(names) - number, constraints=None):
            yield (*terms_of(Formula.variable(name)), *(term for term in terms if term.variables))
