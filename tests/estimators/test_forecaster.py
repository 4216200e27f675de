import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import sapwood
from sapwood import Forecaster, Formula
from sapwood.cli.main import main
from sapwood.estimators.series.calendars import find_calendar
from sapwood.estimators.series.design import SeriesArguments, design_for
from sapwood.estimators.series.observations import lay_out
from sapwood.estimators.table import Target

STEPS = np.arange(240)
NOISE = np.random.default_rng(0).normal(size=240)
PATTERN = np.resize([3, 1, 0, -2, -4, -1, 0, 2, 5, 1, -2, -3], 264)
MONTHS = pd.date_range("2000-01-01", periods=240, freq="MS")
SALES = pd.Series(50 + 0.2 * STEPS + PATTERN[:240] + 0.3 * NOISE, MONTHS, name="sales")


def quick(**options):
    return Forecaster(**{"random_state": 0, "max_evaluations": 5_000, "n_jobs": 1} | options)


def iterated(rule, count=240, first=0.3):
    values = [first]
    for step in range(1, count):
        values.append(rule(values[-1], step))
    return np.array(values)


def design(values, **arguments):
    return design_for(lay_out(Target("y", values), None, None)[0], SeriesArguments(**arguments))


AUTOREGRESSION = iterated(lambda last, step: 0.7 * last + NOISE[step])


@pytest.mark.parametrize("algorithm", ["terms", "pipe", "boap", "gp"])
def test_every_algorithm_continues_the_logistic_map(algorithm):
    series = iterated(lambda last, _: 3.8 * last * (1 - last), 105)
    model = quick(lags=1, algorithm=algorithm, max_evaluations=20_000).fit(series[:100])
    assert model.forecast(5) == pytest.approx(series[100:], abs=1e-4)
    assert model.formula_.variables == ("lag1",)


def test_trend_and_season_are_found_and_continued():
    model = quick().fit(SALES)
    assert (model.trend_, model.season_.period, model.season_.multiplies) == ("line", 12, False)
    assert model.forecast(24) == pytest.approx(
        50 + 0.2 * np.arange(240, 264) + PATTERN[240:], abs=0.4
    )
    assert model.forecast_dates(2).astype("M8[D]").astype(str).tolist() == [
        "2020-01-01",
        "2020-02-01",
    ]
    assert all(horizon.error < horizon.naive_error / 3 for horizon in model.backtest_.horizons)


@pytest.mark.parametrize(
    ("values", "trend", "period"),
    [
        (NOISE, "level", 1),
        (AUTOREGRESSION, "level", 1),
        (NOISE.cumsum(), "walk", 1),
        (STEPS + NOISE, "line", 1),
        (NOISE + np.resize([4, 0, 0, 1, -3, 0, 2], 240), "level", 7),
        (NOISE + 5 * np.sin(STEPS * 2 * np.pi / 11), "level", 1),
    ],
)
def test_the_kind_of_series_is_told_without_dates(values, trend, period):
    settled = design(values)
    assert (settled.recurrence.trend, settled.season.period) == (trend, period)


def test_a_season_that_grows_with_the_level_multiplies():
    season = design((10 + STEPS) * (1 + PATTERN[:240] / 20)).season
    assert season.multiplies
    assert season.effects == pytest.approx(1 + PATTERN[:12] / 20, abs=0.01)


@pytest.mark.parametrize(
    "series", [np.full(30, 7.0), np.zeros(30), 3.0 * STEPS[:30], STEPS[:8] * 1e-20]
)
def test_plain_series_go_on_as_they_are(series):
    model = quick().fit(series[:-2])
    assert model.forecast(2) == pytest.approx(series[-2:], rel=1e-12, abs=0)


def test_noise_gets_a_constant():
    assert not quick(max_evaluations=50_000).fit(NOISE).formula_.variables


def test_regressors_act_now_and_a_step_later():
    X = pd.DataFrame({"price": NOISE, "day": np.where(np.roll(NOISE, 50) > 0, "sale", "plain")})
    y = (2 * X.price.shift(fill_value=0) + 5 * (X.day == "sale")).to_numpy()
    model = quick(lags=1, max_evaluations=30_000).fit(y[:230], X[:230])
    assert model.forecast(10, X[230:]) == pytest.approx(y[230:])
    assert model.one_step(y, X)[1:] == pytest.approx(y[1:])
    assert model.forecast(2, X[230:] * [100, 1])[1] == pytest.approx(y[231] + 198 * X.price[230])
    with pytest.raises(ValueError, match=r"reads .*'price'"):
        model.forecast(3)
    with pytest.raises(ValueError, match="X has 10 rows"):
        model.forecast(11, X[230:])


