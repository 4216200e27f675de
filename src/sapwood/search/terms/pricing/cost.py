"""What a form costs: its description length in nats."""

import math

import numpy as np

from sapwood.fitting.prices import (
    BRACKET_COST,
    INTERCEPT_SAVING,
    LINE_SAVING,
    NESTING_COST,
    ROOT_SAVING,
    SHARED_EXPONENT_COST,
    SHIFT_COST,
    TERM_COST,
    power_cost,
)
from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    after,
    is_factor,
    is_whole,
    parent_of,
)
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.kernels.jit import helper
from sapwood.search.terms.columns import MOST_SHIFTS
from sapwood.search.terms.pricing.numbers import number_cost
from sapwood.search.terms.pricing.patterns import (
    is_a_coincidence,
    is_a_disguise,
    is_echo,
    is_nested,
    place_in_line,
    shares_exponent,
)
from sapwood.search.terms.pricing.sizes import is_factored_out

RULES = np.dtype(
    [
        ("sums", "?"),  # what the allowed operators can write
        ("products", "?"),
        ("quotients", "?"),
        ("signs", "?"),
        ("squares", "?"),
        ("roots", "?"),
        ("powers", "?"),
        ("max_size", "i8"),
        ("first_shifted", "i8"),  # the symbol from which columns are shifted copies
        ("narrow", "i8", (MOST_SHIFTS,)),  # the columns that have one, then -1
        ("fitted_cost", "f8"),  # of a fitted number
        ("usual_digits", "f8"),  # the part of that which stands for its digits
        ("column_cost", "f8"),
        ("call_cost", "f8", (MAX_CALLS,)),
    ],
    align=True,
)

FORBIDDEN = 1e4  # the cost of what cannot be written: finite, so that pruning can work toward less

_SIGN_COST = 0.05  # only enough to settle a tie
_COINCIDENCE_COST = 2.0
_ECHO_COST = 0.5
_NARROW_POWER_COST = 3.0  # All powers of a narrow column fit alike, so the plain one should win.
_DISGUISE_COST = 8.0
_FITTED_EXPONENT_COST = 2.0  # on top of any fitted number's

_power_cost = helper(power_cost, allocates=False)


@helper(allocates=False)
def exponent_cost(exponent: float, fitted: bool, signed: bool, rules: Record) -> float:
    """The cost of an exponent, on a base that may be negative."""
    size, whole = abs(exponent), is_whole(exponent) and not fitted
    half = is_whole(2 * exponent) and not fitted
    if signed and not whole:
        return FORBIDDEN
    if not rules.powers:
        writable = (whole or (half and rules.roots)) and (exponent > 0 or rules.quotients)
        if not writable or not (size <= 1 or rules.products or (size == 2 and rules.squares)):
            return FORBIDDEN
    return rules.fitted_cost + _FITTED_EXPONENT_COST if fitted else _power_cost(exponent)


@helper(allocates=False)
def _term_cost(form: Form, index: int, rules: Record) -> float:
    node, earlier = form[index], place_in_line(form, index)
    cost = rules.fitted_cost if node.free else number_cost(node.value, rules.fitted_cost)
    if earlier:  # The order of such terms carries no information either.
        cost -= LINE_SAVING + math.log(earlier + 1)
    if node.free and node.span == 1 and parent_of(form, index) == 0:
        cost -= INTERCEPT_SAVING
    cost += _COINCIDENCE_COST * is_a_coincidence(form, index)
    plain = node.span == 1 or (abs(node.value) == 1 and node.span == form[index + 1].span + 1)
    plain &= node.span == 1 or node.value > 0 or rules.signs
    first = index == 0 or form[index - 1].kind == SUM
    writable = (plain or rules.products or rules.quotients) and (first or rules.sums)
    return TERM_COST + cost + _SIGN_COST * (node.value < 0) + FORBIDDEN * (not writable)


@helper(allocates=False)
def _column_cost(form: Form, index: int, rules: Record) -> float:
    node = form[index]
    if node.value == 0 or is_factored_out(form, index):
        return 0.0
    power = exponent_cost(node.value, node.free, node.signed, rules)
    if power < FORBIDDEN and is_echo(form, index):
        return _ECHO_COST
    if SHARED_EXPONENT_COST < power < FORBIDDEN and shares_exponent(form, index):
        power = SHARED_EXPONENT_COST
    for narrow in rules.narrow:
        power += _NARROW_POWER_COST * (narrow == node.symbol and node.value != 1)
    return rules.column_cost + power + SHIFT_COST * (node.symbol >= rules.first_shifted)


@helper(allocates=False, inline=False)
def subtree_cost(form: Form, root: int, rules: Record) -> float:
    """The description length of a subtree."""
    total = 0.0
    for index in range(root, after(form, root)):
        node = form[index]
        if node.kind == PRODUCT:
            total += _term_cost(form, index, rules)
        elif node.kind == COLUMN:
            total += _column_cost(form, index, rules)
        elif node.kind == CALL or is_factor(form, index):
            total += rules.call_cost[node.symbol] if node.kind == CALL else BRACKET_COST
            total += exponent_cost(node.value, node.free, node.signed, rules)
            total += NESTING_COST * (node.kind == CALL and is_nested(form, index))
            total -= ROOT_SAVING * (node.kind == SUM and abs(node.value) == 0.5)
            total += _DISGUISE_COST * is_a_disguise(form, index)
    return total
