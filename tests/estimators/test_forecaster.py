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
from sapwood import Forecaster, Formula, Hints
from sapwood.cli.main import main
from sapwood.estimators.series.calendars import find_calendar
from sapwood.estimators.series.design import SeriesArguments, design_for
from sapwood.estimators.series.observations import lay_out
from sapwood.estimators.series.seasons import Season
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


@pytest.mark.parametrize(
    "series",
    [100 * 1.1 ** STEPS[:64], 100 * 0.9 ** STEPS[:64], STEPS[:64] ** 2.0, 50.0 - STEPS[:64]],
)
def test_an_exact_law_is_never_clipped(series, caplog):
    model = quick(max_evaluations=50_000).fit(series[:40])
    assert model.forecast(24) == pytest.approx(series[40:], rel=1e-6, abs=1e-6)
    assert "bounds" not in caplog.text


@pytest.mark.parametrize("noise", [0.02 * NOISE[:104], 0.02 * NOISE[:104].cumsum()])
def test_noisy_growth_in_proportion_is_followed(noise):
    series = 100 * 1.1 ** STEPS[:104] * np.exp(noise)
    model = quick().fit(series[:80])
    low, high = model.interval(24).T
    assert model.trend_ == "growth"
    assert model.forecast(24) == pytest.approx(series[80:], rel=0.25)
    assert np.mean((low < series[80:]) & (series[80:] < high)) > 0.9
    assert (high < 2 * low).all()


def test_a_level_that_wanders_under_noise_is_smoothed():
    level = 0.3 * np.random.default_rng(3).normal(size=240).cumsum()
    model = quick(trend="walk").fit(level + NOISE)
    assert "smoothed" in model.formula_.variables
    assert "smoothed is a mean of the lags" in model.summary()
    assert np.nanstd(model.one_step(level + NOISE) - level) < 0.7


def test_intervals_allow_for_the_doubt_in_a_trend():
    covered = []
    for seed in range(60):
        series = 0.3 * STEPS[:90] + np.random.default_rng(seed).normal(size=90)
        low, high = quick(trend="line", lags=1, season=None).fit(series[:30]).interval(60)[-1]
        covered.append(low < series[-1] < high)
    assert np.mean(covered) >= 0.9


PRICE = pd.DataFrame({"price": np.roll(NOISE, 9)}, MONTHS)
DEMAND = pd.Series(iterated(lambda last, k: 0.9 * last - 2 * PRICE.price.iloc[k]), MONTHS)


@pytest.mark.parametrize("trend", ["level", "line", "walk"])
def test_a_template_means_what_it_says_under_any_trend(trend, tmp_path):
    model = quick(trend=trend, prior=sapwood.Hints(template="a*lag1 + b*price")).fit(DEMAND, PRICE)
    model.save(tmp_path / "model.json")
    for each in (model, sapwood.load(tmp_path / "model.json")):
        parts = {name: float(str(part)) for name, part in each.parts_.items()}
        assert parts == pytest.approx({"a": 0.9, "b": -2})
    assert [constant.name for constant in model.constants()] == ["a", "b"]


