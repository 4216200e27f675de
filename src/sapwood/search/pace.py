"""How long a round is. Short rounds report a result sooner, and long ones suit a cluster.

What Dask adds to a round is about as much as an island's usual step. The length cannot depend
on where a run takes place, or the result would. So it grows with the run: from the start if
there are more islands than usual, and otherwise once the default budget is spent.
"""

USUAL_ISLANDS = 4
_SHARE = 0.1  # of the run so far. No discovery waits longer than that to be shared.
MOST_TIMES_USUAL = 32  # A step then takes up to half a second, so Ctrl-C still acts soon.


def round_length(usual: float, done: float, default: float, islands: int) -> float:
    """Return an island's work in the next round, from its work so far and in a default run."""
    counted = done if islands > USUAL_ISLANDS else done - default
    return max(usual, min(_SHARE * counted, MOST_TIMES_USUAL * usual))
