"""`loss=` and `sigma=`."""

import math
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import huber
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_absolute_error, mean_pinball_loss, mean_poisson_deviance

from sapwood import Gp, SymbolicClassifier, SymbolicRegressor, load
from sapwood.kernels.custom import SlowOperatorWarning

X = np.random.default_rng(0).uniform(1, 3, (200, 2))
NOISE = np.random.default_rng(1).normal(size=200)
NEW = np.random.default_rng(2).uniform(0.5, 5, (20, 2))


def law(X):
    return 2.5371 * X[:, 0] / X[:, 1] ** 2 + 1.7


def log_cosh(y, prediction):
    error = abs(y - prediction)
    return error + math.log(1 + math.exp(-2 * error)) - math.log(2)


def likelihood(y, prediction):
    """Poisson's, which is not zero at a perfect fit, and may be negative."""
    return prediction - y * math.log(prediction)


def fit(y, X=X, sigma=None, **arguments):
    arguments = {"random_state": 0, "n_jobs": 1, "max_evaluations": 400_000} | arguments
    return SymbolicRegressor(**arguments).fit(X, y, sigma=sigma)


@pytest.mark.parametrize(
    ("loss", "mean"),
    [
        ("absolute", mean_absolute_error),
        ("huber:0.7", lambda y, p: huber(0.7, y - p).mean()),
        ("relative", lambda y, p: np.mean((p / y - 1) ** 2)),
        ("quantile:0.8", lambda y, p: mean_pinball_loss(y, p, alpha=0.8)),
        ("poisson", mean_poisson_deviance),
        (log_cosh, lambda y, p: np.mean(list(map(log_cosh, y, p)))),
        (likelihood, lambda y, p: np.mean(p - y * np.log(p))),
    ],
)
def test_stored_losses_are_true_and_the_front_strictly_improves(loss, mean):
    y = 4000 * X[:50, 0] + NOISE[:50]
    model = fit(y, X[:50], loss=loss)
    losses = [entry.loss for entry in model.front_]
    true = [mean(y, entry.formula(X[:50])) for entry in model.front_]
    assert losses == pytest.approx(true, rel=1e-9, abs=1e-11)
    assert (np.diff(losses) < 0).all()
    assert model.formula_.size in (3, 5)  # A quantile lies above the line.
    assert (np.diff([moment.loss for moment in model.history_]) <= 0).all()


@pytest.mark.parametrize("loss", ["absolute", "huber", "huber:0.5", "quantile:0.75", log_cosh])
@pytest.mark.parametrize(("count", "size"), [(2, 50), (16, 1e6)])
def test_a_robust_loss_recovers_a_law_exactly_among_gross_outliers(loss, count, size):
    y = law(X)
    y[:count] += size * (1 + abs(NOISE[:count]))
    model = fit(y, loss=loss, max_evaluations=1_500_000)
    np.testing.assert_allclose(model.predict(NEW), law(NEW), rtol=1e-7)
    assert model.formula_.size == 8
    assert sorted(model.outliers_) == list(range(count))


def test_a_fit_that_is_exact_but_for_outliers_ends_the_search():
    y = X[:, 0] + 50 * (np.arange(200) < 3)
    assert fit(y, loss="absolute", max_evaluations=None).stop_reason_ == "solved"


@pytest.mark.parametrize("algorithm", ["pipe", Gp(islands=1)])
def test_whole_program_searches_take_a_robust_loss_too(algorithm):
    y = 3.3 * X[:, 0] * X[:, 1] + 1.2
    y[:2] += 1e4
    model = fit(y, loss="huber", algorithm=algorithm, operators="+ * /", max_evaluations=5000)
    np.testing.assert_allclose(model.predict(NEW), 3.3 * NEW.prod(axis=1) + 1.2, rtol=1e-7)


def test_a_large_table_with_outliers_and_noise_gives_the_law():
    random = np.random.default_rng(0)
    many = random.uniform(1, 3, (20_000, 2))
    y = law(many) + 0.05 * random.normal(size=len(many))
    y[:1000] += 1e3 * random.choice([-1, 1], 1000)
    model = fit(y, many, loss="absolute", max_evaluations=1_500_000)
    np.testing.assert_allclose(model.predict(NEW), law(NEW), rtol=2e-3)
    assert model.front_[0].loss == pytest.approx(abs(y - model.front_[0].formula(many)).mean())


@pytest.mark.parametrize("loss", ["absolute", "huber", "relative", "quantile:0.9", "poisson"])
@pytest.mark.parametrize("unit", [1e-20, 1e15])
def test_the_unit_of_the_target_does_not_matter(loss, unit):
    noise = fit(unit * (10 + NOISE), loss=loss, max_evaluations=1)
    assert noise.formula_.size == 1 and "No relation" in noise.summary()
    product = fit(unit * X.prod(axis=1) * (1 + 0.02 * NOISE), loss=loss)
    assert product.formula_.size == 5


