"""From a search's last state to its `Result`. This is fixed work, which is never cut short."""

from __future__ import annotations

from dataclasses import replace

from sapwood.estimators.fitting import large, outliers
from sapwood.estimators.fitting.delivery import Delivery, deliver
from sapwood.estimators.fitting.indicators import plainer
from sapwood.estimators.fitting.problem import Prepared
from sapwood.estimators.result import Result
from sapwood.estimators.sample import take_sample
from sapwood.language.formula import Formula
from sapwood.language.signs import with_plain_signs
from sapwood.run.rounds import Outcome
from sapwood.run.sampling import Sampled, State
from sapwood.search.protocol import Problem
from sapwood.search.scaled import Scaled


def conclude(prepared: Prepared, outcome: Outcome, seed: int) -> Result:
    """Polish, choose and test. The result's `seconds` are those of the rounds alone."""
    state = outcome.snapshot.state
    prepared = _as_it_ended(prepared, state)
    (target, y, _), table, holdout, split, source, problem, search, precision = prepared
    loss, encoding = problem.loss, table.encoding

    candidates = search.finish(state, loss.for_fitting(split.all))
    candidates = plainer(candidates, problem, table.X if source else split.all.X)
    delivery, variance = deliver(candidates, problem, split), loss.baseline(split.all)
    if source:
        delivery, variance = large.from_all_rows(delivery, candidates, prepared, state.rounds)
    front, chosen, tested = delivery
    front = [entry._replace(formula=_plain_signs(entry.formula, problem)) for entry in front]
    return Result(
        target=target,
        front=[entry._replace(formula=encoding.decoded(entry.formula)) for entry in front],
        chosen_size=chosen.size,
        selected_size=chosen.size,
        rows=len(holdout.all),
        scheme=holdout.scheme,
        choice_rows=len(holdout.choice),
        test_rows=len(holdout.test),
        variance=variance,
        test_variance=loss.baseline(split.test) if split.test else None,
        outliers=_outliers(delivery, prepared) if loss.shows_outliers(split.all.y) else [],
        seed=seed,
        evaluations=int(outcome.evaluations),
        stop_reason=outcome.stop_reason,
        history=outcome.history,
        distribution=search.distribution(state),
        loss=str(loss),
        precision=precision,
        sample=take_sample(table, y, holdout.all, [entry.formula for entry in front], loss),
        tested={size: encoding.decoded(formula) for size, formula in tested.items()},
        seconds=outcome.snapshot.seconds,
    )


def _plain_signs(formula: Formula, problem: Problem) -> Formula:
    """A refit may have turned a constant negative. A template keeps its form as it was typed."""
    plain = formula if problem.template else with_plain_signs(formula, problem.operators)
    return plain if plain is formula or problem.admits(plain) else formula


def _as_it_ended(prepared: Prepared, state: State) -> Prepared:
    """Take in what the run has settled: Huber's delta, and a large table's last sample."""
    problem, search, split = prepared.problem, prepared.search, prepared.split
    if isinstance(problem.loss, Scaled) and problem.loss.awaits_delta():
        fitted = search.best(state).with_columns(problem.columns)(problem.rows.X)
        problem = replace(problem, loss=problem.loss.with_delta(fitted, problem.rows.y))
        search = Sampled(search.algorithm, problem, prepared.source)
    if prepared.source:
        stage = search.stage(state)
        rows = prepared.source.all_rows.gather(stage.positions, stage.shares)
        problem, split = stage.problem, split._replace(all=rows, search=rows)
    return prepared._replace(problem=problem, search=search, split=split)


def _outliers(delivery: Delivery, prepared: Prepared) -> list[int]:
    rows, (front, chosen, _) = prepared.holdout.all, delivery
    if prepared.source:
        return outliers.outliers_among_all(chosen.formula, prepared.source.all_rows, rows).tolist()
    return rows[outliers.suspect_rows(front, chosen, prepared.split.all)].tolist()
