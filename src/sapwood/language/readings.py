"""The leaves that read a number off a column which is not simply numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date

DATE_PARTS = {
    "days": (-math.inf, math.inf),
    "month": (1.0, 12.0),
    "weekday": (1.0, 7.0),
    "weekend": (0.0, 1.0),
    "hour": (0.0, 24.0),
}
"""What can be read off a date, and the bounds on each."""

_BOUNDS = {"number": (-math.inf, math.inf), "equals": (0.0, 1.0), "missing": (0.0, 1.0)}


@dataclass(frozen=True, slots=True)
class Reading:
    """A number that is read off the cells of the column `name`. It is one node of a formula.

    | Written | Fields after `name` |
    |---|---|
    | `species == "Adelie"`, `site == 3` | `"equals"`, and the label or number |
    | `missing(age)` | `"missing"` |
    | `fill(age, 28)` | `"number"`, `fill=28` |
    | `days(sold, "2020-01-01")` | `"days"`, and the day that counts as 0 |
    | `month(sold)`, `fill(month(sold), 6)` | Another of `DATE_PARTS`, perhaps with a `fill` |
    """

    name: str
    kind: str = "number"
    argument: str | float | None = None
    fill: float | None = None
    """The value for an empty cell."""

    def __post_init__(self) -> None:
        for field in ("argument", "fill"):
            if not isinstance(value := getattr(self, field), str | None):
                object.__setattr__(self, field, float(value))
                if not math.isfinite(value):
                    raise ValueError(f"A reading's {field} must be finite, not {value}.")
        if self.kind == "days" and not _is_day(self.argument):
            raise ValueError(f'days counts from a day such as "2020-01-31", not {self.argument!r}.')
        if self.argument == "":
            raise ValueError("An empty cell has no label. Test for it with missing(column).")
        fills = {"number": (True,), "equals": (False,), "missing": (False,)}
        if not (
            isinstance(self.name, str)
            and self.kind in _BOUNDS | DATE_PARTS
            and (self.argument is not None) == (self.kind in ("equals", "days"))
            and (self.fill is not None) in fills.get(self.kind, (True, False))
            and not isinstance(self.fill, str)
        ):
            raise ValueError(f"{self!r} is none of the readings that the class describes.")

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value on a cell that is not empty."""
        return DATE_PARTS.get(self.kind) or _BOUNDS[self.kind]

    @property
    def needs(self) -> str | None:
        """What the column must hold: "number", "text", "date", or None for anything."""
        if self.kind in DATE_PARTS:
            return "date"
        if self.kind == "missing":
            return None
        return "text" if isinstance(self.argument, str) else "number"


def _is_day(text: object) -> bool:
    try:
        return isinstance(text, str) and date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
