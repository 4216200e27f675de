"""What one search finds. It is plain data, shared by estimators, commands and saved models."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sapwood.search.front import Entry, entry_of_size

if TYPE_CHECKING:
    from sapwood.estimators.fitting.split import Scheme
    from sapwood.estimators.sample import Sample
    from sapwood.estimators.uncertainty.errors import Uncertainty
    from sapwood.language.formula import Formula
    from sapwood.run.budget import StopReason
    from sapwood.run.rounds import Moment


@dataclass(frozen=True)
class Result:
    """The front, the choice from it, and how both came about."""

    target: str
    front: list[Entry]
    chosen_size: int
    """The size that the fit chose."""
    selected_size: int
    """The size in use, which the user may change."""
    rows: int
    scheme: Scheme
    """How rows were held out."""
    choice_rows: int
    test_rows: int
    variance: float
    """The loss of the best constant."""
    test_variance: float | None
    outliers: list[int]
    """Positions in the table of the rows that the chosen formula misses grossly, worst first."""
    seed: int
    evaluations: int
    seconds: float
    stop_reason: StopReason
    history: list[Moment]
    distribution: Any
    loss: str = "squared"
    """As `loss=` takes it, with the delta that a fit chose for Huber's."""
    precision: float | None = None
    """The sum of weight/sigma^2, if error bars were given for a squared loss."""
    tested: dict[int, Formula] = field(default_factory=dict, compare=False)
    """By size, the formula that gave each entry's `test_loss`. A saved model does not keep it."""
    sample: Sample | None = field(default=None, compare=False, repr=False)
    uncertainties: dict[int, Uncertainty | None] = field(default_factory=dict, compare=False)
    """By size, those that were saved or that `uncertainty` has worked out so far."""

    @property
    def selected(self) -> Entry:
        """The entry in use."""
        return entry_of_size(self.front, self.selected_size)

    def uncertainty(self, size: int | None = None) -> Uncertainty | None:
        """Return that of the entry in use, or of another. None if the rows cannot give one."""
        entry = self.selected if size is None else entry_of_size(self.front, size)
        if entry.size not in self.uncertainties and self.sample is not None:
            from sapwood.estimators.uncertainty.estimate import estimate

            self.uncertainties[entry.size] = estimate(entry.formula, self.sample)
        return self.uncertainties.get(entry.size)

    def without_rows(self) -> Result:
        """Return the result with the error bars of its whole front in place of its `sample`."""
        uncertainties = {entry.size: self.uncertainty(entry.size) for entry in self.front}
        return replace(self, sample=None, uncertainties=uncertainties)

    def required_uncertainty(self) -> Uncertainty:
        """Return that of the entry in use, or say why there is none."""
        if uncertainty := self.uncertainty():
            return uncertainty
        raise ValueError(
            f"The formula for {self.target!r} has no error bars, which take more rows than it has "
            "constants, and at most 200 of those. Select a smaller formula, or fit on more rows."
        )

    @property
    def chi_square(self) -> float | None:
        """The sum of the squared errors of the entry in use, each in units of its error bar."""
        return None if self.precision is None else self.selected.loss * self.precision

    def select(self, size: int | None) -> Result:
        """Return the result with another entry in use. None goes back to the fit's own choice."""
        entry = entry_of_size(self.front, self.chosen_size if size is None else size)
        return replace(self, selected_size=entry.size)
