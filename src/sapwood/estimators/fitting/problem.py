"""From a table, a target and the user's settings to the problem that a search takes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.fitting.constraints import check_reach, constrain
from sapwood.estimators.fitting.knowledge import informed, learned
from sapwood.estimators.fitting.split import Holdout, Split, sampled, split_rows
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table, weighted_by_sigma
from sapwood.fitting.all_rows import AllRows
from sapwood.fitting.losses import Loss
from sapwood.fitting.rows import Provenance
from sapwood.language.operators import resolve_operators
from sapwood.run.sampling import FIRST_ROWS, LARGE_SAMPLES, Sampled, Source
from sapwood.search.cleaning import Cleaned
from sapwood.search.informed.settings import Hints
from sapwood.search.informed.views.features import Features
from sapwood.search.problem import ROWS_PER_GROUP, Problem

# Outside this range of magnitudes the squared errors of a target overflow or vanish in float64.
TARGET_RANGE = (1e-130, 1e130)
_FAR, _ROUNDING_STEPS = (
    1e8,
    100,
)  # spreads from zero; and the last digits in one, of a target that varies


class Goal(NamedTuple):
    """What one search is to predict."""

    name: str
    y: NDArray[np.float64]
    """A value for each of the table's rows."""
    loss: Loss
    sets_aside: bool = False
    """Whether gross errors are left out."""
    features: Features | None = None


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
    provenance: Provenance
    """Of the whole table."""
    origin: float
    """What the search's targets are counted from."""


def prepare(
    goal: Goal, table: Table, settings: Settings, hold_out: Callable[[Table], Holdout]
) -> Prepared:
    """Set the algorithm to work. `hold_out` divides the rows that have a weight and a target."""
    target, y, loss, sets_aside, features = goal
    asked = loss.operators if settings.operators is None else settings.operators
    operators, max_size = resolve_operators(asked), int(settings.max_size)
    table, constraints = constrain(table, settings.constraints, operators, max_size)
    known = _provenance(table, loss)
    if table.sigma is not None:
        table = weighted_by_sigma(table, loss.sigma_power(y[table.training]))
    gaps = np.isnan(y)
    holdout = hold_out(table._replace(weight=table.weight * ~gaps) if gaps.any() else table)
    encoding, source, first = table.encoding, None, holdout
    is_plain = loss.is_quadratic and not (
        constraints or isinstance(settings.prior, Hints) or encoding.group or features
    )
    origin = _origin(y[holdout.search[:FIRST_ROWS]]) if is_plain else 0.0
    y = y - origin if origin else y
    size = max(FIRST_ROWS, ROWS_PER_GROUP * len(encoding.group.labels) if encoding.group else 0)
    if len(holdout.all) > LARGE_SAMPLES * size:
        all_rows = AllRows.of(table.X, y, table.weight, holdout.all)
        source, first = (
            Source(all_rows, holdout.search, size, known, sets_aside),
            sampled(holdout, holdout.search[:size]),
        )
    split = split_rows(table.X, y, table.weight, first)
    _check_magnitude(source.all_rows.y if source else split.all.y, target)
    if constraints and loss.has_scale:
        check_reach(constraints, y[holdout.all], target)
    problem = Problem(
        split.search,
        encoding.names,
        operators,
        max_size,
        learned(settings),
        settings.device,
        loss=loss,
        constraints=constraints,
        provenance=known.at(first.search),
        thresholds=settings.operators is None,
    )
    algorithm, problem = informed(problem, settings, encoding, target, features)
    search = Sampled(Cleaned(algorithm) if sets_aside else algorithm, problem, source)
    return Prepared(goal, table, holdout, split, source, problem, search, known, origin)


def _provenance(table: Table, loss: Loss) -> Provenance:
    """Only under the squared loss is the noise's own size of use."""
    if not loss.is_quadratic or loss.is_minimax:
        if table.input_errors:
            raise ValueError(
                "Error bars on inputs are for the squared loss. Drop those, or the loss."
            )
        return Provenance()
    variables = table.encoding.variables
    numbers, flags = (
        {
            leaf.name: v.name
            for leaf, v in variables.items()
            if getattr(leaf, "kind", "number") == kind
        }
        for kind in ("number", "missing")
    )
    filled = {numbers[name]: flag for name, flag in flags.items() if name in numbers}
    with np.errstate(divide="ignore"):
        rows = len(table.weight) - table.test_rows
        sigma = None if table.sigma is None else table.sigma / np.sqrt(table.weight[:rows])
    errors = {numbers[name]: bars for name, bars in table.input_errors.items() if name in numbers}
    return Provenance(None, sigma, errors, filled)


def _origin(y: NDArray[np.float64]) -> float:
    """A round number near targets so far from zero that their spread looks like rounding."""
    spread = float(np.ptp(y))
    if not 0 < _FAR * spread < abs(y).min() or spread < _ROUNDING_STEPS * np.spacing(abs(y).max()):
        return 0.0
    unit = 10.0 ** math.ceil(math.log10(100 * spread))
    return float(f"{round(float(y[0]) / unit) * unit:.15g}")


def _check_magnitude(y: NDArray[np.float64], target: str) -> None:
    largest = max(y.max(), -y.min())
    least, most = TARGET_RANGE
    if largest and not least <= largest <= most:
        raise ValueError(
            f"The largest value of {target!r} is {largest:.3g} in magnitude, which is outside "
            f"{least:g} to {most:g}. Change its unit, or take its logarithm."
        )
