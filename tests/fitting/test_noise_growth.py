"""Noise that grows with the value, in the price and in the intervals."""

import numpy as np
import pytest

from sapwood import SymbolicRegressor
from tests.fitting.test_evidence import NOISE, X, fitter_of, free


def test_a_law_with_proportional_noise_is_found_and_its_intervals_widen():
    table = np.random.default_rng(1).uniform(0.5, 5, (200, 2))
    law = 1.37 * table[:, 0] ** 2 / table[:, 1]
    model = SymbolicRegressor(random_state=0, n_jobs=1, max_evaluations=100_000)
    model.fit(table, law * (1 + 0.05 * NOISE))
    assert str(model.formula_.rounded(2)) == "1.4*x0^2/x1"
    widths = np.ptp(model.predict_interval(table), axis=1)
    assert (widths / law)[law > 1] == pytest.approx(2 * 1.96 * 0.05, rel=0.1)


def test_proportional_noise_is_reweighted():
    y = 1.37 * X**3 * (1 + 0.05 * NOISE)
    fit = fitter_of(X, y).fit(free("a*x^3", a=1.3))
    assert fit.growth.power == 1
    assert fit.formula(np.ones((1, 1))) == pytest.approx(np.mean(y / X**3), rel=5e-4)


def test_even_noise_is_not_reweighted():
    y = 1.37 * X**3 + NOISE
    fit = fitter_of(X, y).fit(free("a*x^3", a=1.3))
    assert fit.growth is None
    assert fit.formula(np.ones((1, 1))) == pytest.approx(y @ X**3 / np.sum(X**6))


def test_a_smooth_misfit_is_not_taken_for_growth():
    ripple = 0.1 * np.sin(6 * X)
    shuffled = np.random.default_rng(0).permutation(ripple)
    smooth, rough = (fitter_of(X, X**3 * (1 + each)) for each in (ripple, shuffled))
    assert smooth.fit(free("a*x^3", a=1.0)).growth is None
    assert rough.fit(free("a*x^3", a=1.0)).growth
