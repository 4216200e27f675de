"""The two uses of a sweep: to find a whole form, and to find a candidate for a move."""

import math

from sapwood.kernels.forms import vectors
from sapwood.kernels.forms.least_squares import fit
from sapwood.kernels.forms.nodes import (
    PRODUCT,
    SUM,
    Form,
    Record,
    append_leaf,
    append_subtree,
    copy_subtree,
    count_children,
    set_exponent,
    set_leaf,
    wrap,
)
from sapwood.kernels.forms.screening import extend_basis
from sapwood.kernels.forms.values import evaluate
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.forms.workspace import (
    JACOBIAN,
    MULTIPLIER,
    RESIDUAL,
    SPARE,
    TINY,
    block_of,
    vector,
)
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import address, advance, pointer
from sapwood.models.terms.grammar import ITS_MAGNITUDE
from sapwood.search.terms.rewriting.relaxing import choose_columns, relax
from sapwood.search.terms.rewriting.tidy import tidy
from sapwood.search.terms.sweeps.assembling import append_term, expand_atoms
from sapwood.search.terms.sweeps.drawing import draw_kind, draw_leaves
from sapwood.search.terms.sweeps.matching import as_seen, values_of
from sapwood.search.terms.sweeps.records import LEAF_COST, PROBES, ROWS
from sapwood.search.terms.sweeps.sweep import append_match, exhaust

_ITERATIONS = 12
_DENOISED_SOFTNESS = 3.0  # typical targets: a fit to noisy data has errors of even size
_SMALL_START = 1e-3  # of a small target: what the terms of the basis start from


@helper(allocates=False)
def _set_basis(target: Vector, softness: float, form: Form, island: Record) -> None:
    """What a match may come with: any product of powers, or any line in the leaves."""
    sweep, work = island.sweep, island.work
    weight = vector(work, MULTIPLIER)
    for row in range(work.rows):
        size = abs(target[row])
        weight[row] = (size if sweep.in_logs else 1.0) / (size + softness)
    work.basis = 0
    extend_basis(work, weight)
    set_leaf(form[0], SUM, 0, 1.0)
    for leaf in range(sweep.leaf_count):
        append_subtree(form, 0, sweep.leaves[leaf], 0)
        if not sweep.in_logs:
            extend_basis(work, as_seen(evaluate(sweep.leaves[leaf], work), sweep, work))
    choose_columns(form, island)
    for column in island.active[: island.active_count * sweep.in_logs]:
        extend_basis(work, as_seen(block_of(work, work.table.columns, column), sweep, work))


@helper(allocates=False)
def _write_whole(form: Form, island: Record) -> bool:
    sweep, work = island.sweep, island.work
    set_leaf(form[0], SUM, 0, 1.0)
    form[append_leaf(form, 0, PRODUCT, 0, work.scope.softness)].free = True
    append_match(form, int(sweep.in_logs), sweep, 1.0)
    for leaf in range(1, 1 if sweep.in_logs else sweep.starts[LEAF_COST + 1]):
        size = math.sqrt(vectors.dot(values_of(sweep, leaf), values_of(sweep, leaf), work.rows))
        form[append_term(form, 0, leaf, _SMALL_START * work.scope.softness / size)].free = True
    return expand_atoms(form, sweep, island.recipes)


@helper(allocates=False, inline=False)
def sweep_for_form(form: Form, island: Record, kind: int, denoised: bool) -> bool:
    """Write a fitted form for the climb's target, unless the sweep finds none.

    If `denoised`, it matches the values of the form that it is given, in place of noisy targets.
    """
    sweep, work, climb = island.sweep, island.work, island.report.climb
    work.first, work.rows = work.scope.first, min(work.scope.rows, ROWS)
    sweep.in_logs = island.report.climb.link == ITS_MAGNITUDE
    target, link = pointer(sweep.target), island.targets[climb.link]
    given = evaluate(form, work) if denoised else block_of(work, work.scope.target, 0)
    vectors.fill(target, 1.0, work.rows)
    vectors.multiply_by_power(target, given, int(2 / link.exponent) if denoised else 2, work.rows)
    softness = TINY if sweep.in_logs else work.scope.softness
    draw_leaves(island, kind)
    _set_basis(
        target, _DENOISED_SOFTNESS * link.softness[-1] if denoised else softness, form, island
    )
    matched = exhaust(as_seen(target, sweep, work), island, kind, denoised)
    if not (matched and _write_whole(form, island)):
        return False
    tidy(form, work)
    relax(form, 1, 1 + sweep.in_logs, False, island)
    # Fit what the basis stood for, on the same targets. With no softness, exponents act linearly.
    work.scope.target = address(advance(target, -work.first))
    work.scope.rows, work.scope.softness = work.rows, softness
    loss = fit(form, work, _ITERATIONS, math.inf)
    work.scope = climb.scope
    for node in form[: form[0].span]:  # The parities are those of the start.
        set_exponent(node, node.value)
    return loss < math.inf


@helper(allocates=False, inline=False)
def sweep_for_candidate(candidate: Form, island: Record, as_power: bool) -> bool:
    """After `aim` on a sweep's rows, write a product for the site, unless the sweep finds none."""
    sweep, work, form, kind = island.sweep, island.work, island.offered, draw_kind(island.dice)
    sweep.in_logs = as_power
    if work.basis + PROBES > work.rows:
        return False
    draw_leaves(island, kind)
    target = vector(work, SPARE)
    vectors.scale(target, vector(work, RESIDUAL), 1.0, work.rows)
    if not exhaust(target, island, kind, False):
        return False
    # Making the probes used the residual up. It lies along the first of them.
    first_probe = vector(work, JACOBIAN + work.basis)
    vectors.scale(vector(work, RESIDUAL), first_probe, sweep.length, work.rows)
    set_leaf(form[0], SUM, 0, 1.0)
    if as_power:
        append_leaf(form, 0, PRODUCT, 0, 1.0)
    append_match(form, int(as_power), sweep, 1 / sweep.multiples[0])
    if not expand_atoms(form, sweep, island.recipes):
        return False
    tidy(form, work)
    if count_children(form, 0) > 1:
        wrap(form, 0, 1, form[0].span, SUM, 0)
        wrap(form, 0, 1, form[0].span, PRODUCT, 0)
    if form[1].span > len(candidate):
        return False
    copy_subtree(candidate, 0, form, 1)
    return True
