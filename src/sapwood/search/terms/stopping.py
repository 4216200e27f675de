"""When the search has no more to gain. Efforts are one island's: four do 2e9 each in a second."""

from __future__ import annotations

import math

from sapwood.fitting.prices import roughness

_AS_GOOD_AS_EXACT = 1e-21

# After its last progress, a run goes on for a multiple of the effort that this took, and some more.
_AFTER_EXACT, _LEAST_AFTER_EXACT = 0.3, 2e6
_AFTER_PROGRESS, _LEAST_AFTER_PROGRESS = 2.0, 2.5e9
# A costlier formula is likelier to be beaten yet, so the wait grows e-fold with each so many nats.
_DOUBT_NATS = 10.0
_MOST_DOUBT = 7.0  # in logs
_FULL_PATIENCE_COST, _LEAST_PATIENCE = 40.0, 0.1  # nats, and a share of the usual wait
_FULL_PATIENCE_ROWS = 64  # Fewer rows can support only the short formulas, which are found early.
MOST_EFFORT = 1.3e10
# On few noisy rows, late progress is mostly a closer fit to the noise. So fewer get less effort.
_FULL_EFFORT_ROWS, _NOISY = 300, 1e-7


def is_solved(loss: float, cost: float, effort: float, progress_at: float) -> bool:
    """Whether the fit is exact, and nothing shorter has turned up for a while."""
    doubt = math.exp(min(cost / _DOUBT_NATS, _MOST_DOUBT))
    wait = _AFTER_EXACT * progress_at + _LEAST_AFTER_EXACT * doubt
    return bool(loss < _AS_GOOD_AS_EXACT and effort - progress_at > wait)


def patience(cost: float, unexplained: float) -> float:
    """The share of the usual wait that is due. A short law that leaves little is seldom beaten."""
    doubt = math.exp(min(cost - _FULL_PATIENCE_COST, 0) / _DOUBT_NATS)
    return max(doubt, roughness(unexplained), _LEAST_PATIENCE)


def is_stalled(
    rows: int, loss: float, share: float, effort: float, progress_at: float, patience: float = 1.0
) -> bool:
    """Whether a run that was given no budget has gone on long enough, at a share of the usual."""
    least = min(share, patience) * _LEAST_AFTER_PROGRESS
    least *= math.sqrt(min(rows / _FULL_PATIENCE_ROWS, 1))
    most = share * MOST_EFFORT * (min(rows / _FULL_EFFORT_ROWS, 1) if loss > _NOISY else 1)
    waited = effort - progress_at > _AFTER_PROGRESS * progress_at + least
    return bool(waited or effort > max(most, least))
