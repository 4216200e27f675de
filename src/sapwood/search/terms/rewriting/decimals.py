"""Fitted numbers that are a short decimal but for a run of zeros or nines, such as 3.6999999."""

from __future__ import annotations

import numpy as np

from sapwood.kernels.forms.nodes import Form

_MOST_DIGITS = 7
_RUN = 3  # digits. Chance gives a run this long after about one fitted number in seventy.


def _short_decimal(value: float) -> float | None:
    for digits in range(1, _MOST_DIGITS + 1):
        short = float(f"{value:.{digits}g}")
        if short == float(f"{value:.{digits + _RUN}g}"):
            return short
    return None


def with_short_decimals(form: Form) -> Form:
    """A copy of a form in which those numbers are short, and no longer free."""
    result = form.copy()
    for index in np.flatnonzero(form["free"]):
        if (short := _short_decimal(form["value"][index])) is not None:
            result["value"][index], result["free"][index] = short, False
    return result
