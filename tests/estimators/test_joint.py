"""The classes' formulas, fitted together and from all rows."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from sapwood import Constraints, Formula, SymbolicClassifier, load
from sapwood.estimators import joint
from sapwood.fitting.joint import JointFitter, Terms
from sapwood.fitting.shrinkage import with_free_effects
from sapwood.language.parameters import Parameter
from sapwood.language.summands import summands
from sapwood.run.budget import Budget
from sapwood.search.rules import selection
from sapwood.search.rules.deadline import deadline, seconds_left, share_of_time

QUICK = {"max_evaluations": 5_000, "n_jobs": 1}


def weak_signals(rows, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    centres = 0.35 * np.random.default_rng(1).choice([-1, 1], (classes, 10))
    centres[-1] = -centres[0]
    return pd.DataFrame(rng.normal(size=(rows, 10)) + centres[y], columns=list("abcdefghij")), y


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 999), st.integers(3, 5))
def test_the_softmax_fit_is_that_of_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    X, y, weight = rng.normal(size=(80, 3)), np.arange(80) % classes, rng.uniform(0.5, 2, 80)
    X[:, 0] += y
    terms = Terms(X.T, np.tile(np.arange(3), classes), np.repeat(np.arange(classes), 3))
    targets = (np.arange(classes)[:, None] == y) * weight
    fit = JointFitter(terms, targets).fit(np.full(3 * classes, 0.5), np.zeros(3 * classes))
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(X, y, sample_weight=weight)
    chances = softmax(terms.sums(fit.coefficients, classes), axis=0)
    assert abs(chances.T - peer.predict_proba(X)).mean() < 0.01


@pytest.mark.parametrize("odds", [False, True])
def test_a_kept_curvature_gives_the_fit_that_a_fresh_one_does(odds):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4, 2000)), np.minimum(rng.geometric(0.85, 2000), 3) - 1
    X[0], X[1] = 1, X[1] + 2 * y
    terms = Terms(X, np.tile(np.arange(4), 3), np.repeat(np.arange(3), 4))
    kept, fresh = (JointFitter(terms, 1.0 * (np.arange(3)[:, None] == y), odds) for _ in "ab")
    start = kept.fit(np.full(12, 300.0), np.zeros(12)).coefficients
    best = fresh.fit(np.full(12, 0.1), np.zeros(12), drift=0)
    assert kept.fit(np.full(12, 0.1), start).nats == pytest.approx(best.nats, abs=0.3)


@pytest.mark.parametrize("classes", [2, 3])
def test_many_weak_signals_give_one_good_scorecard_under_any_seed(classes, tmp_path):
    (X, y), (new, truth) = weak_signals(200, classes), weak_signals(3000, classes, seed=1)
    first, second = (SymbolicClassifier(random_state=s, **QUICK).fit(X, y) for s in (0, 1))
    assert np.mean(first.predict(new) != second.predict(new)) < 0.02
    ours, theirs = (m.predict_proba(new) for m in (first, LogisticRegression().fit(X, y)))
    assert log_loss(truth, ours) < log_loss(truth, theirs) + 0.03
    for formula in first.formulas_:
        shapes = [term.shape for term in summands(formula)]
        assert len(set(shapes)) == len(shapes)
        runs = [name for name, _ in groupby(shape.variables[0] for shape in shapes if shape)]
        assert len(set(runs)) == len(runs)
    first.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").summary() == first.summary()
    assert "Held-out log loss" in first.summary()


def test_the_held_out_score_of_a_scorecard_has_not_seen_its_rows():
    X, y = weak_signals(200)
    model = SymbolicClassifier(random_state=0, **QUICK).fit(X[60:], y[60:], test=(X[:60], y[:60]))
    assert model.test_loss_ == pytest.approx(log_loss(y[:60], model.predict_proba(X[:60])))
    X, y = weak_signals(800)
    sound, flipped = (
        SymbolicClassifier(random_state=0, cv="ordered", **QUICK).fit(X, labels)._fitted.results[0]
        for labels in (y, np.append(y[:-100], 1 - y[-100:]))
    )
    assert sound.selected.formula != flipped.selected.formula
    assert sound.tested[sound.chosen_size] == flipped.tested[flipped.chosen_size]


@pytest.mark.parametrize("classes", [2, 3])
def test_awkward_columns_and_a_rare_class_do_no_harm(classes):
    X, y = weak_signals(150, classes)
    X = X.assign(a=X.a * 1e300, b=X.b * 1e-200, c=X.c + 1e9, d=X.e, f=X.f > 2, g=X.g.clip(1.5))
    y[:2] = classes
    model = SymbolicClassifier(random_state=0, **QUICK).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, [np.bincount(y) / len(y)] * len(y))


def test_a_new_row_of_zeros_rules_no_class_out():
    X, y = weak_signals(300)
    model = SymbolicClassifier(random_state=0, **QUICK).fit(np.exp(X), y)
    assert model.predict_proba(pd.DataFrame(1 - np.eye(10), columns=X.columns)).min() > 0


def test_a_scorecard_obeys_the_constraints_and_the_size():
    X, y = weak_signals(300)
    against = "rising" if X.a.corr(pd.Series(y)) < 0 else "falling"
    limits = {"constraints": Constraints(**{against: ["a"]}), "max_size": 33}
    model = SymbolicClassifier(random_state=0, **limits, **QUICK).fit(X, y)
    assert "a" not in model.formula_.variables
    assert len(model.formula_.variables) > 4
    assert model.formula_.size <= 33


def test_a_required_column_that_is_idle_does_not_crowd_out_the_others():
    X, y = weak_signals(300)
    X["idle"] = np.random.default_rng(3).normal(size=300)
    model = SymbolicClassifier(random_state=0, constraints=Constraints(required=["idle"]), **QUICK)
    assert set(model.fit(X, y).formula_.variables) == set(X.columns)


def test_a_required_column_that_is_idle_does_not_bar_the_lines_of_a_short_search(monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 60))
    y = X[:, :3].sum(axis=1) > np.random.default_rng(1).logistic(size=600)
    monkeypatch.setattr(joint, "fitted_jointly", lambda results, *_: results)
    demands = Constraints(required=["x58", "x59"])
    model = SymbolicClassifier(max_evaluations=1, constraints=demands, random_state=0, n_jobs=1)
    assert set(model.fit(X, y).formula_.variables) == {"x0", "x1", "x2", "x58", "x59"}


def test_a_scorecard_writes_a_jump_at_the_top_of_a_column_as_a_step():
    X, y = weak_signals(400)
    rng = np.random.default_rng(2)
    X["gauge"] = np.where(rng.random(400) < 0.05 + 0.3 * y, 1.0, rng.uniform(0, 0.999, 400))
    X["gauge"] = X.gauge.where(X.gauge == 1, 0.999 - X.gauge**4)
    model = SymbolicClassifier(random_state=0, **QUICK).fit(X, y)
    assert "gauge" in model.formula_.variables
    assert max(abs(term.coefficient) for term in summands(model.formula_)) < 10


def test_a_time_limit_keeps_time_for_the_scorecards(monkeypatch):
    limits, plan = [], Budget.plan
    monkeypatch.setattr(Budget, "plan", lambda *given: limits.append(given[1]) or plan(*given))
    monkeypatch.setattr(joint, "joint_seconds", lambda *_: 30.0)
    for max_time in (100, 40):
        SymbolicClassifier(max_time=max_time, **QUICK).fit(*weak_signals(100))
    assert limits == pytest.approx([70, 20], abs=0.2)


def test_a_limit_that_is_not_reached_changes_nothing():
    X, y = weak_signals(200, 3)
    free, limited = (
        SymbolicClassifier(random_state=0, max_time=limit, **QUICK).fit(X, y)
        for limit in (None, 1e4)
    )
    assert free.formulas_ == limited.formulas_


def test_a_fit_that_is_out_of_time_skips_the_rest_but_keeps_its_strong_lines(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(600, 60)), np.arange(600) % 3
    X[:, 57:] += 2 * np.eye(3)[y]
    monkeypatch.setattr(joint, "joint_formulas", None)
    monkeypatch.setattr(selection, "RuleGrower", None)
    model = SymbolicClassifier(max_time=1e-4, random_state=0, n_jobs=1).fit(X, y)
    assert model.score(X, y) > 0.8


def test_a_product_of_columns_that_are_idle_alone_needs_no_search():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 60))
    y = X[:, 3] + 2 * X[:, 17] * X[:, 41] > rng.logistic(size=1500)
    model = SymbolicClassifier(max_evaluations=1, random_state=0, n_jobs=1).fit(X, y)
    assert set(model.formula_.variables) == {"x3", "x17", "x41"}


def test_shares_of_the_time_nest():
    now = [10.0]
    with deadline(lambda: now[0]), share_of_time(0.5):
        now[0] -= 1
        with share_of_time(0.25):
            assert seconds_left() == 1
        assert seconds_left() == 4
    with share_of_time(0.1):
        assert seconds_left() == np.inf


def test_an_undefined_term_gives_a_fit_that_is_undefined_and_no_error():
    terms = Terms(np.array([[1.0, 1.0], [np.nan, 1.0]]), np.arange(2), np.ones(2, np.intp))
    with np.errstate(all="ignore"):
        assert np.isnan(JointFitter(terms, np.eye(2)).fit(np.ones(2), np.zeros(2)).nats)


def test_only_a_boundary_keeps_its_snapped_numbers():
    x, two = Formula.variable("x"), Parameter(2.0, snapped=True)

    def snapped(formula):
        return sum(getattr(node, "snapped", False) for node in with_free_effects(formula).nodes)

    assert snapped(two * x) == snapped(Parameter(0.3) - x * (two + two * x)) == 0
    assert snapped(two * Formula.apply("gt", x, two)) == snapped(Parameter(0.3) * (x - two)) == 1


def test_no_effect_on_the_front_is_a_round_number():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(4000, 3)), columns=list("abc"))
    y = rng.random(4000) < 1 / (1 + np.exp(-(3 * X.a - 2 * X.b)))
    model = SymbolicClassifier(random_state=0, **QUICK).fit(X, y)
    assert len(model.front_) > 2
    assert not any(getattr(n, "snapped", False) for e in model.front_ for n in e.formula.nodes)
