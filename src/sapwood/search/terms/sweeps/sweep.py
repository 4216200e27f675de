"""One sweep: exhaust a drawn vocabulary against a target, and write out the best match."""

import math

from sapwood.kernels.forms import vectors
from sapwood.kernels.forms.nodes import Form, Record
from sapwood.kernels.forms.values import evaluate
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.jit import helper
from sapwood.kernels.random import uniform
from sapwood.search.terms.sweeps.assembling import append_atom, append_term
from sapwood.search.terms.sweeps.atoms import admit, build_atoms
from sapwood.search.terms.sweeps.drawing import draw_budget, draw_costs
from sapwood.search.terms.sweeps.matching import set_probes, values_of
from sapwood.search.terms.sweeps.records import LEAF, LEAF_COST, ONE, PROBES, SLOTS

_ATOM_EFFORT = 600
# The range of the evidence against which a match's cost is weighed, and that for a rough target.
_EVIDENCE, _ROUGH_EVIDENCE = (2.5, 8.0), (1.0, 6.0)


@helper(allocates=False)
def _admit_leaves(sweep: Record, work: Record) -> None:
    vectors.fill(values_of(sweep, ONE), 1.0, work.rows)
    sweep.count = 1
    sweep.atoms[ONE].level = sweep.atoms[ONE].depth = sweep.blurs[ONE] = 0
    for probe in range(PROBES):
        sweep.shadows[ONE, probe] = 0.0
    for leaf in range(sweep.leaf_count):
        values = evaluate(sweep.leaves[leaf], work)
        vectors.scale(values_of(sweep, sweep.count), values, 1.0, work.rows)
        sweep.atoms[sweep.count].depth = 0
        admit(sweep, LEAF, leaf, ONE, LEAF_COST, work)


@helper(allocates=False, inline=False)
def exhaust(target: Vector, island: Record, kind: int, rough: bool) -> bool:
    """Match atoms to a weighted target, once the leaves, the weights and the basis are set.

    Returns whether there is a match. The target is overwritten.
    """
    sweep, work, dice = island.sweep, island.work, island.dice
    if not set_probes(target, sweep, work, dice):
        return False
    draw_costs(island, kind)
    spare = max(island.deadline - work.effort, 0) / _ATOM_EFFORT
    sweep.budget = budget = draw_budget(dice, kind, spare)
    sweep.mask = min(SLOTS, 1 << math.frexp(2.0 * budget)[1]) - 1
    for slot in range(sweep.mask + 1):
        sweep.seen[slot] = sweep.partners[slot] = 0
    least, most = _ROUGH_EVIDENCE if rough else _EVIDENCE
    sweep.evidence = least * (most / least) ** uniform(dice.random)
    sweep.score = math.inf
    _admit_leaves(sweep, work)
    build_atoms(sweep, island.recipes, work)
    island.report.evaluations += budget
    work.effort += _ATOM_EFFORT * budget
    return sweep.score < math.inf


@helper(allocates=False, inline=False)
def append_match(form: Form, parent: int, sweep: Record, scale: float) -> None:
    """Give a product the matched factors, or a sum the matched terms, for `expand_atoms`."""
    for side in range(1 + (sweep.match[1] != ONE)):
        atom, multiple = sweep.match[side], scale * sweep.multiples[side]
        if sweep.in_logs:
            form[append_atom(form, parent, atom, multiple)].free = side > 0 or scale == 1
        else:
            form[append_term(form, parent, atom, multiple)].free = True
