"""How long the next round is and how it divides its effort, judged from the run so far."""

from __future__ import annotations

import math
from typing import NamedTuple

from sapwood.search.pace import USUAL_ISLANDS, round_length
from sapwood.search.terms.stopping import MOST_EFFORT

# An island's effort in a round. Early rounds are short, so that an easy law is reported at once and
# the model is updated often. They grow to about 15 ms. After a second they grow on to about 50 ms,
# as a share of the run so far, since all threads wait for each merge.
_FIRST_EFFORT, _USUAL_EFFORT, _GROWTH = 6e6, 8e7, 1.3
WAITING_EFFORT = 1e7  # once the climbs have stalled, while shapes are still grown
_GROWING_ROUNDS = 50  # more than it takes, and few enough that the power is finite
_LONG_EFFORT, _SHARE_OF_RUN = 2.5e8, 0.06
_MOST_ISLANDS = 16

# Attempts at a relation begin once the easy laws have fallen, and take about half the time. Most
# that can succeed do so early, so later ones are rarer.
_FIRST_RELATION, _EFFORT_PER_RELATION = 1.5e8, 2e7
_EARLY_RELATIONS, _LATER_SHARE = 200, 0.1

# The best loss, as a share of a constant's, under which the data is taken to be
_PRECISE = 1e-5  # free of noise,
_PROMISING = 1e-3  # nearly so,
_CLEAN = 0.01  # a law with a little noise,
_LAWFUL = 0.1  # or perhaps one with much.
_FIRST_ROUNDS = 5  # in which too little is known to doubt that

# Each pair is for a run that is stuck, and for one that has made progress of late.
# On precise data, building on the best form always lowers the loss, but only by lengthening it.
_EXPLOIT_PRECISE, _EXPLOIT_CLEAN, _EXPLOIT_NOISY = (0.02, 0.02), (0.1, 0.3), (0.25, 0.5)
# Sweeps find short laws. While a noisy table still yields to climbs, those get the effort.
_SWEEPING_CLEAN, _SWEEPING_LAWFUL, _SWEEPING_ROUGH = (0.4, 0.4), (0.3, 0.03), (0.05, 0.03)
_CAUTION = 0.7
_FEWEST_EFFECTIVE_ROWS = 4.0
# A climb gets enough effective rows for the best form to save it so many nats.
_AT_STAKE_CLEAN, _AT_STAKE_NOISY = 40.0, 100.0
_OVERCOUNTING = 1.6  # On noisy data a term may pay only along with the next one.
_EXTREME_SHARES = (1e-30, 0.9)


class Plan(NamedTuple):
    """The fields of an island's `Schedule` record, as a run keeps them between rounds."""

    exploit: float
    sweeping: float
    caution: float
    fewest_effective_rows: float
    overcounting: float


def round_effort(rounds: int, effort: float, islands: int) -> float:
    """An island's effort in the next round, from its rounds and its effort so far."""
    usual = min(_FIRST_EFFORT * _GROWTH ** min(rounds, _GROWING_ROUNDS), _USUAL_EFFORT)
    paced = round_length(usual, effort, MOST_EFFORT, islands)
    return max(paced, min(_SHARE_OF_RUN * effort, _LONG_EFFORT))


def relation_attempts(effort: float) -> int:
    """How many attempts at a relation are due by some effort."""
    due = max(effort - _FIRST_RELATION, 0) / _EFFORT_PER_RELATION
    return int(min(due, _EARLY_RELATIONS + _LATER_SHARE * (due - _EARLY_RELATIONS)))


def island_count(effort: float) -> int:
    """Among how many islands the default divides a round that would take each of four this effort.

    A longer round is no more work for being divided further, and can keep more cores busy.
    """
    grown = min(max((effort - _USUAL_EFFORT) / (_LONG_EFFORT - _USUAL_EFFORT), 0), 1)
    return USUAL_ISLANDS + int(grown * (_MOST_ISLANDS - USUAL_ISLANDS))


def choose_schedule(unexplained: float, rounds: int, working: bool, is_likelihood: bool) -> Plan:
    """Takes the best loss as a share of a constant's, and whether it has fallen of late."""
    early, precise = rounds < _FIRST_ROUNDS, unexplained < _PRECISE
    nats_a_row = -0.5 * math.log(min(max(unexplained, _EXTREME_SHARES[0]), _EXTREME_SHARES[1]))
    # Labels always leave much unexplained, and a classifier is too short to gain by building on.
    if early or is_likelihood or unexplained < _CLEAN:
        exploit = _EXPLOIT_PRECISE if precise else _EXPLOIT_CLEAN
        sweeping, at_stake = _SWEEPING_CLEAN, 0.0 if early else _AT_STAKE_CLEAN
    else:
        exploit, at_stake = _EXPLOIT_NOISY, _AT_STAKE_NOISY
        sweeping = _SWEEPING_LAWFUL if unexplained < _LAWFUL else _SWEEPING_ROUGH
    return Plan(
        exploit=exploit[working],
        sweeping=0.0 if is_likelihood else sweeping[working],
        caution=0.0 if precise else _CAUTION,
        fewest_effective_rows=max(_FEWEST_EFFECTIVE_ROWS, at_stake / nats_a_row),
        overcounting=1.0 if early or unexplained < _PROMISING else _OVERCOUNTING,
    )
