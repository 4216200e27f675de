import numpy as np
import pytest
from sympy import exp, log, sqrt

from benchmarks.forms import LAWS, matches, x0, x1, x2

rng = np.random.default_rng(0)
PLAIN = rng.uniform(1, 9, (20, 3))
ROWS = {
    "bode": np.array([[-1000.0], [1], [2], [3], [4], [5], [6], [7]]),
    "rydberg": np.array([[low, high] for high in range(2, 8) for low in range(1, high)], float),
    "planck": 10 ** rng.uniform([9, 2], [16, 3.7], (50, 2)),
}


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("kepler", 365.2 * x0**1.5),
        ("kepler", 365.2 * x0 * sqrt(x0) - 3.1),
        ("hubble", 450.0 * (x0 - 0.1)),
        ("tully_fisher", -1.2 * log(3.0 * x0**2)),
        ("bode", 0.4 + exp(0.69 * x0 - 1.9)),
        ("bode", 0.4 + 0.15 * 2.0**x0),
        ("newton", log(x1) + log(x2) - 2 * log(x0) - 23.4),
        ("ideal_gas", log(8.3 * x0 * x1 / x2)),
        ("rydberg", log(x0**2 * x1**2 / (x1**2 - x0**2)) - 16.2),
        ("schechter", -1.2 * log(x0) - 0.3 * x0),
        ("planck", log(1.5e-50 * x0**3 / (exp(4.7e-11 * x0 / x1) - 1))),
        ("planck", 3 * log(x0) - 4.9e-11 * x0 / x1 - log(1 - exp(-4.9e-11 * x0 / x1))),
    ],
)
def test_a_law_matches_however_it_is_written(name, formula):
    assert matches(LAWS[name], formula, ROWS.get(name, PLAIN))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("kepler", 365.2 * x0**1.4999),
        ("kepler", 365.2 * x0**1.5 + 0.01 * x0),
        ("hubble", 450.0 + 0 * x0),
        ("bode", 0.4 + 2.0 * x0),
        ("bode", 0.4 + 0.15 * x0 * exp(0.5 * x0)),
        ("ideal_gas", 1.01 * log(x0 * x1 / x2)),
        ("ideal_gas", log(x0 / x2)),
        ("rydberg", -log(1 / x0**2 - 0.98 / x1**2)),
        ("schechter", -1.2 * log(x0)),
        ("planck", 3 * log(x0) - 4.8e-11 * x0 / x1),
    ],
)
def test_an_approximation_or_a_part_of_a_law_does_not_match(name, formula):
    assert not matches(LAWS[name], formula, ROWS.get(name, PLAIN))
