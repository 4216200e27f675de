"""How a target scatters about its formula: what the scatter grows with, and its shape."""

from __future__ import annotations

from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from sapwood.fitting.noise_growth import GROWTH_COST, NoiseGrowth, laplace_nats, usual_growths
from sapwood.fitting.sample import Array

Positive = Annotated[float, Meta(gt=0)]

# The normal scores at which the residuals' own quantiles are kept.
_SCORE_STEP, _MOST_STEPS = 0.5, 7
_NORMAL = NormalDist()


class Noise(Struct, frozen=True):
    """A row's noise is `scale` times its `size` times a draw from one distribution."""

    scale: Annotated[float, Meta(ge=0)] = 1.0
    power: Annotated[float, Meta(ge=0, le=1)] = 0.0
    floor: Positive = 1.0
    weight: Positive | None = None
    """The weight of a typical row, if noise falls with the root of the weight."""
    quantiles: tuple[float, ...] = ()
    """Of that distribution, at evenly spaced normal scores. Without any it is Student's."""
    error_bars: bool = False
    """Whether a weight here is one over the square of a `sigma`."""

    def size(self, values: Array, weight: Any = None) -> Array:
        """Return how noisy rows with these values of the formula are, against each other."""
        size = NoiseGrowth(self.power, self.floor).size(values)
        if self.weight is None or weight is None:
            return size
        return size * np.sqrt(self.weight / weight)

    def ends(self, level: float, student: float) -> tuple[float, float, float]:
        """Return the lower end, the middle and the upper end of a draw's interval."""
        if not self.quantiles:
            return -student, 0.0, student
        middle = len(self.quantiles) // 2
        scores = _SCORE_STEP * (np.arange(len(self.quantiles)) - middle)
        score = _NORMAL.inv_cdf((1 + level) / 2)
        low, high = np.interp([-score, score], scores, self.quantiles)
        centre, stretch = self.quantiles[middle], max(score / max(scores[-1], _SCORE_STEP), 1)
        return centre + stretch * (low - centre), centre, centre + stretch * (high - centre)

    def with_shape(self, draws: Array) -> Noise:
        """Return the noise with the quantiles of some draws, as far out as they reach."""
        reach = -_NORMAL.inv_cdf(1 / (len(draws) + 1))
        steps = min(int(reach / _SCORE_STEP), _MOST_STEPS)
        shares = [_NORMAL.cdf(_SCORE_STEP * step) for step in range(-steps, steps + 1)]
        quantiles = np.quantile(draws, shares, method="weibull")
        return structs.replace(self, quantiles=tuple(quantiles.tolist()))


def find_pattern(values: Array, residuals: Array, weight: Array, error_bars: bool) -> Noise:
    """Return the likeliest pattern."""
    typical = None if not (error_bars or np.ptp(weight)) else float(1 / np.mean(1 / weight))
    expected = Noise(weight=typical, error_bars=error_bars)
    if error_bars or not residuals.any():
        return expected
    growths = [NoiseGrowth(0.0, 1.0), *usual_growths(values)]

    def nats(noise: Noise) -> float:
        surprises = (noise.power > 0) + (noise.weight != typical)
        return float(laplace_nats(residuals, noise.size(values, weight))) + GROWTH_COST * surprises

    weights = dict.fromkeys([typical, None])
    return min((Noise(1.0, *growth, each) for each in weights for growth in growths), key=nats)
