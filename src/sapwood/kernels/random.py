"""Random numbers for compiled code: SplitMix64 (Steele, Lea and Flood, 2014).

The state is an array of one uint64, so it is explicit, cheap to copy and the same on any device.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper

_STEP = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio: odd, so every state is visited
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_SPACING = 2.0**-53  # of the uniform draws: all that a float64 below 1 can hold evenly


@helper(allocates=False)
def _scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@helper(allocates=False)
def mix(seed: int, index: int) -> np.uint64:
    """The state that starts stream number `index` of a seed."""
    return _scramble(_scramble(np.uint64(seed) + _STEP) + np.uint64(index) * _STEP)


@helper(allocates=False)
def uniform(state: NDArray[np.uint64]) -> float:
    """A draw from [0, 1)."""
    state[0] += _STEP
    return np.int64(_scramble(state[0]) >> np.uint64(11)) * _SPACING  # type: ignore[return-value]


@helper(allocates=False)
def below(state: NDArray[np.uint64], count: int) -> int:
    """A draw from 0, 1, ..., count - 1."""
    return int(uniform(state) * count)


@helper(allocates=False)
def normal(state: NDArray[np.uint64]) -> float:
    """A draw from the standard normal distribution, by Box and Muller's transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(state)))
    return radius * math.cos(2.0 * math.pi * uniform(state))