@pytest.fixture(scope="module")
def seasonal():
    return quick(lags=3).fit(SALES + 3 * AUTOREGRESSION)


@settings(max_examples=25, deadline=None)
@given(cut=st.integers(3, 239), gap=st.integers(1, 239))
def test_no_forecast_depends_on_its_own_value_or_a_later_one(seasonal, cut, gap):
    series = SALES.mask(gap == STEPS)
    before, after = (seasonal.one_step(s) for s in (series, series.mask(cut <= STEPS, -1e6)))
    assert np.isnan(before[:3]).all()
    assert (before[3 : cut + 1] == after[3 : cut + 1]).all()


def test_the_backtest_is_of_a_fit_that_never_saw_the_end():
    changed = SALES + 3 * AUTOREGRESSION + 9 * (STEPS >= 210) * PATTERN[:240]
    errors = (quick().fit(changed[:210]).one_step(changed) - changed)[210:]
    assert quick().fit(changed).test_loss_ == pytest.approx(np.mean(errors**2))


def test_one_step_and_forecast_agree_and_the_front_holds_its_losses(seasonal):
    series = (SALES + 3 * AUTOREGRESSION).to_numpy()
    assert seasonal.one_step(np.append(series[100:], 0), start=100)[-1] == pytest.approx(
        seasonal.forecast()[0]
    )
    [chosen] = [entry for entry in seasonal.front_ if entry.formula == seasonal.formula_]
    assert np.nanmean((seasonal.one_step(series) - series) ** 2) == pytest.approx(chosen.loss)


@pytest.mark.parametrize("text", ["3*lag1 + 1", "lag1^2 + 2", "log(lag1 - 9)", "-exp(lag1)/lag2"])
def test_no_formula_can_make_a_forecast_explode(text):
    recurrence = design(AUTOREGRESSION, lags=2).recurrence
    paths = recurrence.run(Formula.parse(text), np.ones((2, 1)), [{}] * 200)
    assert np.abs([values for values, _ in paths]).max() < 2 * np.ptp(AUTOREGRESSION)


def test_a_formula_that_fails_on_the_latest_values_is_passed_over(caplog):
    series = iterated(lambda last, step: 2 * np.log(last) + 3 + 0.1 * NOISE[step], 200, first=0.5)
    series[::10] = 0.5 + abs(NOISE[:20])
    series[1::10] = 2 * np.log(series[::10]) + 3
    model = quick(lags=1, season=None, max_evaluations=100_000).fit(np.append(series, -1.0))
    assert np.isfinite(model.formula_({"lag1": np.array([-1.0])})).all()
    model.forecast(3)
    assert "bounds" not in caplog.text


def test_intervals_widen_as_the_theory_says():
    half_widths = np.ptp(quick(lags=2).fit(AUTOREGRESSION).interval(20, level=0.9), axis=1) / 2
    assert half_widths == pytest.approx(1.645 * np.sqrt(np.cumsum(0.49 ** np.arange(20))), rel=0.25)


