"""The settings of the default search. Loads no Numba."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from sapwood.language.checks import CheckedSettings, Share, Within

if TYPE_CHECKING:
    from sapwood.search.problem import Problem
    from sapwood.search.protocol import Search


@dataclass(frozen=True, kw_only=True)
class Terms(CheckedSettings):
    """The default search.

    >>> model = SymbolicRegressor(algorithm=Terms(islands=16, snap=False))
    """

    islands: Annotated[int | None, Within(1)] = None
    """Climbers that share what they find after every round. At most this many threads are used.

    By default there are 4, and up to 16 as the search goes on.
    """
    learning_rate: Share = 0.03
    """How far one success moves the distribution. At 0 it never changes."""
    snap: bool = True
    """Whether a coefficient becomes a simple number where the data cannot tell the difference."""

    def search(self, problem: "Problem") -> "Search[Any, Any]":
        """Set the search to work on a table."""
        from sapwood.search.terms.search import TermsSearch

        return TermsSearch(self, problem)
