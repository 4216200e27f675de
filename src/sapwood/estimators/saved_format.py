"""The JSON of a saved model. Later releases must read every version that was ever written."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from sapwood.estimators.findings import Findings
from sapwood.fitting.uncertainty.errors import Uncertainty
from sapwood.language.constants import Mark
from sapwood.language.units.unit import Unit

FORMAT = "sapwood-model"
VERSION = 2

Count = Annotated[int, Meta(ge=0)]


class SavedEntry(Struct):
    """A formula of the front, as text at full precision."""

    size: Count
    loss: float
    test_loss: float | None
    formula: str
    marks: list[Mark] = []
    """Which of its numbers came from data. Version 1 has none: see `migration.py`."""


class SavedRival(Struct):
    """A form that the data allow."""

    weight: Annotated[float, Meta(gt=0, le=1)]
    formula: str
    marks: list[Mark]


class SavedAlgorithm(Struct):
    """A settings object, such as `Terms(...)`."""

    name: str
    settings: dict[str, Any]


class SavedSettings(Struct):
    """The fields of `Settings`. Operators are given by name."""

    algorithm: str | SavedAlgorithm
    operators: str | list[str] | None
    max_size: Count
    max_time: float | None
    max_evaluations: Count | list[Count] | None
    cv: str | int | None
    """A splitter is code, and is not kept."""
    prior: dict[str, Any] | None
    n_jobs: int | None
    random_state: Count | None
    verbose: int
    device: str = "cpu"
    loss: str = "squared"
    """A user's function is code, and only its name is kept."""
    constraints: dict[str, Any] | None = None
    tolerance: float | None = None
    link: str | None = None
    exposure: str | None = None


class SavedEncoding(Struct):
    """The fields of `Encoding`, with each input as the text of a formula."""

    columns: Annotated[tuple[str, ...], Meta(min_length=1)]
    named: bool
    kinds: dict[str, Literal["number", "text", "date"]]
    inputs: dict[str, float | None]
    units: dict[str, Unit] = field(default_factory=dict)
    target_units: dict[str, Unit] = field(default_factory=dict)
    groups_apart: bool = False


class SavedResult(Struct):
    """The fields of `Result`."""

    target: str
    chosen_size: Count
    selected_size: Count
    front: list[SavedEntry]
    rows: Count
    scheme: Literal["random", "ordered", "groups", "cv", "given"]
    choice_rows: Count
    test_rows: Count
    variance: float
    test_variance: float | None
    outliers: list[Count]
    seed: Count
    evaluations: Count
    seconds: float
    stop_reason: Literal["solved", "stalled", "evaluations", "time", "interrupted"]
    history: list[tuple[Count, float, float | None]]
    """A loss of null stands for infinity: no candidate had been defined on all rows yet."""
    distribution: dict[str, Any] | None
    loss: str = "squared"
    uncertainties: dict[str, Uncertainty | None] = {}
    """By size, and by minus a rival's place."""
    precision: float | None = None
    findings: Findings = field(default_factory=Findings)
    rivals: list[SavedRival] = []


class SavedModel(Struct):
    """A `Fitted`."""

    format: str
    version: int
    kind: str
    user_operators: dict[str, int]
    """The arity of each operator that the user must supply to `load`."""
    details: dict[str, Any]
    """The fields that this kind of model adds."""
    encoding: SavedEncoding
    notes: tuple[str, ...]
    settings: SavedSettings
    results: list[SavedResult]
