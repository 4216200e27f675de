"""From the user's columns, times and groups to trajectories. What cannot be one is refused."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sapwood.estimators.frames import Frame, converted, kind_of, listed
from sapwood.estimators.groups import label_text
from sapwood.estimators.units import short_names
from sapwood.fitting.rows import Array, Positions
from sapwood.language import cells
from sapwood.language.checks import SettingError
from sapwood.search.dynamics.trajectories import LEAST_POINTS, Smoothed, Trajectories

MOST_COLUMNS, MOST_ROWS = 12, 4000
_ROWS_IN_TIME_SCALE = 8  # that thinning leaves
_TEST_SHARE, _LEAST_RUNS = 8, 3  # One row in so many is held out, or else one of so many runs.


class Observed(NamedTuple):
    """Trajectories, and the names of what they hold."""

    data: Trajectories
    measured: tuple[str, ...]
    velocities: tuple[str, ...]
    inputs: tuple[str, ...]
    time: str
    time_dependent: bool
    named: bool
    notes: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """What a rate may depend on."""
        return (*self.measured, *self.velocities, *self.inputs, *[self.time] * self.time_dependent)


def numbers(frame: Frame) -> dict[str, Array]:
    """Return a frame's columns as numbers, with NaN for empty cells."""
    if len(frame.columns) > MOST_COLUMNS:
        raise ValueError(
            f"There are {len(frame.columns)} columns, and at most {MOST_COLUMNS} are taken. "
            "Choose some."
        )
    for name, values in frame.columns.items():
        if kind_of(name, values, name in frame.categorical) != "number":
            raise ValueError(
                f"Column {name!r} holds no numbers. Leave it out, or give it as the groups."
            )
    return {name: converted(name, values, "number") for name, values in frame.columns.items()}


def group_codes(groups: Any, rows: int) -> tuple[list[str], Positions]:
    """Return the labels in the order in which they come, and each row's place among them."""
    if groups is None:
        return [""], np.zeros(rows, np.intp)
    if (gaps := cells.empty(groups)).any():
        raise ValueError(f"{gaps.sum():,} rows name no group. Give every row its group.")
    places: dict[Any, int] = {}
    codes = np.array([places.setdefault(label, len(places)) for label in groups.tolist()])
    return [label_text(each) if isinstance(each, float) else str(each) for each in places], codes


def observe(
    frame: Frame,
    time: tuple[str, Any],
    groups: Any,
    order: int = 1,
    inputs: Sequence[str] = (),
    time_dependent: bool = False,
) -> Observed:
    """Return the trajectories. `time` is a name and a value for each row."""
    if order not in (1, 2):
        raise SettingError("order", order, "1, or 2 where only positions were measured")
    if time_dependent not in (True, False):
        raise SettingError("time_dependent", time_dependent, "True or False")
    columns, (t, notes) = numbers(frame), _times(*time, frame.rows)
    if unknown := [name for name in inputs if name not in columns]:
        raise ValueError(f"The input {unknown[0]!r} is none of the columns {listed(columns, 12)}.")
    measured = tuple(name for name in columns if name not in inputs)
    if not measured:
        raise ValueError("No column is left to be a state. Give at least one besides the inputs.")
    velocities = tuple(f"{name}'" for name in short_names(measured).values()) if order == 2 else ()
    if taken := columns.keys() & {*velocities, time[0]}:
        raise ValueError(
            f"The column {taken.pop()!r} is named as the time or a velocity is. Rename it."
        )
    labels, codes = group_codes(groups, frame.rows)
    states = np.column_stack(
        [columns[name] for name in measured] + [t * math.nan] * len(velocities)
    )
    used = ~np.isnan(t) & ~np.isnan(states).all(axis=1)
    if not used.all():
        notes.append(f"Dropped {(~used).sum():,} of {len(t):,} rows that have no time or no state.")
    rows = np.flatnonzero(used)[np.lexsort((t[used], codes[used]))]
    driving = np.array([*map(columns.get, inputs), *[t] * time_dependent]).reshape(-1, len(t)).T
    runs = np.searchsorted(codes[rows], np.arange(len(labels) + 1))
    data = Trajectories(t[rows], states[rows], driving[rows], runs)
    _check(data, labels, measured, inputs)
    if len(rows) > MOST_ROWS:
        data = _thinned(data)
        _check(data, labels, measured, inputs)
        notes.append(f"Used {len(data.t):,} of {len(rows):,} rows, evenly spaced from the start.")
    return Observed(
        data,
        measured,
        velocities,
        tuple(inputs),
        time[0],
        bool(time_dependent),
        frame.named,
        tuple(notes),
    )


