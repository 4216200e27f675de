import signal

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostRegressor
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

from sapwood import SymbolicRegressor

X = np.random.default_rng(0).uniform(size=(40, 1))
Y = X[:, 0] + np.random.default_rng(1).normal(size=40)


class Pressing(SymbolicRegressor):
    """Ctrl-C is pressed once, in the first fit."""

    fits = 0

    def fit(self, X, y):
        Pressing.fits += 1
        presses = [signal.SIGINT] * (Pressing.fits == 1)
        return super().fit(X, y, progress=lambda _: presses and signal.raise_signal(presses.pop()))


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(Pressing, "fits", 0)
    return Pressing(max_evaluations=100_000, random_state=0)


@pytest.mark.parametrize(
    "loop",
    [
        lambda model: cross_validate(make_pipeline(model), X, Y),
        lambda model: GridSearchCV(model, {"max_size": [5, 9]}).fit(X, Y),
        lambda model: AdaBoostRegressor(model, n_estimators=2).fit(X, Y),
    ],
)
def test_ctrl_c_stops_a_loop_of_fits(model, loop):
    with pytest.raises(KeyboardInterrupt):
        loop(model)
    assert Pressing.fits == 1


def test_ctrl_c_in_a_pipeline_keeps_the_best_so_far(model):
    assert make_pipeline(model).fit(X, Y)[-1].stop_reason_ == "interrupted"
