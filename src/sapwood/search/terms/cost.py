"""What a form costs: its description length in nats, and its size once it is written out."""

import math

import numpy as np

from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    after,
    find_column,
    is_factor,
    is_whole,
    parent_of,
)
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.kernels.jit import helper
from sapwood.search.terms.numbers import number_cost

RULES = np.dtype(
    [
        ("k", "f8", (64,)),
        ("sums", "?"),  # what the allowed operators can write
        ("products", "?"),
        ("quotients", "?"),
        ("roots", "?"),
        ("powers", "?"),
        ("max_size", "i8"),
        ("fitted_cost", "f8"),  # of a fitted number
        ("usual_digits", "f8"),  # the part of that which stands for its digits
        ("column_cost", "f8"),
        ("width", "i8"),
        ("call_cost", "f8", (MAX_CALLS,)),
    ],
    align=True,
)

FORBIDDEN = 1e4  # the cost of what cannot be written: finite, so that pruning can work toward less
_ABOUT_ONE = 0.04
_DISGUISE_COST = 8.0
_TERM_COST, _BRACKET_COST = 1.5, 1.0


@helper(allocates=False)
def exponent_cost(exponent: float, fitted: bool, signed: bool, rules: Record) -> float:
    """The cost of an exponent, on a base that may be negative."""
    size, whole = abs(exponent), is_whole(exponent) and not fitted
    half = is_whole(2 * exponent) and not fitted
    if signed and not whole:
        return FORBIDDEN
    if not rules.powers:
        writable = (whole or (half and rules.roots)) and (exponent > 0 or rules.quotients)
        if not writable or (size > 2 and not rules.products):
            return FORBIDDEN
    if fitted:
        return rules.fitted_cost + rules.k[41]
    if whole:
        return 0.5 + 0.2 * (exponent < 0) + 1.8 * math.log(max(size, 1.0))
    return rules.k[43] + 0.8 * size if half else rules.k[30] + 0.5 * size


@helper(allocates=False)
def coefficient_cost(node: Record, rules: Record) -> float:
    """The cost of a product's coefficient."""
    return rules.fitted_cost if node.free else number_cost(node.value, rules.fitted_cost)


@helper(allocates=False)
def _is_repeat(form: Form, index: int) -> bool:
    """Whether a column is common to all terms of its sum, and so written once, in the first."""
    product = parent_of(form, index)
    if product == 0 or form[product - 1].kind == SUM:
        return False
    total = parent_of(form, product)
    term = total + 1
    while term < after(form, total):
        twin = find_column(form, term, form[index].symbol)
        if twin < 0 or form[twin].value != form[index].value:
            return False
        term = after(form, term)
    return True


@helper(allocates=False)
def _shares_exponent(form: Form, index: int) -> bool:
    """Whether an earlier factor has the same fixed power or its inverse, as in (x/y)^2."""
    factor = parent_of(form, index) + 1 if index else 0
    while factor < index and (form[factor].free or abs(form[factor].value) != abs(form[index].value)):
        factor = after(form, factor)
    return factor < index and not form[index].free


@helper(allocates=False)
def _is_echo(form: Form, index: int) -> bool:
    """Whether a column follows another in a product that is a power of an earlier product."""
    product = parent_of(form, index)
    lead = form[product + 1]
    if index == product + 1 or lead.kind != COLUMN or form[index].free or lead.free:
        return False
    for other in range(product):
        if form[other].kind == PRODUCT and form[other].span == form[product].span:
            twin, first = find_column(form, other, form[index].symbol), find_column(form, other, lead.symbol)
            if min(twin, first) >= 0 and form[twin].value * lead.value == form[first].value * form[index].value:
                return True
    return False


@helper(allocates=False)
def _is_a_disguise(form: Form, factor: int) -> bool:
    """Whether a factor is a curved function of one indicator, which only a + b i should be."""
    column = -1
    for node in form[factor : after(form, factor)]:
        if node.kind == COLUMN:
            if not node.indicator or 0 <= column != node.symbol:
                return False
            column = node.symbol
    return form[factor].kind == CALL or form[factor].value != 1


@helper(allocates=False)
def _is_linear(form: Form, term: int) -> bool:
    return form[term].span == 2 and form[term].free and form[term + 1].value == 1


@helper(allocates=False)
def _line_saving(form: Form, term: int, rules: Record) -> float:
    """What an outermost multiple of a column saves by following others: their order is no matter."""
    earlier, other = 0, 1
    while other < term and _is_linear(form, term):
        earlier, other = earlier + _is_linear(form, other), after(form, other)
    return rules.k[31] + (rules.k[38] == 0) * math.log(earlier + 1) if earlier and other == term else 0.0


@helper(allocates=False)
def likely_saving(form: Form, rules: Record) -> float:
    """What snapping will save on coefficients that are about 1 or -1."""
    ones = 0
    for node in form[: form[0].span]:
        ones += node.kind == PRODUCT and node.free and abs(abs(node.value) - 1) < _ABOUT_ONE
    return ones * rules.k[32] * rules.fitted_cost


@helper(allocates=False, inline=False)
def subtree_cost(form: Form, root: int, rules: Record) -> float:
    """The description length of a subtree."""
    total, named, known = 0.0, 0, 0
    for index in range(after(form, root)):
        node = form[index]
        is_new = node.kind == COLUMN and node.value != 0 and not named >> node.symbol % 63 & 1
        named, known = named | is_new << node.symbol % 63, known + is_new
        if index < root:
            continue
        if node.kind == PRODUCT:
            total += rules.k[36] + coefficient_cost(node, rules) - _line_saving(form, index, rules)
            plain = node.span == 1 or (
                abs(node.value) == 1 and node.span == form[index + 1].span + 1
            )
            first = index == 0 or form[index - 1].kind == SUM
            if not (plain or rules.products or rules.quotients) or not (first or rules.sums):
                total += FORBIDDEN
        elif node.kind == COLUMN:
            if node.value != 0 and not _is_repeat(form, index):
                choices = max((rules.width - known + 1) / known, 1.0) if is_new else known + 1.0
                naming = rules.k[37] + math.log(choices) if rules.k[38] else rules.column_cost
                power = exponent_cost(node.value, node.free, node.signed, rules)
                if rules.k[39] and power < FORBIDDEN and _shares_exponent(form, index):
                    power = min(power, 0.8)
                if rules.k[40] and not is_new and power < FORBIDDEN and _is_echo(form, index):
                    naming, power = 0.5, 0.0
                total += naming + power
        elif node.kind == CALL or is_factor(form, index):
            total += rules.call_cost[node.symbol] if node.kind == CALL else rules.k[42]
            total += exponent_cost(node.value, node.free, node.signed, rules)
            total += _DISGUISE_COST * _is_a_disguise(form, index)
    return total


@helper(allocates=False, inline=False)
def written_size(form: Form) -> int:
    """About how many nodes the formula will have."""
    size = -1
    for index in range(form[0].span):
        node = form[index]
        if node.kind == PRODUCT:
            numerator, factor = False, index + 1
            while factor < after(form, index):
                numerator, factor = numerator or form[factor].value > 0, after(form, factor)
            size += 0 if numerator and abs(node.value) == 1 else 2
        elif node.kind == SUM and not is_factor(form, index):
            size -= index > 0
        elif node.kind != COLUMN or not _is_repeat(form, index):
            power = abs(node.value)
            size += 0 if node.kind == SUM else 2
            size += 0 if power == 1 else 1 if power in (0.5, 2.0) else 2
    return max(size, 1)
