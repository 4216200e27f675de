"""What a user knows of the formula before the search. Loads no Numba."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sapwood.language.formula import Formula
from sapwood.search.algorithms import restore_distribution

MOST_GUESSES = 32


@dataclass(frozen=True, kw_only=True)
class Hints:
    """Formulas to start from, or an outer form to keep. It is given as `prior=`.

    >>> model = SymbolicRegressor(prior=Hints(template="f(x)*exp(-g(t))"))

    In both, a name that is no column is a constant to fit.
    """

    guesses: Sequence[str | Formula] = ()
    """The search starts from these, with their numbers refitted, and may find better."""
    template: str | None = None
    """Its numbers stay as they are. Each call of an unknown name is a part to search for."""
    distribution: Any = None
    """The `distribution_` of a related fit, which could otherwise be `prior=` itself."""

    def __post_init__(self) -> None:
        given: Any = self.guesses
        guesses = given if isinstance(given, list | tuple) else [given]
        if len(guesses) > MOST_GUESSES or not all(isinstance(g, str | Formula) for g in guesses):
            raise ValueError(
                f"The guesses are not valid. Give at most {MOST_GUESSES} formulas, each as text or "
                "as a Formula."
            )
        if not isinstance(self.template, str | None):
            raise ValueError(
                f'Hints(template={self.template!r}): give text, such as "f(x)*exp(-g(t))".'
            )
        object.__setattr__(self, "guesses", tuple(map(str, guesses)))

    def to_dict(self) -> dict[str, Any]:
        """Return the hints as JSON data."""
        learned = self.distribution
        return {
            "kind": "hints",
            "guesses": list(self.guesses),
            "template": self.template,
            "distribution": learned if isinstance(learned, dict | None) else learned.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        learned = restore_distribution(data["distribution"])
        return cls(guesses=data["guesses"], template=data["template"], distribution=learned)