def test_the_constants_minimise_the_quantile_loss():
    y = 117.3 + 23.7 * X[:, 0] + 4 * X[:, 0] * NOISE
    entry = next(
        e for e in fit(y, X[:, :1], loss="quantile:0.9", operators="+ *").front_ if e.size == 5
    )
    best = QuantileRegressor(quantile=0.9, alpha=0).fit(X[:, :1], y).predict(X[:, :1])
    assert entry.loss == pytest.approx(mean_pinball_loss(y, best, alpha=0.9), rel=2e-3)
    assert np.mean(y <= entry.formula(X[:, :1])) == pytest.approx(0.9, abs=0.016)


def test_counts_with_zeros_give_their_rate():
    y = np.random.default_rng(0).poisson(0.4 * X[:, 0] ** 3)
    predicted = fit(y, loss="poisson").predict(X)
    assert (y == 0).any() and np.median(abs(predicted / (0.4 * X[:, 0] ** 3) - 1)) < 0.15


def test_a_constant_target_is_a_constant():
    assert str(fit(np.full(200, 7.0), loss="huber").formula_) == "7"


def test_hubers_delta_follows_the_noise_and_is_reported(tmp_path):
    model = fit(law(X) + 0.1 * NOISE, loss="huber")
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.loss == "huber" and loaded.summary() == model.summary()
    delta = float(model.summary().split("huber:")[1].split(")")[0])
    assert 0.09 < delta < 0.17


def test_a_saved_model_predicts_without_its_users_loss_but_asks_for_it_to_refit(tmp_path):
    model = fit(law(X), loss=log_cosh)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    with pytest.raises(ValueError, match=r"log_cosh\(\).*the function itself"):
        loaded.fit(X, law(X))
    assert pickle.loads(pickle.dumps(model)).fit(X, law(X)).formula_ == model.formula_


def test_a_loss_that_cannot_be_compiled_runs_in_python_with_one_notice():
    def exact(y, prediction):
        return abs(y - prediction) * Fraction(1, 2).numerator

    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model = fit(2 * X[:20, 0], X[:20], loss=exact, max_evaluations=1)
    assert [notice.category for notice in notices] == [SlowOperatorWarning]
    assert "the loss" in str(notices[0].message) and model.formula_.size == 3


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("l7", law(X), "absolute, huber"),
        (3, law(X), "absolute, huber"),
        ("absolute:2", law(X), "absolute, huber"),
        ("quantile:90", law(X), "between 0 and 1"),
        ("huber:-1", law(X), "above 0"),
        ("relative", np.floor(X[:, 0]) - 1, "is 0 in"),
        ("poisson", NOISE, "counts and rates"),
        (lambda y, prediction: prediction - y, law(X), "not least where"),
        (lambda y, prediction: -abs(prediction - y), law(X), "not least where"),
        (lambda error: error, law(X), "must take 2"),
    ],
)
def test_a_loss_that_makes_no_sense_is_refused(loss, y, message):
    with pytest.raises(ValueError, match=message):
        fit(y, loss=loss)


def test_error_bars_weight_the_rows_and_give_a_chi_square(tmp_path):
    sigma = np.where(np.arange(200) % 2, 0.001, 5.0)
    y = law(X) + sigma * NOISE
    model = fit(y, sigma=sigma, max_evaluations=1_500_000)
    np.testing.assert_allclose(model.predict(NEW), law(NEW), rtol=1e-3)
    chi_square = np.sum(((model.predict(X) - y) / sigma) ** 2)
    model.save(tmp_path / "model.json")
    assert f"chi-square {chi_square:.4g}" in load(tmp_path / "model.json").summary()


def test_error_bars_weight_an_absolute_loss_by_their_inverse():
    sigma, y = 0.1 * X[:, 0], law(X) + 0.1 * X[:, 0] * NOISE
    for entry in fit(y, sigma=sigma, loss="absolute").front_:
        assert entry.loss == pytest.approx(np.average(abs(entry.formula(X) - y), weights=1 / sigma))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(law(X), sigma=np.ones(3)), "each of the 200 rows"),
        (lambda: fit(law(X), sigma=np.arange(200)), "0.0 in row 0"),
        (lambda: fit(law(X), sigma=math.nan), "nan in row 0"),
        (lambda: fit(X, sigma=1), "one target"),
        (lambda: fit(law(X), sigma=1, loss="poisson"), "sets each row's error itself"),
        (lambda: SymbolicClassifier().fit(X, NOISE > 0, sigma=1), "no error bars"),
    ],
)
def test_bad_error_bars_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
