"""Which of a formula's constants were fitted, and which the data had a say in.

A snapped constant was not fitted, but the data chose it, and noise often makes a simple number of
one that is not. Errors that took it for certain would be far too small. So it is a parameter like
the fitted ones, unless it is an exponent or only sets a scale that others undo.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators.sample import Array
from sapwood.estimators.uncertainty.slopes import constants_of, held_by
from sapwood.language.formula import Formula
from sapwood.language.operators import OPERATORS
from sapwood.language.simple_numbers import is_simple

# Other constants undo one if they can match its effect but for this share.
_UNDONE = 1e-7
_LEAST_FREEDOM = 2  # that snapped constants leave for measuring the noise


def parameters_of(formula: Formula, slopes: Array) -> tuple[NDArray[np.bool_], Array]:
    """Return which constants were fitted, and a matrix of constants by parameters.

    The matrix says how far a parameter moves each constant. Fitted constants of one magnitude are
    one parameter that is written twice.
    """
    constants = np.array(constants_of(formula))
    is_mean = formula.size == 1
    fitted = np.array([is_mean or not is_simple(c) for c in constants.tolist()], dtype=bool)
    magnitudes = np.unique(abs(constants[fitted]))
    ties = (abs(constants)[:, None] == magnitudes) * np.copysign(fitted, constants)[:, None]
    followed = zip(formula.nodes, (*formula.nodes[1:], None), strict=True)
    # In postfix order, an exponent is the node just before its power.
    exponents = [after == OPERATORS["pow"] for node, after in followed for _ in held_by(node)]
    snapped = np.flatnonzero(~fitted & ~np.array(exponents, dtype=bool))
    # Of two that undo each other, a 1 is the one to leave out.
    for place in sorted(snapped, key=lambda place: abs(constants[place]) == 1):
        wider = np.column_stack([ties, np.arange(len(constants)) == place])
        if len(slopes) - wider.shape[1] >= _LEAST_FREEDOM and _last_is_independent(slopes @ wider):
            ties = wider
    return fitted, ties


def _last_is_independent(slopes: Array) -> bool:
    """Whether the last column is more than a combination of the others."""
    lengths = abs(slopes).max(axis=0)
    last = np.asarray(np.linalg.qr(slopes / np.where(lengths > 0, lengths, 1), mode="r"))[:, -1]
    return bool(abs(last[-1]) > _UNDONE * np.linalg.norm(last))
