"""Drawing a formula's coefficients toward zero, as far as the evidence asks.

A term's effect is its coefficient times the spread of what that multiplies. The effects have one
normal prior, whose width is estimated from them by MacKay's rule. So many weak terms are each held
back, and cost little, while one strong term is left nearly as it is.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sapwood.fitting.losses import Loss
from sapwood.fitting.model import Batch, Model, Ridge
from sapwood.fitting.ranges import two_valued
from sapwood.fitting.roles import Tree
from sapwood.fitting.rows import Array
from sapwood.fitting.solver import Effort, solve
from sapwood.language.formula import Formula
from sapwood.language.parameters import Parameter, is_fitted

_BELIEF = 2.0  # the number of terms that the usual effect counts as
_UPDATES, _SETTLED = 4, 0.1  # of the width; and a change in its logarithm that needs no other


def shrunk(model: Model, batch: Batch, loss: Loss, effort: Effort) -> Array:
    """Return the likeliest values under the prior, which the model then holds as its `ridge`."""
    values, usual = model.values, loss.usual_effect
    scales = np.zeros(values.shape[1])
    slopes = model.tape.values_and_slopes(batch.data, values, batch.edges)[1:]
    scales[model.linear] = np.nan_to_num(spreads(slopes[model.linear]), posinf=0)
    drawn = np.count_nonzero(scales)
    width = likeliest_width(np.square(values[0] * scales).sum(), drawn, usual)
    for _ in range(_UPDATES):
        model.ridge = Ridge(np.square(scales / width), width_cost(width / usual))
        values, _, grams = solve(model, [batch], loss, values, effort)
        # Each effect's variance, as a share of its prior's, is what the rows leave undetermined.
        curvature = grams[0, 1:, 1:]
        lengths = np.sqrt(curvature.diagonal()) + 1e-150
        variances = np.linalg.pinv(curvature / lengths / lengths[:, None], hermitian=True)
        left = variances.diagonal() / lengths**2 @ model.ridge.precisions
        squares = np.square(values[0] * scales).sum()
        before, width = width, likeliest_width(squares, max(drawn - left, 0.0), usual)
        if not abs(math.log(width / before)) > _SETTLED:
            break
    return values


def with_free_effects(formula: Formula) -> Formula:
    """Return log-odds in which no snapped number sets the size of an effect, as `pi*x` does.

    One that shapes a boundary stays: a cut point, or the 2 in `c*(x*y - 2)` with a fitted `c`.
    """
    tree, nodes = Tree.of(formula), formula.nodes

    def is_effect(place: int) -> bool:
        if (around := tree.around(place)) in ("mul", "div"):
            other = tree.sibling(place)
            if any(map(is_fitted, nodes[tree.starts[other] : other + 1])):
                return False
        is_arithmetic = around in ("add", "sub", "neg", "mul", "div")
        return not around or (is_arithmetic and is_effect(tree.parents[place]))

    return formula.like(
        Parameter(node) if isinstance(node, Parameter) and node.snapped and is_effect(k) else node
        for k, node in enumerate(nodes)
    )


def likeliest_width(squares: Any, determined: Any, usual: Any) -> Any:
    """Return a prior's width, from its effects' sum of squares and how many the rows settle."""
    return np.sqrt((squares + _BELIEF * usual**2) / (determined + _BELIEF))


def width_cost(ratios: Array | float) -> float:
    """Return the nats of priors whose widths are so many times the usual."""
    return _BELIEF * float(np.sum(np.log(ratios) + (ratios**-2.0 - 1) / 2))


def standardised(shapes: Array) -> Array:
    """Return each row less its mean, and divided by its spread."""
    return (shapes - shapes.mean(axis=1, keepdims=True)) / spreads(shapes)[:, None]


def spreads(shapes: Array) -> Array:
    """Return each row's standard deviation or, if it has two values, half their distance.

    So a rule or a category may have no larger a coefficient for being rare.
    """
    return np.where(two_valued(shapes.T), np.ptp(shapes, axis=1) / 2, shapes.std(axis=1))
