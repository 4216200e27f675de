"""Scoring a form: fit it, prune it, and weigh what is left of the loss against its length."""

import math

from sapwood.kernels.forms.least_squares import EXACT, fit, measure
from sapwood.kernels.forms.nodes import MAX_NODES, Form, Record, copy_subtree
from sapwood.kernels.jit import helper
from sapwood.search.terms.constrained.steering import shortfall
from sapwood.search.terms.pricing.cost import subtree_cost
from sapwood.search.terms.rewriting.brackets import normalise
from sapwood.search.terms.rewriting.pruning import apply_fixes, prune_once
from sapwood.search.terms.rewriting.tidy import tidy

_FIRST_ITERATIONS, _LATER_ITERATIONS = 24, 8
_PASSES = 8
_TRUSTED_GROWTH = 10.0  # of the loss in one pass. Beyond it the pass is redone with fewer fixes.


@helper(allocates=False)
def misfit(loss: float, evidence: float) -> float:
    """The nats that it takes to describe the residuals, up to a constant."""
    return 0.5 * evidence * math.log(loss + EXACT)


@helper(allocates=False)
def _length(form: Form, island: Record) -> float:
    """A required column stays, however idle."""
    return subtree_cost(form, 0, island.rules) + shortfall(form, island.demands)


@helper(allocates=False, inline=False)
def refine(form: Form, island: Record) -> float:
    """Fit and prune a form on the current scope. Returns its loss, or infinity."""
    work, rules, evidence = island.work, island.rules, island.work.scope.evidence
    loss = fit(form, work, _FIRST_ITERATIONS, math.inf)
    if loss == math.inf:
        return loss
    tidy(form, work)
    most_fixes = MAX_NODES
    for _ in range(_PASSES):
        score = misfit(loss, evidence) + _length(form, island)
        copy_subtree(island.backup, 0, form, 0)
        fixes, first = prune_once(form, work, rules, measure(form, work), most_fixes)
        if fixes == 0:
            break
        apply_fixes(form, work)
        pruned = fit(form, work, _LATER_ITERATIONS, math.inf)
        better = misfit(pruned, evidence) + _length(form, island) < score
        if better and (fixes == 1 or pruned < _TRUSTED_GROWTH * (loss + EXACT)):
            loss, most_fixes = pruned, MAX_NODES
        else:
            copy_subtree(form, 0, island.backup, 0)
            form[first].marked = fixes == 1
            most_fixes = fixes // 2 or MAX_NODES
    for index in range(form[0].span):
        form[index].marked = False
    normalise(form, work, rules)
    return measure(form, work)
