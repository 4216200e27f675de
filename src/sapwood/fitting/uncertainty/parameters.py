"""Which of a formula's constants were fitted, and which the data had a say in.

A snapped constant was not fitted, but the data chose it, and noise often makes a simple number of
one that is not. Errors that took it for certain would be far too small. So it is a parameter like
the fitted ones, unless others undo it. A typed number and an exponent are exact.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.sample import Array
from sapwood.fitting.uncertainty.slopes import constants_of
from sapwood.language.constants import free_constants, held_by
from sapwood.language.formula import Formula

# Other constants undo one if they can match its effect but for this share.
_UNDONE = 1e-7
_LEAST_FREEDOM = 2  # that snapped constants leave for measuring the noise


def parameters_of(formula: Formula, slopes: Array) -> tuple[NDArray[np.bool_], Array]:
    """Return which constants were fitted, and a matrix of constants by parameters.

    The matrix says how far a parameter moves each constant.
    """
    constants = np.array(constants_of(formula))
    counts = [len(held_by(node)) for node in formula.nodes]
    firsts, columns = np.cumsum([0, *counts]), []
    for places in free_constants(formula):
        signs = [-1.0 if getattr(formula.nodes[k], "negated", False) else 1.0 for k in places]
        for group in range(counts[places[0]]):
            columns.append(np.zeros(len(constants)))
            columns[-1][firsts[list(places)] + group] = signs
    ties = np.reshape(columns, (len(columns), len(constants))).T
    fitted = np.count_nonzero(ties, axis=1) > 0
    snapped = [firsts[k] for k, node in enumerate(formula.nodes) if getattr(node, "snapped", False)]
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
