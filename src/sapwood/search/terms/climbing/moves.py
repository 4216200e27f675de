"""One move of a climb: pick a site, screen candidates there, fit the best, keep an improvement."""

import math

from sapwood.kernels.forms.least_squares import EXACT, fit
from sapwood.kernels.forms.nodes import Record, copy_subtree, count_free, remove
from sapwood.kernels.jit import helper
from sapwood.kernels.random import below, uniform
from sapwood.models.terms import grammar
from sapwood.models.terms.model import decide
from sapwood.models.terms.sampling import sample
from sapwood.search.terms.archive import offer
from sapwood.search.terms.climbing.finalists import NATS_PER_NODE, find_finalists, size_up
from sapwood.search.terms.climbing.installing import install
from sapwood.search.terms.climbing.lessons import commend, commend_form
from sapwood.search.terms.climbing.scopes import is_cautious
from sapwood.search.terms.climbing.sites import aim, as_power, open_site
from sapwood.search.terms.constrained.conforming import conform
from sapwood.search.terms.constrained.steering import breach, is_strict
from sapwood.search.terms.island import FINALISTS
from sapwood.search.terms.pricing.cost import subtree_cost
from sapwood.search.terms.pricing.patterns import count_near_ones
from sapwood.search.terms.pricing.sizes import SHRINKAGE, written_size
from sapwood.search.terms.rewriting.limits import take_limit
from sapwood.search.terms.rewriting.refining import misfit, refine
from sapwood.search.terms.rewriting.relaxing import loosen
from sapwood.search.terms.sweeps.records import ROWS
from sapwood.search.terms.sweeps.uses import sweep_for_candidate

_ITERATIONS = 16
_FEW_FINALISTS = 2  # where a form has no allowance, and so may be slow to fit
_SWEEP = 0.7  # of the tactics' share: the chance that a sweep stands in for a batch
_LIKELY_SNAP = 0.7  # the share of its cost that a coefficient near 1 is expected to lose
_SAME = 0.01  # nats within which two forms are taken for one
_PROGRESS = 0.5  # nats that a move must save to count as a success
_RIVAL = 8.0  # nats behind the climb, within which a form is still tried for the archive
_SETBACK = 8.0  # nats of misfit that a replacement may lose, in the hope of being shorter
_WILD_START, _CAUTION = 30.0, 0.05  # a start this many times worse is made again, this boldly


@helper(allocates=False, inline=False)
def judge(island: Record) -> bool:
    """Refine `trial`, offer it to the archive, and climb to it if it is better."""
    form, climb, report = island.trial, island.report.climb, island.report
    report.evaluations += 1
    loss = refine(form, island)
    cost, evidence = subtree_cost(form, 0, island.rules), climb.scope.evidence
    if loss < math.inf and take_limit(island.leader, form, island.work.table):
        loosen(island.leader, 0, island)
        other_loss = refine(island.leader, island)
        other_cost = subtree_cost(island.leader, 0, island.rules)
        if misfit(other_loss, evidence) + other_cost < misfit(loss, evidence) + cost:
            loss, cost = other_loss, other_cost
            copy_subtree(form, 0, island.leader, 0)
    if is_strict(island):
        loss = conform(form, loss, island, True)
        cost = subtree_cost(form, 0, island.rules)
    if loss == math.inf or written_size(form, island.rules) > island.rules.max_size + SHRINKAGE:
        return False
    unspent = 1 - count_free(form) / climb.scope.rows  # Each constant could fit a row by itself.
    score = misfit(loss, evidence * unspent) + cost
    score -= _LIKELY_SNAP * island.rules.fitted_cost * count_near_ones(form)
    score += breach(form, island, True) if is_strict(island) else 0.0
    is_rival = abs(score - climb.score) > _SAME and score < climb.score + _RIVAL
    if climb.link == grammar.ITSELF and is_rival and offer(form, island):
        commend(climb.origin, climb.uncredited, report)
        climb.uncredited = 0
        commend_form(form, report, island.dice)
    too_dear = cost > climb.allowance and climb.score < math.inf and loss > EXACT
    if too_dear and cost > subtree_cost(climb.form, 0, island.rules):
        return False
    progress = score < climb.score - _PROGRESS
    if score < climb.score:
        copy_subtree(climb.form, 0, form, 0)
        climb.loss, climb.score = loss, score
    return progress


@helper(allocates=False, inline=False)
def _race(island: Record) -> int:
    """Fit the finalists. Leaves the best in `trial` and returns its index in the batch, or -1."""
    climb, evidence = island.report.climb, island.work.scope.evidence
    replaces = island.site.move in (grammar.SWAP_TERM, grammar.SWAP_FACTOR)
    best, winner = misfit(climb.loss, evidence), -1
    best += breach(climb.form, island, False) if is_strict(island) else 0.0
    if replaces:
        best += _SETBACK + NATS_PER_NODE * island.request.source[0].span
    for finalist in island.finalists:
        if finalist.merit == -math.inf:
            break
        loss = install(finalist, island, 1.0)
        if not replaces and not loss < _WILD_START * climb.loss:
            loss = install(finalist, island, _CAUTION)
        if loss == math.inf:
            continue
        island.report.evaluations += 1
        handicap = NATS_PER_NODE * finalist.form[0].span * (1.0 if replaces else 0.5)
        loss = fit(
            island.trial, island.work, _ITERATIONS, math.exp(2 * (best - handicap) / evidence)
        )
        if is_strict(island) and misfit(loss, evidence) + handicap < best:
            loss = conform(island.trial, loss, island, False)
            handicap += breach(island.trial, island, False)
        if misfit(loss, evidence) + handicap < best:
            best, winner = misfit(loss, evidence) + handicap, finalist.index
            copy_subtree(island.leader, 0, island.trial, 0)
    if winner >= 0:
        copy_subtree(island.trial, 0, island.leader, 0)
    return winner


@helper(allocates=False)
def _try_candidates(island: Record, batch: int) -> bool:
    seed = below(island.dice.random, 1 << 52)
    aim(island)
    wanted = FINALISTS if island.report.climb.allowance < math.inf else _FEW_FINALISTS
    find_finalists(island, seed, batch, wanted)
    winner = _race(island)
    if winner < 0 or not judge(island):
        return False
    sample(island.candidate, island.request, island.drawing, seed, winner)
    commend(island.drawing.trace, island.drawing.traced, island.report)
    return True


@helper(allocates=False)
def _try_a_sweep(island: Record) -> bool:
    work, finalist, rows = island.work, island.finalists[0], island.work.scope.rows
    work.scope.rows = min(rows, ROWS)
    aim(island)
    found = sweep_for_candidate(finalist.form, island, as_power(island.site.move))
    if found:
        size_up(finalist, island)
    work.scope.rows = rows
    finalist.index, finalist.merit, island.finalists[1].merit = 0, 0.0, -math.inf
    return found and _race(island) >= 0 and judge(island)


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
        progress = judge(island)
    elif uniform(dice.random) < _SWEEP * island.tactics.sweeping and not is_cautious(island):
        progress = _try_a_sweep(island)
    else:
        progress = _try_candidates(
            island, grammar.BATCHES[decide(model, dice, grammar.BATCH, site.reach, site.move)]
        )
    if progress:
        commend(dice.trace, dice.traced, island.report)
        climb.last_move = site.move
    return progress
