"""Classification: a formula for the log-odds of each class against the rest."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from numbers import Real
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sapwood.estimators import labels, summary
from sapwood.estimators.constant_words import constant_lines
from sapwood.estimators.fitted import Fitted
from sapwood.estimators.fitting.split import Holdout
from sapwood.estimators.frames import Frame
from sapwood.estimators.result import Result
from sapwood.estimators.scorecard import card_lines, lone_rule
from sapwood.estimators.settings import Settings
from sapwood.estimators.table import Table, Target
from sapwood.estimators.tallies import Tally, tally
from sapwood.fitting.losses import LOGISTIC
from sapwood.fitting.prices import MOST_EVIDENCE
from sapwood.language.checks import SettingError
from sapwood.language.formula import Formula, Variable
from sapwood.search.algorithms import resolve_algorithm
from sapwood.search.rules.deadline import deadline
from sapwood.search.terms.settings import Terms

if TYPE_CHECKING:
    from sapwood.run.rounds import Watcher

# This many rows give a precision or a recall to its third digit.
MOST_TALLIED_ROWS = 50_000
_TALLY_SECONDS = 2e-6  # for each of them and one class. The more classes, the shorter their fronts.
# Below this, a probability equals its odds to the last digit.
_TINY_LOG_ODDS = -40.0
# What a class's scorecards take beyond the usual finish of a search: at least, and for each row.
_FINISH_SECONDS, _FINISH_ROW_SECONDS = 0.1, 5e-5


class Scores(NamedTuple):
    """How the formulas of some sizes classify."""

    sizes: tuple[int, ...]
    fitted: Tally
    test: Tally | None


@dataclass(frozen=True, kw_only=True)
class Classification(Fitted):
    """A fitted classifier. Of two classes only the second has a formula."""

    kind: ClassVar[str] = "classifier"

    target: str
    classes: tuple[Any, ...]
    shares: tuple[float, ...]
    """Of the weight, for each class."""
    weighting: str | tuple[float, ...] | None
    """The argument `class_weight`, with a dict's weights in the order of the classes."""
    threshold: float | None
    scores: tuple[Scores, ...] = ()
    """For the fit's choice and for each `select(size)`."""
    scored_at: float | None = None
    """The threshold at which `scores` were measured."""
    flags: tuple[str, ...] = ()
    """The formulas' columns that hold only 0 and 1, and so read as conditions."""

    def __post_init__(self) -> None:
        count = len(self.classes)
        tallies = [each for score in self.scores for each in (score.fitted, score.test) if each]
        lengths = {len(self.shares), *(len(row) for each in tallies for row in each)}
        if len(self.results) != (1 if count == 2 else count) or lengths != {count}:
            raise ValueError("the classes do not match the formulas")
        _check_threshold(self.threshold, count)
        weights: Any = self.weighting
        if isinstance(weights, tuple):
            weights = dict(zip(self.classes, weights, strict=True))
        object.__setattr__(self, "class_weight", weights)  # for `load`

    @classmethod
    def fit(cls, table: Table, settings: Settings, watcher: Watcher | None = None) -> Self:
        """Search for each class in turn, with the same rows held out for all."""
        from sapwood.estimators.fitting.fit import start_fit  # These load Numba.
        from sapwood.estimators.fitting.problem import prepare
        from sapwood.estimators.joint import fitted_jointly, joint_seconds

        class_weight, threshold = settings.class_weight, settings.threshold
        classes, codes = labels.read_classes(table)
        _check_threshold(threshold, len(classes))
        totals = np.bincount(codes[table.training], table.weight[table.training])
        weights = labels.class_weights(class_weight, classes, totals)
        weighted = table._replace(weight=table.weight * np.where(codes < 0, 1, weights[codes]))
        searched = [1] if len(classes) == 2 else range(len(classes))
        with start_fit(settings, len(searched), watcher) as fit:
            holdout = fit.hold_out(weighted, strata=codes)
            rows, count = len(holdout.all), len(searched)
            fit.reserve(_TALLY_SECONDS * min(rows, MOST_TALLIED_ROWS) * math.sqrt(count))
            if is_joint := isinstance(resolve_algorithm(settings.algorithm), Terms):
                fit.reserve(joint_seconds(rows, table.X.shape[1], count, fit.seconds_left() / 2))
            finish = _FINISH_SECONDS + _FINISH_ROW_SECONDS * min(rows, MOST_EVIDENCE)
            search = partial(fit.search, holdout=holdout, loss=LOGISTIC, finish_seconds=finish)
            results = tuple(search(weighted, 1.0 * (codes == k), str(classes[k])) for k in searched)
            if is_joint and not fit.interrupted and fit.seconds_left() > 0:
                y, name = 1.0 * (codes == 1), str(classes[1])
                prepared = prepare(weighted, y, name, settings, fit.seed, LOGISTIC, holdout)
                with deadline(fit.seconds_left):
                    results = tuple(fitted_jointly(results, prepared, codes))
            return cls(
                settings=settings,
                encoding=table.encoding,
                results=results,
                notes=table.notes,
                target=table.targets[0].name,
                classes=classes,
                shares=tuple((weights * totals / (weights @ totals)).tolist()),
                weighting=class_weight
                if isinstance(class_weight, str | None)
                else tuple(weights.tolist()),
                threshold=threshold,
                flags=_flags(table, results),
            ).scored(table, codes, holdout)

    @classmethod
    def has_classes(cls, targets: Sequence[Target]) -> bool:
        return True

    @property
    def names(self) -> list[str]:
        """The classes as text."""
        return list(map(str, self.classes))

    def log_odds(self, frame: Frame) -> NDArray[np.float64]:
        """Return a column for each formula. Where it is undefined, the class's share decides."""
        values = np.array(self.values(frame)).T
        defined = self.defined(values)
        if defined is not values and (undefined := np.isnan(values).any(axis=1).sum()):
            logging.getLogger("sapwood").warning(
                f"A formula is undefined on {undefined:,} of the rows. "
                "Its class is there taken to be as likely as it was in the fit overall."
            )
        return defined

    def probabilities(self, log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return a column for each class. More than two are scaled to add up to 1."""
        chances = np.empty((len(self.classes), len(log_odds)))
        if len(self.classes) == 2:
            np.multiply([[1], [-1]], log_odds.T, out=chances)
        else:  # Far below 0 only the differences count, so such rows are moved up.
            highest = reduce(np.maximum, log_odds.T)
            np.negative(log_odds.T, out=chances)
            low = np.flatnonzero(highest < _TINY_LOG_ODDS)
            chances[:, low] = chances[:, low] + highest[low] - _TINY_LOG_ODDS
        with np.errstate(over="ignore"):
            np.exp(chances, out=chances)
        chances += 1
        np.reciprocal(chances, out=chances)
        if len(self.classes) > 2:
            chances /= chances.sum(axis=0)
        return chances.T

    def decide(self, log_odds: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return the position in `classes` of each row's prediction."""
        if len(self.classes) > 2:
            return log_odds.argmax(axis=1)
        if self.threshold is None:
            return (log_odds[:, 0] > 0).astype(np.intp)
        return (self.probabilities(log_odds)[:, 1] >= self.threshold).astype(np.intp)

    def equations(self) -> dict[str, Formula]:
        return {f"log-odds({self.target} is {name})": f for name, f in self.formulas.items()}

    def outputs(self) -> dict[str, Formula]:
        """Return the probability of each class that has a formula."""
        chances = [1 / (1 + Formula.apply("exp", -f)) for f in self.formulas.values()]
        if len(chances) > 1:
            total = reduce(add, chances)
            chances = [chance / total for chance in chances]
        return dict(zip(self.formulas, chances, strict=True))

    def predictions(self, frame: Frame) -> dict[str, NDArray[Any]]:
        log_odds = self.log_odds(frame)
        chances = zip(self.names, self.probabilities(log_odds).T, strict=True)
        decided = labels.as_array(self.classes)[self.decide(log_odds)]
        return {"prediction": decided, **{f"p({name})": chance for name, chance in chances}}

    def sections(self, first_row: int = 0) -> list[summary.Section]:
        sections = [
            summary.Section(
                result.front,
                result.selected_size,
                [f"{name} = {summary.display(result.selected.formula)}", *self._parts(result)],
                [*self._reading(result), *_loss_lines(result), *summary.search_lines(result)],
                summary.no_relation_lines(result, f"whether {self.target} is {result.target}"),
            )
            for name, result in zip(self.equations(), self.results, strict=True)
        ]
        return [*sections, summary.Section(lines=self._score_lines())]

    def report(self, first_row: int = 0) -> dict[str, Any]:
        report = super().report(first_row)
        for search in (report, *report.get("searches", ())):
            del search["r2"], search["test_r2"], search["outliers"]
        report |= {"target": self.target, "classes": self.names, "threshold": self.threshold}
        if scores := self.selected_scores():
            report |= scores.fitted.report(self.names)
            report |= scores.test.report(self.names, "test_") if scores.test else {}
        return report

    def scored(self, table: Table, codes: NDArray[np.intp], holdout: Holdout) -> Self:
        """Return the model with its `scores` on the table that it was fitted to."""

        def tallies(rows: NDArray[np.intp], choices: Iterable[Iterable[Formula]]) -> list[Tally]:
            # From one size to the next, most classes keep their formula.
            values = lru_cache(2 * len(self.results))(lambda formula: table.values(formula, rows))
            decided = (self.decide(self.defined(np.array([*map(values, c)]).T)) for c in choices)
            actual, weight = codes[rows], table.weight[rows]
            return [tally(actual, each, weight, len(self.classes)) for each in decided]

        smallest = max(result.front[0].size for result in self.results)
        sizes = {e.size for result in self.results for e in result.front if e.size >= smallest}
        some = np.sort(holdout.all[:MOST_TALLIED_ROWS])
        models = [self, *map(self.select, sorted(sizes))]
        fitted = tallies(some, (model.formulas.values() for model in models))
        blind = ([r.tested[r.selected_size] for r in model.results] for model in models)
        test = tallies(holdout.test, blind) if len(holdout.test) else [None] * len(models)
        scores = map(Scores, (model._sizes() for model in models), fitted, test)
        return replace(self, scores=tuple(scores), scored_at=self.threshold)

    def defined(self, log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the formulas' values, with each class's overall log-odds for any that is NaN."""
        if np.isfinite(log_odds).all():
            return log_odds
        shares = np.array(self.shares[-len(self.results) :])
        with np.errstate(divide="ignore"):
            overall = np.log(shares / (1 - shares))
        return np.nan_to_num(np.where(np.isnan(log_odds), overall, log_odds))

    def _parts(self, result: Result) -> list[str]:
        parts = self.naming(result).parts.items()
        return [f"{name} = {summary.display(f)}" for name, f in parts if not name.isidentifier()]

    def _reading(self, result: Result) -> list[str]:
        """One rule as a sentence, and any other sum as a scorecard."""
        formula = result.selected.formula
        if result.findings.conditional or not formula.variables:
            return constant_lines(result)
        if not (rule := lone_rule(formula, self.flags)):
            return card_lines(result, odds=True, flags=self.flags)
        inside, outside = map(_chance_words, rule[1:])
        return [
            f"If {rule[0]}, the chance that {self.target} is {result.target} is {inside}. "
            f"Otherwise it is {outside}."
        ]

    def _sizes(self) -> tuple[int, ...]:
        return tuple(result.selected_size for result in self.results)

    def selected_scores(self) -> Scores | None:
        """Return the scores at the sizes and the threshold in use, if the fit measured those."""
        current = (scores for scores in self.scores if scores.sizes == self._sizes())
        return next(current, None) if self.scored_at == self.threshold else None

    def _score_lines(self) -> list[str]:
        scores, result = self.selected_scores(), self.results[0]
        if scores is None:
            return ["The fit did not measure accuracy at these sizes and this threshold."]
        tallied = "all" if result.rows <= MOST_TALLIED_ROWS else f"{MOST_TALLIED_ROWS:,} of the"
        lines = scores.fitted.lines(self.names, f"{tallied} {result.rows:,} rows")
        if scores.test:
            lines += scores.test.lines(self.names, summary.tested_on(result), result.test_rows)
        if self.threshold is not None:
            lines.append(f"{self.names[1]} is predicted from a probability of {self.threshold:g}.")
        return lines


def _flags(table: Table, results: Sequence[Result]) -> tuple[str, ...]:
    used = {node for result in results for entry in result.front for node in entry.formula.nodes}
    return tuple(
        leaf.name
        for leaf, cells in zip(table.encoding.inputs, table.X.T, strict=True)
        if isinstance(leaf, Variable) and leaf in used and ((cells == 0) | (cells == 1)).all()
    )


def _chance_words(log_odds: float) -> str:
    """A percentage that is never rounded to a certainty."""
    text = f"{(1 + np.tanh(log_odds / 2)) / 2:.1%}"
    return {"0.0%": "under 0.1%", "100.0%": "over 99.9%"}.get(text, text)


def _loss_lines(result: Result) -> list[str]:
    if (loss := result.selected.test_loss) is None:
        return []
    return [
        f"Held-out log loss {loss:.3f}{summary.doubt(result.test_errors[0], '.3f')}, "
        f"against {result.test_variance:.3f} for a constant."
    ]


def _check_threshold(threshold: Any, classes: int) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise SettingError("threshold", threshold, "a probability from 0 to 1")
    if threshold is not None and classes > 2:
        raise ValueError(
            f"A threshold divides two classes, and there are {classes}. Weight the classes instead."
        )
