"""The ways in which a climb begins. Each sets its scope, and writes its first form to `trial`."""

import math

from sapwood.kernels.forms.nodes import (
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    append_leaf,
    append_subtree,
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
from sapwood.models.terms.grammar import AFRESH, FROM_A_LINE, FROM_A_PART, ITS_MAGNITUDE, ITSELF
from sapwood.models.terms.model import decide, pick_column
from sapwood.search.terms.archive import recall
from sapwood.search.terms.climbing.scopes import (
    is_cautious,
    look,
    some_evidence,
    some_lens,
    undo_link,
)
from sapwood.search.terms.rewriting.relaxing import choose_columns, loosen, relax
from sapwood.search.terms.rewriting.tidy import tidy
from sapwood.search.terms.sweeps.drawing import PLAINEST, SMALL, draw_kind
from sapwood.search.terms.sweeps.uses import sweep_for_form

# The first four islands open with the plainest tries: y as a line and then as any sum, |y| as a
# product, and a sweep for each. A later climb has the number 0.
_OPENING_LINE, _OPENING_PRODUCT, _OPENING_SWEEP, _OPENING_LOG_SWEEP = range(-1, -5, -1)
_OPENING_SUM = -(1 << 32)  # no island's number

# The most that a climb's form may cost, in nats: from about three terms to about twelve.
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = 30.0, 130.0
_ALLOWANCE_RANGE = _MOST_ALLOWANCE / _LEAST_ALLOWANCE

# Chances: that a fresh climb first fits one product of all columns;
_FROM_A_PRODUCT = 0.6
# that one which builds on the best form keeps all of it, or tries a line;
_EXPLOIT_WHOLE, _EXPLOIT_LINE = 0.6, 0.1
# that a sweep is for factors of y, or for its terms, whatever link was drawn;
_FOR_FACTORS, _FOR_TERMS = 0.45, 0.15
# that moves follow a sweep, and that a cautious one's match is judged on every row.
_CLIMB_AFTER_SWEEP, _JUDGED_ON_EVERY_ROW = 0.01, 0.7

_MOST_DETAIL = 3.0  # times the evidence: a stand-in for noisy targets may overfit a little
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
def next_number(number: int) -> int:
    """The number of the climb after this one."""
    return _OPENING_SUM if number == _OPENING_LINE else 0


@helper(allocates=False)
def _try_a_line(island: Record) -> None:
    """Only try y as a line in all columns, which a climb would take a move for each to reach."""
    climb = island.report.climb
    climb.brief, climb.uncredited, climb.allowance = True, 0, math.inf
    look(island, ITSELF, PLAIN, island.whole[PLAIN].evidence)
    _write_constant(island)
    _add_a_line(island)


@helper(allocates=False)
def wants_a_sweep(island: Record) -> bool:
    """Whether the next climb is to start from a sweep."""
    climb = island.report.climb
    opening = climb.number in (_OPENING_SWEEP, _OPENING_LOG_SWEEP) and island.tactics.sweeping > 0
    return opening or (climb.credit > 0 and climb.number != _OPENING_SUM)


@helper(allocates=False)
def begin_from_sweep(island: Record) -> bool:
    """Start from a sweep's match, if it finds one. Nearly all such climbs only try that form.

    A few noisy rows say little. So a cautious sweep matches the values of a form from the archive,
    which has seen all the rows, and its match is then judged on many.
    """
    climb, dice, form = island.report.climb, island.dice, island.trial
    link, kind = decide(island.request.model, dice, grammar.LINK, 0, 0), draw_kind(dice)
    draw = uniform(dice.random)
    link = ITS_MAGNITUDE if draw < _FOR_FACTORS else ITSELF if draw > 1 - _FOR_TERMS else link
    evidence, every_row, denoised = some_evidence(island), island.whole[PLAIN].evidence, False
    if climb.number < 0:
        link, kind = ITS_MAGNITUDE if climb.number == _OPENING_LOG_SWEEP else ITSELF, PLAINEST
    elif is_cautious(island):
        kind = SMALL if below(dice.random, 2) else kind
        evidence = every_row if uniform(dice.random) < _JUDGED_ON_EVERY_ROW else evidence
        detail = every_row * _MOST_DETAIL ** uniform(dice.random)
        is_a_power = island.targets[link].operator < 0
        denoised = is_a_power and recall(form, island, PLAIN, detail, math.inf)
    climb.uncredited, climb.allowance = 0, _MOST_ALLOWANCE
    climb.brief = climb.number == 0 and uniform(dice.random) > _CLIMB_AFTER_SWEEP
    look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else PLAIN, evidence)
    if not sweep_for_form(form, island, kind, denoised):
        return False
    copy_subtree(climb.form, 0, form, 0)
    return link == ITSELF or not denoised or undo_link(island)


