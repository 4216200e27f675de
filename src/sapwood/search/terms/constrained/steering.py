"""Steering climbs and the archive toward forms that obey a user's constraints.

A form is not yet a formula, so these tests go by how it will probably be written, and probe its
values. Between rounds, `Finisher.admits` checks each new entry of the archive exactly.
"""

from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    Form,
    children,
    is_factor,
    parent_of,
)
from sapwood.kernels.forms.values import evaluate
from sapwood.kernels.forms.workspace import Workspace
from sapwood.kernels.jit import helper, separate
from sapwood.kernels.pointers import doubles
from sapwood.search.constraints.resolved import NATS_PER_COST
from sapwood.search.constraints.spot_checks import passes_spot_checks
from sapwood.search.terms.constrained.demands import ADD, DIV, MUL, SQRT, SQUARE, SUB, Demands
from sapwood.search.terms.pricing.cost import FORBIDDEN
from sapwood.search.terms.pricing.sizes import written_size
from sapwood.search.terms.rules import Rules

_NONE = -1
_OWN, _POWER, _INVERSE = _LAYERS = (0, 1, 2)  # what a node is written with, from the inside out


@helper(allocates=False)
def _operator(form: Form, index: int, layer: int, pow_symbol: int) -> int:
    """The operator of one of a node's layers."""
    node, size = form[index], abs(form[index].value)
    if layer == _OWN and node.kind == CALL:
        return node.symbol
    if layer == _OWN and node.kind != COLUMN:
        positive = negative = 0
        for child in children(form, index):
            positive += form[child].value > 0
            negative += form[child].value < 0
        if node.kind == PRODUCT:
            return MUL if positive + (size != 1) > 1 or negative > 1 else _NONE
        return _NONE if positive + negative < 2 else SUB if negative else ADD
    if layer == _OWN or not is_factor(form, index):
        return _NONE
    if layer == _INVERSE:
        return DIV if node.value < 0 else _NONE
    if size in (0.0, 1.0):
        return _NONE
    return SQUARE if size == 2 else SQRT if size == 0.5 else pow_symbol


@separate
def _nests_within(form: Form, leaf: int, demands: Demands, pow_symbol: int) -> bool:
    """Whether the path up from a leaf keeps to the rules of nesting."""
    for rule in range(demands.nestings):
        inside, index = 0, leaf
        while index >= 0:
            for layer in _LAYERS:
                operator = _operator(form, index, layer, pow_symbol)
                if operator == demands.nesting[rule, 0] and inside > demands.nesting[rule, 2]:
                    return False
                inside += operator == demands.nesting[rule, 1]
            index = parent_of(form, index) if index else _NONE
    return True


@separate
def _least_depth(form: Form, work: Workspace) -> int:
    """The least depth of a form's formula, whose operands are paired as `balanced` pairs them."""
    depths = work.depths
    for index in range(form[0].span - 1, -1, -1):
        node, depth, has_numerator = form[index], 1, False
        leaves = 0.0  # An operand of depth d takes 2^(d - 1) of a full tree's leaves.
        for child in children(form, index):
            leaves += 2.0 ** (depths[child] - 1)
            has_numerator |= form[child].value != -1  # 1/x^2 is written as x^-2.
            depth = max(depth, depths[child] + (node.kind == CALL))
        leaves += node.kind == PRODUCT and (abs(node.value) != 1 or not has_numerator)
        while node.kind != CALL and 2.0 ** (depth - 1) < leaves:
            depth += 1
        depths[index] = depth + (is_factor(form, index) and abs(node.value) not in (0.0, 1.0))
    return depths[0]


@separate
def extra_cost(form: Form, work: Workspace, rules: Rules) -> float:
    """What the form's operators cost beyond 1 each, or about that."""
    total, demands = 0.0, rules.demands
    for index in range(form[0].span if demands.structural else 0):
        for layer in _LAYERS:
            operator = _operator(form, index, layer, work.table.pow_symbol)
            total += 0.0 if operator == _NONE else demands.extra_cost[operator]
    return total


@separate
def is_well_built(form: Form, work: Workspace, rules: Rules) -> bool:
    """Whether a form keeps to the limits on cost, nesting and depth."""
    demands, pow_symbol = rules.demands, work.table.pow_symbol
    if written_size(form, rules) + extra_cost(form, work, rules) > demands.max_cost:
        return False
    for index in range(form[0].span):
        if form[index].span == 1 and not _nests_within(form, index, demands, pow_symbol):
            return False
    return _least_depth(form, work) <= demands.max_depth


@separate
def shortfall(form: Form, demands: Demands) -> float:
    """`FORBIDDEN` for each required column that a form lacks."""
    missing = 0
    for group in range(demands.required):
        found = False
        for node in form[: form[0].span]:
            if node.kind == COLUMN and node.value != 0:
                found |= doubles(demands.groups)[node.symbol] == group
        missing += not found
    return FORBIDDEN * missing


@separate
def breach(form: Form, work: Workspace, rules: Rules, pruned: bool) -> float:
    """The nats that constraints add to a form's cost: `FORBIDDEN` for each that it breaks.

    How a form is built is judged only once it is pruned.
    """
    demands = rules.demands
    if not demands.stated:
        return 0.0
    total = shortfall(form, demands)
    if pruned and demands.structural:
        total += NATS_PER_COST * max(extra_cost(form, work, rules), 0.0)
        total += FORBIDDEN * (not is_well_built(form, work, rules))
    if demands.probes:
        work.first, work.rows = demands.first_probe, demands.probes
        passes = passes_spot_checks(evaluate(form, work), work.rows, demands.low, demands.high)
        total += FORBIDDEN * (not passes)
    return total
