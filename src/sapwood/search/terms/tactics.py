"""How the next round divides its effort, judged from what the archive holds so far."""

from __future__ import annotations

import math
from typing import NamedTuple

from sapwood.search.terms.vocabulary import K

_PRECISE = 1e-5  # of the constant's loss: a fit this close is probably near an exact law
_PROMISING = 1e-3
_FIRST_ROUNDS = 5  # in which too little is known to call the data noisy


class Tactics(NamedTuple):
    """The fields of an island's `TACTICS` record."""

    exploit: float
    sweeping: float
    denoising: float
    least_evidence: float
    boldness: float


def choose_tactics(unexplained: float, rounds: int, working: bool, sweeps: bool) -> Tactics:
    """Takes the best loss as a share of a constant's, and whether it has fallen of late."""
    precise = unexplained < _PRECISE
    promising = unexplained < _PROMISING or rounds < _FIRST_ROUNDS
    nats_a_row = -0.5 * math.log(min(max(unexplained, 1e-30), 0.9))
    return Tactics(
        # Building on the best form always works on precise data, but only lengthens it.
        exploit=0.02 if precise else K[20] if working else K[21],
        sweeping=sweeps * (K[10] if promising else K[22] if unexplained < 0.1 else K[23]),
        denoising=0.0 if precise else K[24],
        least_evidence=max(K[2], K[25] / nats_a_row) if rounds >= _FIRST_ROUNDS else K[2],
        boldness=1.0 if promising else K[26],
    )
