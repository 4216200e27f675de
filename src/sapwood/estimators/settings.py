"""The arguments of a fit, checked once for the estimator and the command."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sapwood.search.checks import SettingError, is_whole
from sapwood.search.protocol import Algorithm

DEFAULT_MAX_SIZE = 64


@dataclass(frozen=True)
class Settings:
    """The arguments of `SymbolicRegressor`, which documents them."""

    algorithm: str | Algorithm = "terms"
    operators: Any = None
    max_size: int = DEFAULT_MAX_SIZE
    max_time: float | None = None
    max_evaluations: int | None = None
    prior: Any = None
    n_jobs: int | None = None
    device: str = "cpu"
    random_state: int | None = None
    verbose: int = 0

    def __post_init__(self) -> None:
        self._require("max_size", is_whole(self.max_size, 1), "a whole number of at least 1")
        self._require(
            "max_time",
            self.max_time is None
            or (isinstance(self.max_time, Real) and 0 < self.max_time < math.inf),
            "a finite number of seconds above 0",
        )
        self._require(
            "max_evaluations",
            self.max_evaluations is None or is_whole(self.max_evaluations, 1),
            "a whole number of at least 1",
        )
        self._require(
            "prior",
            self.prior is None or isinstance(self.prior, dict) or hasattr(self.prior, "to_dict"),
            "the distribution_ of a fitted model",
        )
        self._require(
            "n_jobs",
            self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0),
            "a number of threads, or -1 for all cores",
        )
        self._require("device", self.device in ("cpu", "cuda"), "cpu or cuda")
        self._require(
            "random_state",
            self.random_state is None or is_whole(self.random_state, 0),
            "a whole number of at least 0",
        )
        self._require("verbose", is_whole(self.verbose, 0), "0 or 1")

    def _require(self, name: str, valid: bool, expected: str) -> None:
        if not valid:
            raise SettingError(name, getattr(self, name), expected)
