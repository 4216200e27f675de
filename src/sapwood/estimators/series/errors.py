"""The one-step errors to expect after a series' end, from which its intervals are simulated."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sapwood.estimators.series.design import Design
from sapwood.language.constants import free_constants
from sapwood.language.formula import Formula

_QUANTILES = 200  # The outermost then lie beyond the ends of a 99% interval.
_MOST_ERRORS = 5_000  # The latest so many give those as well as all would.
# Errors grow and shrink over the years, so intervals take the later half, or at least this many.
_LEAST_ERRORS = 80


def error_quantiles(formula: Formula, design: Design, aside: Sequence[int]) -> tuple[float, ...]:
    """Return evenly spaced quantiles of the recent errors, widened by Akaike's factor.

    Under growth they are errors of the logarithm. The steps that were set `aside` have no part.
    """
    count, values, levels = len(design.rows), design.adjusted[design.rows], design.fitted(formula)
    errors = values - levels
    if design.recurrence.grows:
        errors = np.log(values / np.where(levels > 0, levels, values.min()))
    errors = errors[~np.isin(design.rows, aside)][
        -np.clip(count // 2, _LEAST_ERRORS, _MOST_ERRORS) :
    ]
    shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    quantiles = np.quantile(errors - errors.mean(), shares, method="weibull")
    constants = min(len(free_constants(formula)) + design.season.period, count / 2)
    return tuple((math.sqrt((count + constants) / (count - constants)) * quantiles).tolist())