@helper(allocates=False)
def _begin_afresh(island: Record, evidence: float, part: int) -> None:
    """Start from a constant, times a promoted part unless that is negative."""
    climb, dice, form = island.report.climb, island.dice, island.trial
    link = decide(island.request.model, dice, grammar.LINK, 0, 0)
    relaxed = uniform(dice.random) < _FROM_A_PRODUCT
    if climb.number in (_OPENING_SUM, _OPENING_PRODUCT):
        relaxed = climb.number == _OPENING_PRODUCT
        link = ITS_MAGNITUDE if relaxed else ITSELF
    look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else some_lens(island), evidence)
    _write_constant(island)
    if part >= 0:
        source, at = island.request.model.parts[part], 1
        if source[0].kind == PRODUCT:
            at = append_leaf(form, 1, SUM, 0, 1.0)
        append_subtree(form, at, source, 0)
        form[1].value = 1.0
        tidy(form, island.work)
        loosen(form, 0, island)
    if relaxed:
        choose_columns(form, island)
        relax(form, 1, form[0].span, False, island)


@helper(allocates=False)
def begin(island: Record) -> None:
    """Start afresh, from the archive or from a line, as the model and the tactics decide."""
    climb, dice, form = island.report.climb, island.dice, island.trial
    if climb.number == _OPENING_LINE:
        _try_a_line(island)
        return
    dice.traced, climb.brief = 0, False
    start = decide(island.request.model, dice, grammar.START, 0, 0)
    evidence, lens = some_evidence(island), below(dice.random, island.lenses)
    climb.allowance = _LEAST_ALLOWANCE * _ALLOWANCE_RANGE ** uniform(dice.random)
    exploits = uniform(dice.random) < island.tactics.exploit
    parts = island.request.model.part_count
    part = below(dice.random, parts) if start == FROM_A_PART and parts else -1
    if climb.number < 0:  # Any part so early is from a prior, whose first is its whole formula.
        start, part = AFRESH, min(parts - 1, 0)
    elif exploits:
        dice.traced, climb.allowance, draw = 0, math.inf, uniform(dice.random)
        evidence = island.whole[PLAIN].evidence * island.tactics.boldness ** uniform(dice.random)
        start = grammar.FROM_FRONT if draw < _EXPLOIT_WHOLE else grammar.FROM_PART_OF_FRONT
        start = FROM_A_LINE if draw > 1 - _EXPLOIT_LINE else start
    if start in (AFRESH, FROM_A_PART) or not recall(form, island, lens, evidence, climb.allowance):
        _begin_afresh(island, evidence, part)
    else:
        look(island, ITSELF, lens if exploits else some_lens(island), evidence)
        if start == grammar.FROM_PART_OF_FRONT:
            _thin_out(form, dice)
        elif start == FROM_A_LINE:
            if below(dice.random, 2):
                _write_constant(island)
            _add_a_line(island)
    climb.uncredited = min(dice.traced, len(climb.origin))
    for index in range(climb.uncredited):
        climb.origin[index] = dice.trace[index]
