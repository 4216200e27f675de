"""A unit as plain data. Pint reads its text, and is not needed after that."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sapwood.language.writing import shortest

Powers = tuple[tuple[str, float], ...]

MAX_LENGTH = 200
MAX_POWER = 100  # Pint raises whole scales, such as 3600 for the hour, to a power in full.
_DECIMALS = 9  # Powers, and logarithms of scales, that agree this far are the same.
_SHOWN_DIGITS = 6

_HEADER = re.compile(r"(?P<name>.*\S)\s*\[(?P<unit>[^\[\]]*)\]", re.DOTALL)
_NO_UNIT = ("", "-", "1")
# What engineers write, and how Pint needs it. To Pint, Nm is a yarn count and Pas are pascals.
_SHORTHAND = (
    (r"(?<![\w.^])([^\W\d_]+)(-?[1-4])(?![\w.^])", r"\1^\2"),  # m3, s-1
    (r"(?<=/)(c?m)\^?([23])(?=K\b|[sh]\b)", r"\1^\2 "),  # W/m2K
    (r"(?<=W/)(c?m)(?=K\b)|(?<=/)(k?g|k?mol)(?=K\b|°C)", r"\g<0> "),  # W/mK, J/kgK
    (r"\b[mkM]?N(?=[cm]?m\b(?!\^3))|\b(m?Pa|[NJWV])(?=s\b)", r"\g<0> "),  # Nm, Pas
    (r"\b(k?m(?=[sh]\^-[12]\b)|kg(?=m\^)|W(?=m\^-))", r"\1 "),  # ms^-1, kgm^2, Wm^-2
    (r"/\s*([^\s/()*·^]+(\^-?\d)?([ ·]+[^\W\d][^\s/()*·]*)+)\s*$", r"/(\1)"),  # J/kg K
)
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴-⁹]+")


@dataclass(frozen=True)
class Unit:
    """`x` of this unit is `scale*x + offset` in SI base units. `Unit()` is that of a pure number.

    >>> print(read_unit("N") / read_unit("km") ** 2)
    N/km^2
    """

    symbols: Powers = ()
    """As it is written."""
    dimension: Powers = ()
    scale: float = 1.0
    offset: float = 0.0
    """Not 0 only for a temperature on its own. In a product it stands for a difference."""

    def __post_init__(self) -> None:
        if not 0 < self.scale < math.inf:
            raise ValueError(f"A unit's scale must be positive and finite, not {self.scale}.")

    @cached_property
    def key(self) -> tuple[frozenset[tuple[str, float]], float]:
        """What units have in common if their amounts may be added, as with J and N*m."""
        powers = frozenset((name, round(power, _DECIMALS)) for name, power in self.dimension)
        return powers, round(math.log(self.scale), _DECIMALS)

    @property
    def shift(self) -> float:
        """How many of its degrees absolute zero lies below the 0 of a temperature scale."""
        return round(self.offset / self.scale, _DECIMALS)

    def __mul__(self, other: Unit) -> Unit:
        return Unit(
            _collected([*self.symbols, *other.symbols]),
            _collected([*self.dimension, *other.dimension]),
            _finite(math.log(self.scale) + math.log(other.scale)),
        )

    def __pow__(self, exponent: float) -> Unit:
        symbols, dimension = (
            _collected((name, power * exponent) for name, power in powers)
            for powers in (self.symbols, self.dimension)
        )
        return Unit(symbols, dimension, _finite(exponent * math.log(self.scale)))

    def __truediv__(self, other: Unit) -> Unit:
        return self * other**-1

    def __str__(self) -> str:
        def written(sign: int) -> list[str]:
            powers = [(name, sign * power) for name, power in self.symbols if sign * power > 0]
            return [
                name if power == 1 else f"{name}^{shortest(float(f'{power:.{_SHOWN_DIGITS}g}'))}"
                for name, power in powers
            ]

        above, below = "*".join(written(1)) or "1", written(-1)
        if len(below) > 1:
            return f"{above}/({'*'.join(below)})"
        return "/".join([above, *below])


PURE = Unit()


def read_unit(text: str) -> Unit:
    """Return the unit that Pint's application registry reads in a text such as "km/h"."""
    import pint

    if text.strip() in _NO_UNIT:
        return PURE
    registry = pint.get_application_registry()
    try:
        unit = registry.parse_units(_multiplied_out(text, registry))
        zero, one, two = (registry.Quantity(float(x), unit).to_base_units().m for x in range(3))
        scale = float(registry.get_base_units(unit)[0])
        symbols = [(registry.get_symbol(n), p) for n, p in registry.Quantity(1, unit).unit_items()]
    except Exception as error:  # Pint lets through whatever its parser meets.
        reason = f": {error}" if isinstance(error, pint.PintError | ValueError) else ""
        raise ValueError(
            f"Cannot read the unit {text[:MAX_LENGTH]!r}{' '.join(reason.split()).rstrip('.')}. "
            "Write it like kg*m/s^2."
        ) from None
    if not math.isclose(two - one, one - zero, rel_tol=1e-6) or not 0 < scale < math.inf:
        raise ValueError(
            f"The unit {text!r} is logarithmic, or beyond float64. Convert the column, or leave "
            "its unit out."
        )
    dimension = [(name.strip("[]"), power) for name, power in unit.dimensionality.items()]
    return Unit(_collected(symbols), _collected(dimension), scale, float(zero))


class _Inexact(float):
    """Given any type but `float` itself, Pint reads whole numbers as that type too."""


def _multiplied_out(text: str, registry: Any) -> str:
    """Return the unit as one product of powers, worked out in floats.

    Left to itself, Pint works in exact integers, and would never finish with `9^9^9`.
    """
    from pint.util import ParserHelper

    if len(text) > MAX_LENGTH:
        raise ValueError(f"It has over {MAX_LENGTH} characters")
    text = _SUPERSCRIPTS.sub(lambda match: "^" + unicodedata.normalize("NFKC", match[0]), text)
    text = text.replace("\N{MINUS SIGN}", "-").replace("**", "^")
    for shorthand, spelled_out in _SHORTHAND:
        text = re.sub(shorthand, spelled_out, text)
    for preprocessor in registry.preprocessors:
        text = preprocessor(text)
    product: Any = ParserHelper.from_string(text.strip(), _Inexact)
    if product.scale != 1:
        raise ValueError("It has a number for a factor")
    if not all(abs(power) <= MAX_POWER for power in product.values()):
        raise ValueError(f"It has a power beyond {MAX_POWER}")
    return "*".join(f"{name}**{shortest(float(power))}" for name, power in product.items() if power)


def own_unit(text: str) -> Unit:
    """Return a unit that converts to no other, such as a currency."""
    return Unit(((text, 1.0),), ((f"[{text}]", 1.0),))


def split_header(header: str) -> tuple[str, str | None]:
    """Return the name and the unit's text in `speed [m/s]`. An index, as in `x[0]`, is no unit."""
    match = _HEADER.fullmatch(header)
    if not match or (match["unit"].isdecimal() and not header.endswith(" [1]")):
        return header, None
    return match["name"], match["unit"].strip()


def _collected(powers: Iterable[tuple[str, float]]) -> Powers:
    totals: dict[str, float] = defaultdict(float)
    for name, power in powers:
        totals[name] += power
    return tuple((name, power) for name, power in totals.items() if round(power, _DECIMALS))


def _finite(log_scale: float) -> float:
    """A fitted exponent can be anything, and must not overflow the scale."""
    return math.exp(min(max(log_scale, -700.0), 700.0))
