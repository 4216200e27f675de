"""What makes up one of the papers' experiments."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from sapwood.search.programs.objective import Objective
from sapwood.search.programs.settings import ModelSettings
from sapwood.search.programs.space import Space


@dataclass(frozen=True)
class Experiment:
    """A task, with the settings and budget of its paper and the results that it printed."""

    name: str
    title: str
    space: Space
    train: Objective
    tests: Mapping[str, Objective]
    """The sets that the best program of a run is scored on, by name."""
    evaluations: int
    runs: int
    algorithms: Mapping[str, ModelSettings]
    """The paper's settings, with its own algorithm first. Others run at their defaults."""
    published: Mapping[str, Mapping[str, str]]
    """For each of the paper's algorithms, its figures under the headings of `summary.summarise`."""
    target: float = -math.inf
    """The fitness at which a run has solved the task, and stops."""
    skewed: bool = False
    """Errors vary over orders of magnitude, so that quartiles say more than a mean."""
