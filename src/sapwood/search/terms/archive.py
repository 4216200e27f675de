"""The archive: for each lens and size, the form that describes all the rows most briefly."""

import math

from sapwood.fitting.prices import MOST_CHI_SQUARE
from sapwood.kernels.forms.least_squares import fit, measure, take_step
from sapwood.kernels.forms.nodes import Form, Record, copy_subtree, count_free
from sapwood.kernels.forms.workspace import PLAIN
from sapwood.kernels.jit import helper
from sapwood.search.terms.constrained.conforming import conform
from sapwood.search.terms.constrained.steering import breach
from sapwood.search.terms.pricing.cost import FORBIDDEN, subtree_cost
from sapwood.search.terms.pricing.digits import digits
from sapwood.search.terms.pricing.hazards import hazard, leverage
from sapwood.search.terms.pricing.patterns import count_near_ones, is_near_one
from sapwood.search.terms.pricing.sizes import SHRINKAGE, written_size
from sapwood.search.terms.rewriting.brackets import normalise
from sapwood.search.terms.rewriting.pruning import apply_fixes, prune_once
from sapwood.search.terms.rewriting.refining import misfit
from sapwood.search.terms.rewriting.snapping import snap_once
from sapwood.search.terms.rewriting.tying import tie

_ITERATIONS = 8
_TOLERATED = MOST_CHI_SQUARE / 2  # nats of fit that fixing a number may lose
_SNAP_SAVING = 3.0  # nats that each coefficient might yet save
_SAME, _ADVANCE = 1e-3, 1.0  # nats by which a form must win to replace an entry, or to be news
# An entry that trails a smaller one is still worth keeping, within these nats and this share of
# its cost: it may be built on, and the final choice weighs costs differently.
_NEAR_MISS, _NEAR_MISS_SHARE = 12.0, 0.2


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
            # A term may have been making up for a number that is now exact.
            copy_subtree(other, 0, form, 0)
            if prune_once(other, work, rules, measure(other, work), 1)[0]:
                apply_fixes(other, work)
                loss = _keep_if_as_good(other, form, loss, island)
    if tie(other, form):
        loss = _keep_if_as_good(other, form, loss, island)
    return loss


@helper(allocates=False)
def _without_near_ones(form: Form, work: Record) -> float:
    """Make a shorter form, for a lower place on the front, of one with coefficients near 1."""
    for node in form[: form[0].span]:
        if is_near_one(node):
            node.value, node.free = math.copysign(1.0, node.value), False
    return fit(form, work, _ITERATIONS, math.inf)


@helper(allocates=False, inline=False)
def _file(form: Form, loss: float, lens: int, island: Record) -> bool:
    """Keep a polished form if it is the best of its size. Returns whether it beat all smaller."""
    rules, work = island.rules, island.work
    loss = conform(form, loss, island, True)
    size, cost = (
        written_size(form, rules),
        subtree_cost(form, 0, rules) + breach(form, island, True),
    )
    if size > rules.max_size or cost >= FORBIDDEN:
        return False
    entry, nats = island.archive[lens, size], misfit(loss, work.scope.evidence)
    cost -= rules.usual_digits * count_free(form)
    if nats + cost < entry.score - _SAME:
        cost += digits(form, work)
        cost += leverage(work)
    if nats + cost < entry.score - _SAME:
        cost += hazard(form, loss if lens == PLAIN else 0.0, island)
    if not nats + cost < entry.score - _SAME:
        return False
    advanced = nats + cost < _best_up_to(island, lens, size) - _ADVANCE
    copy_subtree(entry.form, 0, form, 0)
    entry.loss, entry.cost, entry.score = loss, cost, nats + cost
    return advanced


@helper(allocates=False, inline=False)
def offer(form: Form, island: Record) -> bool:
    """Try a form for the archive. Returns whether it beat everything as small as itself."""
    work, rules = island.work, island.rules
    size, cost = written_size(form, rules), subtree_cost(form, 0, rules)
    if size > rules.max_size + SHRINKAGE or (cost >= FORBIDDEN and rules.products):
        return False
    advanced = False
    for lens in range(island.lenses):
        work.scope = scope = island.whole[lens]
        # Constants that were fitted to a part of the rows lose about this much on all of them.
        slack = count_free(form) * (_SNAP_SAVING + scope.evidence / island.report.climb.scope.rows)
        hope = misfit(measure(form, work), scope.evidence) + (1 - _NEAR_MISS_SHARE) * cost - slack
        if hope < _best_up_to(island, lens, min(size, rules.max_size)) + _NEAR_MISS:
            copy_subtree(island.offered, 0, form, 0)
            advanced |= _file(island.offered, _polish(island.offered, island), lens, island)
            if island.snap and count_near_ones(island.offered):
                loss = _without_near_ones(island.offered, work)
                advanced |= _file(island.offered, loss, lens, island)
    work.scope = island.report.climb.scope
    return advanced
