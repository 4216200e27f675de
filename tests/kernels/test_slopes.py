import numpy as np
import pytest

from sapwood import Formula
from sapwood.kernels.slopes import Tape

X = np.random.default_rng(0).uniform(1, 3, (601, 2))


@pytest.mark.parametrize(
    "text",
    ["2.5", "x1", "1.5*x0 - 0.3", "sin(0.7*x0 + 0.0)/(1.2 - x1*4.1)", "x0^1.3*exp(-0.4*x1)*3.0"],
)
def test_slopes_are_those_of_central_differences(text):
    formula = Formula.parse(text)
    values, *slopes = Tape(formula, ["x0", "x1"]).values_and_slopes(X.T)
    assert np.array_equal(values, formula(X))
    places = [place for place, node in enumerate(formula.nodes) if isinstance(node, float)]
    for place, slope in zip(places, slopes, strict=True):
        before, value, after = (
            formula.nodes[:place],
            formula.nodes[place],
            formula.nodes[place + 1 :],
        )
        low, high = (Formula([*before, value + step, *after])(X) for step in (-1e-6, 1e-6))
        np.testing.assert_allclose(slope, (high - low) / 2e-6, rtol=1e-5, atol=1e-6)
