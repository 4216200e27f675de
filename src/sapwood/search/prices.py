"""What the parts of any formula cost to describe, in nats."""

import math

_FITTED_COST = 2.5  # for a fitted number's sign and magnitude, before its digits
_COLUMN_COST = 0.7  # for saying that a factor is a column, before saying which
ROUGH = 0.25  # of the variance. A table that leaves this much unexplained hides no law.
MOST_CHI_SQUARE = 6.0  # Making a fitted number simple may cost this: a test at the 1.4% level.
MOST_EVIDENCE = 4096  # rows that a search weighs. More would justify ever longer formulas.
ARITHMETIC = frozenset({"add", "sub", "mul", "div", "neg", "square", "sqrt"})
"""What sums, products and exponents can write."""


def roughness(unexplained: float) -> float:
    """From 0, for data that may follow a law, to 1 for data that a formula can only predict."""
    return min(unexplained / ROUGH, 1.0)


def usual_digits(rows: float) -> float:
    """What a fitted number's digits usually cost: more rows pin down more of them."""
    return 0.5 * math.log(rows)


def fitted_cost(rows: float) -> float:
    """What a fitted number usually costs."""
    return _FITTED_COST + usual_digits(rows)


def column_cost(width: int) -> float:
    """What naming a column costs."""
    return _COLUMN_COST + math.log(width)
