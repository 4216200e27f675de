"""Doubt about the form: intervals that take in the rivals, and the rows that tell them apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array, Positions
from sapwood.language.formula import Formula

_OWN_WORTH = 1e-3  # The constants' errors only decide where the rivals agree.


class Rival(NamedTuple):
    """A form that the data allow."""

    formula: Formula
    weight: float
    """Its probability, among the forms that the search met."""


class Forecasts(NamedTuple):
    """What some rivals say of some rows. The first is the formula in use."""

    values: Array
    errors: Array
    """The standard errors that each one's constants give it."""
    weights: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rivals: Sequence[Rival], found: Sequence[tuple[Array, Array]]) -> Forecasts:
        """Gather each rival's values and errors. None has a say where it is undefined."""
        values, errors = np.array(found).transpose(1, 0, 2)
        defined = np.isfinite(values + errors)
        defined[0] = True
        weights = np.array([rival.weight for rival in rivals])[:, None] * defined
        values, errors = np.where(defined, values, 0), np.where(defined, errors, 0)
        return cls(values, errors, weights / weights.sum(axis=0))

    @np.errstate(all="ignore")
    def error(self) -> Array:
        """Return the root mean square distance of the truth from the formula in use."""
        squares = self.errors**2 + (self.values - self.values[0]) ** 2
        return np.sqrt((self.weights * squares).sum(axis=0))

    @np.errstate(all="ignore")
    def most_telling(self, noise: Array, count: int) -> Positions:
        """Return the rows at which to measure, one after another.

        Each is where the rivals' disagreement and the doubt in the constants are largest against
        the noise, once the rows before it have been measured.
        """
        mean = (self.weights * self.values).sum(axis=0)
        gaps = np.nan_to_num(
            np.sqrt(self.weights) * (self.values - mean) / noise, posinf=0, neginf=0
        )
        own = np.nan_to_num((self.weights * self.errors**2).sum(axis=0) / noise**2, posinf=0)
        chosen: list[int] = []
        for _ in range(count):
            worth = np.square(gaps).sum(axis=0) / (1 + own) + _OWN_WORTH * np.log1p(own)
            worth[~np.isfinite(mean)] = -1  # The formula in use is undefined there.
            worth[chosen] = -np.inf
            chosen.append(row := int(worth.argmax()))
            direction = gaps[:, row] / np.sqrt(1 + own[row] + gaps[:, row] @ gaps[:, row])
            gaps = gaps - np.outer(direction, direction @ gaps)
        return np.array(chosen, np.intp)
