"""From a table, a target and the user's settings to the problem that a search takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.fitting.constraints import check_reach, constrain
from sapwood.estimators.fitting.knowledge import informed, learned, takes_all_rows, template_of
from sapwood.estimators.fitting.split import Holdout, Split, sampled, split_rows
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table, precision_of, weighted_by_sigma
from sapwood.language.operators import resolve_operators
from sapwood.run.sampling import FIRST_ROWS, LARGE_ROWS, Sampled, Source
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.large.all_rows import AllRows
from sapwood.search.losses import SQUARED, Likelihood, Loss
from sapwood.search.protocol import Problem

# Outside this range of magnitudes the squared errors of a target overflow or vanish in float64.
TARGET_RANGE = (1e-130, 1e130)


class Goal(NamedTuple):
    """What one search is to predict."""

    name: str
    y: NDArray[np.float64]
    """A value for each of the table's rows."""
    loss: Loss


class Prepared(NamedTuple):
    """A search that is ready to start, and what it was made from."""

    goal: Goal
    table: Table
    """Without forbidden columns, and with error bars folded into its weights."""
    holdout: Holdout
    split: Split
    """Of a large table, only the first sample."""
    source: Source | None
    problem: Problem
    search: Sampled
    precision: float | None
    """As in `Result`."""


def prepare(
    goal: Goal, table: Table, settings: Settings, hold_out: Callable[[Table], Holdout]
) -> Prepared:
    """Set the algorithm to work. `hold_out` divides the rows that have a weight and a target."""
    (target, y, loss), precision = goal, None
    operators, max_size = resolve_operators(settings.operators), int(settings.max_size)
    table, constraints = constrain(table, settings.constraints, operators, max_size)
    if table.sigma is not None:
        precision = precision_of(table) if loss == SQUARED else None
        table = weighted_by_sigma(table, loss.sigma_power(y[table.training]))
    gaps = np.isnan(y)
    holdout = hold_out(table._replace(weight=table.weight * ~gaps) if gaps.any() else table)

    encoding = table.encoding
    algorithm = informed(resolve_algorithm(settings.algorithm), settings, encoding, target)
    source = None
    if len(holdout.all) > LARGE_ROWS and not takes_all_rows(settings, encoding):
        source = Source(AllRows.of(table.X, y, table.weight, holdout.all), holdout.search)
    first = sampled(holdout, holdout.search[:FIRST_ROWS]) if source else holdout
    split = split_rows(table.X, y, table.weight, first)
    _check_magnitude(source.all_rows.y if source else split.all.y, target)
    if constraints and not isinstance(loss, Likelihood):
        check_reach(constraints, y[holdout.all], target)
    problem = Problem(
        loss.for_fitting(split.search),
        encoding.names,
        operators,
        max_size,
        learned(settings),
        settings.device,
        loss=loss,
        constraints=constraints,
        template=template_of(settings, encoding),
    )
    search = Sampled(algorithm, problem, source)
    return Prepared(goal, table, holdout, split, source, problem, search, precision)


def _check_magnitude(y: NDArray[np.float64], target: str) -> None:
    largest = max(y.max(), -y.min())
    least, most = TARGET_RANGE
    if largest and not least <= largest <= most:
        raise ValueError(
            f"The largest value of {target!r} is {largest:.3g} in magnitude, which is outside "
            f"{least:g} to {most:g}. Change its unit, or take its logarithm."
        )
