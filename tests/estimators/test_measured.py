"""Whole fits to measured curves, known models, and tables with the usual flaws."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sapwood import Constraints, Hints, SymbolicRegressor, load

NOISE = np.random.default_rng(0).normal(size=200)
TABLE = pd.DataFrame(np.random.default_rng(1).uniform(1, 3, (200, 2)), columns=["a", "b"])
LAW = 2.7 * TABLE.a * TABLE.b + 1.3


def fit(X, y, hints=None, loss="auto", **known):
    X = X if isinstance(X, pd.DataFrame) else pd.DataFrame({"x": X})
    return SymbolicRegressor(random_state=0, n_jobs=1, prior=hints, loss=loss).fit(X, y, **known)


def values(model):
    return sorted(abs(constant.value) for constant in model.constants() if constant.fitted)


@pytest.mark.parametrize(
    ("ends", "law", "constants"),
    [
        ((500, 600), lambda x: 5.3 * np.exp(-(((x - 546) / 4.4) ** 2)), [4.4, 5.3, 546]),
        ((0, 10), lambda x: 2.3 * np.maximum(0, x - 4.2), [2.3, 4.2]),
        ((1, 12), lambda x: 2.5 * np.maximum(0, 1 - x / 8.3) ** 0.37, [0.37, 2.5, 8.3]),
        ((0, 90), lambda x: 7.2 / (1 + np.exp(-(x - 39) / 8.5)), [7.2, 8.5, 39]),
    ],
    ids=["peak", "threshold", "critical", "S-curve"],
)
def test_a_curve_comes_in_its_usual_parameters(ends, law, constants):
    x = np.linspace(*ends, 100)
    assert values(fit(x, law(x) + 0.02 * NOISE[:100])) == pytest.approx(constants, rel=0.03)


def test_a_ring_down_has_its_frequency_below_nyquists_limit():
    x = np.linspace(0, 10, 200)
    model = fit(x, 2.3 * np.exp(-0.31 * x) * np.cos(4.7 * x + 0.6) + 0.03 * NOISE)
    assert max(values(model)) == pytest.approx(4.7, rel=0.01)


@pytest.fixture(scope="module")
def doubtful():
    x = np.linspace(1, 7, 8)
    return fit(x, 20 * (1 - np.exp(-0.4 * x)) + 0.7 * NOISE[:8])


def test_rivals_have_weights_and_are_saved(doubtful, tmp_path):
    rivals = doubtful.rivals_
    assert len(rivals) > 2
    assert rivals[0].formula == doubtful.formula_
    assert sum(rival.weight for rival in rivals) == pytest.approx(1)
    doubtful.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").rivals_ == rivals


def test_intervals_widen_where_rivals_part_and_that_is_where_to_measure(doubtful):
    rows = pd.DataFrame({"x": [4.0, 5.0, 20.0]})
    widths = np.ptp(doubtful.predict_interval(rows, noise=False), axis=1)
    assert widths[2] > 3 * widths[0]
    assert doubtful.suggest(rows).x.tolist() == [20]


def test_a_known_model_needs_no_starting_values():
    x, centres = np.linspace(500, 600, 150), (531, 556, 577)
    y = sum(h / (1 + ((x - c) / 2) ** 2) for h, c in zip((5, 3, 2), centres, strict=True))
    template = " + ".join(f"h{k}/(1 + ((x - c{k})/w{k})^2)" for k in (1, 2, 3))
    model = fit(x, y + 0.03 * NOISE[:150], Hints(template=template))
    found = {constant.name: constant.value for constant in model.constants()}
    assert sorted(found[f"c{k}"] for k in (1, 2, 3)) == pytest.approx(centres, abs=0.1)
    assert all(found[f"w{k}"] > 0 for k in (1, 2, 3))


def test_a_typed_number_is_exact_and_a_named_constant_never_snaps():
    x = np.linspace(0.2, 4, 30)
    hints = Hints(template="a*(1 - exp(-k*x))")
    model = fit(x, 2 * (1 - np.exp(-x)) + 0.01 * NOISE[:30], hints, sigma=0.01)
    a, k = model.constants()
    slopes = np.array([1 - np.exp(-k.value * x), a.value * x * np.exp(-k.value * x)]) / 0.01
    assert (a.name, k.name, a.fitted, k.fitted) == ("a", "k", True, True)
    np.testing.assert_allclose(model.covariance(), np.linalg.inv(slopes @ slopes.T), rtol=0.02)


def test_start_and_limits_are_obeyed():
    x = np.linspace(0, 10, 50)
    hints = Hints(template="a*sin(k*x)", start={"k": 3}, limits={"a": (0, 1.5)})
    found = [constant.value for constant in fit(x, 2 * np.sin(3.1 * x), hints).constants()]
    assert found == pytest.approx([1.5, 3.1], rel=0.01)


@pytest.mark.parametrize("flaw", ["gaps", "wild input", "typing error", "copies", "weights"])
def test_a_flaw_does_not_bend_the_law(flaw):
    X, y, known = TABLE.copy(), (LAW + 0.05 * NOISE).to_numpy(copy=True), {}
    match flaw:
        case "gaps":
            X.loc[:9, "a"] = np.nan
        case "wild input":
            X.loc[17, "a"] = -999
        case "typing error":
            y[17] *= 100
        case "copies":
            X, y = pd.concat([X[:30]] * 3), np.tile(y[:30], 3)
        case "weights":
            known["sample_weight"] = np.random.default_rng(2).lognormal(0, 1.5, 200)
    model = fit(X, y, **known)
    assert model.formula_.size == 7
    assert values(model) == pytest.approx([1.3, 2.7], abs=0.1)
    assert model.outliers_ == [17] * (flaw in ("wild input", "typing error"))


def test_the_squared_loss_by_name_keeps_every_row():
    y = LAW + 0.05 * NOISE + 300 * (np.arange(200) == 17)
    hints = Hints(template="p*a*b + q")
    assert values(fit(TABLE, y, hints)) == pytest.approx([1.3, 2.7], abs=0.05)
    assert fit(TABLE, y, hints, "squared").predict(TABLE).mean() == pytest.approx(y.mean())


def test_noise_three_times_over_is_no_relation():
    model = fit(pd.concat([TABLE[:30]] * 3), np.tile(NOISE[:30], 3))
    assert not model.formula_.variables
    assert str(model.summary()).startswith("No relation was found")


def test_slopes_by_finite_differences_give_the_short_law():
    t = np.linspace(0, 20, 1000)
    a, b = np.sin(t) + 0.3 * np.sin(2.3 * t), np.cos(1.7 * t)
    exact = np.cos(t) + 0.69 * np.cos(2.3 * t)
    X = pd.DataFrame({"a": exact / 4 + b, "b": b})[1:-1]
    model = fit(X, np.gradient(a, t)[1:-1])
    assert model.formula_.size <= 7
    assert model.score(X, exact[1:-1]) > 0.9999


def test_a_small_term_in_exact_data_is_found():
    model = fit(TABLE, TABLE.a * TABLE.b + 1e-4 * TABLE.b**2)
    assert str(model.summary()).startswith("An exact law")
    np.testing.assert_allclose(model.predict(TABLE * 3), 9 * (TABLE.a + 1e-4 * TABLE.b) * TABLE.b)


def test_seven_rows_are_never_called_exact():
    model = fit(np.arange(1.0, 8), np.array([1, 2, 4, 7, 8, 8, 8.0]))
    assert "exact" not in str(model.summary())


def test_a_huge_column_and_a_huge_offset_lose_nothing():
    X = TABLE.assign(a=TABLE.a * 1e300)
    assert fit(X, TABLE.a * TABLE.b).score(X, TABLE.a * TABLE.b) == pytest.approx(1)
    y = 1e13 + 2 * TABLE.a + 3 * TABLE.b
    assert fit(TABLE, y).score(TABLE, y) > 0.9999


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_plane_gets_no_corner_and_its_rivals_may_read_other_columns(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(1, 3, (70, 3)), columns=list("abc"))
    model = SymbolicRegressor(random_state=0, max_evaluations=20_000)
    model.fit(X, 1.7 * X.a + 0.8 * X.b + random.normal(0, 0.3, 70))
    assert not {"max", "min", "lt", "gt"} & {getattr(n, "name", "") for n in model.formula_.nodes}
    model.fit(X[:25], 2.3 * X.a[:25] + random.normal(0, 0.5, 25))
    assert np.isfinite(model.predict_interval(X)).all()


@pytest.mark.parametrize("kind", ["lognormal", "claims", "mixture"])
def test_a_skewed_target_keeps_its_mean_and_no_row_is_remembered(kind):
    random = np.random.default_rng(1)
    X, large = random.uniform(1, 3, (3000, 2)), random.random(3000) < 0.02
    y = (
        X[:, 0]
        * {
            "lognormal": random.lognormal(0, 2, 3000),
            "claims": random.gamma(4, 0.25, 3000) + large * random.uniform(80, 120, 3000),
            "mixture": random.gamma(2, 1, 3000) * np.where(large, 50, 1),
        }[kind]
    )
    predicted = SymbolicRegressor(random_state=0, max_evaluations=20_000).fit(X, y).predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.2)
    assert predicted.max() < 4 * y.mean()


@pytest.mark.parametrize("template", ["f(a) + q*b", "p*a + q*b + u*b^2 + s"])
def test_constants_that_would_break_a_constraint_are_held_at_zero(template):
    y = 2 * TABLE.a + 0.5 * TABLE.b + 0.02 * NOISE
    model = SymbolicRegressor(
        prior=Hints(template=template),
        constraints=Constraints(falling=["b"]),
        random_state=0,
        max_evaluations=20_000,
    )
    assert model.fit(TABLE, y).score(TABLE, y) > 0.9


def test_a_constant_at_its_limit_is_exact_and_signs_are_plain():
    x = np.linspace(0, 4, 30)
    hints = Hints(template="a*exp(-k*x) + b", limits={"k": (0.25, 0.25)})
    model = fit(x, 2 * np.exp(-0.3 * x) - 4 + 0.01 * NOISE[:30], hints)
    assert [c.name for c in model.constants() if c.fitted] == ["a", "b"]
    assert "k is at its limit" in str(model.summary())
    assert "+ -" not in str(model.formula_)
    with pytest.raises(ValueError, match="lower limit comes first"):
        Hints(template="k*x", limits={"k": (5, 1)})


def test_no_row_is_suggested_at_which_the_formula_is_undefined():
    x = np.linspace(1, 4, 30)
    model = fit(x, 2 * np.log(x) + 0.01 * NOISE[:30], Hints(template="a*log(x) + b"))
    assert model.suggest(pd.DataFrame({"x": [-1, 0, 3, 9.0]}), 2).x.tolist() == [9, 3]


def test_one_number_is_written_in_terms_of_others():
    model = SymbolicRegressor(constraints=Constraints(constants=False), random_state=0)
    model.fit(np.array([[3, np.pi, np.e]]), [np.e / np.sqrt(3)])
    assert str(model.formula_) == "x2/sqrt(x0)"


def test_a_shape_may_be_of_a_ratio_of_columns():
    model = fit(TABLE, 2.2 * np.maximum(0, TABLE.a / TABLE.b - 1.2) + 0.03 * NOISE)
    assert values(model) == pytest.approx([1.2, 2.2], rel=0.03)


def test_a_precise_peak_that_is_not_quite_gaussian_is_one_peak():
    x = np.concatenate([np.arange(400, 435, 5), np.arange(435, 465, 1.5), np.arange(465, 501, 5)])
    z = (x - 451.5) / 5.8
    y = 0.35 * np.exp(-(z**2)) + 0.03 / (1 + ((x - 450) / 9) ** 2) ** 1.5
    model = fit(x, np.round(y * (1 + 0.03 * np.tanh(z) ** 3), 7))
    assert "sin" not in str(model.formula_) and "cos" not in str(model.formula_)
    assert any(abs(value - 451.5) < 0.5 for value in values(model))


def test_an_exponential_in_one_of_two_columns_is_not_written_as_a_steep_power():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"t": 2.0 ** random.integers(7, size=128), "T": random.uniform(180, 275, 128)})
    y = 2.6 - 5.6e-9 * X.t * np.exp(0.058 * X["T"]) + 0.05 * NOISE[:128]
    model = fit(X, y)
    assert "exp" in str(model.formula_) and "T^" not in str(model.formula_)


def test_keplers_law_has_no_factor_in_years_and_astronomical_units():
    planets = pd.read_csv(Path(__file__).parents[2] / "examples" / "planets.csv")
    X = planets[["distance", "eccentricity", "mass"]]
    model = SymbolicRegressor(random_state=0, max_evaluations=100_000)
    assert str(model.fit(X, planets["period"]).formula_) == "distance^1.5"


def test_groups_whose_constants_are_equal_keep_their_own_errors():
    X = pd.DataFrame({"x": np.tile(np.linspace(0, 4, 20), 3), "run": np.repeat(list("abc"), 20)})
    heights, rates = np.repeat([[1, 2.05, 2.1], [0.3, 0.6, 0.9]], 20, axis=1)
    y = heights * np.exp(-rates * X.x) + 0.01 * NOISE[:60]
    model = fit(X, y, Hints(template="a*exp(-k*x)", limits={"a": (0, 2)}), groups="run")
    _, b, c = model.constants()[:3]
    assert b.value == c.value == 2
    assert 0 < b.standard_error < c.standard_error < 0.2
    assert np.isfinite(model.predict_interval(X)).all()
