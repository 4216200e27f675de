"""A fitted model of any kind, as plain data that needs neither scikit-learn nor Numba to load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import NDArray

from sapwood.estimators import summary
from sapwood.estimators.encoding import Encoding
from sapwood.estimators.frames import Frame, listed
from sapwood.estimators.naming import Naming
from sapwood.estimators.result import Result
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table, Target
from sapwood.language.checks import whole_number
from sapwood.language.formula import Formula

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher

KINDS = {
    "regressor": ("regression.Regression", "regressor.SymbolicRegressor"),
    "classifier": ("classification.Classification", "classifier.SymbolicClassifier"),
    "forecaster": ("forecasting.Forecast", "forecaster.Forecaster"),
    "transformer": ("construction.Construction", "transformer.SymbolicTransformer"),
    "dynamics": ("dynamics.models.Motion", "dynamics.estimators.Dynamics"),
    "invariant": ("dynamics.models.Conserved", "dynamics.estimators.Invariant"),
}
"""Each kind's subclass of `Fitted` and its estimator, in this package."""


def kind_class(kind: str, estimator: bool = False) -> Any:
    """Import one of the two classes of a kind of model."""
    return resolve_name(f"sapwood.estimators.{KINDS[kind][estimator]}")


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """What the estimators wrap, the commands print, and a saved model holds.

    The fields that a subclass adds are saved with it. They may be of any type that msgspec knows,
    and Formulas. On loading, one that is named like an argument of the estimator sets it.
    """

    kind: ClassVar[str]
    row_by_row: ClassVar[bool] = True
    """Whether a row's prediction needs no other row, so that a file can be streamed."""
    has_fronts: ClassVar[bool] = True
    """Whether its formulas are those of its `results`. If not, it has none."""
    has_group_constants: ClassVar[bool] = False

    settings: Settings
    encoding: Encoding
    results: tuple[Result, ...]
    """One for each search."""
    notes: tuple[str, ...] = ()
    """What was dropped or left out of the table."""

    @classmethod
    def fit(cls, table: Table, settings: Settings, watcher: Watcher | None = None) -> Self:
        """Search, and return the model. The estimators and the command both call this."""
        raise NotImplementedError

    @classmethod
    def has_classes(cls, targets: Sequence[Target]) -> bool:
        """Return whether this kind of model takes the targets for classes."""
        return False

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formulas in use, by name."""
        return {result.target: result.selected.formula for result in self.results}

    @property
    def required(self) -> dict[str, str]:
        """The columns that `sapwood predict` must find, with what each holds."""
        used = (name for formula in self.formulas.values() for name in formula.variables)
        return {name: self.encoding.kinds[name] for name in used}

    def equations(self) -> dict[str, Formula]:
        """Return the formulas in use, each by what it gives."""
        return self.formulas

    def naming(self, result: Result) -> Naming:
        """Return the units, parts and groups' constants of one result's formula."""
        return Naming.of(result, self.settings, self.encoding)

    def outputs(self) -> dict[str, Formula]:
        """Return what `sapwood export` writes out as mathematics."""
        return self.formulas

    def values(self, frame: Frame) -> list[NDArray[Any]]:
        """Return the value of each of `formulas` on the frame's rows."""
        return self.encoding.values(list(self.formulas.values()), frame)

    def predictions(self, frame: Frame) -> dict[str, NDArray[Any]]:
        """Return the columns that `sapwood predict` prints."""
        names = list(self.formulas) if len(self.formulas) > 1 else ["prediction"]
        return dict(zip(names, self.values(frame), strict=True))

    def sections(self, first_row: int = 0) -> list[summary.Section]:
        """Return the summary. `first_row` is the number by which the user knows the first row."""
        return [summary.section_of(result, first_row) for result in self.results]

    def report(self, first_row: int = 0) -> dict[str, Any]:
        """Return what `--json` prints. Its top level describes the first search."""
        reports = [summary.report_of(result, first_row) for result in self.results]
        sections = self.sections(first_row)
        return {
            **reports[0],
            "formulas": {name: str(formula) for name, formula in self.formulas.items()},
            **({"searches": reports} if len(reports) > 1 else {}),
            "columns": list(self.encoding.kinds),
            "notes": [
                *self.notes,
                *(line for s in sections for line in (*s.verdict, *s.lines, *s.warnings)),
            ],
        }

    def result_for(self, target: str | None) -> Result:
        """Return the search for a target or a class, which need not be named if it is alone."""
        names = [result.target for result in self.results]
        if target is None and len(names) > 1:
            raise ValueError(f"The model has several formulas. Give a target: {listed(names)}.")
        if target is not None and str(target) not in names:
            raise ValueError(f"The model has no formula for {target!r}. Use {listed(names)}.")
        return self.results[0 if target is None else names.index(str(target))]

    def select(self, size: int | None, target: str | None = None) -> Self:
        """Return the model with other entries of its fronts in use. None restores the choice.

        One front must have exactly that size. Of several, each gives its largest up to that size.
        """
        target = target if target is None else self.result_for(target).target
        size = None if size is None else whole_number("size", size, 1)

        def selected(result: Result) -> Result:
            if target is None and size is not None and len(self.results) > 1:
                sizes = [entry.size for entry in result.front]
                return result.select(max((s for s in sizes if s <= size), default=size))
            return result.select(size) if target in (None, result.target) else result

        return replace(self, results=tuple(map(selected, self.results)))