def test_a_guess_a_loss_and_constraints_are_obeyed():
    hints = sapwood.Hints(guesses=["a*lag1 + b*price"])
    guessed = quick(trend="walk", prior=hints, max_evaluations=1).fit(DEMAND, PRICE)
    assert guessed.one_step(DEMAND, PRICE)[12:] == pytest.approx(DEMAND[12:].to_numpy())
    model = quick(loss="absolute", season=None).fit(AUTOREGRESSION)
    [chosen] = [entry for entry in model.front_ if entry.formula == model.formula_]
    assert np.nanmean(abs(model.one_step(AUTOREGRESSION) - AUTOREGRESSION)) == pytest.approx(
        chosen.loss
    )
    barred = quick(constraints=sapwood.Constraints(forbidden=["lag1"])).fit(NOISE.cumsum())
    assert not any("lag1" in entry.formula.variables for entry in barred.front_)
    rising = quick(constraints=sapwood.Constraints(rising=["price"]), lags=1).fit(DEMAND, PRICE)
    assert rising.forecast(1, pd.DataFrame({"price": [1.0]})) >= rising.forecast(
        1, pd.DataFrame({"price": [0.0]})
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "quantile:0.9"}, "use its interval"),
        ({"constraints": sapwood.Constraints(bounds=(0, 9))}, "takes no bounds"),
        ({"lags": [2, 3], "prior": sapwood.Hints(template="a*lag1 + b*lag2")}, "reads lag1"),
        ({"trend": "growth"}, "stays above 0"),
    ],
)
def test_what_a_forecaster_cannot_do_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(NOISE)
    with pytest.raises(ValueError, match="units"):
        quick().fit(NOISE, target_unit="m")


@pytest.mark.parametrize("dated", [lambda X: X, lambda X: X.reset_index(names="date")])
def test_regressors_are_matched_by_date(dated):
    X = dated(PRICE[::-1])
    model = quick(lags=1, max_evaluations=50_000).fit(DEMAND[:230], X)
    assert model.forecast(3, X) == pytest.approx(DEMAND[230:233].to_numpy())
    assert model.one_step(DEMAND, X)[1:] == pytest.approx(DEMAND[1:].to_numpy())
    with pytest.raises(ValueError, match="X has no row for 2020-01-01"):
        model.interval(11, X)


def test_a_series_that_is_all_season_is_scored_with_its_season():
    model = quick().fit(pd.Series(20 + PATTERN[:240] + 0.1 * NOISE, MONTHS))
    summary = model.summary()
    assert "R2 0.99" in summary
    assert "No relation" not in summary
    assert "for repeating the last value and" in summary


def test_a_typing_error_is_named_and_widens_no_interval():
    model = quick().fit(np.where(STEPS == 200, 999, 20 + NOISE))
    assert model.outliers_ == [200]
    assert model.interval()[0] == pytest.approx([18, 22], abs=0.5)


@pytest.mark.parametrize(
    ("name", "dates"),
    [("when", pd.date_range("2015-01-01", periods=33, freq="MS")), ("year", np.arange(1990, 2023))],
)
def test_regressors_are_matched_by_a_lone_column_of_dates(name, dates):
    price = np.random.default_rng(0).uniform(1, 3, 33)
    X, y = pd.DataFrame({name: dates, "price": price})[::-1], 20 - 4 * price
    model = Forecaster(max_evaluations=20_000, random_state=0).fit(y[:30], X, dates=dates[:30])
    assert model.forecast(3, X) == pytest.approx(y[30:])
    assert model.forecast(3, X[2::-1].assign(**{name: dates[:3]})) == pytest.approx(y[30:])


def test_an_exact_forecast_tells_of_its_backtest_and_its_search(tmp_path):
    model = Forecaster(max_evaluations=20_000, random_state=0).fit(100 * 1.1 ** np.arange(60))
    model.save_report(tmp_path / "page.html")
    for text in (model.summary(), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert "for a second fit" in text and "too few rows" not in text
        assert "The search found an exact fit" in text


def test_a_smoothed_level_over_far_lags_is_exported_in_float32():
    random = np.random.default_rng(0)
    series = random.normal(size=600).cumsum() + 0.5 * random.normal(size=600)
    model = Forecaster(
        lags=[1, 2, 3, 104], prior=Hints(template="a*smoothed"), random_state=0, trend="walk"
    )
    assert "lag3" in model.fit(series).export("c32")


def test_a_seasonal_effect_that_is_only_rounding_is_printed_as_zero():
    [line] = Season((1e-15, 3.0, -2e-16, -3.0)).lines("y", 0)
    assert "raised by 0, 3, 0, -3," in line
