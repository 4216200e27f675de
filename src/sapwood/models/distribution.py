"""What the default search learned, in words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sapwood.language.plottable import Plottable

_SHOWN = 6


def _likeliest(odds: Mapping[str, float]) -> str:
    ranked = sorted(odds.items(), key=lambda item: -item[1])
    shown = ", ".join(f"{name} {probability:.0%}" for name, probability in ranked[:_SHOWN])
    return shown + ", ..." * (len(ranked) > _SHOWN)


@dataclass(frozen=True)
class Distribution(Plottable):
    """The `distribution_` of a fit. Pass it as `prior=` to start a related fit from it."""

    columns: Mapping[str, float]
    """The probability of drawing each column."""
    decisions: Mapping[str, Mapping[str, float]]
    """The probabilities of each decision's outcomes, and again for each context that matters."""
    parts: tuple[str, ...]
    """The parts of good formulas that were promoted to symbols, as text that `Formula` parses."""

    def __str__(self) -> str:
        lines = [f"columns: {_likeliest(self.columns)}"]
        lines += [f"part: {part}" for part in self.parts[:_SHOWN]]
        lines += [f"{name}: {_likeliest(odds)}" for name, odds in sorted(self.decisions.items())]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Return the distribution as JSON values."""
        decisions = {name: dict(odds) for name, odds in self.decisions.items()}
        return {
            "kind": "terms",
            "columns": dict(self.columns),
            "decisions": decisions,
            "parts": list(self.parts),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Distribution:
        """Undo `to_dict`."""

        def probabilities(odds: Mapping[str, Any]) -> dict[str, float]:
            if not all(0 <= probability <= 1 for probability in odds.values()):
                raise ValueError("A probability lies outside 0 to 1.")
            return {name: float(probability) for name, probability in odds.items()}

        return cls(
            probabilities(data["columns"]),
            {name: probabilities(odds) for name, odds in data["decisions"].items()},
            tuple(str(part) for part in data["parts"]),
        )
