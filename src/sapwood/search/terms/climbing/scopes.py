"""What a climb fits: which function of y, through which lens, on which rows, with what evidence.

With little evidence only a large gain pays for a new part, so the climb stays among short forms
where a close approximation would otherwise grow and grow.
"""

from sapwood.kernels.forms.least_squares import measure
from sapwood.kernels.forms.nodes import (
    CALL,
    PRODUCT,
    SUM,
    Record,
    copy_subtree,
    negate,
    set_exponent,
    wrap,
)
from sapwood.kernels.forms.workspace import MAGNITUDE, PLAIN, RELATIVE, has_likelihood
from sapwood.kernels.jit import helper
from sapwood.kernels.random import below, uniform
from sapwood.models.terms.grammar import ITS_MAGNITUDE, ITSELF
from sapwood.search.terms.island import SOFTNESSES

_FEWEST_ROWS, _MOST_ROWS, _ROW_STEP = 64, 2048, 32
_ROWS_PER_EVIDENCE = 1.5
_ALIGNMENT = 8  # rows


@helper(allocates=False, inline=False)
def look(island: Record, link: int, lens: int, evidence: float) -> None:
    """Set the climb's scope."""
    climb, random, whole = island.report.climb, island.dice.random, island.whole[RELATIVE]
    if has_likelihood(island.work):  # It is a function of y itself.
        link, lens = ITSELF, PLAIN
    scope, target = climb.scope, island.targets[link]
    rows = _FEWEST_ROWS + _ROW_STEP * int(_ROWS_PER_EVIDENCE * evidence / _ROW_STEP)
    scope.rows = min(rows, _MOST_ROWS, whole.rows)
    scope.first = _ALIGNMENT * below(random, (whole.rows - scope.rows) // _ALIGNMENT + 1)
    scope.target, scope.linked = target.values, link != ITSELF
    scope.weight = target.plain_weight if lens == PLAIN else whole.weight
    scope.softness = target.softness[below(random, SOFTNESSES - (lens == MAGNITUDE))]
    scope.lens, scope.evidence = lens, min(evidence, island.tactics.boldness * scope.rows)
    climb.link, island.work.scope = link, scope


@helper(allocates=False)
def is_cautious(island: Record) -> bool:
    """A draw of whether to allow for noise, which swamps small targets and a few rows."""
    return uniform(island.dice.random) < island.tactics.caution


@helper(allocates=False)
def some_lens(island: Record) -> int:
    """A draw of the plain or the relative lens."""
    return PLAIN if is_cautious(island) or below(island.dice.random, 2) else RELATIVE


@helper(allocates=False)
def some_evidence(island: Record) -> float:
    """A draw between the least that is worth trying and all the rows, even in logs."""
    most = island.whole[PLAIN].evidence
    least = min(island.tactics.least_evidence, most)
    return least * (most / least) ** uniform(island.dice.random)


@helper(allocates=False)
def undo_link(island: Record) -> bool:
    """Turn the climb's form into one for y itself, in `trial`. Returns False if it has no room."""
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
    plain = climb.scope.lens == PLAIN or is_cautious(island)
    look(island, ITSELF, PLAIN if plain else RELATIVE, climb.scope.evidence)
    loss = measure(form, work)
    negate(form, 0)
    if not measure(form, work) < loss:
        negate(form, 0)
    return True
