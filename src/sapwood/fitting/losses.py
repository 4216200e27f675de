"""The squared error and likelihoods. Loads no Numba until a loss is computed.

`Loss` is the squared error. A `Likelihood` is three compiled functions of one row, in
`kernels/losses.py`, and the few facts about it that are asked for here. The losses that a user may
choose instead are in `scaled/`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sapwood.fitting.rows import Rows

Array = NDArray[np.float64]

ROUNDING = 1e-14  # the relative error that float64 leaves in a formula of a few dozen nodes
EXACT_MARGIN = 1e5  # times the loss that rounding explains: a fit this close is as good as any
_TAME_MARGIN = 0.5  # of the target's range, on either side of it
_TAME_LOG_ODDS = 30.0  # Beyond this, a formula is surer than any table could make it.


@dataclass(frozen=True)
class Loss:
    """The squared error, and what every loss answers."""

    is_quadratic: ClassVar[bool] = True
    """Whether one step of least squares is exact, for constants in which a formula is linear."""
    has_scale: ClassVar[bool] = True
    """Whether the size of the noise is unknown, and so is fitted along with the constants."""
    usual_effect: ClassVar[float] = 0.0
    """How far a term usually moves the formula, if coefficients are to be drawn toward zero."""
    operators: ClassVar[str | None] = None
    """Those that a search takes by default, if not the usual ones."""

    is_minimax: ClassVar[bool] = False
    """Whether the front is fitted last to its worst errors, which are then its losses."""
    unit_power: ClassVar[float] = 2.0
    """Dividing the target by a number divides the loss by this power of it."""
    least_target: ClassVar[float] = -math.inf

    name: str = "squared"

    def __str__(self) -> str:
        return self.name

    def check(self, y: Array, target: str) -> None:
        """Refuse targets that the loss has no meaning for."""

    def sigma_power(self, y: Array) -> float:
        """A row whose error bar is sigma has the weight of 1/sigma to this power."""
        return 2.0

    def shows_outliers(self, y: Array) -> bool:
        """Whether errors should be alike in all rows, so that a gross one stands out."""
        return self == SQUARED

    def error(self, mean: float) -> float:
        """A reported loss as the size of an error, which is what `tolerance=` limits."""
        return math.sqrt(mean)

    def restated(self, flips: bool, shifts: bool) -> Loss:
        """The loss, or a stand-in, for a target in other units: of either sign, or another zero."""
        return self

    def record(self, y: Array) -> NDArray[Any] | None:
        """The `CHARGE` record that `kernels/charges.py` takes, if that is where the loss is."""
        return None

    def routines(self) -> tuple[int, ...]:
        """The addresses that `kernels/likelihood.py` takes. Zeros ask for plain least squares."""
        return (0, 0, 0)

    def of_rows(self, fitted: Array, y: Array) -> Array:
        """The loss of each row. `fitted` may stack several fits."""
        return np.square(fitted - y)

    def mean(self, fitted: Array, rows: Rows) -> float:
        """The weighted mean, which is not finite if any fitted value is not."""
        with np.errstate(all="ignore"):
            return float(np.mean(rows.weight * self.of_rows(fitted, rows.y)))

    def least(self, rows: Rows) -> float:
        """The mean loss above a perfect fit's that rounding alone explains."""
        return ROUNDING**2 * float(np.mean(rows.weight * np.square(rows.y)))

    def floor(self, rows: Rows) -> float:
        """The value of `mean` that rounding alone explains."""
        return self.least(rows)

    def linearised(self, fitted: Array, y: Array) -> tuple[Array, Array]:
        """Residuals and slopes: the best change in `fitted` makes `residual - slope * change` 0."""
        return y - fitted, np.ones_like(y)

    def least_squares(self, fitted: Array, y: Array) -> tuple[Array, Array, Array | float]:
        """Each row's loss beyond that of an exact fit, and what `linearised` gives."""
        residual = y - fitted
        return residual * residual, residual, 1.0

    def nats(self, fitted: Array, rows: Rows) -> float:
        """What it takes to describe the targets, up to a constant, given a formula's values."""
        return len(rows.y) / 2 * math.log(self.mean(fitted, rows) + self.least(rows) + 5e-324)

    def for_finishing(self) -> Loss:
        """The loss to which constants are fitted last."""
        return self

    def settled(self, fitted: Array, y: Array) -> Loss:
        """The loss with any setting that it takes from a search's residuals."""
        return self

    def fits_exactly(self, fitted: Array, rows: Rows) -> bool:
        """Whether only rounding is left."""
        return bool(self.mean(fitted, rows) <= EXACT_MARGIN * self.least(rows))

    def best_constant(self, rows: Rows) -> float:
        """The constant of least loss. It is exact if the target is constant."""
        return float(rows.y[0] + np.mean(rows.weight * (rows.y - rows.y[0])))

    def baseline(self, rows: Rows) -> float:
        """The loss of the best constant."""
        return self.mean(np.full(len(rows.y), self.best_constant(rows)), rows)

    def tame_range(self, y: Array) -> tuple[float, float]:
        """The values that a sound formula keeps to, on rows like the given ones."""
        margin = _TAME_MARGIN * np.ptp(y)
        return y.min() - margin, y.max() + margin


class Likelihood(Loss):
    """A loss that is a negative log-likelihood in nats, so that it has no scale to be fitted."""

    is_quadratic: ClassVar[bool] = False
    has_scale: ClassVar[bool] = False

    def least_squares(self, fitted: Array, y: Array) -> tuple[Array, Array, Array | float]:
        return self.of_rows(fitted, y), *self.linearised(fitted, y)

    def nats(self, fitted: Array, rows: Rows) -> float:
        return len(rows.y) * self.mean(fitted, rows)

    def fits_exactly(self, fitted: Array, rows: Rows) -> bool:
        return False

    def sigma_power(self, y: Array) -> float:
        raise ValueError("Classes have no error bars. Drop sigma, or give sample_weight instead.")

    def routines(self) -> tuple[int, ...]:
        from sapwood.kernels.routines import loss_routines

        return loss_routines(self.name)

    def of_rows(self, fitted: Array, y: Array) -> Array:
        from sapwood.kernels.likelihood import row_losses

        stacked = np.array(np.atleast_2d(fitted), order="C")
        row_losses(self.routines(), stacked, np.array(y))
        return stacked.reshape(fitted.shape)

    def linearised(self, fitted: Array, y: Array) -> tuple[Array, Array]:
        from sapwood.kernels.likelihood import newton_terms

        terms = np.array([fitted, y, np.ones_like(y), y, y])
        newton_terms(self.routines(), terms)
        return terms[3], terms[4]


class Logistic(Likelihood):
    """The log loss of a target of 0 or 1, for a formula that gives the log-odds of a 1."""

    usual_effect: ClassVar[float] = 0.5
    # Labels say too little to pin down a wave or a steep curve, so those mostly fit chance.
    operators: ClassVar[str | None] = "+ - * / neg square sqrt log"

    def best_constant(self, rows: Rows) -> float:
        share = super().best_constant(rows)
        return math.log(share / (1 - share)) if 0 < share < 1 else (2 * share - 1) * _TAME_LOG_ODDS

    def tame_range(self, y: Array) -> tuple[float, float]:
        return -_TAME_LOG_ODDS, _TAME_LOG_ODDS


SQUARED = Loss()
LOGISTIC = Logistic("logistic")
