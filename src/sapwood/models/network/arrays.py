"""The flat arrays in which compiled code holds a network.

Data is a float64 table with a row for each variable and a column for each instance. A discrete
variable holds 0, 1, 2, ..., and NaN says that a variable does not exist in that instance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONTINUOUS = 0
"""The number of levels that marks a continuous variable."""
NONE = -1
"""In place of a variable: no condition."""

CONDITION = [("subject", np.int64), ("low", np.float64), ("high", np.float64)]
"""The fields of the condition `low <= subject <= high`, which an absent variable never meets."""

VARIABLE = np.dtype([("levels", np.int64), ("first_parent", np.int64), *CONDITION])
"""A variable exists where its condition holds, or always if the subject is NONE.

Its tree may test the variables from `first_parent` up to itself, so no cycle can arise.
"""

NODE = np.dtype(
    [*CONDITION, ("yes", np.int64), ("start", np.int64), ("stop", np.int64), ("width", np.float64)]
)
"""A split leads to the node `yes` where its condition holds, and to the next node elsewhere.

A leaf has the subject NONE. It draws one of `outcomes[start:stop]`, and adds normal noise of
deviation `width`: raw frequencies for a discrete variable, a kernel mixture for a continuous one.
"""


class Network(NamedTuple):
    """One decision tree for each variable."""

    variables: NDArray[np.void]
    roots: NDArray[np.int64]
    """Variable v has the nodes `roots[v]:roots[v + 1]`, and children come after their parent."""
    nodes: NDArray[np.void]
    outcomes: NDArray[np.float64]
