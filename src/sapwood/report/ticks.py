"""Round numbers along an axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sapwood.report.figures import Axis

_MOST, _FEW = 7, 4  # ticks on an axis, and on one where they would crowd
_MOST_LETTERS = 32  # of all the ticks together, before they crowd
_LEAST_DECADES = 1.3  # for ticks at powers of ten. A shorter log axis takes even ones.
_PLAIN = (1e-4, 1e6)  # magnitudes that need no exponent


def ticks_of(axis: Axis, most: int = _MOST) -> Sequence[tuple[float, str]]:
    """Return up to `most` places, each with its text."""
    if axis.ticks:
        return axis.ticks
    if axis.log and (decades := math.log10(axis.high) - math.log10(axis.low)) >= _LEAST_DECADES:
        stride, factors = math.ceil(decades / most), (1, 3) if 2 * decades < most else (1,)
        powers = range(math.floor(math.log10(axis.low)), math.ceil(math.log10(axis.high)))
        places = [float(f"{f}e{power}") for power in powers if power % stride == 0 for f in factors]
        return [(p, _written(p, 1)) for p in places if axis.low <= p <= axis.high]
    least = (axis.high - axis.low) / most
    power = math.floor(math.log10(least))
    step = next(f * 10.0**power for f in (1, 2, 5, 10, 20) if f * 10.0**power >= least)
    places = [k * step for k in range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)]
    digits = math.floor(math.log10(max(abs(axis.low), abs(axis.high)))) - power + 1
    ticks = [(place, _written(place, max(digits, 1))) for place in places]
    crowded = sum(len(text) for _, text in ticks) > _MOST_LETTERS and most > _FEW
    return ticks_of(axis, _FEW) if crowded else ticks


def _written(value: float, digits: int) -> str:
    value = float(f"{value:.{digits}g}")
    if value == 0 or _PLAIN[0] <= abs(value) < _PLAIN[1]:
        return f"{value:.15g}"
    mantissa, exponent = f"{value:.{digits}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
