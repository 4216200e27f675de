"""Screening a batch of candidates at a site, and keeping the best few."""

import math

from sapwood.kernels.forms.nodes import CALL, SUM, Form, Record, after, is_factor, is_whole, negate
from sapwood.kernels.forms.screening import candidate_values, screen
from sapwood.kernels.forms.values import base_of, evaluate
from sapwood.kernels.jit import helper
from sapwood.models.terms.sampling import sample
from sapwood.search.terms.card import ask_card
from sapwood.search.terms.climbing.sites import as_power, level_of
from sapwood.search.terms.island import FINALISTS

NATS_PER_NODE = 2.0  # a rough price for a candidate that is not yet fitted and pruned
_ROUNDING = 1.01  # A gain further above the whole residual is an artefact.
_LEAST_LEFT = 1e-10  # of the residual: a first-order promise of more is not believed
_SAME = 1e-7  # two candidates whose gains are this close, as a share of the residual, are one
_SAMPLING_EFFORT = 2500


@helper(allocates=False)
def merit(gain: float, nodes: int, site: Record, evidence: float) -> float:
    """About how many nats a candidate would save; minus infinity if it offers nothing new."""
    if (
        not _SAME * site.squares < abs(gain - site.incumbent)
        or not 0 < gain < _ROUNDING * site.squares
    ):
        return -math.inf
    left = max(1 - gain / site.squares, _LEAST_LEFT)
    return -0.5 * evidence * math.log(left) - NATS_PER_NODE * nodes


@helper(allocates=False)
def skeleton_of(candidate: Form, site: Record) -> int:
    """A hash that is the same for candidates which fitting would make the same."""
    skeleton = 0
    for node in range(candidate[0].span):
        symbol = candidate[node].symbol if candidate[node].kind == CALL or not site.opened else 0
        skeleton = 1009 * skeleton + candidate[node].kind + 4 * symbol
    return skeleton


@helper(allocates=False, inline=False)
def consider(island: Record, seed: int, index: int) -> None:
    """Draw and screen one candidate. It replaces its twin among the finalists, or the worst."""
    work, site, candidate = island.work, island.site, island.candidate
    sample(candidate, island.request, island.drawing, seed, index)
    candidate[0].value = 1.0
    gain = screen(candidate_values(candidate, work, as_power(site.move)), work)[0]
    worth = merit(gain, candidate[0].span, site, work.scope.evidence)
    work.effort += _SAMPLING_EFFORT
    if worth <= island.site.bar:
        return
    rival, skeleton = island.finalists[0], skeleton_of(candidate, site)
    for finalist in island.finalists:
        if finalist.skeleton == skeleton or abs(finalist.gain - gain) <= _SAME * site.squares:
            rival = finalist
            break
        if finalist.merit < rival.merit:
            rival = finalist
    if worth > rival.merit:
        rival.index, rival.merit, rival.gain, rival.skeleton = index, worth, gain, skeleton
    site.bar = math.inf
    for finalist in island.finalists:
        site.bar = min(site.bar, finalist.merit)


@helper(allocates=False, inline=False)
def size_up(finalist: Record, island: Record) -> None:
    """Note what installing a finalist needs, while the basis is still there."""
    work, form = island.work, finalist.form
    form[0].value = 1.0
    evaluate(form, work)
    for index in range(1, form[0].span):
        # A bracket that is positive may come to have any exponent.
        at_an_end = index == 1 or after(form, index) == form[0].span
        bracket = at_an_end and form[index].kind == SUM and is_factor(form, index)
        if bracket and is_whole(form[index].value) and base_of(form, index, work)[0] < 0:
            negate(form, index)
    values = candidate_values(form, work, as_power(island.site.move))
    finalist.multiple = screen(values, work)[1]
    finalist.level, finalist.spread = level_of(values, work), 0.0
    for row in range(work.rows):
        finalist.spread = max(finalist.spread, abs(values[row] - finalist.level))


@helper(allocates=False)
def _swap(one: Record, other: Record) -> None:
    one.merit, other.merit = other.merit, one.merit
    one.index, other.index = other.index, one.index


@helper(allocates=False, inline=False)
def find_finalists(island: Record, seed: int, batch: int, wanted: int) -> None:
    """Fill `finalists`. Those of infinite merit are empty places."""
    for position in range(FINALISTS):
        island.finalists[position].merit, island.finalists[position].gain = -math.inf, -1.0
        island.finalists[position].skeleton = 0
    island.site.bar = -math.inf
    on_card = 0 < island.card.least_batch <= batch
    if on_card:
        batch = ask_card(island, seed, batch)
    for index in range(batch):
        consider(island, seed, island.card.shortlist[index] if on_card else index)
    island.report.evaluations += batch
    for place in range(1, FINALISTS):
        while place > 0 and island.finalists[place].merit > island.finalists[place - 1].merit:
            _swap(island.finalists[place], island.finalists[place - 1])
            place -= 1
    for place in range(wanted, FINALISTS):
        island.finalists[place].merit = -math.inf
    for finalist in island.finalists:
        if finalist.merit > -math.inf:
            sample(finalist.form, island.request, island.drawing, seed, finalist.index)
            size_up(finalist, island)
