"""The fit of an invariant, from end to end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sapwood.estimators.dynamics import knowledge
from sapwood.estimators.dynamics.models import Conserved
from sapwood.estimators.dynamics.observations import group_rows, numbers
from sapwood.estimators.dynamics.searching import SEARCH_SHARE, Limit, findings, limited
from sapwood.estimators.frames import Frame
from sapwood.estimators.settings import Settings
from sapwood.fitting.rows import Array, Positions
from sapwood.fitting.strays import wild_cells
from sapwood.language.formula import Formula
from sapwood.search.dynamics.clouds import clouds
from sapwood.search.dynamics.invariants import InvariantSearch
from sapwood.search.dynamics.rules import Laws
from sapwood.search.dynamics.simplest import rivals
from sapwood.search.dynamics.system import System
from sapwood.search.dynamics.terms import Terms, terms_of
from sapwood.search.dynamics.weak_form import SHORT

_LEAST_ROWS, _MOST_ROWS, _MOST_SEARCHES = 12, 2000, 3


def fit_invariant(
    frame: Frame, groups: Any, settings: Settings, notes: Sequence[str] = ()
) -> tuple[Conserved, Array]:
    """Return the better result of those under each kind of noise, and the rows that were used."""
    knowledge.refuse_unsupported(settings, "Invariant", takes_template=False)
    columns = numbers(frame)
    X = np.array(list(columns.values()), np.float64).T
    groups, notes = _usable_rows(X, groups, list(notes))
    parts = _drawn(list(groups.values()))
    used, edges = np.concatenate([np.empty(0, np.intp), *parts]), np.cumsum([0, *map(len, parts)])
    if len(used) < (count := sum(map(len, groups.values()))):
        notes.append(f"Used {len(used):,} of {count:,} rows, drawn at random.")
    columns = {name: values[used] for name, values in columns.items()}
    _check_cloud(columns, len(parts))
    table = knowledge.table_of(columns, "invariant", X[used, 0])
    problem = knowledge.problem_of(table, settings)
    if len(problem.columns) < 2:
        raise ValueError("An invariant relates two or more columns. Forbid fewer.")
    allowed = {name: columns[name] for name in problem.columns}
    laws = Laws(problem.columns, System(((),), ((),)), {0: problem}, {})
    with limited(settings) as limit:
        seed, data = limit.settings.random_state, np.array(list(allowed.values()), np.float64)
        stop = partial(limit.stop, SEARCH_SHARE)
        searches = [InvariantSearch(laws, cloud, seed, stop) for cloud in clouds(data, edges)]
        for search in searches:
            if search is searches[0] or not limit.stop(SEARCH_SHARE / 2):
                search.run()
        search = min(searches, key=lambda each: each.best.price)
        is_short = search.is_found and len(search.best.system.found[0]) <= SHORT
        if len(parts) == 1 and (limit.asks_for_search or not is_short) and not stop():
            search.run(list(_solved_for_columns(allowed, limit)))
        shots = search.shots if search.is_found else []
        found = rivals(shots, search.fit, problem.simple_numbers, limit.stop)
        fields = findings(found, search.covariance, len(used), tuple(columns), 1)
    levels = {}
    if found:
        values = fields["rivals"][0].formula(X)
        levels = {label: float(np.median(values[rows])) for label, rows in groups.items()}
    fitted = Conserved(
        settings=settings,
        encoding=replace(table.encoding, named=frame.named),
        results=(),
        notes=tuple(notes),
        names=("invariant",),
        **fields,
        rows=len(used),
        seed=seed,
        levels=levels,
        crowding=search.best.crowding,
    )
    return fitted, X[used]


def _usable_rows(X: Array, groups: Any, notes: list[str]) -> tuple[dict[str, Positions], list[str]]:
    """Each group's rows without those that have an empty or a wild cell, and the notes on that."""
    is_full = ~np.isnan(X).any(axis=1)
    if not is_full.all():
        notes.append(f"Dropped {(~is_full).sum():,} of {len(X):,} rows that have an empty cell.")
    tame = {
        label: np.delete(rows, wild_cells(X[rows])) if len(rows) >= _LEAST_ROWS else rows
        for label, rows in group_rows(groups, is_full).items()
    }
    if wild := is_full.sum() - sum(map(len, tame.values())):
        notes.append(f"Set aside {wild:,} of {len(X):,} rows that have a cell far from all others.")
    return tame, notes


def _drawn(groups: list[Positions]) -> list[Positions]:
    """Of many groups only some are used, as a group with few rows left would show nothing."""
    if (count := sum(map(len, groups))) <= _MOST_ROWS:
        return groups
    random, share = np.random.default_rng(0), _MOST_ROWS / count
    parts = [
        random.permutation(groups[k])[: max(int(share * len(groups[k])), _LEAST_ROWS)]
        for k in random.permutation(len(groups))
    ]
    return parts[: np.searchsorted(np.cumsum(list(map(len, parts))), _MOST_ROWS, "right")]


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
    for name in names:
        others = {other: values for other, values in columns.items() if other != name}
        table = knowledge.table_of(others, name, columns[name])
        for terms in limit.proposals(table, -columns[name], 1 / len(names), constraints=None):
            yield (*terms_of(Formula.variable(name)), *(term for term in terms if term.variables))
