"""An island's round: climbs, one after another, until its effort is spent."""

import math
from typing import Any

from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT, measure
from sapwood.kernels.forms.nodes import Record
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.random import mix, uniform
from sapwood.models.terms.grammar import ITSELF, REFIT
from sapwood.search.terms.archive import recall
from sapwood.search.terms.climbing.lessons import commend_form
from sapwood.search.terms.climbing.moves import judge, make_move
from sapwood.search.terms.climbing.scopes import undo_link
from sapwood.search.terms.climbing.starts import begin, begin_from_sweep, next_number, wants_a_sweep
from sapwood.search.terms.pricing.cost import subtree_cost
from sapwood.search.terms.rewriting.refining import misfit
from sapwood.search.terms.rewriting.relaxing import loosen

_PATIENCE, _MOST_MOVES = 10, 80  # A climb ends after so many failures in a row, or so many moves.
_NEARLY_BEST = 3.0  # nats behind the archive, within which a climb's last form is learned from
_STRICT = 0.6  # the share of climbs that keep to a user's constraints at every move
_MOVE_EFFORT = 20_000  # of a move's bookkeeping, which no loop over rows counts
_OVERTIME = 1.1  # of the round, until which a sweep may run


@helper(allocates=False)
def _conclude(island: Record) -> None:
    """Learn from a climb's last form, unless the archive has a much better one at its evidence."""
    climb, best, rival = island.report.climb, math.inf, island.trial
    evidence = climb.scope.evidence
    if recall(rival, island, min(climb.scope.lens, island.lenses - 1), evidence, climb.allowance):
        best = misfit(measure(rival, island.work), evidence) + subtree_cost(rival, 0, island.rules)
    if climb.score < best + _NEARLY_BEST:
        commend_form(climb.form, island.report, island.dice)


@helper(allocates=False)
def _next_climb(island: Record) -> None:
    """A climb on a function of y goes on with y itself. After any other, a new one begins."""
    climb, ready = island.report.climb, False
    if climb.score < math.inf and climb.link == ITSELF:
        _conclude(island)
    elif climb.score < math.inf:
        ready = undo_link(island)
    if not ready and wants_a_sweep(island):
        ready = begin_from_sweep(island)
    elif not ready:
        begin(island)
        ready = True
    climb.score, climb.patience, climb.moves, climb.last_move = math.inf, 0, 0, REFIT
    climb.number = next_number(climb.number)
    climb.strict = island.demands.stated and uniform(island.dice.random) < _STRICT
    if ready:
        loosen(island.trial, 0, island)
        climb.patience = _PATIENCE if judge(island) and not climb.brief else 0


@kernel(allocates=False)
def run_round(islands: NDArray[Any], seed: int, effort: int) -> None:
    """Advance `islands[0]` by some effort."""
    island = islands[0]
    climb, work = island.report.climb, island.work
    island.dice.random[0], work.effort, work.scope = mix(seed, 0), 0, climb.scope
    island.deadline = _OVERTIME * effort
    while work.effort < effort:
        before = work.effort
        work.effort += _MOVE_EFFORT
        exact = climb.loss < EXACT and climb.link != ITSELF
        if climb.patience > 0 and climb.moves < _MOST_MOVES and not exact:
            climb.patience = _PATIENCE if make_move(island) else climb.patience - 1
            climb.moves += 1
        else:
            _next_climb(island)
        climb.credit += (island.tactics.sweeping - climb.brief) * (work.effort - before)
