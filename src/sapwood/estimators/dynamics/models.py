"""Fitted systems and invariants, as plain data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sapwood.estimators.constant_words import with_error
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.frames import listed
from sapwood.estimators.summary import DISPLAY_DIGITS, Section
from sapwood.fitting.rows import Array
from sapwood.fitting.uncertainty.errors import USUAL_LEVEL, Constant, Uncertainty
from sapwood.language.formula import Formula

_FOLLOWS = 0.9  # the R2 at which a simulation follows the data
_EXPLAINS, _LISTED_LEVELS = 0.5, 6


class Rival(NamedTuple):
    """A form that the data allow, with a formula for each equation."""

    formulas: tuple[Formula, ...]
    weight: float

    @property
    def formula(self) -> Formula | list[Formula]:
        """The only formula, or a list of them."""
        return self.formulas[0] if len(self.formulas) == 1 else list(self.formulas)


@dataclass(frozen=True, kw_only=True)
class Law(Fitted):
    """Formulas that are chosen together, so that none has a front of its own."""

    has_fronts: ClassVar[bool] = False

    names: tuple[str, ...]
    """What each formula gives."""
    rivals: tuple[Rival, ...]
    """The chosen one is first."""
    numbers: dict[str, float]
    """The fitted constants, in the order of the text."""
    covariances: tuple[tuple[float | None, ...], ...]
    """None is infinity."""
    freedom: int
    rows: int
    seed: int

    def __post_init__(self) -> None:
        counts = {len(self.numbers), len(self.covariances), *map(len, self.covariances)}
        if len(counts) > 1 or any(len(r.formulas) != len(self.names) for r in self.rivals):
            raise ValueError("the formulas, their names and their constants do not match")
        if not all(map(math.isfinite, self.numbers.values())):
            raise ValueError("a constant is not finite")

    @property
    def formulas(self) -> dict[str, Formula]:
        return dict(zip(self.names, self.rivals[0].formulas, strict=True)) if self.rivals else {}

    def covariance(self) -> Array:
        """Return that of the fitted constants."""
        rows = [[math.inf if cell is None else cell for cell in row] for row in self.covariances]
        return np.array(rows).reshape(len(rows), len(rows))

    def constants(self, level: float = USUAL_LEVEL) -> list[Constant]:
        """Return the fitted constants, with errors and intervals given the form."""
        reach = Uncertainty((), (), (), self.freedom, None).student(level)
        errors = np.sqrt(self.covariance().diagonal()).tolist()
        return [
            Constant(value, True, error, value - reach * error, value + reach * error, name)
            for (name, value), error in zip(self.numbers.items(), errors, strict=True)
        ]

    def select(self, size: int | None, target: str | None = None) -> Self:
        if size is not None:
            raise ValueError(
                f"A model of the kind {self.kind!r} has rivals, and no sizes to select."
            )
        return self

    def sections(self, first_row: int = 0) -> list[Section]:
        lines = [
            f"  {each.name} = {with_error(each.value, each.standard_error)}"
            if each.standard_error and math.isfinite(each.standard_error)
            else f"  {each.name} = {each.value:.4g}, which the data do not determine"
            for each in self.constants()
        ]
        lines = ["Constants, with standard errors if the form is right:", *lines] if lines else []
        if self.rivals[1:]:
            lines.append(f"This form has {self.rivals[0].weight:.0%} of the weight. Its rivals:")
            lines += [f"  {r.weight:4.0%}  {';  '.join(self.texts(r))}" for r in self.rivals[1:]]
        equations = self.texts(self.rivals[0]) if self.rivals else []
        return [Section(equations=equations, lines=lines, verdict=list(self.verdict()))]

    def texts(self, rival: Rival) -> list[str]:
        """Return a rival's equations for reading. A velocity needs no quotes there."""
        pairs = zip(self.names, rival.formulas, strict=True)
        texts = [f"{name} = {formula.rounded(DISPLAY_DIGITS)}" for name, formula in pairs]
        for name in self.encoding.columns:
            if name.endswith("'") and name[:-1].isidentifier():
                texts = [text.replace(f"`{name}`", name) for text in texts]
        return texts

    def verdict(self) -> Iterator[str]:
        """Yield the lines that say how far to trust the model."""
        raise NotImplementedError

    def report(self, first_row: int = 0) -> dict[str, Any]:
        def finite(number: float | None) -> float | None:
            return number if number is not None and math.isfinite(number) else None

        return {
            "formulas": {name: str(formula) for name, formula in self.formulas.items()},
            "constants": [
                {"name": c.name, "value": c.value, "standard_error": finite(c.standard_error)}
                for c in self.constants()
            ],
            "rivals": [
                {"formulas": list(map(str, r.formulas)), "weight": r.weight} for r in self.rivals
            ],
            "rows": self.rows,
            "seed": self.seed,
            "notes": [*self.notes, *self.verdict()],
        }


