"""The targets that a climb may fit, and the windows on which the archive judges."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.rows import Rows
from sapwood.kernels.forms.workspace import PLAIN, RELATIVE
from sapwood.models.terms import grammar
from sapwood.search.links import LINKS
from sapwood.search.terms.table import Table

Array = NDArray[np.float64]

_SOFTNESS_QUANTILES = (0.02, 0.15, 0.5)
_MOSTLY = 0.9  # of the rows must lie where a link can be undone; noise may put the rest outside
_STEEPEST = 3  # times most rows' weight, so that a few near a link's pole do not rule the fit
_WIDE_RANGE = 12.0  # between the deciles of |y|: small targets then need their own archive


def softness(values: Array) -> Array:
    """Return the sizes below which relative errors may stop shrinking, least first."""
    sizes = abs(values[values != 0])
    return np.quantile(sizes if len(sizes) else [1.0], _SOFTNESS_QUANTILES)


def _normalised(weight: Array, values: Array, table: Table) -> Array:
    """Weights under which the values' mean square is 1, so that losses have no unit."""
    if not table.loss.has_scale:  # A likelihood has no unit.
        return weight
    largest = abs(weight * values).max()
    if not largest > 0:
        return weight
    return weight / largest / np.sqrt(np.mean((weight * values / largest) ** 2))


def describe_targets(
    records: NDArray[Any], rows: Rows, table: Table, exponents: set[float]
) -> list[str]:
    """Fill in the `Target` record of each link that suits the data, and return their names."""
    usable = []
    for record, name in zip(records, grammar.LINKS, strict=True):
        link = LINKS[name]
        symbol = table.symbol(link.operator) if link.operator else -1
        if (link.operator and symbol < 0) or link.exponent not in exponents:
            continue
        if not table.loss.has_scale and name != "y":
            continue
        with np.errstate(all="ignore"):
            values = link.apply(rows.y)
            slope = abs(link.slope(rows.y, values))
            good = link.holds(rows.y) & np.isfinite(values) & np.isfinite(slope)
            if good.mean() < _MOSTLY:
                continue
            values = np.where(good, values, np.median(values[good]))
            slope = np.where(
                good, np.minimum(slope, _STEEPEST * np.quantile(slope[good], _MOSTLY)), 0
            )
            weight = _normalised(np.sqrt(rows.weight) * slope, values, table)
        record["values"], record["plain_weight"] = table.hold(values), table.hold(weight)
        record["softness"] = softness(values)
        record["operator"], record["exponent"] = symbol, link.exponent
        usable.append(name)
    return usable


def describe_windows(records: NDArray[Any], rows: Rows, table: Table) -> None:
    """Fill in the `Window` records of all the rows, on the plain and the relative error scale."""
    weight = np.sqrt(rows.weight)
    records["target"] = table.hold(rows.y)
    records["rows"] = records["effective_rows"] = len(rows.y)
    records["weight"] = table.hold(_normalised(weight, rows.y, table)), table.hold(weight)
    records["error_scale"], records["softness"] = (PLAIN, RELATIVE), softness(rows.y)[0]


def spans_orders(y: Array) -> bool:
    """Whether a fit could be close in the squared loss and still be far off on many rows."""
    small, large = np.quantile(abs(y), (0.1, 0.9))
    return bool(small > 0 and large > _WIDE_RANGE * small)
