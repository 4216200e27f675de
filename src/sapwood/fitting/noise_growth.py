"""How the noise of a target may grow with its value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sapwood.fitting.rows import Array

GROWTH_COST = 4.0
"""The nats of noise that is not even."""

_POWERS = (0.5, 1.0)  # as a count's noise grows, and in proportion
_FLOORS = (0.02, 0.5)  # quantiles of the values' sizes


class NoiseGrowth(NamedTuple):
    """Noise is a power of the value, and stops shrinking below a floor."""

    power: float
    floor: float

    def size(self, values: Array) -> Array:
        """Return how noisy rows with these values are, against one whose value is 0."""
        return np.asarray(np.sqrt(np.square(values / self.floor) + 1) ** self.power)


def usual_growths(values: Array) -> list[NoiseGrowth]:
    """Return the growths that are tried on a target with such values."""
    floors = np.quantile(abs(values[values != 0]), _FLOORS).tolist() if values.any() else []
    return [NoiseGrowth(power, floor) for power in _POWERS for floor in floors]


def laplace_nats(residuals: Array, sizes: Array) -> Array:
    """Return the nats of residuals under each row of `sizes`. Outliers sway this law little."""
    scales = (abs(residuals) / sizes).mean(axis=-1)
    return np.asarray(len(residuals) * np.log(scales) + np.log(sizes).sum(axis=-1))
