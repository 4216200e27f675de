"""Finding the atom, or the pair of atoms, that completes a target.

Take away from every vector its part inside a basis: the columns' logs, say, which stand for any
product of powers. The first probe is then the target's own direction, and the rest are at right
angles to it. An atom completes the target if it casts no shadow on the rest. Two atoms do so
together if their shadows there are parallel, which a hash table finds without trying each pair.
"""

import math

import numpy as np

from sapwood.kernels.forms import vectors
from sapwood.kernels.forms.least_squares import EXACT
from sapwood.kernels.forms.nodes import Record
from sapwood.kernels.forms.screening import extend_basis
from sapwood.kernels.forms.vectors import Vector
from sapwood.kernels.forms.workspace import JACOBIAN, MULTIPLIER, POWER_SUM, SPARE, TINY, vector
from sapwood.kernels.jit import helper
from sapwood.kernels.pointers import advance, pointer
from sapwood.kernels.random import mix, uniform
from sapwood.kernels.routines import call
from sapwood.search.terms.sweeps.records import MAX_ATOMS, ONE, PROBES, ROWS

_NATS_PER_LEVEL = 0.8
_RESOLUTION = 2.0**26  # of a shadow's slope. Data with nine digits still gives equal hashes.
_FEWEST_PROBES = 4
_NOTHING_LEFT = 1e4 * EXACT
_ROUNDING = 2e-16
_IDENTITY = 1e-18  # of the target: among matches that leave less, only the cost counts


@helper(allocates=False, inline=True)
def values_of(sweep: Record, atom: int) -> Vector:
    """An atom's values on the sweep's rows."""
    return advance(pointer(sweep.values), atom * ROWS)


@helper(allocates=False, inline=False)
def as_seen(values: Vector, sweep: Record, work: Record) -> Vector:
    """What some values add to the target: themselves or their logs, with the rows' weights."""
    out, logs = vector(work, SPARE), vector(work, POWER_SUM)
    if sweep.in_logs:
        vectors.magnitudes(logs, values, TINY, work.rows)
        call(work.table.log_routine, logs, logs, logs, logs, work.rows)
    vectors.multiply(
        out, vector(work, MULTIPLIER), logs if sweep.in_logs else values, 0.0, work.rows
    )
    return out


@helper(allocates=False)
def set_probes(seen: Vector, sweep: Record, work: Record, dice: Record) -> bool:
    """Put the probes after the basis. Returns False if the rows leave no room for them."""
    basis = work.basis
    # Twice, as the target may lie so near the basis that one pass leaves mostly rounding.
    for index in range(2 * basis):
        unit = vector(work, JACOBIAN + index % basis)
        vectors.add_scaled(seen, unit, -vectors.dot(seen, unit, work.rows), work.rows)
    sweep.length = math.sqrt(vectors.dot(seen, seen, work.rows))
    for probe in range(PROBES):
        vectors.fill(vector(work, JACOBIAN + basis + probe), 0.0, work.rows)
        extend_basis(work, seen)
        for row in range(work.rows):
            seen[row] = uniform(dice.random) - 0.5
    probes, work.basis = work.basis - basis, basis
    return probes >= _FEWEST_PROBES and sweep.length**2 > _NOTHING_LEFT


@helper(allocates=False, inline=False)
def _weigh(sweep: Record, atom: int, other: int, share: float) -> None:
    """Keep atom + share * other as the match, if none so far is better for its cost."""
    along = sweep.shadows[atom, 0] + share * sweep.shadows[other, 0]
    across = sweep.blurs[atom] + share * share * sweep.blurs[other]
    for probe in range(1, PROBES):
        across += (sweep.shadows[atom, probe] + share * sweep.shadows[other, probe]) ** 2
    left = across / (across + along * along)
    levels = sweep.atoms[atom].level + sweep.atoms[other].level
    score = 0.5 * sweep.evidence * math.log(left + _IDENTITY) + _NATS_PER_LEVEL * levels
    if score < sweep.score:
        sweep.score, sweep.atoms[MAX_ATOMS + 1] = score, sweep.atoms[atom]
        sweep.match[0], sweep.match[1] = MAX_ATOMS + 1, other
        multiple = sweep.length * along / (across + along * along)
        sweep.multiples[0], sweep.multiples[1] = multiple, multiple * share


@helper(allocates=False)
def match(sweep: Record, atom: int, work: Record) -> None:
    """Try an atom alone, and with the earlier atom whose shadow is parallel to its own."""
    shadow = advance(pointer(sweep.shadows), atom * PROBES)
    seen = as_seen(values_of(sweep, atom), sweep, work)
    vectors.dots(shadow, seen, vector(work, JACOBIAN + work.basis), PROBES, work.rows)
    sweep.blurs[atom] = _ROUNDING**2 * (vectors.dot(seen, seen, work.rows) + sweep.in_logs)
    if abs(shadow[1]) + abs(shadow[2]) + abs(shadow[3]) < abs(shadow[0]):
        _weigh(sweep, atom, ONE, 0.0)
    slope = math.copysign(1.0, shadow[1]) * shadow[2] / (abs(shadow[1]) + abs(shadow[2]))
    if not abs(slope) <= 1:
        return
    key = np.int64(mix(0, int(np.rint(slope * _RESOLUTION)))) & -MAX_ATOMS
    slot = (key // MAX_ATOMS) & sweep.mask
    held = sweep.partners[slot]
    if held == 0:
        sweep.partners[slot] = (key + atom) * (atom < MAX_ATOMS)
    elif (held & -MAX_ATOMS) == key:
        other = held - key
        _weigh(sweep, atom, other, -shadow[1] / sweep.shadows[other, 1])
