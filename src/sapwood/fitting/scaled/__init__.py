"""The losses that a user may name. A new one is a class here, and a function in the kernels."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from sapwood.fitting.losses import SQUARED, Array, Loss
from sapwood.fitting.scaled.loss import Scaled
from sapwood.language.checks import SettingError

AUTO = "auto"
"""The squared loss, on all rows but those that are grossly wrong."""

_HUBER_DELTA = 1.345 / 0.6745  # median errors: 95% as efficient as least squares on normal noise
_LEAST_DELTA = 1e-9  # of the targets' spread


class Worst(Loss):
    """The largest error. Least squares finds the forms, whose constants are then fitted to it."""

    is_minimax: ClassVar[bool] = True

    def sigma_power(self, y: Array) -> float:
        raise ValueError("The max loss holds all rows to one error. Drop sigma, or drop the loss.")

    def error(self, mean: float) -> float:
        return mean


class Absolute(Scaled):
    """For the median."""

    unit_power = 1.0

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return self


class Quantile(Absolute):
    """The pinball loss."""

    parameters = (0.0, 1.0, "a level between 0 and 1, as in quantile:0.9")

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return NAMED["absolute"] if flips else self


class Huber(Scaled):
    """Until it has a delta, it is the absolute loss."""

    parameters = (0.0, math.inf, "a delta above 0 in the target's unit, as in huber:1.5")

    def settled(self, fitted: Array, y: Array) -> Loss:
        from sapwood.fitting.scaled.calibration import spread_of

        if self.parameter is not None:
            return self
        error = float(np.median(np.nan_to_num(abs(fitted - y), nan=math.inf)))
        delta = np.clip(_HUBER_DELTA * error, _LEAST_DELTA * spread_of(y), np.ptp(y) or 1.0)
        return replace(self, parameter=float(f"{delta:.3g}"))

    def sigma_power(self, y: Array) -> float:
        return 1.0

    def error(self, mean: float) -> float:
        delta = self.parameter or 0.0
        return math.sqrt(2 * mean) if 2 * mean < delta**2 else mean / (delta or 1.0) + delta / 2

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return NAMED["absolute"]

    def _kernel(self) -> str:
        return "absolute" if self.parameter is None else self.name


class _Uneven(Scaled):
    """A loss under which errors grow with the target."""

    unit_power = 0.0

    def sigma_power(self, y: Array) -> float:
        raise ValueError(
            f"The {self.name} loss sets each row's error itself. Drop sigma, or drop the loss."
        )

    def error(self, mean: float) -> float:
        return math.sqrt(mean)


class Relative(_Uneven):
    """The square of the error over the target."""

    def check(self, y: Array, target: str) -> None:
        if not y.all():
            raise ValueError(
                f"The relative loss divides by the target, and {target!r} is 0 in "
                f"{(y == 0).sum():,} rows. Drop them, or choose another loss."
            )
        super().check(y, target)

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return SQUARED if shifts else self


class Deviance(_Uneven):
    """Of a target that is not negative, and whose variance is a power of its mean."""

    least_target: ClassVar[float] = 0.0

    def check(self, y: Array, target: str) -> None:
        if y.min() < 0:
            raise ValueError(
                f"The {self.name} loss is for amounts, counts and rates, and {target!r} goes "
                f"down to {y.min():g}. Choose another loss."
            )
        super().check(y, target)

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return SQUARED if flips or shifts else self


class Poisson(Deviance):
    """For counts."""

    unit_power = 1.0


class Gamma(Deviance):
    """For amounts above 0."""

    def check(self, y: Array, target: str) -> None:
        if y.min() == 0:
            raise ValueError(
                f"The gamma loss is for amounts above 0, and {target!r} is 0 in "
                f"{(y == 0).sum():,} rows. Drop them, or choose the tweedie loss."
            )
        super().check(y, target)


class Tweedie(Deviance):
    """For amounts that may be 0."""

    parameters = (1.0, 2.0, "a power between 1 and 2, as in tweedie:1.5")

    @property
    def unit_power(self) -> float:  # type: ignore[override]
        assert self.parameter
        return 2 - self.parameter


NAMED: dict[str, Loss] = {
    AUTO: SQUARED,
    "squared": SQUARED,
    "absolute": Absolute("absolute"),
    "huber": Huber("huber"),
    "relative": Relative("relative"),
    "quantile": Quantile("quantile", 0.5),
    "poisson": Poisson("poisson"),
    "gamma": Gamma("gamma"),
    "tweedie": Tweedie("tweedie", 1.5),
    "max": Worst("max"),
}


def name_of(loss: Any) -> str:
    """Return a user's `loss=` as text. A function's name ends in brackets, as no other does."""
    return loss if isinstance(loss, str) else f"{getattr(loss, '__name__', 'loss')}()"


def resolve_loss(loss: Any) -> Loss:
    """Return the loss that a user's `loss=` stands for."""
    if callable(loss):
        return Scaled(name_of(loss), function=loss)
    if isinstance(loss, str) and loss.endswith("()"):
        raise SettingError("loss", loss, "the function itself, which a saved model does not hold")
    name, colon, number = loss.lower().partition(":") if isinstance(loss, str) else ("", "", "")
    if name in NAMED and not colon:
        return NAMED[name]
    named: Any = NAMED.get(name)
    if not getattr(named, "parameters", None):
        choices = ", ".join(NAMED)
        raise SettingError("loss", loss, f"{choices}, or in Python a function of (y, prediction)")
    low, high, expected = named.parameters
    try:
        parameter = float(number)
    except ValueError:
        parameter = math.nan
    if not low < parameter < high:
        raise SettingError("loss", loss, expected)
    return replace(named, parameter=parameter)


__all__ = ["AUTO", "Scaled", "name_of", "resolve_loss"]
