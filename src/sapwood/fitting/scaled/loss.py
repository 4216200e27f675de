"""A loss whose scale is unknown, built in or a user's own.

`kernels/charges.py` says how it is weighed against a formula's length. Loads no Numba until a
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
from sapwood.language.operators import Operator

if TYPE_CHECKING:
    from sapwood.fitting.rows import Rows
    from sapwood.fitting.scaled.calibration import Calibration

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
    parameters: ClassVar[tuple[float, float, str] | None] = None
    """If it takes a parameter: the two numbers between which that lies, and the same in words."""

    parameter: float | None = None
    """The number after the colon in its name."""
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

    def check(self, y: Array, target: str) -> None:
        self.calibration(y)

    def sigma_power(self, y: Array) -> float:
        return self.calibration(y).degree

    def error(self, mean: float) -> float:
        return mean

    def restated(self, flips: bool, shifts: bool) -> Loss:
        return SQUARED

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

    def _kernel(self) -> str:
        """Its name in `kernels/losses.py`."""
        return self.name

    def _bare_record(self) -> NDArray[Any]:
        from sapwood.kernels.charges import CHARGE
        from sapwood.kernels.routines import charge_routine, forms

        record = np.zeros(1, CHARGE)
        if self.function is not None:
            record["routine"] = forms(_UserLoss("loss", 2, self.function), np.float64)[0]
        else:
            record["routine"] = charge_routine(self._kernel())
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
