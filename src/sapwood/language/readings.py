"""The leaves that read a number off a column which is not simply numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from sapwood.language.parameters import as_number

DATE_PARTS = {
    "days": (-math.inf, math.inf),
    "month": (1.0, 12.0),
    "weekday": (1.0, 7.0),
    "weekend": (0.0, 1.0),
    "hour": (0.0, 24.0),
}
"""What can be read off a date, and the bounds on each."""

_BOUNDS = {"number": (-math.inf, math.inf), "equals": (0.0, 1.0), "missing": (0.0, 1.0)}

Label = str | float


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
    | `by(run, "a": 1.5, "b": 2)` | `"by"`, and `constants`. It is undefined on any other label |
    """

    name: str
    kind: str = "number"
    argument: str | float | None = None
    fill: float | None = None
    """The value for an empty cell."""
    constants: tuple[tuple[Label, float], ...] = ()
    """A value for each label."""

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
        object.__setattr__(self, "constants", _checked(self.constants))
        fills = {"number": (True,), "equals": (False,), "missing": (False,), "by": (False,)}
        if not (
            isinstance(self.name, str)
            and self.kind in (*_BOUNDS, *DATE_PARTS, "by")
            and bool(self.constants) == (self.kind == "by")
            and (self.argument is not None) == (self.kind in ("equals", "days"))
            and (self.fill is not None) in fills.get(self.kind, (True, False))
            and not isinstance(self.fill, str)
        ):
            raise ValueError(f"{self!r} is none of the readings that the class describes.")

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value on a cell that is not empty."""
        if values := [value for _, value in self.constants]:
            return min(values), max(values)
        return DATE_PARTS.get(self.kind) or _BOUNDS[self.kind]

    @property
    def labels(self) -> tuple[Label, ...]:
        """What the cells are compared with."""
        if self.kind == "equals" and self.argument is not None:
            return (self.argument,)
        return tuple(label for label, _ in self.constants)

    @property
    def needs(self) -> str | None:
        """What the column must hold: "number", "text", "date", or None for anything."""
        if self.kind in DATE_PARTS:
            return "date"
        if self.kind == "missing":
            return None
        return "text" if any(isinstance(label, str) for label in self.labels[:1]) else "number"


def _checked(constants: Iterable[tuple[Label, float]]) -> tuple[tuple[Label, float], ...]:
    pairs = tuple((k if isinstance(k, str) else float(k), as_number(v)) for k, v in constants)
    labels = {label for label, _ in pairs}
    if len(labels) < len(pairs) or "" in labels or len({isinstance(k, str) for k in labels}) > 1:
        raise ValueError("by takes different labels, which are all text or all numbers.")
    if not all(isinstance(item, str) or math.isfinite(item) for pair in pairs for item in pair):
        raise ValueError("The numbers in by must be finite.")
    return pairs


def _is_day(text: object) -> bool:
    try:
        return isinstance(text, str) and date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