def test_disorder_and_gaps_are_handled_and_named():
    untidy = SALES.drop(MONTHS[[50, 51]]).sample(frac=1, random_state=0)
    model = quick().fit(untidy)
    assert "sorted" in model.notes_[0]
    assert "2 of 240 steps have no value, the first at 2004-03-01" in model.notes_[1]
    assert model.forecast(3) == pytest.approx(quick().fit(SALES).forecast(3), abs=0.3)
    assert np.nanmax(abs(model.one_step(untidy) - untidy)) < 1.5


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(["15min", "h", "D", "B", "W", "MS", "ME", "QS", "QE", "YS", "YE"]),
    st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()),
    st.sets(st.integers(1, 28), max_size=5),
)
def test_a_calendar_goes_on_as_pandas_does(frequency, first, gaps):
    dates = pd.date_range(first, periods=35, freq=frequency).to_numpy("M8[us]")
    kept = np.setdiff1d(np.arange(30), list(gaps))
    calendar = find_calendar(dates[kept])
    assert (calendar.positions(dates[kept]) == kept).all()
    assert (calendar.dates(np.arange(30, 35)) == dates[30:]).all()


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-03-01", periods=240, tz="Europe/Paris"),
        pd.date_range("2020-03-25", periods=240, freq="h", tz="Europe/Paris"),
        pd.period_range("1950", periods=240, freq="Q"),
        pd.date_range("1990-01-01", periods=240, freq="BME"),
    ],
)
def test_time_zones_periods_and_working_days_make_no_gaps(index):
    model = quick().fit(pd.Series(NOISE, index))
    assert model.forecast_dates().dtype.kind == "M"
    assert not model.notes_


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (NOISE[:10], {"lags": 12}, "too short for lags up to 12"),
        ([], {}, "no values"),
        (NOISE[:20], {"season": 12}, "2 whole periods"),
        (NOISE, {"lags": 0}, "lags=0"),
        (NOISE, {"lags": 10**9}, "from 1 to 1000"),
        (NOISE, {"trend": "up"}, "trend='up'"),
        (NOISE, {"season": "yearly"}, "season='yearly'"),
        (NOISE, {"cv": 5}, "cv=5"),
        (NOISE.reshape(-1, 2), {}, "one column"),
        (pd.concat([SALES, SALES[5:6]]), {}, "2000-06-01 occurs more than once"),
        (SALES.rename({MONTHS[3]: pd.Timestamp("2000-05-09")}), {}, "not evenly spaced"),
        (SALES.rename({MONTHS[3]: pd.Timestamp("2200-04-01")}), {}, "gap from 2019-12-01 to 2200"),
    ],
)
def test_bad_input_is_named(series, options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(series)


def test_a_model_survives_saving_and_pickling(seasonal, tmp_path):
    seasonal.save(tmp_path / "model.json")
    for copy in (sapwood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(seasonal))):
        assert (copy.interval(5) == seasonal.interval(5)).all()
        assert copy.summary() == seasonal.summary()
        assert clone(copy).get_params() == seasonal.get_params()


def test_a_model_of_the_first_format_still_opens():
    model = sapwood.load(Path(__file__).parents[1] / "released/models/forecaster_v1.json")
    assert model.forecast(2) == pytest.approx([101, 99.2], abs=0.4)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m"])
def test_the_command_forecasts_the_rows_that_have_no_target(
    spelling, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    truth = SALES.to_numpy() + 4 * np.roll(NOISE, 7)
    table = {"month": MONTHS.strftime(spelling), "ads": np.roll(NOISE, 7), "sales": truth}
    pd.DataFrame(table).assign(sales=np.where(STEPS < 234, truth, np.nan)).to_csv(
        "a.csv", index=False
    )
    command = "forecast a.csv --target sales --columns ads --seed 0 --evaluations 5000"
    assert main([*command.split(), "--json", "--out", "m.json", "--csv", "f.csv"]) == 0
    rows = pd.DataFrame(json.loads(capsys.readouterr().out)["forecast"])
    pd.testing.assert_frame_equal(rows, pd.read_csv("f.csv"))
    assert rows.date[0] == "2019-07-01"
    assert rows.forecast.to_numpy() == pytest.approx(truth[234:], abs=1)
    assert main(["predict", "m.json", "a.csv", "--out", "p.csv"]) == 0
    assert pd.read_csv("p.csv").prediction[234] == pytest.approx(rows.forecast[0])
    for flags, message in {"--steps 7": "known for 6 of the 7", "--lags x": "--lags='x'"}.items():
        assert main(f"{command} {flags}".split()) == 1
        assert message in capsys.readouterr().err


def test_intervals_follow_errors_that_grow_with_the_level():
    widths = []
    for seed in range(4):
        series = np.exp(np.cumsum(np.random.default_rng(seed).normal(0.02, 0.03, 160)))
        model = Forecaster(lags=1, season=None, random_state=0, max_evaluations=5_000).fit(series)
        widths.append(np.ptp(model.interval(1)) / series[-1])
    assert np.mean(widths) == pytest.approx(2 * 1.96 * 0.03, rel=0.25)


def test_a_users_column_named_like_a_delayed_regressor_is_read_as_given():
    X = pd.DataFrame({"price": NOISE[:100], "price_lag1": NOISE[100:200]})
    model = quick(lags=1, season=None).fit(3 * X["price_lag1"].to_numpy(), X)
    assert model.forecast(1, pd.DataFrame({"price_lag1": [0.5]})) == pytest.approx([1.5])
