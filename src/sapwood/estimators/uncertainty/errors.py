"""What is known about a formula's errors, as plain data, and the intervals that follow from it."""

from __future__ import annotations

import math
from numbers import Real
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from sapwood.estimators.sample import Array, Columns
from sapwood.estimators.uncertainty.noise import Noise
from sapwood.estimators.uncertainty.slopes import constants_of, values_and_slopes
from sapwood.language.formula import Formula
from sapwood.search.checks import SettingError

USUAL_LEVEL = 0.95
# Slopes take an array for each node. With this many rows at a time, those stay in the cache.
_BLOCK = 8_192


class Constant(NamedTuple):
    """A number in a formula. Its error and interval hold if the formula's form is right."""

    value: float
    fitted: bool
    """False if it was snapped to a simple number, or is part of the form."""
    standard_error: float | None
    """None if it is not fitted, and infinite if the data do not determine it."""
    low: float
    high: float
    """For one that is not fitted, how far from it the data would allow it to be."""


class Uncertainty(Struct, frozen=True):
    """The first three fields have an item for each constant, in the order of the text."""

    fitted: tuple[bool, ...]
    errors: tuple[Annotated[float, Meta(ge=0)] | None, ...]
    """The standard error, or what it would be were the constant set free. None is infinity."""
    root: tuple[tuple[float, ...], ...]
    """A matrix whose product with its own transpose is the covariance."""
    freedom: Annotated[int, Meta(ge=1)] | None
    """The degrees of freedom of the noise's scale. None if that is known."""
    noise: Noise | None
    """None for classes."""
    exact: bool = False
    """Whether the residuals are only rounding."""

    def check(self, formula: Formula) -> None:
        """Refuse to stand for a formula with another number of constants."""
        counts = {*map(len, (self.fitted, self.errors, self.root, constants_of(formula)))}
        if len(counts) > 1 or len(set(map(len, self.root))) > 1:
            raise ValueError("the standard errors do not match their formula")

    def distinct(self, formula: Formula) -> list[tuple[float, bool, float]]:
        """Return each constant's value, `fitted` and error. A fitted one is listed only once."""
        listed: dict[tuple[bool, float], tuple[float, bool, float]] = {}
        for place, value in enumerate(constants_of(formula)):
            fitted, error = self.fitted[place], self.errors[place]
            key = (fitted, abs(value) if fitted else place)
            listed.setdefault(key, (value, fitted, math.inf if error is None else error))
        return list(listed.values())

    def constants(self, formula: Formula, level: float = USUAL_LEVEL) -> list[Constant]:
        """Return the constants with their intervals."""
        reach = self._student(level)
        return [
            Constant(
                value,
                fitted,
                error if fitted else None,
                value - reach * error,
                value + reach * error,
            )
            for value, fitted, error in self.distinct(formula)
        ]

    def interval(
        self, formula: Formula, columns: Columns, level: float, noise: bool, weight: Any = None
    ) -> Array:
        """Return the ends on each row: for a new observation, or without `noise` for its mean."""
        student = self._student(level)
        values, errors = self._propagated(formula, columns)
        if not (noise and self.noise):
            return values[:, None] + student * np.outer(errors, [-1, 1])
        low, middle, high = self.noise.ends(level, student)
        size = self.noise.scale * self.noise.size(values, weight)
        centre, from_constants = values + middle * size, student * errors
        below, above = (np.hypot((end - middle) * size, from_constants) for end in (low, high))
        return np.column_stack([centre - below, centre + above])

    def _propagated(self, formula: Formula, columns: Columns) -> tuple[Array, Array]:
        """The formula's values, and the standard errors that its constants give them."""
        root = np.array(self.root) if self.root else np.empty((0, 0))
        rows = len(next(iter(columns.values())))
        values, errors = np.empty((2, rows))
        for start in range(0, rows, _BLOCK):
            block = slice(start, start + _BLOCK)
            part = {leaf: column[block] for leaf, column in columns.items()}
            values[block], slopes = values_and_slopes(formula, part)
            errors[block] = np.linalg.norm(slopes @ root, axis=1)
        return values, errors

    def _student(self, level: float) -> float:
        """The half width of an interval, in standard errors."""
        from scipy.special import stdtrit

        check_level(level)
        return float(stdtrit(self.freedom or math.inf, (1 + level) / 2))


def check_level(level: Any) -> None:
    """Refuse what is not the level of an interval."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SettingError("level", level, "a probability between 0 and 1, such as 0.95")
