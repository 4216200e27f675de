"""`Constraints`: what a user demands of every formula. Loads no Numba."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Annotated, Any

from sapwood.language.checks import CheckedSettings, Within, is_whole
from sapwood.language.operators import SPELLINGS, resolve_operator

ROLES = ("required", "forbidden", "rising", "falling")
"""The fields that name columns."""
_EXCLUSIVE = (
    ("required", "forbidden"),
    ("rising", "falling"),
    ("rising", "forbidden"),
    ("falling", "forbidden"),
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Constraints(CheckedSettings):
    """What every formula on the front obeys, as it is delivered.

    >>> Constraints(rising="dose", bounds=(0, None), nesting={"exp": ["exp"]})
    Constraints(nesting={'exp': {'exp': 0}}, bounds=(0.0, None), rising=('dose',))

    Bounds and directions are proved for all points within the ranges of the data's columns.
    """

    max_depth: Annotated[int | None, Within(1)] = None
    """The most nodes on a path from the root to a leaf."""
    costs: Mapping[Any, float] = field(default_factory=dict)
    """What each use of an operator costs. Any other node costs 1."""
    max_cost: Annotated[float | None, Within(1)] = None
    """The most that a formula's nodes may cost together. By default `max_size`."""
    nesting: Mapping[Any, Any] = field(default_factory=dict)
    """For an operator, those that may not appear inside it, or how deep each may be nested."""
    required: Sequence[str] = ()
    """Columns that every formula uses."""
    forbidden: Sequence[str] = ()
    """Columns that no formula uses."""
    constants: bool = True
    """Whether a formula may contain numbers."""
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and the most that a formula may give. None leaves a side open."""
    rising: Sequence[str] = ()
    """Columns in which a formula never falls."""
    falling: Sequence[str] = ()
    """Columns in which a formula never rises."""

    def __post_init__(self) -> None:
        """Check each field, and keep it as plain data: tuples, and operators by name."""
        super().__post_init__()
        plain: dict[str, Any] = {"costs": self._costs(), "nesting": self._nesting()}
        plain["bounds"] = self._bounds()
        for name in ROLES:
            plain[name] = self._columns(name)
        for one, other in _EXCLUSIVE:
            for column in plain[one]:
                if column in plain[other]:
                    raise ValueError(
                        f"The constraints contradict each other: {column!r} is both {one} and "
                        f"{other}. Drop one of the two."
                    )
        vars(self).update(plain)

    def stated(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        defaults = vars(Constraints())
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value for name, value in values if value != defaults[name]}

    def __repr__(self) -> str:
        return f"Constraints({', '.join(f'{k}={v!r}' for k, v in self.stated().items())})"

    def _columns(self, name: str) -> tuple[str, ...]:
        names = _listed(getattr(self, name))
        if not all(isinstance(column, str) for column in names):
            self.refuse(name, "columns by name. Those of an array are x0, x1 and so on")
        return tuple(dict.fromkeys(map(str, names)))

    def _costs(self) -> dict[str, float]:
        if not isinstance(self.costs, Mapping) or not all(
            isinstance(cost, Real) and 0 <= float(cost) < math.inf for cost in self.costs.values()
        ):
            self.refuse("costs", "a number of at least 0 for each operator, as in {'sin': 3}")
        return {_name_of(operator): float(cost) for operator, cost in self.costs.items()}

    def _nesting(self) -> dict[str, dict[str, int]]:
        expected = "what each operator may not hold, as in {'sin': ['sin', 'cos']}, or how deep"
        if not isinstance(self.nesting, Mapping):
            self.refuse("nesting", expected)
        nesting: dict[str, dict[str, int]] = {}
        for outer, inside in self.nesting.items():
            depths = inside if isinstance(inside, Mapping) else dict.fromkeys(_listed(inside), 0)
            if not all(is_whole(depth, 0) for depth in depths.values()):
                self.refuse("nesting", expected)
            named = {_name_of(inner): int(depth) for inner, depth in depths.items()}
            nesting.setdefault(_name_of(outer), {}).update(named)
        return nesting

    def _bounds(self) -> tuple[float | None, float | None]:
        ends = _listed(self.bounds)
        if len(ends) != 2 or not all(isinstance(end, Real | None) for end in ends):
            self.refuse("bounds", "(low, high), with None for an open side")
        low = -math.inf if ends[0] is None else float(ends[0])
        high = math.inf if ends[1] is None else float(ends[1])
        if not low < high:
            self.refuse("bounds", "a low bound that is below the high one")
        return low if low > -math.inf else None, high if high < math.inf else None


def _listed(given: Any) -> list[Any]:
    """One item or several. A set is sorted, so that a seed gives one result."""
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _name_of(operator: Any) -> str:
    """Text that spells no built-in operator names a user's, which the fit checks."""
    if isinstance(operator, str) and operator not in SPELLINGS:
        return operator
    return resolve_operator(operator).name
