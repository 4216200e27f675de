"""What a run has learned: kept between rounds, built into the model, and shown to the user."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sapwood.kernels.forms.nodes import COLUMN, NODE, Form
from sapwood.language.formula import Formula
from sapwood.models.distribution import Distribution
from sapwood.models.prototype import NO_NODE
from sapwood.models.terms import grammar
from sapwood.models.terms.learning import learn
from sapwood.models.terms.model import (
    COLUMN_CHOICE,
    COLUMN_SLOTS,
    MAX_PARTS,
    PART_NODES,
    Choice,
    Model,
)
from sapwood.search.problem import Problem
from sapwood.search.terms.setting_up import Setup
from sapwood.search.terms.translation import to_form

_MEMORY = 1500  # lessons. Older ones are forgotten, as BOA forgets earlier generations.
_PART_ODDS = 1.5  # of a promoted part, against a piece of the current formula
_PRIOR_SHARE = 0.5  # of the starting odds that come from a given prior
_PRIOR_LESSONS = 200  # that a given prior's columns count as
_GOLDEN = 0.6180339887498949  # spreads the offsets of successive rounds evenly


def raw(records: NDArray[Any]) -> NDArray[Any]:
    """Records as plain bytes, which NumPy copies whole and not field by field."""
    return records.view(np.dtype((np.void, records.dtype.itemsize)))


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([raw(array) for array in arrays]).view(arrays[0].dtype)


class Knowledge(NamedTuple):
    """The latest good decisions and parts, and the model that they give."""

    lessons: NDArray[Any]
    parts: NDArray[Any]
    model: NDArray[Any]


class Learner:
    """Turns lessons into models for one problem."""

    def __init__(self, problem: Problem, setup: Setup, rate: float) -> None:
        self.problem, self.setup, self.rate = problem, setup, rate
        prior = Distribution({}, {}, ()) if problem.prior is None else problem.prior
        if not isinstance(prior, Distribution):
            raise ValueError(
                f"prior= is a {type(prior).__name__}. The terms search takes the distribution_ of "
                "another fit that used it."
            )
        self.odds = np.zeros((grammar.ROOTS, grammar.SYMBOLS))
        for odds, decision in zip(self.odds, setup.decisions, strict=True):
            own = np.array(decision.odds) / (sum(decision.odds) or 1)
            given = [prior.decisions.get(decision.name, {}).get(o, 0) for o in decision.outcomes]
            odds[: len(own)] = (1 - _PRIOR_SHARE) * own + _PRIOR_SHARE * (own > 0) * given
        self.odds_with_parts = self.odds.copy()
        factors = self.odds_with_parts[grammar.FIRST_FACTOR : grammar.EXPONENT]
        factors[:, grammar.A_PART] = _PART_ODDS * factors[:, grammar.A_PIECE]
        for odds in (self.odds, self.odds_with_parts):
            odds /= np.maximum(odds.sum(axis=1, keepdims=True), 1e-300)
        self.given_lessons, self.given_parts = self._columns_of(prior), self._parts_of(prior)

    def _columns_of(self, prior: Distribution) -> NDArray[Any]:
        odds = np.array([prior.columns.get(name, 0.0) for name in self.problem.columns])
        columns = np.repeat(np.arange(len(odds)), np.rint(_PRIOR_LESSONS * odds).astype(int))
        lessons = np.zeros(len(columns), Choice.dtype)
        lessons["root"], lessons["outcome"] = COLUMN_CHOICE, columns
        return lessons

    def _parts_of(self, prior: Distribution) -> NDArray[Any]:
        forms = []
        for text in prior.parts:
            try:
                formula = Formula.parse(text, self.problem.operators)
                form = to_form(formula, self.problem.columns, self.setup.vocabulary.calls)
            except (ValueError, ArithmeticError):
                continue  # It overflows, or needs a column or an operator that this fit lacks.
            forms.append(form[1:] if form["span"][1] == len(form) - 1 else form)
        forms = [form for form in forms if len(form) <= PART_NODES][: MAX_PARTS // 2]
        parts = np.zeros((len(forms), PART_NODES), NODE)
        for part, form in zip(parts, forms, strict=True):
            part[: len(form)] = form
        return parts

    def start(self) -> Knowledge:
        """What is known before the first round."""
        return self._built(self.given_lessons, self.given_parts[:0], 0)

    def adopt(self, known: Knowledge, round_number: int) -> Knowledge:
        """What was learned on other rows, less the links, which these may not allow."""
        lessons = known.lessons[known.lessons["root"] != grammar.LINK]
        return self._built(lessons, known.parts, round_number)

    def without_shifts(self, known: Knowledge) -> Knowledge:
        """What was learned, less what is about shifted columns."""
        lessons, columns = known.lessons, self.setup.columns
        shifted = (lessons["root"] == COLUMN_CHOICE) & (lessons["outcome"] >= len(columns.names))
        parts = known.parts[~columns.uses_a_shift(known.parts)]
        return known._replace(lessons=lessons[~shifted], parts=parts)

    def update(self, known: Knowledge, reports: Sequence[Any], round_number: int) -> Knowledge:
        """Take in the islands' reports of one round."""
        if self.rate == 0:
            return self._built(known.lessons, known.parts, round_number)
        lessons = [report["lessons"][: report["lesson_count"]] for report in reports]
        parts = [report["parts"][: report["part_count"]] for report in reports]
        return self._built(
            _joined([known.lessons, *lessons])[-_MEMORY:],
            _joined([known.parts, *parts])[len(self.given_parts) - MAX_PARTS :],
            round_number,
        )

    def _built(self, lessons: NDArray[Any], parts: NDArray[Any], round_number: int) -> Knowledge:
        model, every_part = np.zeros(1, Model.dtype), _joined([self.given_parts, parts])
        raw(model["parts"][0])[: len(every_part)] = raw(every_part)
        model["part_count"] = len(every_part)
        odds = self.odds_with_parts if len(every_part) else self.odds
        rate = self.rate or 1 / _PRIOR_LESSONS  # A given prior holds even when nothing is learned.
        learn(model, odds, lessons, len(self.setup.columns), rate, round_number * _GOLDEN % 1)
        return Knowledge(lessons, parts, model)

    def distribution(self, known: Knowledge, best: Form) -> Distribution:
        """The model in words. The pieces of the best form lead its parts."""
        model, columns = known.model[0], self.problem.columns
        decisions = {}
        waiting = [(root, d.name, d) for root, d in enumerate(self.setup.decisions)]
        for node, name, decision in waiting:
            odds = zip(decision.outcomes, model["probabilities"][node].tolist(), strict=False)
            decisions[name] = {outcome: p for outcome, p in odds if p > 0}
            for value in np.flatnonzero(model["children"][node] != NO_NODE).tolist():
                context = self._context(decision, model["tests"][node], value)
                waiting.append((model["children"][node, value], f"{name}, {context}", decision))
        forms = list(model["parts"][: model["part_count"]])[::-1]
        if self.rate:
            kinds, spans = best["kind"], best["span"]
            forms[:0] = [best[i:] for i in range(spans[0]) if kinds[i] != COLUMN and spans[i] > 2]
        texts = [str(self.setup.formula(form)) for form in forms]
        drawn = self.setup.columns.sources[model["columns"]]
        shares = np.bincount(drawn, minlength=len(columns)) / COLUMN_SLOTS
        return Distribution(
            dict(zip(columns, shares.tolist(), strict=True)), decisions, tuple(dict.fromkeys(texts))
        )

    def _context(self, decision: grammar.Decision, test: int, value: int) -> str:
        factors = [*grammar.FACTORS, *(call.name for call in self.setup.vocabulary.calls)]
        label, names = grammar.context(decision, test, factors, self.problem.columns)
        return f"{label} {names.get(value, value)}"
