"""The search algorithms, and the distributions that they learn, by name."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sapwood.search.protocol import Algorithm

WHOLE_PROGRAM_ALGORITHMS = ("pipe", "boap", "gp")
ALGORITHMS = ("terms", *WHOLE_PROGRAM_ALGORITHMS)
EVOLVE_ALGORITHMS = ("parts", "hill", "random", *WHOLE_PROGRAM_ALGORITHMS)

# The class that reads each "kind" of saved distribution.
_DISTRIBUTIONS = {
    "hints": "sapwood.search.informed.settings:Hints",
    "terms": "sapwood.models.distribution:Distribution",
    "pipe": "sapwood.search.pipe.distribution:PipeDistribution",
    "parts": "sapwood.search.parts.distribution:PartsDistribution",
    "network": "sapwood.models.network.description:BayesianNetwork",
}


def settings_class(name: str, known: tuple[str, ...] = ALGORITHMS) -> Any:
    """Return the class of an algorithm's settings, such as `Terms` for "terms"."""
    if name not in known:
        raise ValueError(f"Unknown algorithm {name!r}. Use one of: {', '.join(known)}.")
    baselines = {"hill": "HillClimber", "random": "RandomSearch"}
    return resolve_name(f"sapwood:{baselines.get(name, name.capitalize())}")


def resolve_algorithm(algorithm: str | Algorithm) -> Algorithm:
    """Return the settings object that a user's `algorithm=` stands for."""
    if isinstance(algorithm, str):
        return settings_class(algorithm)()
    if isinstance(algorithm, type) or not hasattr(algorithm, "search"):
        raise ValueError(
            f"algorithm={algorithm!r} is not an algorithm. Use one of {', '.join(ALGORITHMS)}, "
            "or a settings object such as Terms()."
        )
    return algorithm


def store_distribution(distribution: Any) -> dict[str, Any] | None:
    """Return a distribution as JSON data."""
    return distribution if isinstance(distribution, dict | None) else distribution.to_dict()


def restore_distribution(data: dict[str, Any] | None) -> Any:
    """Undo `store_distribution`. That of a user's own model stays a dict."""
    if data is None or data.get("kind") not in _DISTRIBUTIONS:
        return data
    return resolve_name(_DISTRIBUTIONS[data["kind"]]).from_dict(data)
