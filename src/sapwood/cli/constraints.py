"""The options of `sapwood fit` that state constraints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from sapwood.language.checks import SettingError, is_whole
from sapwood.search.constraints import Constraints


@dataclass(frozen=True)
class ConstraintOptions:
    """The options, as they were typed."""

    max_depth: Annotated[
        int | None, Option(metavar="N", help="The most nodes from the root to a leaf.")
    ] = None
    cost: Annotated[
        list[str] | None,
        Option(metavar="OP=N", help="What operators cost: sin=3,exp=2. Others: 1."),
    ] = None
    max_cost: Annotated[
        float | None, Option(metavar="N", help="The most that a formula may cost: --max-size.")
    ] = None
    nest: Annotated[
        list[str] | None,
        Option(metavar="OUTER:INNER", help="Bar operators inside one: sin:sin,cos or exp:log=1."),
    ] = None
    require: Annotated[
        list[str] | None, Option(metavar="A,B", help="Every formula uses these columns.")
    ] = None
    no_constants: Annotated[bool, Option("--no-constants", help="No numbers in formulas.")] = False
    bounds: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Keep predictions within: 0:1, or 0: alone.")
    ] = None
    rising: Annotated[
        list[str] | None, Option(metavar="A,B", help="Predictions never fall as these grow.")
    ] = None
    falling: Annotated[
        list[str] | None, Option(metavar="A,B", help="Predictions never rise as these grow.")
    ] = None

    def constraints(self, columns: Sequence[str] = ()) -> Constraints | None:
        """Read them. Commas separate names, unless the whole text is one of the `columns`."""

        def names(given: list[str] | None) -> list[str]:
            parts = [p for t in given or () for p in ([t] if t in columns else t.split(","))]
            return [part if part in columns else part.strip() for part in parts]

        for flag, limit in (("--max-depth", self.max_depth), ("--max-cost", self.max_cost)):
            if limit is not None and not 1 <= limit < math.inf:
                raise SettingError(flag, limit, "a number of at least 1")
        constraints = Constraints(
            max_depth=self.max_depth,
            costs=_costs(self.cost or []),
            max_cost=self.max_cost,
            nesting=_nesting(self.nest or []),
            required=names(self.require),
            constants=not self.no_constants,
            bounds=(None, None) if self.bounds is None else _bounds(self.bounds),
            rising=names(self.rising),
            falling=names(self.falling),
        )
        return constraints if constraints.stated() else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _costs(given: list[str]) -> dict[str, float]:
    costs = {}
    for item in (item for text in given for item in text.split(",")):
        name, _, cost = item.partition("=")
        if not 0 <= _number(cost) < math.inf:
            raise SettingError("--cost", item, "an operator and a cost of 0 or more, as in sin=3")
        costs[name.strip()] = float(cost)
    return costs


def _nesting(given: list[str]) -> dict[str, dict[str, int]]:
    nesting: dict[str, dict[str, int]] = {}
    for text in given:
        outer, _, inside = text.partition(":")
        for item in inside.split(","):
            inner, equals, depth = item.partition("=")
            most = _number(depth) if equals else 0
            if not (inner.strip() and is_whole(most, 0)):
                raise SettingError("--nest", text, "OUTER:INNER, as in sin:sin,cos or exp:log=1")
            nesting.setdefault(outer.strip(), {})[inner.strip()] = int(most)
    return nesting


def _bounds(text: str) -> tuple[float, float]:
    start, colon, end = text.partition(":")
    low, high = _number(start.strip() or "-inf"), _number(end.strip() or "inf")
    if not (colon and low < high):
        raise SettingError("--bounds", text, "LOW:HIGH with LOW below HIGH, as in 0:1, 0: or :100")
    return low, high
