"""The default search's distribution learns, can be turned off, and carries over to another fit."""

from statistics import geometric_mean

import numpy as np
import pytest

from sapwood import Formula, SymbolicRegressor, Terms
from sapwood.models.distribution import Distribution
from sapwood.models.prototype import NO_NODE
from sapwood.models.terms import grammar
from sapwood.models.terms.learning import learn
from sapwood.models.terms.model import DETAIL, Choice, Model

RANDOM = np.random.default_rng(0)
WIDE = RANDOM.uniform(1, 3, (200, 150))
X = WIDE[:, :4]
A, B, C, D = X.T


def fit(X, y, **options):
    options = {"random_state": 0, "max_evaluations": 300_000, "n_jobs": 1, **options}
    return SymbolicRegressor(**options).fit(X, y)


def learned(contexts, outcomes):
    """The model after some successes at one decision that starts with even odds."""
    choices, models = np.zeros(len(outcomes), Choice.dtype), np.zeros(1, Model.dtype)
    choices["root"], choices["outcome"] = grammar.MOVE, outcomes
    choices["context"][:, DETAIL] = contexts
    prior = np.zeros((grammar.ROOTS, grammar.SYMBOLS))
    prior[:, :4] = 0.25
    learn(models, prior, choices, 3, 0.1, 0.5)
    return models[0]


def test_a_context_that_matters_gets_its_own_odds():
    contexts = RANDOM.integers(2, size=200)
    model = learned(contexts, 3 * contexts)
    for context in (0, 1):
        child = model["children"][grammar.MOVE, context]
        assert model["probabilities"][child, 3 * context] > 0.7
        assert model["probabilities"][child].sum() == pytest.approx(1)


def test_a_context_that_does_not_matter_is_ignored():
    model = learned(RANDOM.integers(2, size=200), RANDOM.choice([0, 3], 200))
    assert (model["children"][grammar.MOVE] == NO_NODE).all()
    assert model["probabilities"][grammar.MOVE, 1] == pytest.approx(0.1, abs=0.01)


def test_the_columns_that_matter_become_the_likeliest():
    columns = fit(WIDE, A * B + np.sin(2 * C), max_evaluations=2_000_000).distribution_.columns
    assert set(sorted(columns, key=columns.get)[-3:]) == {"x0", "x1", "x2"}


def test_a_rate_of_zero_learns_nothing():
    first, second = (
        fit(X, y, algorithm=Terms(learning_rate=0)).distribution_ for y in (A * B, np.exp(C) + D)
    )
    assert first.parts == ()
    assert first.decisions["move"] == second.decisions["move"]
    assert list(first.columns.values()) == pytest.approx([0.25] * 4, abs=1e-3)


def evaluations(X, y, **options):
    """The geometric mean over seeds of the evaluations to an exact fit, or of the budget."""

    def count(seed):
        history = fit(X, y, random_state=seed, max_evaluations=3_000_000, **options).history_
        return next((at.evaluations for at in history if at.loss < 1e-20), 3_000_000)

    return geometric_mean(map(count, range(3)))


def test_learning_finds_a_law_among_idle_columns_sooner():
    y = A * np.exp(-B / C) / (1 + D)
    assert 2 * evaluations(WIDE, y) < evaluations(WIDE, y, algorithm=Terms(learning_rate=0))


def test_a_prior_finds_a_related_law_sooner():
    prior = fit(WIDE, A / (B + C * D), max_evaluations=5_000_000).distribution_
    y = A * B / (B + C * D) ** 2
    assert 2 * evaluations(WIDE, y, prior=prior) < evaluations(WIDE, y)


def test_a_distribution_is_readable_and_survives_json():
    distribution = fit(X, A / (B + C)).distribution_
    assert Distribution.from_dict(distribution.to_dict()) == distribution
    assert Formula.parse(distribution.parts[0]).variables
    assert str(distribution).startswith("columns: x")
    for odds in (distribution.columns, *distribution.decisions.values()):
        assert sum(odds.values()) == pytest.approx(1)


@pytest.mark.parametrize("part", ["mass^2 + 1", "(10*x0)^400 + 1"])
def test_a_prior_that_cannot_be_used_does_no_harm(part):
    prior = Distribution({"mass": 1.0}, {}, (part,))
    assert str(fit(X, A / B, prior=prior).formula_) == "x0/x1"
