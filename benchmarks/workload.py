"""A table for timing. It is noisy, so that no search ends early on an exact formula."""

import numpy as np
from numpy.typing import NDArray


def friedman(
    rows: int, columns: int, seed: int = 0
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Friedman's first problem (1991). Columns after the fifth are idle."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(rows, columns))
    a, b, c, d, e = X.T[:5]
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, signal + rng.normal(size=rows)
