"""One move of a climb: pick a site, screen candidates there, fit the best, keep an improvement."""

import math

from sapwood.kernels.forms.nodes import Record, copy_subtree, remove
from sapwood.kernels.jit import helper
from sapwood.kernels.random import below
from sapwood.models.terms import grammar
from sapwood.models.terms.model import decide
from sapwood.models.terms.sampling import sample
from sapwood.search.terms.archive import offer
from sapwood.search.terms.cost import subtree_cost, written_size
from sapwood.search.terms.finalists import find_finalists
from sapwood.search.terms.installing import install
from sapwood.search.terms.lessons import commend, commend_form
from sapwood.search.terms.refining import misfit, refine
from sapwood.search.terms.sites import aim, open_site

_PROGRESS = 0.5  # nats that a move must save to count as a success
_RIVAL = 8.0  # nats behind the climb, within which a form is still tried for the archive
_SETBACK = 8.0  # nats of misfit that a replacement may lose, in the hope of being shorter
_WILD_START, _CAUTION = 30.0, 0.05  # a start this many times worse is made again, this boldly


@helper(allocates=False, inline=False)
def judge(island: Record, hopeless: float) -> bool:
    """Refine `trial`, offer it to the archive, and climb to it if it is better."""
    form, climb, report = island.trial, island.report.climb, island.report
    loss = refine(form, island, hopeless)
    if loss == math.inf or written_size(form) > island.rules.max_size + 4:
        return False
    score = misfit(loss, climb.scope.evidence) + subtree_cost(form, 0, island.rules)
    is_new = abs(score - climb.score) > 1e-2
    if (
        climb.link == grammar.ITSELF
        and is_new
        and score < climb.score + _RIVAL
        and offer(form, island)
    ):
        commend(climb.origin, climb.uncredited, report)
        climb.uncredited = 0
        commend_form(form, report, island.dice)
    progress = score < climb.score - _PROGRESS
    if score < climb.score:
        copy_subtree(climb.form, 0, form, 0)
        climb.loss, climb.score = loss, score
    return progress


@helper(allocates=False)
def _try_finalists(island: Record, batch: int) -> bool:
    climb, site = island.report.climb, island.site
    seed = below(island.dice.random, 1 << 52)
    aim(island)
    find_finalists(island, seed, batch)
    replaces = site.move in (grammar.SWAP_TERM, grammar.SWAP_FACTOR)
    hopeless = misfit(climb.loss, climb.scope.evidence) + (_SETBACK if replaces else -1.0)
    start, progress = climb.loss, False
    for finalist in island.finalists:
        if finalist.merit == -math.inf:
            continue
        loss = install(finalist, island, 1.0)
        if not replaces and not loss < _WILD_START * start:
            loss = install(finalist, island, _CAUTION)
        if loss < math.inf and judge(island, hopeless):
            sample(island.candidate, island.request, island.drawing, seed, finalist.index)
            commend(island.drawing.trace, island.drawing.traced, island.report)
            progress = True
    return progress


@helper(allocates=False, inline=False)
def make_move(island: Record) -> bool:
    """Try one move from the climb's form. Returns whether it made progress."""
    climb, site, dice, model = island.report.climb, island.site, island.dice, island.request.model
    dice.traced = 0
    site.move = decide(model, dice, grammar.MOVE, climb.link, climb.last_move)
    site.reach = decide(model, dice, grammar.REACH, climb.link, site.move)
    if site.move == grammar.REFIT:
        site.reach = grammar.GLOBAL
    if not open_site(island):
        return False
    if site.move in (grammar.DROP, grammar.REFIT):
        copy_subtree(island.trial, 0, island.base, 0)
        if site.move == grammar.DROP:
            remove(island.trial, site.node)
        progress = judge(island, math.inf)
    else:
        progress = _try_finalists(
            island, grammar.BATCHES[decide(model, dice, grammar.BATCH, site.reach, site.move)]
        )
    if progress:
        commend(dice.trace, dice.traced, island.report)
        climb.last_move = site.move
    return progress
