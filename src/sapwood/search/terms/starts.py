"""The ways in which a climb begins. Each sets its scope, and writes its first form to `trial`."""

import math

from sapwood.kernels.forms.nodes import (
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    append_leaf,
    copy_subtree,
    count_children,
    parent_of,
    remove,
    set_leaf,
)
from sapwood.kernels.forms.workspace import MAGNITUDE, PLAIN
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import doubles
from sapwood.kernels.random import below, uniform
from sapwood.models.terms import grammar
from sapwood.models.terms.grammar import AFRESH, FROM_A_LINE, ITS_MAGNITUDE, ITSELF
from sapwood.models.terms.model import decide, pick_column
from sapwood.search.terms.archive import recall
from sapwood.search.terms.relaxing import choose_columns, relax
from sapwood.search.terms.scopes import look, some_evidence, undo_link
from sapwood.search.terms.sweeps.drawing import PLAINEST, draw_kind
from sapwood.search.terms.sweeps.uses import sweep_for_form

# The first four islands open with the plainest tries: y as a sum, |y| as a product, and a sweep
# for each. A later climb has the number 0.
_OPENING_SUM, _OPENING_PRODUCT, _OPENING_SWEEP, _OPENING_LOG_SWEEP = range(-1, -5, -1)

_FROM_A_PRODUCT = 0.6  # the chance that a fresh climb first fits one product of all columns
_NODES_PER_CUT = 6  # when a form is thinned out
_LINE_TERMS = 24
_SMALL_SLOPE = 1e-3  # of the target: what a term of a line starts from


@helper(allocates=False)
def _thin_out(form: Form, dice: Record) -> None:
    """Remove a few random terms or factors."""
    for _ in range(1 + below(dice.random, 1 + form[0].span // _NODES_PER_CUT)):
        index = 1 + below(dice.random, form[0].span - 1)
        parent = parent_of(form, index)
        spare_term = form[parent].kind == SUM and count_children(form, parent) > 1
        if form[parent].kind == PRODUCT or spare_term:
            remove(form, index)


@helper(allocates=False)
def _write_constant(island: Record) -> None:
    climb, form = island.report.climb, island.trial
    set_leaf(form[0], SUM, 0, 1.0)
    sign = doubles(climb.scope.target)[climb.scope.first]
    value = math.copysign(island.targets[climb.link].softness[-1], sign)
    form[append_leaf(form, 0, PRODUCT, 0, value)].free = True


@helper(allocates=False)
def _add_a_line(island: Record) -> None:
    """Give `trial` a small multiple of every column, or of many, for pruning to sort out."""
    form, table, model = island.trial, island.work.table, island.request.model
    size = _SMALL_SLOPE * island.targets[ITSELF].softness[-1]
    for place in range(min(table.width, _LINE_TERMS, island.work.scope.rows // 2)):
        column = place if table.width <= _LINE_TERMS else pick_column(model, island.dice)
        typical = abs(doubles(table.columns)[column * table.stride]) or 1.0
        if form[0].span + 2 <= len(form):
            append_leaf(form, append_leaf(form, 0, PRODUCT, 0, size / typical), COLUMN, column, 1.0)


@helper(allocates=False)
def begin_from_sweep(island: Record) -> bool:
    """Start from a sweep's match, if it finds one. Most such climbs only try that form."""
    climb, dice = island.report.climb, island.dice
    link, kind = decide(island.request.model, dice, grammar.LINK, 0, 0), draw_kind(island)
    if uniform(dice.random) < island.rules.k[11]:
        link = ITS_MAGNITUDE
    if climb.number < 0:
        link, kind = ITS_MAGNITUDE if climb.number == _OPENING_LOG_SWEEP else ITSELF, PLAINEST
    climb.uncredited, climb.allowance = 0, math.inf
    climb.brief = climb.number == 0 and uniform(dice.random) > island.rules.k[16]
    noisy = climb.number == 0 and uniform(dice.random) < island.tactics.denoising
    denoised = noisy and island.targets[link].operator < 0 and recall(island.trial, island, PLAIN, island.whole[PLAIN].evidence * island.rules.k[46] ** uniform(dice.random), math.inf)
    evidence = island.whole[PLAIN].evidence if noisy and uniform(dice.random) < island.rules.k[45] else some_evidence(island)
    look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else PLAIN, evidence)
    climb.allowance = island.rules.k[1]
    if noisy and uniform(dice.random) < island.rules.k[50]:
        kind = 4
    if not sweep_for_form(island.trial, island, kind, denoised):
        return False
    if climb.link == ITSELF or not (denoised or island.rules.k[51]):
        return True
    copy_subtree(climb.form, 0, island.trial, 0)
    return undo_link(island)


@helper(allocates=False)
def wants_a_sweep(island: Record) -> bool:
    """Whether the next climb is to start from a sweep."""
    climb = island.report.climb
    opening = climb.number in (_OPENING_SWEEP, _OPENING_LOG_SWEEP) and island.tactics.sweeping > 0
    return opening or climb.credit > 0


@helper(allocates=False)
def begin(island: Record) -> None:
    """Start afresh, from the archive or from a line, as the model decides."""
    climb, dice, model, form = island.report.climb, island.dice, island.request.model, island.trial
    dice.traced, climb.brief = 0, False
    start, lens = decide(model, dice, grammar.START, 0, 0), below(dice.random, island.lenses)
    evidence, least = some_evidence(island), island.rules.k[0]
    climb.allowance = least * (island.rules.k[1] / least) ** uniform(dice.random)
    exploits = uniform(dice.random) < island.tactics.exploit
    if climb.number < 0:
        start = AFRESH
    elif exploits:
        dice.traced, climb.allowance = 0, math.inf
        evidence = island.whole[PLAIN].evidence * island.tactics.boldness ** uniform(dice.random)
        start = grammar.FROM_FRONT + (below(dice.random, 3) == 0)
        start = FROM_A_LINE if uniform(dice.random) < island.rules.k[27] else start
    if start != AFRESH and recall(form, island, lens, evidence, climb.allowance):
        look(island, ITSELF, lens if exploits else below(dice.random, 2) * (uniform(dice.random) > island.rules.k[28] * island.tactics.denoising), evidence)
        if start == grammar.FROM_PART_OF_FRONT:
            _thin_out(form, dice)
        elif start == FROM_A_LINE:
            if below(dice.random, 2):
                _write_constant(island)
            _add_a_line(island)
    else:
        link = decide(model, dice, grammar.LINK, 0, 0)
        relaxed = uniform(dice.random) < _FROM_A_PRODUCT
        if climb.number in (_OPENING_SUM, _OPENING_PRODUCT):
            relaxed = climb.number == _OPENING_PRODUCT
            link = ITS_MAGNITUDE if relaxed else ITSELF
        look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else below(dice.random, 2) * (uniform(dice.random) > island.rules.k[28] * island.tactics.denoising), evidence)
        _write_constant(island)
        if relaxed:
            choose_columns(form, island)
            relax(form, 1, form[0].span, False, island)
    for index in range(min(dice.traced, len(climb.origin))):
        climb.origin[index] = dice.trace[index]
    climb.uncredited = min(dice.traced, len(climb.origin))
