"""The fitness of one program's outputs, for each `Metric`."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, kernel
from sapwood.search.programs.objective import Metric

Vector = NDArray[np.float64]

# Outputs that vary by less than this share of their mean are a constant with rounding errors.
LEAST_VARIATION = 1e-11


@helper(allocates=False, inline=True)
def total_error(metric: int, outputs: Vector, y: Vector, weight: Vector) -> float:
    """The weighted sum of a metric. It is infinite if any output is not finite."""
    if metric == Metric.ABSOLUTE:
        total = _absolute(outputs, y, weight)
    elif metric == Metric.WRONG_SIGN:
        total = _wrong_sign(outputs, y, weight)
    elif metric == Metric.RESCALED:
        slope, intercept = best_line(outputs, y, weight)
        total = _squared(outputs, slope, intercept, y, weight)
    else:
        total = _squared(outputs, 1.0, 0.0, y, weight)
    return total if total < math.inf else math.inf


@helper(allocates=False, reorder=True, inline=False)
def _absolute(outputs: Vector, y: Vector, weight: Vector) -> float:
    total = 0.0
    for row in range(len(y)):
        total += weight[row] * abs(y[row] - outputs[row])
    return total


@helper(allocates=False, reorder=True, inline=False)
def _squared(outputs: Vector, slope: float, intercept: float, y: Vector, weight: Vector) -> float:
    total = 0.0
    for row in range(len(y)):
        total += weight[row] * (y[row] - (slope * outputs[row] + intercept)) ** 2
    return total


@helper(allocates=False, reorder=True, inline=False)
def _wrong_sign(outputs: Vector, y: Vector, weight: Vector) -> float:
    total = 0.0
    for row in range(len(y)):
        wrong = weight[row] if (outputs[row] >= 0) != (y[row] > 0) else 0.0
        total += wrong if abs(outputs[row]) < math.inf else math.inf
    return total


@kernel(allocates=False, reorder=True, inline=False)
def best_line(outputs: Vector, y: Vector, weight: Vector) -> tuple[float, float]:
    """The slope and intercept that take the outputs closest to `y`, in weighted least squares."""
    weights = mean_output = mean_y = 0.0
    for row in range(len(y)):
        weights += weight[row]
        mean_output += weight[row] * outputs[row]
        mean_y += weight[row] * y[row]
    mean_output, mean_y = mean_output / weights, mean_y / weights
    variation = covariation = 0.0
    for row in range(len(y)):
        deviation = outputs[row] - mean_output
        variation += weight[row] * deviation * deviation
        covariation += weight[row] * deviation * (y[row] - mean_y)
    varies = variation > weights * (LEAST_VARIATION * mean_output) ** 2
    slope = covariation / variation if varies else 0.0
    return slope, mean_y - slope * mean_output