def _times(name: str, values: Any, rows: int) -> tuple[Array, list[str]]:
    if values.shape != (rows,):
        raise ValueError(
            f"The times have the shape {values.shape}. Give one for each of the {rows} rows."
        )
    kind = kind_of(name, values)
    if kind == "text":
        raise ValueError(
            f"The times in {name!r} are neither numbers nor dates. Choose another column."
        )
    values = converted(name, values, kind)
    if kind == "number":
        return values, []
    days = (values - np.nanmin(values)) / np.timedelta64(1, "D")
    return days, [f"Time is counted in days from {np.nanmin(values)}."]


def _check(
    data: Trajectories, labels: Sequence[str], measured: Sequence[str], inputs: Sequence[str]
) -> None:
    for label, run in zip(labels, data.spans, strict=False):
        where = f" in run {label!r}" if label else ""
        if len(repeats := np.flatnonzero(np.diff(data.t[run]) == 0)):
            remedy = "Average its rows" if label else "If these are several runs, name their groups"
            raise ValueError(f"The time {data.t[run][repeats[0]]:g} comes twice{where}. {remedy}.")
        for name, column in zip(
            (*measured, *inputs), (*data.states.T[: len(measured)], *data.inputs.T), strict=False
        ):
            if (count := (~np.isnan(column[run])).sum()) < LEAST_POINTS:
                raise ValueError(
                    f"There are too few points: {name!r} has {count}{where}. "
                    f"Measure it at least {LEAST_POINTS} times."
                )
    for name, column in zip(measured, data.states.T, strict=False):
        if all(np.nanmin(column[run]) == np.nanmax(column[run]) for run in data.spans):
            remedy = (
                "Leave it out" if np.nanmin(column) == np.nanmax(column) else "Name it as an input"
            )
            raise ValueError(
                f"The state {name!r} never changes, so it has no equation to find. {remedy}."
            )


def _thinned(data: Trajectories) -> Trajectories:
    """Rows far enough apart to cover the most time, and near enough to follow the states."""
    is_filled = ~np.isnan(data.states)
    is_filled = is_filled[:, is_filled.any(axis=0)]  # A velocity is never measured.

    def every(step: int, run: slice, most: int | None = None) -> Positions:
        """Each state's values are counted apart, as instruments may take turns."""
        picks = [np.flatnonzero(column)[::step][:most] for column in is_filled[run].T]
        return run.start + np.unique(np.concatenate(picks))

    head = data.take(every(1, data.spans[0], MOST_ROWS))
    gap = float(np.median(np.diff(head.t)))
    stride = min(
        Smoothed(head).time_scale(head) / gap / _ROWS_IN_TIME_SCALE, len(data.t) / MOST_ROWS + 1
    )
    stride = min(stride, np.diff(data.runs).min() / (4 * LEAST_POINTS))
    runs = [every(max(int(stride), 1), run) for run in data.spans]
    most = max(MOST_ROWS // len(runs), 4 * LEAST_POINTS)
    return data.take(np.concatenate([rows[:most] for rows in runs[: MOST_ROWS // most]]))


def held_out(data: Trajectories) -> Positions:
    """Return the rows of the test: the last run of several, or else the last stretch of each."""
    if len(data.spans) >= _LEAST_RUNS:
        return _if_spared(data, np.arange(*data.runs[-2:]))
    rows: list[int] = []
    is_filled = ~np.isnan(np.hstack([data.states, data.inputs]))
    is_filled = is_filled[:, is_filled.any(axis=0)]  # A velocity is never measured.
    for run in data.spans:
        first = run.stop - (run.stop - run.start) // _TEST_SHARE
        if is_filled[run.start : first].sum(axis=0).min() >= 2 * LEAST_POINTS:
            rows += range(first, run.stop)
    return _if_spared(data, np.array(rows, np.intp))


def _if_spared(data: Trajectories, rows: Positions) -> Positions:
    """None is held out if a state would then never change."""
    rest = data.take(np.delete(np.arange(len(data.t)), rows))
    ends = (
        (np.fmin.reduce(rest.states[run]), np.fmax.reduce(rest.states[run])) for run in rest.spans
    )
    is_still = np.all([low == high for low, high in ends], axis=0)
    return rows[:0] if is_still.any() else rows
