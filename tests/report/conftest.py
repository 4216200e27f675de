import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from sapwood import Forecaster, SymbolicClassifier, SymbolicRegressor, SymbolicTransformer

NAME, LABEL = "<b>$x^$</b>", '</pre><script>document.title = "run"</script>'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({NAME: rng.uniform(1, 3, 150), "kind": rng.choice(["plain", LABEL], 150)})
    y = 1.37 * X[NAME] ** 2 + 2.9 * (X["kind"] == LABEL) + rng.normal(0, 0.2, 150)
    return X, y.rename("<i>y")


@pytest.fixture(scope="session")
def models(table):
    (X, y), options = table, {"max_evaluations": 8000, "random_state": 0, "max_size": 15}
    series = pd.Series(20 + np.sin(np.arange(80)) + y[:80].to_numpy() / 9, name=NAME)
    months = pd.date_range("2000-01-01", periods=80, freq="MS")
    return {
        "regressor": SymbolicRegressor(**options).fit(X, y),
        "targets": SymbolicRegressor(**options).fit(X, pd.DataFrame({"a": y, NAME: X[NAME] * 0})),
        "classifier": SymbolicClassifier(**options).fit(X, np.where(y > 7, LABEL, "low")),
        "classes": SymbolicClassifier(**options).fit(X, np.digitize(y, [5, 9])),
        "forecaster": Forecaster(lags=2, **options).fit(series, dates=months),
        "groups": SymbolicRegressor(**options).fit(X[[NAME]], y, groups=X["kind"]),
        "transformer": SymbolicTransformer(n_components=2, **options).fit(X, y),
    }
