"""Freeing the numbers of a form for fitting.

A relaxed product holds every active column, most of them to the power 0, with all exponents free.
Least squares can then bring a column in or take it out, and pruning rounds what it finds.
"""

import math
from typing import Annotated

from sapwood.kernels.forms.nodes import (
    CALL,
    COLUMN,
    PRODUCT,
    SUM,
    Form,
    after,
    append_leaf,
    children,
    count_children,
    find_column,
    is_factor,
    nth_child,
    parent_of,
)
from sapwood.kernels.forms.records import Ints, Record
from sapwood.kernels.forms.workspace import Data
from sapwood.kernels.jit import helper, separate
from sapwood.kernels.pointers import doubles
from sapwood.kernels.random import below, uniform
from sapwood.models.terms.model import COLUMN_SLOTS, Drawing, Model
from sapwood.search.terms import tuning
from sapwood.search.terms.rules import Rules

_LEAST_UNIT = 0.25  # a smaller outermost coefficient goes, where it could only be 1


class ActiveColumns(Record):
    """The columns that relaxing may bring into a product."""

    columns: Annotated[Ints, 16]
    count: int


@separate
def loosen(form: Form, start: int, rules: Rules, dice: Drawing) -> None:
    """Free a subtree's coefficients, but for a random one in each bracket that sets its scale."""
    for index in range(after(form, start) - 1, start - 1, -1):
        if form[index].kind == PRODUCT:
            form[index].free = rules.products or form[index].span == 1
            if not form[index].free:  # With no operator to multiply by, there is only a sign.
                wanted = abs(form[index].value) > _LEAST_UNIT or parent_of(form, index) > 0
                form[index].value = math.copysign(1.0 if wanted else 0.0, form[index].value)
        elif form[index].kind == SUM and is_factor(form, index):
            term = nth_child(form, index, below(dice.random, count_children(form, index)))
            form[term].free = False


@helper(allocates=False)
def _activate(active: ActiveColumns, column: int, table: Data) -> None:
    if active.count == len(active.columns) or doubles(table.smallest)[column] == 0:
        return  # A column that holds a zero has no logarithm.
    for position in range(active.count):
        if active.columns[position] == column:
            return
    active.columns[active.count] = column
    active.count += 1


@separate
def choose_columns(
    active: ActiveColumns, form: Form, table: Data, model: Model, dice: Drawing
) -> None:
    """Fill `active` with all columns or, if there are many, the form's own and a few drawn."""
    active.count = 0
    if table.width <= tuning.FEW_COLUMNS:
        for column in range(table.width):
            _activate(active, column, table)
        return
    for _ in range(tuning.NEW_COLUMNS):
        _activate(active, model.columns[below(dice.random, COLUMN_SLOTS)], table)
    for index in range(form[0].span):
        if form[index].kind == COLUMN:
            _activate(active, form[index].symbol, table)


@separate
def relax(
    form: Form,
    start: int,
    stop: int,
    around: bool,
    active: ActiveColumns,
    table: Data,
    dice: Drawing,
) -> None:
    """Relax the products from `start` to `stop`, and if asked those around them, as room allows."""
    room, wanted = tuning.MOST_FREE, 0
    for index in range(form[0].span):
        room -= form[index].free
        wanted += start <= index < stop and form[index].kind == PRODUCT and form[index].free
    chance = room / max(wanted * active.count, 1)
    for index in range(stop - 1, 0, -1):
        inside = index >= start or (around and after(form, index) > start)
        if not (inside and form[index].kind == PRODUCT and form[index].free) or room <= 0:
            continue
        lone = form[index - 1].span == 2
        if uniform(dice.random) > (chance if form[index].span > 1 or lone else min(chance, 0.5)):
            continue
        for factor in children(form, index):
            node = form[factor]
            scales = node.kind == CALL and node.symbol == table.exp_symbol
            if node.kind == COLUMN or (not scales and uniform(dice.random) < 0.5):
                node.free = True
                room -= 1
        for position in range(active.count):
            column = active.columns[position]
            if find_column(form, index, column) < 0:
                factor = append_leaf(form, index, COLUMN, column, 0.0)
                if factor < 0:
                    return
                room -= 1
                form[factor].free = True
                form[factor].signed = doubles(table.lowest)[column] < 0
