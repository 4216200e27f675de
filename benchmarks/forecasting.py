"""Forecasts of twelve series that ship with statsmodels, beside automatic ARIMA.

Each series is forecast from three origins, a horizon apart, of which the last leaves one horizon
to its end. `--validation` takes the eight origins before those instead. The error is the mean
absolute scaled error (Hyndman and Koehler 2006). `--method arima` needs statsforecast.
"""

from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import common, store

HORIZONS = {12: 12, 4: 8, 1: 6}  # by the steps in a year
TEST_ORIGINS, VALIDATION_ORIGINS = range(1, 4), range(4, 12)
MACRODATA = ("realgdp", "realinv", "cpi", "m1", "unemp", "tbilrate")
LEVEL = 0.95


def load_series() -> dict[str, tuple[pd.Series, int]]:
    """Return each series with its dates, and its steps in a year."""

    def data(name: str) -> pd.DataFrame:
        return import_module(f"statsmodels.datasets.{name}").load_pandas().data

    def dated(values: Any, first: str, steps: int) -> tuple[pd.Series, int]:
        values = np.asarray(values, dtype=float).ravel()
        return pd.Series(
            values, pd.date_range(first, periods=len(values), freq=f"{12 // steps}MS")
        ), steps

    macro, german = data("macrodata"), data("interest_inflation")
    return {
        "co2": dated(data("co2").resample("MS").mean().interpolate(), "1958-03", 12),
        "elnino": dated(data("elnino").iloc[:, 1:], "1950-01", 12),
        "elec_equip": dated(data("elec_equip"), "1995-01", 12),
        "nile": dated(data("nile")["volume"], "1871-01", 1),
        "german_inflation": dated(german["Dp"], "1972-04", 4),
        "german_interest": dated(german["R"], "1972-04", 4),
        **{name: dated(macro[name], "1959-01", 4) for name in MACRODATA},
    }


def forecast(method: str, past: pd.Series, year: int, **arguments: Any) -> np.ndarray:
    """Return the forecast, and the lower and upper ends of its interval."""
    steps = HORIZONS[year]
    if method == "arima":
        from statsforecast.models import AutoARIMA

        model = AutoARIMA(season_length=year, approximation=len(past) > 150)
        result = model.forecast(past.to_numpy(), steps, level=[95])
        return np.array([result[key] for key in ("mean", "lo-95", "hi-95")])
    from sapwood import Forecaster

    model = Forecaster(n_jobs=1, **arguments).fit(past)
    return np.array([model.forecast(steps), *model.interval(steps, level=LEVEL).T])


def measure(task: tuple[str, str, pd.Series, int, int, dict[str, Any]]) -> store.Record:
    method, name, series, year, origin, arguments = task
    cut = len(series) - origin * HORIZONS[year]
    past, actual = series[:cut], series[cut : cut + HORIZONS[year]].to_numpy()
    middle, lower, upper = forecast(method, past, year, **arguments)
    return {
        "name": name,
        "origin": origin,
        "error": round(float(abs(middle - actual).mean() / past.diff(year).abs().mean()), 4),
        "coverage": round(float(((lower <= actual) & (actual <= upper)).mean()), 4),
    }


def main() -> None:
    parser = common.options(__doc__)
    common.add_batch_options(parser)
    common.add_limit_options(parser)
    store.add_results_option(parser)
    parser.add_argument("--method", choices=["sapwood", "arima"], default="sapwood")
    parser.add_argument("--validation", action="store_true")
    args = parser.parse_args()
    known, origins = load_series(), VALIDATION_ORIGINS if args.validation else TEST_ORIGINS
    names, split = common.selected(known, args), "validation" if args.validation else "test"
    tasks = [
        (args.method, name, *known[name], origin, common.limit(args) | {"random_state": seed})
        for name in names
        for origin in origins
        for seed in args.seed
    ]
    folder, records = args.results / "forecasting", list(common.run_all(measure, tasks, args.jobs))
    if args.method == "arima" and names == list(known):
        store.save(folder, store.Run({"method": "arima", "split": split}, {}, records))

    saved = store.load(folder, split=split)
    runs = {args.method: records} | {run.conditions["method"]: run.records for run in saved}
    means = {m: pd.DataFrame(r).groupby("name").mean().loc[names] for m, r in runs.items()}
    table = pd.DataFrame({method: mean["error"] for method, mean in means.items()})
    table.loc["mean"] = table.mean()
    table.loc["95% intervals cover"] = [mean["coverage"].mean() for mean in means.values()]
    rows = ([name, *(f"{value:.3f}" for value in row)] for name, row in table.iterrows())
    common.print_table(["series", *runs], rows)


if __name__ == "__main__":
    main()
