"""One sweep: draw a vocabulary from the model, exhaust it, and write out the best match."""

import math

from sapwood.kernels.forms import vectors
from sapwood.kernels.forms.least_squares import fit
from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    append_leaf,
    append_subtree,
    set_leaf,
)
from sapwood.kernels.forms.screening import extend_basis
from sapwood.kernels.forms.values import evaluate
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.forms.workspace import MULTIPLIER, TINY, block_of, vector
from sapwood.kernels.jit import helper
from sapwood.kernels.random import below, uniform
from sapwood.models.terms import grammar
from sapwood.models.terms.model import decide, pick_column
from sapwood.search.terms.relaxing import choose_columns, relax
from sapwood.search.terms.sweeps.assembling import append_atom, append_term, expand_atoms
from sapwood.search.terms.sweeps.atoms import admit, build_atoms
from sapwood.search.terms.sweeps.drawing import draw_costs, draw_leaves
from sapwood.search.terms.sweeps.matching import as_seen, set_probes, values_of
from sapwood.search.terms.sweeps.records import (
    LEAF,
    LEAF_COST,
    MAX_ATOMS,
    ONE,
    PROBES,
    ROWS,
    SLOTS,
)
from sapwood.search.terms.tidy import tidy

_ATOM_EFFORT = 500
_LEAST_EVIDENCE, _MOST_EVIDENCE = 2.0, 8.0
_FEWEST_ATOMS, _ATOM_TAIL = (1e9, 10000.0, 1500.0, 200.0), (0.0, 1.3, 1.0, 0.7)
_ITERATIONS = 12
_SMALL_START = 1e-3


@helper(allocates=False, inline=False)
def _admit_leaf(sweep: Record, work: Record) -> None:
    """Make the first unused one of `leaves` an atom."""
    values, count = evaluate(sweep.leaves[sweep.leaf_count], work), sweep.count
    vectors.scale(values_of(sweep, count), values, 1.0, work.rows)
    sweep.atoms[count].depth = 0
    admit(sweep, LEAF, sweep.leaf_count, ONE, LEAF_COST, work)
    sweep.leaf_count += 1


@helper(allocates=False)
def _set_basis(target: Vector, softness: float, island: Record) -> None:
    """What the match may come with: any product of powers, or any line in the leaves."""
    sweep, work = island.sweep, island.work
    weight = vector(work, MULTIPLIER)
    for row in range(work.rows):
        size = abs(target[row])
        weight[row] = (size if sweep.in_logs else 1.0) / (size + softness)
    vectors.fill(values_of(sweep, ONE), 1.0, work.rows)
    work.basis = 0
    extend_basis(work, weight)
    if sweep.in_logs:
        for column in island.active[: island.active_count]:
            extend_basis(work, as_seen(block_of(work, work.table.columns, column), sweep, work))
    else:
        for index in range(sweep.leaf_count):
            extend_basis(work, as_seen(evaluate(sweep.leaves[index], work), sweep, work))


@helper(allocates=False)
def _write_match(form: Form, island: Record) -> bool:
    sweep, work = island.sweep, island.work
    set_leaf(form[0], SUM, 0, 1.0)
    form[append_leaf(form, 0, PRODUCT, 0, work.scope.softness)].free = True
    for side in range(1 + (sweep.match[1] != ONE)):
        atom, multiple = sweep.match[side], sweep.multiples[side]
        if sweep.in_logs:
            form[append_atom(form, 1, atom, multiple)].free = True
        else:
            form[append_term(form, 0, atom, multiple)].free = True
    for atom in range(1, 1 if sweep.in_logs else sweep.starts[LEAF_COST + 1]):
        values = values_of(sweep, atom)
        size = math.sqrt(vectors.dot(values, values, work.rows))
        form[append_term(form, 0, atom, _SMALL_START * work.scope.softness / size)].free = True
    return expand_atoms(form, sweep, island.recipes)


@helper(allocates=False, inline=False)
def run_sweep(form: Form, island: Record, effort: float, kind: int, denoised: bool) -> bool:
    """Write a fitted form for the scope's target, unless the sweep finds none.

    A plain sweep takes every column and the usual costs.
    """
    sweep, work, dice = island.sweep, island.work, island.dice
    work.first, work.rows = work.scope.first, min(work.scope.rows, ROWS)
    sweep.in_logs = island.report.climb.link == grammar.ITS_MAGNITUDE
    draw_leaves(island, kind)
    draw_costs(island, kind)
    set_leaf(form[0], PRODUCT, 0, 1.0)
    for index in range(sweep.leaf_count):
        append_subtree(form, 0, sweep.leaves[index], 0)
    choose_columns(form, island)
    target = values_of(sweep, MAX_ATOMS)
    given = evaluate(island.offered, work) if denoised else block_of(work, work.scope.target, 0)
    vectors.scale(target, given, 1.0, work.rows)
    _set_basis(target, work.scope.softness if denoised or not sweep.in_logs else TINY, island)
    if not set_probes(target, sweep, work, dice):
        return False

    wanted = _FEWEST_ATOMS[kind] / (1 - uniform(dice.random)) ** _ATOM_TAIL[kind]
    sweep.budget = budget = int(min(wanted, effort / _ATOM_EFFORT))
    sweep.mask = min(SLOTS, 1 << math.frexp(2.0 * budget)[1]) - 1
    for slot in range(sweep.mask + 1):
        sweep.seen[slot] = sweep.partners[slot] = 0
    for probe in range(PROBES):
        sweep.shadows[ONE, probe] = 0.0
    sweep.atoms[ONE].level = sweep.atoms[ONE].depth = sweep.blurs[ONE] = 0
    sweep.evidence = _LEAST_EVIDENCE + (_MOST_EVIDENCE - _LEAST_EVIDENCE) * uniform(dice.random)
    leaves, sweep.leaf_count, sweep.count, sweep.score = sweep.leaf_count, 0, 1, math.inf
    for _ in range(leaves):
        _admit_leaf(sweep, work)
    build_atoms(sweep, island.recipes, work)
    island.report.evaluations += budget
    work.effort += _ATOM_EFFORT * budget
    if sweep.score == math.inf or not _write_match(form, island):
        return False

    tidy(form, work)
    softness = work.scope.softness
    if sweep.in_logs:
        relax(form, 1, 2, False, island)
        work.scope.softness = softness if denoised else TINY  # The exponents then act linearly.
    loss = fit(form, work, _ITERATIONS, math.inf)
    work.scope.softness = softness
    return loss < math.inf
