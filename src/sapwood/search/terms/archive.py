"""The archive: for each lens and size, the form that describes all the rows most briefly."""

import math

from sapwood.kernels.forms.least_squares import fit, measure, take_step
from sapwood.kernels.forms.nodes import Form, Record, copy_subtree, count_free
from sapwood.kernels.forms.workspace import PLAIN
from sapwood.kernels.jit import helper
from sapwood.search.terms.cost import FORBIDDEN, subtree_cost, written_size
from sapwood.search.terms.digits import digits
from sapwood.search.terms.gauge import normalise
from sapwood.search.terms.hazards import hazard
from sapwood.search.terms.refining import misfit
from sapwood.search.terms.snapping import snap_once
from sapwood.search.terms.tying import tie

_ITERATIONS = 8
_TOLERATED = 3.0  # nats of fit that fixing a number may lose: a chi-square of 6
_SNAP_SAVING = 3.0  # nats that each coefficient might yet save
_NEAR_MISS = 12.0  # nats by which an entry may trail a smaller one, and still be worth keeping


@helper(allocates=False)
def _best_up_to(island: Record, lens: int, size: int) -> float:
    best = math.inf
    for smaller in range(size + 1):
        best = min(best, island.archive[lens, smaller].score)
    return best


@helper(allocates=False, inline=False)
def recall(out: Form, island: Record, lens: int, evidence: float, allowance: float) -> bool:
    """Copy out the best form at some evidence, within an allowance if any is. False if empty."""
    best = math.inf
    for size in range(island.rules.max_size + 1):
        entry = island.archive[lens, size]
        score = misfit(entry.loss, evidence) + entry.cost
        if score < best and (entry.cost <= allowance or best == math.inf):
            best = score
            copy_subtree(out, 0, entry.form, 0)
    return best < math.inf


@helper(allocates=False, inline=False)
def _keep_if_as_good(other: Form, form: Form, loss: float, island: Record) -> float:
    """Fit a form with fewer free numbers, and adopt it unless the data object. Returns the loss."""
    evidence, fixed = island.work.scope.evidence, count_free(form) - count_free(other)
    other_loss = fit(other, island.work, _ITERATIONS, math.inf)
    if misfit(other_loss, evidence) < misfit(loss, evidence) + _TOLERATED * fixed:
        copy_subtree(form, 0, other, 0)
        return other_loss
    return loss


@helper(allocates=False)
def _polish(form: Form, island: Record) -> float:
    """Fit a form to the scope, snap and tie its coefficients, and return its loss."""
    work, rules, other = island.work, island.rules, island.backup
    fit(form, work, _ITERATIONS, math.inf)
    normalise(form, work, rules)
    loss = measure(form, work)
    if island.snap:
        copy_subtree(other, 0, form, 0)
        if snap_once(other, work, rules, loss):
            take_step(other, work)
            loss = _keep_if_as_good(other, form, loss, island)
    if rules.k[34] > 0 and tie(other, form):
        loss = _keep_if_as_good(other, form, loss, island)
    return loss


@helper(allocates=False, inline=False)
def offer(form: Form, island: Record) -> bool:
    """Try a form for the archive. Returns whether it beat everything as small as itself."""
    work, rules, offered = island.work, island.rules, island.offered
    size, cost = written_size(form), subtree_cost(form, 0, rules)
    if size > rules.max_size + 4 or (cost >= FORBIDDEN and rules.products):
        return False
    free, advanced = count_free(form), False
    for lens in range(island.lenses):
        work.scope = scope = island.whole[lens]
        # Constants that were fitted to a part of the rows lose about this much on all of them.
        slack = free * (_SNAP_SAVING + scope.evidence / island.report.climb.scope.rows)
        hope = misfit(measure(form, work), scope.evidence) + cost - slack
        if not hope < _best_up_to(island, lens, min(size, rules.max_size)) + _NEAR_MISS + rules.k[29] * cost:
            continue
        copy_subtree(offered, 0, form, 0)
        loss = _polish(offered, island)
        slot, price = written_size(offered), subtree_cost(offered, 0, rules)
        if slot > rules.max_size or price >= FORBIDDEN:
            continue
        entry = island.archive[lens, slot]
        price -= rules.usual_digits * count_free(offered)
        if misfit(loss, scope.evidence) + price < entry.score - 1e-3:
            price += digits(offered, work)
        if misfit(loss, scope.evidence) + price < entry.score - 1e-3:
            price += hazard(offered, loss * (lens == PLAIN), island)
            score = misfit(loss, scope.evidence) + price
            if score < entry.score - 1e-3:
                advanced |= score < _best_up_to(island, lens, slot) - 1
                copy_subtree(entry.form, 0, offered, 0)
                entry.loss, entry.cost, entry.score = loss, price, score
    work.scope = island.report.climb.scope
    return advanced