class Test(NamedTuple):
    """How a system that was found without some rows simulates them."""

    rows: int
    is_run: bool
    """Whether they are a whole run, or else the last stretch of each."""
    score: float | None
    """R2, against each state's variance over all rows. None if the solution blew up."""
    is_same_form: bool
    """Whether all rows together then chose that form too."""
    is_telling: bool
    """Whether the simulation does clearly better than a state that stands still."""


@dataclass(frozen=True, kw_only=True)
class Motion(Law):
    """Differential equations. The columns are the states, any velocities, inputs and time."""

    kind: ClassVar[str] = "dynamics"

    order: int
    inputs: tuple[str, ...]
    time_dependent: bool
    time: str
    score: float
    """R2 of the fitted solution, against each segment's own mean."""
    segments: int
    independent: float
    """The effective share of the cells."""
    test: Test | None
    starts: tuple[tuple[float, ...], ...]
    """The fitted first state of each run."""
    spans: tuple[tuple[float, float], ...]
    """The first and last time of each run."""
    scores: tuple[float, ...] = ()
    """As `score`, for each measured state."""
    negative: tuple[str, ...] = ()
    """The states whose solution goes well below 0, though no measurement does."""

    @property
    def states(self) -> tuple[str, ...]:
        """The measured columns, and then any velocities."""
        return self.encoding.columns[: len(self.names) * self.order]

    def outputs(self) -> dict[str, Formula]:
        """Return the rate of each state, as a system of the first order has them."""
        velocities = self.states[len(self.names) :]
        moved = {v: Formula.variable(v).with_columns(self.encoding.columns) for v in velocities}
        return moved | self.formulas

    def verdict(self) -> Iterator[str]:
        pieces = f", in {self.segments} segments with their own starts" * (self.segments > 1)
        yield f"The solution has R2 {self.score:.4f} on {self.rows:,} rows{pieces}."
        poor = [n for n, score in zip(self.states, self.scores, strict=False) if score < _EXPLAINS]
        if poor or self.score < _EXPLAINS:
            which = f" for {listed(poor)}" * (self.score >= _EXPLAINS)
            yield (
                f"No law was found{which}: the equations leave most of the variance unexplained. "
                "The cause may be noise, or a state, velocity or input that was not measured."
            )
        if self.negative:
            yield (
                f"The solution goes below 0 for {listed(self.negative)}, though the data never "
                "do, so the form is probably wrong."
            )
        if self.test is None:
            yield "Untested: no rows could be spared to hold out."
        else:
            rows, is_run, score, is_same, is_telling = self.test
            what = "the last run" if is_run else f"the last {rows:,} rows"
            which = "this form" if is_same else "another form"
            result = "blows up" if score is None else f"has R2 {score:.4f}"
            yield f"Without {what}, {which} was found. Its simulation of that part {result}."
            if score is None or score < min(_FOLLOWS, 2 * self.score - 1):
                yield "Do not trust long simulations: the system is chaotic, or the form is wrong."
            elif not is_telling:
                yield "That shows little: a state that stands still does about as well there."
        if self.independent < 0.5:
            yield (
                "The residuals have a pattern, so something is missing or the noise drifts. "
                f"The errors count {self.independent:.0%} of the rows."
            )

    def report(self, first_row: int = 0) -> dict[str, Any]:
        scores = {"r2": self.score, "test_r2": self.test and self.test.score}
        return super().report() | scores | {"states": self.states, "starts": self.starts}


@dataclass(frozen=True, kw_only=True)
class Conserved(Law):
    """A formula that stays constant. With no rivals, there is none."""

    kind: ClassVar[str] = "invariant"

    levels: dict[str, float]
    """Its value in each group. Without groups, the only label is empty."""
    crowding: float
    """The share of shuffled rows that lie as near to the best surface as the real ones do."""

    def verdict(self) -> Iterator[str]:
        if not self.rivals:
            yield "No invariant was found: no formula holds these rows much closer than chance."
            return
        levels = [f"{v:.6g}" + f" in {k}" * bool(k) for k, v in self.levels.items()]
        more = len(levels[_LISTED_LEVELS:])
        shown = ", ".join(levels[:_LISTED_LEVELS]) + f" and {more:,} more" * bool(more)
        yield f"The formula stays at {shown}, over {self.rows:,} rows."
        yield f"Of rows with shuffled cells, {self.crowding:.2%} would come as close to that."

    def report(self, first_row: int = 0) -> dict[str, Any]:
        return super().report() | {"levels": self.levels, "crowding": self.crowding}
