"""The records of a sweep, and the recipes that a set of operators allows."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from sapwood.kernels.forms.nodes import CALL, NODE, PRODUCT, SUM, Record
from sapwood.kernels.forms.workspace import MAX_CALLS
from sapwood.models.terms.model import PART_NODES
from sapwood.search.terms.vocabulary import Vocabulary

ROWS = 32  # enough to tell an identity from an approximation, beside a basis of up to 17 vectors
PROBES = 8  # directions onto which an atom is projected
MAX_ATOMS = 1 << 15  # kept to build on. Later ones are tried and forgotten.
MAX_LEAVES, MAX_LEVEL = 12, 40
MAX_RECIPES = 14 + 2 * MAX_CALLS
SLOTS = 4 * MAX_ATOMS  # of a hash table that settles clashes by keeping the first
ONE, LEAF = 0, -1  # the atom that is the number 1; in the place of a recipe, an atom that has none

# How an atom is made from atoms a and b. Where there is one argument, b is ONE.
#   SUM      a + scale * b
#   PRODUCT  scale * a^first * b^second
#   CALL     f(scale * a), or f(a, scale * b)
RECIPE = np.dtype(
    [
        ("kind", "i8"),
        ("arity", "i8"),
        ("usual_cost", "i8"),
        ("scale", "f8"),
        ("first", "f8"),
        ("second", "f8"),
        ("symbol", "i8"),
        ("cost", "i8"),  # in this sweep
    ],
    align=True,
)

# Atoms are turned to be positive on the first row, so that a - b stands for b - a too.
ATOM = np.dtype(
    [
        ("a", "i4"),
        ("b", "i4"),
        ("recipe", "i2"),
        ("level", "i1"),  # its cost
        ("sign", "i1"),
        ("depth", "i1"),  # of calls
    ],
    align=True,
)

SWEEP = np.dtype(
    [
        ("values", "f8", (MAX_ATOMS + 1, ROWS)),
        ("target", "f8", (ROWS,)),
        ("shadows", "f8", (MAX_ATOMS + 1, PROBES)),  # an atom's projections
        ("blurs", "f8", (MAX_ATOMS + 1,)),  # the square of what rounding may have added to those
        ("atoms", ATOM, (MAX_ATOMS + 2,)),  # the last keeps the best, if that was not kept
        ("seen", "i8", (SLOTS,)),  # hashes of values
        ("partners", "i8", (SLOTS,)),  # hashes of shadows, with their atoms in the low bits
        ("leaves", NODE, (MAX_LEAVES, PART_NODES + 1)),
        ("starts", "i8", (MAX_LEVEL + 2,)),  # the first atom of each level
        ("leaf_count", "i8"),
        ("count", "i8"),
        ("mask", "i8"),  # the part of the tables in use
        ("budget", "f8"),  # atoms still to be tried
        ("deepest", "i8"),  # the most calls that may nest
        ("in_logs", "?"),  # atoms are factors of the target, and not its terms
        ("evidence", "f8"),
        ("length", "f8"),  # of the target, outside the basis
        ("score", "f8"),  # of the best match so far
        ("match", "i8", (2,)),
        ("multiples", "f8", (2,)),
    ],
    align=True,
)

RECIPES = np.dtype([("each", RECIPE, (MAX_RECIPES,)), ("count", "i8")], align=True)

# A unit of cost is about 0.8 nats. Products are cheapest, as laws are mostly made of them.
LEAF_COST = 2
_POWER_COSTS = {2.0: 2, 0.5: 3, -1.0: 3, 3.0: 4}
_SCALE_COSTS = {2.0: 3, 0.5: 4, math.pi: 6}
_SUM_COST, _PRODUCT_COST, _CALL_COST = 2, 1, 2


def _recipes(vocabulary: Vocabulary) -> Iterator[tuple[int, int, int, float, float, float, int]]:
    for symbol, call in enumerate(vocabulary.calls):
        for scale in (1, -1) if call.name in ("exp", "pow") else (1,) * (call.arity < 3):
            yield CALL, call.arity, _CALL_COST, scale, 0, 0, symbol
    for exponent, cost in _POWER_COSTS.items():
        if exponent in vocabulary.exponents:
            yield PRODUCT, 1, cost, 1, exponent, 0, 0
    if "mul" in vocabulary.names:
        yield from ((PRODUCT, 1, cost, scale, 1, 0, 0) for scale, cost in _SCALE_COSTS.items())
    for arity in (1, 2) * vocabulary.sums:
        yield from ((SUM, arity, _SUM_COST, sign, 0, 0, 0) for sign in (1, -1))
    for name, exponent in (("mul", 1), ("div", -1)):
        if name in vocabulary.names:
            yield PRODUCT, 2, _PRODUCT_COST, 1, 1, exponent, 0


def describe_recipes(record: Record, vocabulary: Vocabulary) -> None:
    """Fill in a `RECIPES` record."""
    recipes = sorted(_recipes(vocabulary), key=lambda recipe: recipe[1])
    record["count"] = len(recipes)
    record["each"][: len(recipes)] = [(*recipe, 0) for recipe in recipes]
