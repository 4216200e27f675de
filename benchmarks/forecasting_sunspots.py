"""`Forecaster(lags=12)` on the yearly sunspot numbers, one year ahead, beside a linear model.

The error is the BOAP paper's: the mean squared error over the variance of 1700 to 1979. Figures
are medians over the seeds. `--validation` keeps to the years before 1921: it fits up to each of
five origins, and scores the thirty years after it.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.datasets import sunspots

from benchmarks import common
from sapwood import Forecaster

FIRST_YEAR, LAGS = 1700, 12
SERIES = sunspots.load_pandas().data["SUNACTIVITY"].to_numpy()
VARIANCE = SERIES[: 1980 - FIRST_YEAR].var(ddof=1)
TEST = {1920: [(FIRST_YEAR + LAGS, 1920), (1921, 1955), (1956, 1979), (1980, 2008)]}
VALIDATION = {origin: [(origin + 1, origin + 30)] for origin in range(1770, 1891, 30)}


def linear(known: int) -> np.ndarray:
    """One-step forecasts by least squares on the lags and a constant."""
    windows = sliding_window_view(SERIES[:-1], LAGS)
    inputs = np.column_stack([windows, np.ones(len(windows))])
    weights = np.linalg.lstsq(inputs[: known - LAGS], SERIES[LAGS:known], rcond=None)[0]
    return np.concatenate([np.full(LAGS, np.nan), inputs @ weights])


def errors(forecasts: np.ndarray, periods: list[tuple[int, int]]) -> list[float]:
    squares = (forecasts - SERIES) ** 2 / VARIANCE
    return [squares[first - FIRST_YEAR : last + 1 - FIRST_YEAR].mean() for first, last in periods]


def measure(task: tuple[int, list[tuple[int, int]], dict[str, Any]]) -> tuple[list[float], str]:
    origin, periods, arguments = task
    model = Forecaster(lags=LAGS, n_jobs=1, **arguments).fit(SERIES[: origin + 1 - FIRST_YEAR])
    return errors(model.one_step(SERIES), periods), str(model.formula_.rounded(3))


def main() -> None:
    parser = common.options(__doc__)
    common.add_limit_options(parser)
    parser.add_argument("--runs", type=common.count, default=7, help="seeds (default: 7)")
    parser.add_argument("--jobs", type=common.count, default=1)
    parser.add_argument("--validation", action="store_true")
    args = parser.parse_args()
    rows = []
    for origin, periods in (VALIDATION if args.validation else TEST).items():
        seeded = [common.limit(args) | {"random_state": seed} for seed in range(args.runs)]
        runs = list(common.run_all(measure, [(origin, periods, a) for a in seeded], args.jobs))
        for seed, (scores, formula) in enumerate(runs):
            print(f"to {origin}, seed {seed}: {np.round(scores, 3).tolist()}  {formula}")
        ours = np.median([scores for scores, _ in runs], axis=0)
        theirs = errors(linear(origin + 1 - FIRST_YEAR), periods)
        for (first, last), *pair in zip(periods, ours, theirs, strict=True):
            rows.append([f"{first}-{last}", *(f"{value:.3f}" for value in pair)])
    common.print_table(["years", "Forecaster", "linear"], rows)


if __name__ == "__main__":
    main()
