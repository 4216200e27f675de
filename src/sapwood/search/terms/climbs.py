"""An island's round: climbs, one after another, until its effort is spent.

Climbs differ in what they fit, through which lens, on which rows, and above all in their evidence.
With little evidence only a large gain pays for a new part, so the climb stays among short forms
where a close approximation would otherwise grow and grow.
"""

import math
from typing import Any

from numpy.typing import NDArray

from sapwood.kernels.forms.least_squares import EXACT, measure
from sapwood.kernels.forms.nodes import (
    CALL,
    PRODUCT,
    SUM,
    Form,
    Record,
    after,
    append_leaf,
    copy_subtree,
    count_children,
    parent_of,
    remove,
    set_exponent,
    set_leaf,
    wrap,
)
from sapwood.kernels.forms.workspace import MAGNITUDE, PLAIN, RELATIVE, has_likelihood
from sapwood.kernels.jit import helper, kernel
from sapwood.kernels.pointers import doubles
from sapwood.kernels.random import below, mix, uniform
from sapwood.models.terms import grammar
from sapwood.models.terms.grammar import AFRESH, ITS_MAGNITUDE, ITSELF
from sapwood.models.terms.model import decide
from sapwood.search.terms.island import SOFTNESSES
from sapwood.search.terms.cost import subtree_cost
from sapwood.search.terms.lessons import commend_form
from sapwood.search.terms.moves import judge, make_move
from sapwood.search.terms.refining import misfit
from sapwood.search.terms.relaxing import choose_columns, loosen, relax
from sapwood.search.terms.sweeps.sweep import run_sweep

_PATIENCE, _MOST_MOVES = 10, 80
_LEAST_EVIDENCE = 10.0
_FEWEST_ROWS, _MOST_ROWS, _ROW_STEP = 64, 2048, 32
_FROM_A_PRODUCT = 0.6  # the chance that a fresh climb first fits one product of all columns
_MOVE_EFFORT = 20_000


