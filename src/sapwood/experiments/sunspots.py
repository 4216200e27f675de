"""The BOAP paper's forecast of the yearly sunspot numbers (section 5.1)."""

from __future__ import annotations

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from sapwood.experiments.experiment import Experiment
from sapwood.language.operators import resolve_operators
from sapwood.search.boap.settings import Boap
from sapwood.search.programs.objective import Metric, Objective
from sapwood.search.programs.space import LARGEST_SIZE, Space

FIRST_YEAR = 1700
# With this divisor the series has the variance 0.041057. The paper prints 0.41056, evidently a
# slip: by that figure a constant would beat every result in its table.
SCALE = 191.2

# The paper names neither its inputs nor its operators, and of the settings only the crossover.
# These were chosen by rolling validation before 1921, in benchmarks/papers/sunspots.py.
LAGS = 12
OPERATORS = "add sub mul sin"
SETTINGS = Boap(
    population_size=2500, tournament=8, window=50, max_genes=40, reach=2, duplicates="fitness"
)


def sunspots() -> Experiment:
    """Predict each year from the twelve before it. Train to 1920, and test on two later periods."""
    lags = tuple(f"lag{lag}" for lag in range(1, LAGS + 1))
    return Experiment(
        name="sunspots",
        title="Sunspots (Looks, Goertzel and Pennachin 2005, section 5.1)",
        space=Space(resolve_operators(OPERATORS), lags, LARGEST_SIZE),
        train=period(FIRST_YEAR + LAGS, 1920),
        tests={"1921-1955": period(1921, 1955), "1956-1979": period(1956, 1979)},
        evaluations=600_000,
        runs=15,
        algorithms={"boap": SETTINGS},
        published={
            "BOAP": _row("0.124 ± 0.007", "0.169 ± 0.018", "0.289 ± 0.06"),
            "PEEL": _row("0.137 ± 0.016", "0.185 ± 0.039", "0.291 ± 0.071"),
            "GP": _row("0.125 ± 0.006", "0.182 ± 0.037", "0.37 ± 0.06"),
        },
    )


def series() -> NDArray[np.float64]:
    """The years 1700 to 1979, divided by `SCALE`."""
    lines = files(__package__).joinpath("sunspots.csv").read_text("utf-8").splitlines()
    return np.loadtxt(lines, delimiter=",", usecols=1) / SCALE


def period(first: int, last: int) -> Objective:
    """The paper's error on these years: the mean squared error over the whole series' variance."""
    values = series()
    rows = np.arange(first, last + 1) - FIRST_YEAR
    lagged = values[rows[:, None] - np.arange(1, LAGS + 1)]
    weight = np.full(len(rows), 1 / (len(rows) * values.var(ddof=1)))
    return Objective(lagged, values[rows], weight, Metric.SQUARED)


def _row(*figures: str) -> dict[str, str]:
    return dict(zip(("training", "1921-1955", "1956-1979"), figures, strict=True))
