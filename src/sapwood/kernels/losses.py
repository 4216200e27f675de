"""What each built-in loss charges one row, with its gradient and curvature in the fitted value.

A charge is a negative log-likelihood, in nats. The squared loss is not here: least squares is what
the searches do when they are given no other.
"""

from typing import Any

from sapwood.kernels.exponential import exp, log
from sapwood.kernels.floats import where
from sapwood.kernels.jit import inlined

# On a row that is confidently wrong the true curvature vanishes, and Newton's step has no bound.
# So a row counts as curved by at least this share of its squared gradient.
_LEAST_CURVATURE = 0.1


@inlined
def logistic(log_odds: Any, y: Any) -> Any:
    return where(log_odds > 0, log_odds, 0.0) - y * log_odds + log(1 + exp(-abs(log_odds)))


@inlined
def logistic_gradient(log_odds: Any, y: Any) -> Any:
    return 1 / (1 + exp(-log_odds)) - y


@inlined
def logistic_curvature(log_odds: Any, y: Any) -> Any:
    chance = 1 / (1 + exp(-log_odds))
    true, least = chance * (1 - chance), _LEAST_CURVATURE * (chance - y) * (chance - y)
    return where(true < least, least, true)


LOSSES = {"logistic": (logistic, logistic_gradient, logistic_curvature)}
