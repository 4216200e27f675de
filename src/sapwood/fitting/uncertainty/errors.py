"""What is known about a formula's errors, as plain data, and the intervals that follow from it."""

from __future__ import annotations

import math
from numbers import Real
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from sapwood.fitting.sample import Array, Columns
from sapwood.fitting.uncertainty.noise import Noise
from sapwood.fitting.uncertainty.slopes import constants_of, values_and_slopes
from sapwood.language.checks import SettingError
from sapwood.language.constants import is_named, names_of
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter
from sapwood.language.readings import Reading
from sapwood.language.writing import shortest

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
    name: str = ""
    """As in the template, or c1, c2 and so on. That of one group is followed by [its label]."""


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

    def constants(self, formula: Formula, level: float = USUAL_LEVEL) -> list[Constant]:
        """Return the constants with their intervals, each once."""
        reach, constants = self.student(level), []
        for name, (number, value, _) in _listed(formula).items():
            fitted, error = self.fitted[number], self.errors[number]
            error = math.inf if error is None else error
            low, high = value - reach * error, value + reach * error
            constants.append(Constant(value, fitted, error if fitted else None, low, high, name))
        return constants

    @np.errstate(all="ignore")
    def covariance(self, formula: Formula) -> Array:
        """Return the covariance of the `constants`. It is 0 for one that is not fitted."""
        listed = _listed(formula).values()
        root = np.array([np.multiply(self.root[k], sign * self.fitted[k]) for k, _, sign in listed])
        covariance = root @ root.T if len(listed) else np.empty((0, 0))
        loose = [self.fitted[k] and self.errors[k] is None for k, *_ in listed]
        covariance[loose, loose] = math.inf
        return covariance

    def interval(
        self,
        formula: Formula,
        columns: Columns,
        level: float,
        noise: bool,
        weight: Any = None,
        errors: Array | None = None,
    ) -> Array:
        """Return the ends on each row: for a new observation, or without `noise` for its mean.

        `errors` are the formula's standard errors, if more goes into them than its constants.
        """
        student = self.student(level)
        values, own = self.propagated(formula, columns)
        errors = own if errors is None else errors
        if not (noise and self.noise):
            return values[:, None] + student * np.outer(errors, [-1, 1])
        low, middle, high = self.noise.ends(level, student)
        size = self.noise.scale * self.noise.size(values, weight)
        centre, from_constants = values + middle * size, student * errors
        below, above = (np.hypot((end - middle) * size, from_constants) for end in (low, high))
        return np.column_stack([centre - below, centre + above])

    def propagated(self, formula: Formula, columns: Columns) -> tuple[Array, Array]:
        """Return the formula's values, and the standard errors that its constants give them."""
        root = np.array(self.root) if self.root else np.empty((0, 0))
        rows = len(next(iter(columns.values())))
        values, errors = np.empty((2, rows))
        for start in range(0, rows, _BLOCK):
            block = slice(start, start + _BLOCK)
            part = {leaf: column[block] for leaf, column in columns.items()}
            values[block], slopes = values_and_slopes(formula, part)
            errors[block] = np.linalg.norm(slopes @ root, axis=1)
        return values, errors

    def student(self, level: float) -> float:
        """Return the half width of an interval, in standard errors."""
        from scipy.special import stdtrit

        check_level(level)
        return float(stdtrit(self.freedom or math.inf, (1 + level) / 2))


def _listed(formula: Formula) -> dict[str, tuple[int, float, float]]:
    """By each constant's name: which of the numbers it first is, its value, and its sign there.

    A template's typed numbers are left out.
    """
    names, listed, number = names_of(formula), dict[str, tuple[int, float, float]](), 0
    is_template = any(map(is_named, formula.nodes))
    for place, node in enumerate(formula.nodes):
        if isinstance(node, Reading):
            for label, value in node.constants:
                text = label if isinstance(label, str) else shortest(label)
                listed.setdefault(f"{names[place]}[{text}]", (number, float(value), 1.0))
                number += 1
        elif isinstance(node, float):
            sign = -1.0 if getattr(node, "negated", False) else 1.0
            if isinstance(node, Parameter) or not is_template:
                listed.setdefault(names[place], (number, sign * float(node), sign))
            number += 1
    return listed


def check_level(level: Any) -> None:
    """Refuse what is not the level of an interval."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SettingError("level", level, "a probability between 0 and 1, such as 0.95")
