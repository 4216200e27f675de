"""Opening a form up for fitting.

A relaxed product holds every active column, most of them to the power 0, with all exponents free.
Least squares can then bring a column in or take it out, and pruning rounds what it finds.
"""

import math

from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    Record,
    after,
    append_leaf,
    count_children,
    find_column,
    is_factor,
    parent_of,
)
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import doubles
from sapwood.kernels.random import below, uniform
from sapwood.models.terms.model import COLUMN_SLOTS

_FEW_COLUMNS = 10  # up to this many are all active
_NEWCOMERS = 3  # otherwise this many join those that the form has
_LEAST_UNIT = 0.25  # a smaller outermost coefficient goes, where it could only be 1
_MOST_FREE = 44  # constants. A fit takes time as the square of this.


@helper(allocates=False, inline=False)
def loosen(form: Form, start: int, island: Record) -> None:
    """Free a subtree's coefficients, but for a random one in each bracket that sets its scale."""
    for index in range(after(form, start) - 1, start - 1, -1):
        if form[index].kind == PRODUCT:
            form[index].free = island.rules.products or form[index].span == 1
            if not form[index].free:  # With no operator to multiply by, there is only a sign.
                wanted = abs(form[index].value) > _LEAST_UNIT or parent_of(form, index) > 0
                form[index].value = math.copysign(1.0 if wanted else 0.0, form[index].value)
        elif form[index].kind == SUM and is_factor(form, index):
            term = index + 1
            for _ in range(below(island.dice.random, count_children(form, index))):
                term = after(form, term)
            form[term].free = False


@helper(allocates=False)
def _activate(island: Record, column: int) -> None:
    if (
        island.active_count == len(island.active)
        or doubles(island.work.table.smallest)[column] == 0
    ):
        return
    for position in range(island.active_count):
        if island.active[position] == column:
            return
    island.active[island.active_count] = column
    island.active_count += 1


@helper(allocates=False, inline=False)
def choose_columns(form: Form, island: Record) -> None:
    """Choose the columns that relaxing may bring in. One that holds a zero has no logarithm."""
    island.active_count = 0
    if island.work.table.width <= _FEW_COLUMNS:
        for column in range(island.work.table.width):
            _activate(island, column)
        return
    for _ in range(_NEWCOMERS):
        _activate(island, island.request.model.columns[below(island.dice.random, COLUMN_SLOTS)])
    for index in range(form[0].span):
        if form[index].kind == COLUMN:
            _activate(island, form[index].symbol)


@helper(allocates=False, inline=False)
def relax(form: Form, start: int, stop: int, around: bool, island: Record) -> None:
    """Relax the products from `start` to `stop`, and if asked those around them, as room allows."""
    table, random = island.work.table, island.dice.random
    room, wanted = _MOST_FREE, 0
    for index in range(form[0].span):
        room -= form[index].free
        wanted += start <= index < stop and form[index].kind == PRODUCT and form[index].free
    chance = room / max(wanted * island.active_count, 1)
    for index in range(stop - 1, 0, -1):
        inside = index >= start or (around and after(form, index) > start)
        if not (inside and form[index].kind == PRODUCT and form[index].free) or room <= 0:
            continue
        lone = form[index - 1].span == 2
        if uniform(random) > (chance if form[index].span > 1 or lone else min(chance, 0.5)):
            continue
        factor = index + 1
        while factor < after(form, index):
            node = form[factor]
            scales = node.kind == CALL and node.symbol == table.exp_symbol
            if node.kind == COLUMN or (not scales and uniform(random) < 0.5):
                node.free = True
                room -= 1
            factor = after(form, factor)
        for position in range(island.active_count):
            column = island.active[position]
            if find_column(form, index, column) < 0:
                factor = append_leaf(form, index, COLUMN, column, 0.0)
                if factor < 0:
                    return
                room -= 1
                form[factor].free = True
                form[factor].signed = doubles(table.lowest)[column] < 0
