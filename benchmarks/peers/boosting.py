"""scikit-learn's gradient boosting with its defaults. It runs to its end, whatever the limit."""

from typing import Any

from sklearn.ensemble import GradientBoostingRegressor

from benchmarks.common import Stopwatch
from benchmarks.method import Array, Predictor, Regression

SETTINGS: dict[str, Any] = {}
STANDARDISED = False


def regress(X: Array, y: Array, limit: float, seed: int) -> Regression:
    watch = Stopwatch()
    model = GradientBoostingRegressor(random_state=seed, **SETTINGS).fit(X, y)
    return Regression(Predictor(None, model.predict), [], watch.read())
