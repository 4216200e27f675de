"""Losses whose scale is unknown: absolute, Huber, relative, quantile, Poisson and a user's own.

`kernels/charges.py` says how they are weighed against a formula's length. Loads no Numba until a
loss is computed.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import SQUARED, Array, Loss
from sapwood.language.checks import SettingError
from sapwood.language.operators import Operator

if TYPE_CHECKING:
    from sapwood.fitting.rows import Rows
    from sapwood.fitting.scaled.calibration import Calibration

AUTO = "auto"
"""The squared loss, on all rows but those that are grossly wrong."""
LOSS_NAMES = (AUTO, "squared", "absolute", "huber", "relative", "quantile", "poisson")

_HUBER_DELTA = 1.345 / 0.6745  # median errors: 95% as efficient as least squares on normal noise
_LEAST_DELTA = 1e-9  # of the targets' spread
_SHARP = 1e-3  # of the scale: how far a corner is rounded in the last fit of the constants
_EXACT_SCALE = 100.0  # floors
_MOST_MISSED = 0.12  # of the rows, by a formula that counts as exact on the others
_CONSTANT_ROWS, _GRID, _ZOOMS = 16_384, 7, 24  # Each zoom narrows the bracket to a third.


class _UserLoss(Operator):
    noun: ClassVar[str] = "loss"


@dataclass(frozen=True)
class Scaled(Loss):
    """A loss that says which of two errors is worse, but not how likely either is."""

    is_quadratic: ClassVar[bool] = False

    parameter: float | None = None
    """The quantile's level or Huber's delta. Without a delta, Huber's loss is the absolute one."""
    function: Callable[[float, float], float] | None = None
    """A user's own, of the target and the prediction."""
    tempered: bool = True
    """Whether a robust loss discounts gross outliers, as it does until the constants' last fit."""

    def __str__(self) -> str:
        return self.name if self.parameter is None else f"{self.name}:{self.parameter!r}"

    def of_rows(self, fitted: Array, y: Array) -> Array:
        from sapwood.kernels.charges import row_losses
        from sapwood.kernels.custom import raising_operator_errors

        stacked = np.array(np.atleast_2d(fitted), order="C")
        with raising_operator_errors():
            row_losses(self._bare_record(), stacked, np.array(y))
        return np.where(np.isfinite(fitted), stacked.reshape(fitted.shape), math.nan)

    def linearised(self, fitted: Array, y: Array) -> tuple[Array, Array]:
        from sapwood.kernels.charges import RESIDUAL, SLOPE, linearise_fit

        vectors = _vectors(fitted, y, np.ones_like(y))
        linearise_fit(self.record(y), vectors)
        return vectors[RESIDUAL], vectors[SLOPE]

    def least_squares(self, fitted: Array, y: Array) -> tuple[Array, Array, Array | float]:
        perfect = np.nan_to_num(self.of_rows(y, y), posinf=0, neginf=0)
        excess = abs(self.of_rows(fitted, y) - perfect)
        # An undefined row would spoil the scale, which the rows of many starts have in common.
        return excess, *self.linearised(np.where(np.isfinite(excess), fitted, y), y)

    def for_finishing(self) -> Loss:
        return replace(self, tempered=False)

    def best_constant(self, rows: Rows) -> float:
        y, weight = rows.y[:_CONSTANT_ROWS], rows.weight[:_CONSTANT_ROWS]

        def best_of(grid: Array) -> int:
            losses = self.of_rows(np.repeat(grid[:, None], len(y), axis=1), y) @ weight
            return int(np.nan_to_num(losses, nan=math.inf).argmin())

        grid = np.unique(np.quantile(y, np.linspace(0, 1, 2 * _GRID)))
        for _ in range(_ZOOMS):
            best = best_of(grid)
            grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], _GRID)
        # A loss with a corner is least at one of the targets.
        last = np.array([y[abs(y - grid[0]).argmin()], grid[_GRID // 2]])
        return float(last[best_of(last)])

    def minimised(self, fitted: Array, rows: Rows) -> Array:
        """The mean loss above a perfect fit's, in which outliers count for less if tempered."""
        fits, floor = np.atleast_2d(fitted), self.calibration(rows.y).floor
        nats = np.array([self._coded(fit, rows)[1] for fit in fits]).reshape(fitted.shape[:-1])
        return np.exp(math.log(floor) + nats / len(rows.y))

    def least(self, rows: Rows) -> float:
        return self.calibration(rows.y).floor

    def floor(self, rows: Rows) -> float:
        perfect = self.mean(rows.y, rows)
        return self.least(rows) + (perfect if math.isfinite(perfect) else 0.0)

    def nats(self, fitted: Array, rows: Rows) -> float:
        """What it takes to describe the targets, beyond what a perfect fit takes."""
        return self._coded(fitted, rows)[1] / self.calibration(rows.y).degree

    def shows_outliers(self, y: Array) -> bool:
        return self.calibration(y).cap < math.inf

    def fits_exactly(self, fitted: Array, rows: Rows) -> bool:
        """Whether only rounding is left, or under a robust loss that and a few gross outliers."""
        scale = replace(self, tempered=True)._coded(fitted, rows)[0]
        least = _EXACT_SCALE * self.least(rows)
        if not scale < least:
            return False
        excess = self.of_rows(fitted, rows.y) - self.of_rows(rows.y, rows.y)
        return bool(np.mean(excess > _EXACT_SCALE * least) <= _MOST_MISSED)

    def awaits_delta(self) -> bool:
        """Whether this is Huber's loss, with a delta that a search's residuals are to set."""
        return self.name == "huber" and self.parameter is None

    def settled(self, fitted: Array, y: Array) -> Loss:
        """Huber's loss gets a delta for errors like these."""
        from sapwood.fitting.scaled.calibration import spread_of

        if not self.awaits_delta():
            return self
        error = float(np.median(np.nan_to_num(abs(fitted - y), nan=math.inf)))
        delta = np.clip(_HUBER_DELTA * error, _LEAST_DELTA * spread_of(y), np.ptp(y) or 1.0)
        return replace(self, parameter=float(f"{delta:.3g}"))

    def check(self, y: Array, target: str) -> None:
        if self.name == "relative" and not y.all():
            raise ValueError(
                f"The relative loss divides by the target, and {target!r} is 0 in "
                f"{(y == 0).sum():,} rows. Drop them, or choose another loss."
            )
        if self.name == "poisson" and y.min() < 0:
            raise ValueError(
                f"The Poisson loss is for counts and rates, and {target!r} goes down to "
                f"{y.min():g}. Choose another loss."
            )
        self.calibration(y)

    def sigma_power(self, y: Array) -> float:
        if self.name in ("relative", "poisson"):
            raise ValueError(
                f"The {self.name} loss sets each row's error itself. Drop sigma, or drop the loss."
            )
        return 1.0 if self.name == "huber" else self.calibration(y).degree

    def calibration(self, y: Array) -> Calibration:
        """Return the loss's shape on targets like these."""
        from sapwood.fitting.scaled.calibration import TRIED_ROWS

        return _calibration(replace(self, tempered=True), tuple(y[:TRIED_ROWS].tolist()))

    def record(self, y: Array) -> NDArray[Any]:
        """Return the loss as compiled code sees it: a `CHARGE` record, in an array of one."""
        from sapwood.kernels.charges import CORNER_ROUNDING

        record = self._bare_record()
        for name, value in self.calibration(y)._asdict().items():
            record[name] = value
        record["rounding"] = CORNER_ROUNDING if self.tempered else _SHARP
        if not self.tempered:
            record["cap"] = math.inf
        return record

    def _bare_record(self) -> NDArray[Any]:
        from sapwood.kernels.charges import CHARGE
        from sapwood.kernels.routines import charge_routine, forms

        record = np.zeros(1, CHARGE)
        if self.function is not None:
            record["routine"] = forms(_UserLoss("loss", 2, self.function), np.float64)[0]
        else:
            record["routine"] = charge_routine("absolute" if self.awaits_delta() else self.name)
        record["parameter"] = self.parameter or 0.0
        return record

    def _coded(self, fitted: Array, rows: Rows) -> tuple[float, float]:
        from sapwood.kernels.charges import code_fit

        return code_fit(self.record(rows.y), _vectors(fitted, rows.y, rows.weight))


def _vectors(fitted: Array, y: Array, weight: Array) -> Array:
    return np.array([y, np.sqrt(weight), fitted, y, y, y])


@lru_cache(maxsize=16)
def _calibration(loss: Scaled, y: tuple[float, ...]) -> Calibration:
    from sapwood.fitting.scaled.calibration import calibrate

    return calibrate(loss.of_rows, np.array(y), loss.name)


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
    if name in LOSS_NAMES and not colon:
        return (
            SQUARED
            if name in (AUTO, "squared")
            else Scaled(name, 0.5 if name == "quantile" else None)
        )
    if name not in ("huber", "quantile"):
        choices = "auto, squared, absolute, huber[:DELTA], relative, quantile[:LEVEL] or poisson"
        raise SettingError("loss", loss, f"{choices}, or in Python a function of (y, prediction)")
    try:
        parameter = float(number)
    except ValueError:
        parameter = math.nan
    if name == "quantile" and not 0 < parameter < 1:
        raise SettingError("loss", loss, "a level between 0 and 1, as in quantile:0.9")
    if not 0 < parameter < math.inf:
        raise SettingError("loss", loss, "a delta above 0 in the target's unit, as in huber:1.5")
    return Scaled(name, parameter)