@helper(allocates=False)
def _look(island: Record, link: int, lens: int, evidence: float) -> None:
    """Set what the climb fits, and on which rows."""
    climb, random, whole = island.report.climb, island.dice.random, island.whole[RELATIVE]
    if has_likelihood(island.work):  # It is a function of y itself.
        link, lens = ITSELF, PLAIN
    scope, target = climb.scope, island.targets[link]
    rows = _FEWEST_ROWS + _ROW_STEP * int(1.5 * evidence / _ROW_STEP)
    scope.rows = min(rows, _MOST_ROWS, whole.rows)
    scope.first = 8 * below(random, (whole.rows - scope.rows) // 8 + 1)
    scope.target, scope.weight = (
        target.values,
        target.plain_weight if lens == PLAIN else whole.weight,
    )
    scope.softness = target.softness[below(random, SOFTNESSES - (lens == MAGNITUDE))]
    scope.lens, scope.evidence = lens, min(evidence, scope.rows)
    climb.link, island.work.scope = link, scope


@helper(allocates=False)
def _some_evidence(island: Record) -> float:
    most = island.whole[PLAIN].evidence
    least = min(island.rules.k[2], most)
    return least * (most / least) ** (uniform(island.dice.random) ** island.rules.k[7])


@helper(allocates=False)
def _set_out(island: Record, relaxed: bool) -> None:
    """Make `trial` the climb's form, whatever its score."""
    climb, form = island.report.climb, island.trial
    if climb.stamina < 0:
        climb.score, climb.patience = math.inf, 0
        return
    loosen(form, 0, island.dice)
    if relaxed:
        choose_columns(form, island)
        relax(form, 1, form[0].span, False, island)
    climb.score, climb.moves, climb.last_move = math.inf, 0, grammar.REFIT
    climb.patience = climb.stamina if judge(island) else 0


@helper(allocates=False)
def _recall(island: Record, lens: int, evidence: float) -> bool:
    """Copy to `trial` the archive's best form at some evidence."""
    best = math.inf
    for size in range(island.rules.max_size + 1):
        entry = island.archive[lens, size]
        if entry.score < math.inf and misfit(entry.loss, evidence) + entry.cost < best:
            if entry.cost > island.report.climb.allowance and best < math.inf:
                continue
            best = misfit(entry.loss, evidence) + entry.cost
            copy_subtree(island.trial, 0, entry.form, 0)
    return best < math.inf


@helper(allocates=False)
def _thin_out(form: Form, dice: Record) -> None:
    """Remove a few random terms or factors."""
    for _ in range(1 + below(dice.random, 1 + form[0].span // 6)):
        index = 1 + below(dice.random, form[0].span - 1)
        parent = parent_of(form, index)
        if form[parent].kind == PRODUCT or (
            form[parent].kind == SUM and count_children(form, parent) > 1
        ):
            remove(form, index)


@helper(allocates=False)
def _begin(island: Record, spare_effort: float) -> bool:
    """Choose a new climb's scope and first form. Returns whether that is to be relaxed."""
    climb, dice, model, form = island.report.climb, island.dice, island.request.model, island.trial
    dice.traced = 0
    start, lens = decide(model, dice, grammar.START, 0, 0), below(dice.random, island.lenses)
    evidence = _some_evidence(island)
    climb.allowance = island.rules.k[0] * (island.rules.k[1] / island.rules.k[0]) ** uniform(dice.random)
    exploits = uniform(dice.random) < island.exploit
    if exploits:
        dice.traced, climb.allowance = 0, math.inf
        start, evidence = grammar.FROM_FRONT + (below(dice.random, 3) == 0), island.whole[PLAIN].evidence
    relaxed, first = False, climb.number < 0
    climb.stamina = int(island.rules.k[3])
    if climb.number < -2 if first else climb.credit > 0:
        link = decide(model, dice, grammar.LINK, 0, 0)
        if climb.number % 2 if first else uniform(dice.random) < island.rules.k[11]:
            link = ITS_MAGNITUDE
        elif first:
            link = ITSELF
        _look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else PLAIN, evidence)
        climb.uncredited = 0
        u = uniform(dice.random)
        kind = 0 if climb.number in (-3, -4) else 1 if u < island.rules.k[14] else 2 if u < island.rules.k[15] else 3
        climb.number = 0
        if not first and uniform(dice.random) > island.rules.k[16]:
            climb.stamina = 0
        if not run_sweep(form, island, spare_effort, kind):
            climb.stamina = -1
        return False
    if start != AFRESH and _recall(island, lens, evidence):
        _look(island, ITSELF, lens if exploits else below(dice.random, 2), evidence)
        if start == grammar.FROM_PART_OF_FRONT:
            _thin_out(form, dice)
    else:
        link = decide(model, dice, grammar.LINK, 0, 0)
        relaxed = uniform(dice.random) < _FROM_A_PRODUCT
        if climb.number < 0:  # An island's first climb is one of the two plainest.
            link = ITS_MAGNITUDE if climb.number % 2 else ITSELF
            relaxed = link == ITS_MAGNITUDE
        _look(island, link, MAGNITUDE if link == ITS_MAGNITUDE else below(dice.random, 2), evidence)
        set_leaf(form[0], SUM, 0, 1.0)
        sign = doubles(climb.scope.target)[climb.scope.first]
        append_leaf(form, 0, PRODUCT, 0, math.copysign(island.targets[link].softness[-1], sign))
    for index in range(dice.traced):
        climb.origin[index] = dice.trace[index]
    climb.uncredited, climb.number = dice.traced, 0
    return relaxed


@helper(allocates=False)
def _turn_over(form: Form) -> None:
    term = 1
    while term < form[0].span:
        form[term].value, term = -form[term].value, after(form, term)


@helper(allocates=False)
def _undo_link(island: Record) -> bool:
    """Turn the climb's form into one for y itself, in `trial`."""
    climb, form, work = island.report.climb, island.trial, island.work
    target = island.targets[climb.link]
    copy_subtree(form, 0, climb.form, 0)
    if form[0].span + 4 > len(form):
        return False
    if climb.link != ITS_MAGNITUDE:
        wrap(form, 0, 1, form[0].span, SUM, 0)
        if target.operator >= 0:
            wrap(form, 0, 1, form[0].span, CALL, target.operator)
        set_exponent(form[1], target.exponent)
        wrap(form, 0, 1, form[0].span, PRODUCT, 0)
    _look(island, ITSELF, PLAIN if climb.scope.lens == PLAIN else RELATIVE, climb.scope.evidence)
    loss = measure(form, work)
    _turn_over(form)
    if not measure(form, work) < loss:
        _turn_over(form)
    return True


@helper(allocates=False)
def _conclude(island: Record) -> None:
    """Promote parts of a climb's last form, if no form in the archive is much better at its evidence."""
    climb, best = island.report.climb, math.inf
    lens = min(climb.scope.lens, island.lenses - 1)
    if climb.moves + climb.stamina > 0 or island.rules.k[18] > 0:
        if _recall(island, lens, climb.scope.evidence):
            cost = subtree_cost(island.trial, 0, island.rules)
            best = misfit(measure(island.trial, island.work), climb.scope.evidence) + cost
        if climb.score < best + island.rules.k[17]:
            commend_form(climb.form, island.report, island.dice)


@kernel(allocates=False)
def run_round(islands: NDArray[Any], seed: int, effort: int) -> None:
    """Advance `islands[0]` by some effort."""
    island = islands[0]
    climb, work = island.report.climb, island.work
    island.dice.random[0], work.effort, work.scope = mix(seed, 0), 0, climb.scope
    while work.effort < effort:
        before = work.effort
        work.effort += _MOVE_EFFORT
        exact = climb.loss < EXACT and climb.link != ITSELF
        if climb.patience > 0 and climb.moves < _MOST_MOVES and not exact:
            climb.patience = climb.stamina if make_move(island) else climb.patience - 1
            climb.moves += 1
        else:
            spare = 1.1 * effort - work.effort
            if climb.link == ITSELF and climb.score < math.inf:
                _conclude(island)
            linked = climb.link != ITSELF and climb.score < math.inf and _undo_link(island)
            _set_out(island, not linked and _begin(island, spare))
        climb.credit += (island.sweeping - (climb.stamina <= 0)) * (work.effort - before)
