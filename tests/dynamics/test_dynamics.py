import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from sklearn.base import clone

import sapwood
from sapwood import Constraints, Dynamics, Formula, Hints
from sapwood.cli.main import main
from sapwood.estimators.dynamics.observations import observe
from sapwood.estimators.frames import Frame

T = np.linspace(0, 12, 120)


def predators(t, y):
    return [1.3 * y[0] - 0.7 * y[0] * y[1], 0.7 * y[0] * y[1] - 0.9 * y[1]]


def solved(rates, start, t=T, noise=0.0, seed=0):
    path = solve_ivp(rates, t[[0, -1]], start, t_eval=t, rtol=1e-10, atol=1e-12).y.T
    return path * np.random.default_rng(seed).normal(1, noise, path.shape)


def values(model):
    return {each.name: each.value for each in model.constants()}


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(solved(predators, [3, 1], noise=0.03), columns=["x", "y"]).assign(t=T)


@pytest.fixture(scope="module")
def model(frame):
    return Dynamics(random_state=0).fit(frame, t="t")


def test_a_noisy_system_carries_over_to_a_new_start(model):
    expected = solved(predators, [0.5, 2])
    assert np.abs(model.simulate([0.5, 2], T) - expected).max() < 0.05 * expected.max()
    assert model.test_score_ > 0.98
    assert model.rivals_[0].formulas == tuple(model.formulas_)
    assert sum(rival.weight for rival in model.rivals_) == pytest.approx(1)


def test_a_term_that_two_equations_share_has_one_constant(model):
    found = sorted(model.constants(), key=lambda each: each.value)
    assert len(found) == 3
    for constant, true in zip(found, (-0.9, -0.7, 1.3), strict=True):
        assert abs(constant.value - true) < 3 * constant.standard_error < 0.05


def test_uneven_times_empty_cells_and_runs_in_any_order():
    rng, runs = np.random.default_rng(1), []
    for label, start in zip("abc", ([3, 1], [1, 1], [2, 3]), strict=True):
        t = np.sort(rng.uniform(0, 8, 50))
        cells = solved(predators, start, t, 0.01)
        cells[rng.random(cells.shape) < 0.15] = np.nan
        runs.append(pd.DataFrame(cells, columns=["x", "y"]).assign(t=t, run=label))
    model = Dynamics().fit(pd.concat(runs).sample(frac=1, random_state=0), t="t", groups="run")
    rates = [formula(np.array([[2.0, 3.0]]))[0] for formula in model.formulas_]
    assert rates == pytest.approx(predators(0, [2, 3]), rel=0.02)
    assert model.starts_.shape == (3, 2)
    assert "Without the last run" in model.summary()


def test_the_second_order_needs_only_positions():
    angle = solved(lambda t, y: [y[1], -9.81 * np.sin(y[0]) - 0.27 * y[1]], [2.2, 0])[:, 0]
    angle += np.random.default_rng(0).normal(0, 0.02, len(T))
    model = Dynamics(order=2).fit(pd.DataFrame({"a": angle}), t=T)
    assert model.states_ == ["a", "a'"]
    assert model.formulas_[0](np.array([[np.pi / 2, 0], [0, 1]])) == pytest.approx(
        [-9.81, -0.27], rel=0.02
    )
    assert model.simulate({"a": 2.2, "a'": 0}, T)[:, 0] == pytest.approx(angle, abs=0.15)


def test_driving_inputs_and_time():
    def push(t):
        return np.sin(t) + np.cos(2.3 * t)

    x = solved(lambda t, y: -0.8 * y + 1.7 * push(t), [1], noise=0.01)[:, 0]
    model = Dynamics(inputs=["u"]).fit(pd.DataFrame({"u": push(T), "x": x}), t=T)
    assert sorted(values(model).values()) == pytest.approx([-0.8, 1.7], rel=0.02)
    assert model.simulate([1], T, {"u": push}) == pytest.approx(
        model.simulate([1], T, {"u": push(T)}), abs=0.01
    )
    with pytest.raises(ValueError, match="driven by 'u'"):
        model.simulate([1], T)
    x = solved(lambda t, y: -0.8 * y + 1.7 * np.sin(2.3 * t), [1], noise=0.01)
    rate = Dynamics(time_dependent=True).fit(x, t=T).formulas_[0]
    assert rate(np.array([[1.0, 5.0]])) == pytest.approx(-0.8 + 1.7 * np.sin(11.5), rel=0.03)


def test_inputs_count_on_rows_that_have_no_state():
    t = np.linspace(0, 30, 601)
    x = solved(lambda t, y: -0.8 * y + 1.7 * np.sin(5.3 * t), [1], t, noise=0.01)[:, 0]
    x[np.arange(601) % 15 > 0] = np.nan
    model = Dynamics(inputs=["u"]).fit(pd.DataFrame({"x": x, "u": np.sin(5.3 * t)}), t=t)
    assert sorted(values(model).values()) == pytest.approx([-0.8, 1.7], rel=0.02)


@pytest.mark.parametrize(("rows", "cell"), [([20], 3.0), ([0], -999), ([30, 31], -999)])
def test_gross_outliers_are_set_aside(rows, cell):
    t = np.linspace(0, 6, 60)
    x = solved(lambda t, y: -0.6 * y, [2], t, noise=0.01)
    assert not observe(Frame({"x": x[:, 0]}, 60), ("t", t), None).notes
    x[rows] = cell
    model = Dynamics().fit(x, t=t)
    assert list(values(model).values()) == pytest.approx([-0.6], rel=0.01)
    assert f"outliers in {len(rows)} of the cells" in model.summary()


def test_of_many_short_runs_the_first_are_used_whole():
    t, runs = np.tile(np.linspace(0, 4, 20), 300), np.repeat(np.arange(300), 20)
    observed = observe(Frame({"x": np.exp(-t)}, len(t)), ("t", t), runs)
    assert np.diff(observed.data.runs).tolist() == [20] * 200
    assert "the first 200 of 300 runs" in observed.notes[0]


def test_a_template_names_and_shares_constants(frame):
    hints = Hints(template="x' = a*x - b*x*y; y' = f(y) + b*x*y", limits={"a": (0, None)})
    model = Dynamics(prior=hints).fit(frame, t="t")
    assert values(model) == pytest.approx({"a": 1.3, "b": 0.7, "c1": -0.9}, rel=0.03)
    held = Hints(template="x' = a*x - b*x*y; y' = c*x*y - d*y", limits={"a": (0, 1.2)})
    assert values(Dynamics(prior=held).fit(frame, t="t"))["a"] == pytest.approx(1.2)


def test_error_bars_hold_the_truth():
    t, scores = np.linspace(0, 6, 40), []
    for seed in range(20):
        x = 2 * np.exp(-0.6 * t) + np.random.default_rng(seed).normal(0, 0.05, len(t))
        [k] = Dynamics(prior=Hints(template="-k*x0")).fit(x, t=t).constants()
        scores.append((k.value - 0.6) / k.standard_error)
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.35


def test_constraints_and_units_are_heeded():
    t = np.linspace(0, 4, 60)
    frame = pd.DataFrame(
        solved(lambda t, y: [y[1], -2.6 * y[0]], [1, 0], t), columns=["x [m]", "v [m/s]"]
    )
    model = Dynamics().fit(frame.assign(**{"time [s]": t}), t="time")
    assert model.formulas_ == Dynamics().fit(frame, t=t, time_unit="s").formulas_
    assert model.formulas_[0] == Formula.variable("v [m/s]")
    barred = Dynamics(constraints=Constraints(forbidden="v [m/s]"), max_evaluations=1).fit(
        frame, t=t
    )
    assert all("v [m/s]" not in formula.variables for formula in barred.formulas_)


def test_the_search_for_formulas_finds_what_no_usual_term_has():
    t = np.linspace(0, 6, 80)
    x = solved(lambda t, y: 3 - 2 * np.sqrt(y**2 + 1.5), [6], t)
    rate = (
        Dynamics(random_state=0, n_jobs=1, operators="+ - * / sqrt square").fit(x, t=t).formulas_[0]
    )
    assert rate(np.array([[-20.0]])) == pytest.approx(3 - 2 * np.sqrt(401.5), rel=1e-3)


def test_saving_pickling_and_cloning(model, frame, tmp_path):
    model.save(tmp_path / "model.json")
    for twin in (sapwood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert twin.summary() == model.summary()
        assert (twin.simulate([1, 1], T) == model.simulate([1, 1], T)).all()
        twin.save_report(tmp_path / "page.html")
        assert "no rows, but simulations from" in (tmp_path / "page.html").read_text("utf-8")
    assert clone(model).fit(frame, t="t").formulas_ == model.formulas_


def test_a_saved_constant_that_is_not_finite_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    data = json.loads(path.read_bytes())
    data["details"]["numbers"]["c1"] = np.inf
    path.write_text(json.dumps(data), "utf-8")
    with pytest.raises(ValueError, match="damaged"):
        sapwood.load(path)


def test_exports(model):
    module = {}
    exec(model.export("python"), module)
    assert solved(module["rates"], [1, 1]) == pytest.approx(model.simulate([1, 1], T), rel=1e-5)
    assert model.export("latex").startswith("{x}' = ")
    assert "out[1] =" in model.export("c")
    assert all(model.export(to).count("=") == 2 for to in ("text", "latex", "sympy"))
    with pytest.raises(ValueError, match="not exported to sql"):
        model.export("sql")


def test_noise_and_a_late_change_get_a_verdict():
    t = np.linspace(0, 5, 40)
    noise = Dynamics().fit(np.random.default_rng(0).normal(size=40), t=t)
    assert "No law was found" in noise.summary()
    late = Dynamics(max_evaluations=1).fit(np.maximum(t - 4.6, 0), t=t)
    assert late.test_score_ is None


def test_the_starts_of_segments_earn_no_score():
    t = np.linspace(0, 5, 40)
    walk = np.random.default_rng(3).normal(size=40).cumsum()
    assert "No law was found" in Dynamics(max_evaluations=1).fit(walk, t=t).summary()
    summary = Dynamics(max_size=1, max_evaluations=1).fit(np.exp(-t), t=t).summary()
    assert "No law was found" in summary


def test_eight_rows_of_an_epidemic_give_its_law():
    """The plague at Eyam, from Raggett (1982)."""
    counts = {"S": [254, 235, 201, 153, 121, 110, 97, 83], "I": [7, 14, 22, 29, 20, 8, 8, 0]}
    model = Dynamics().fit(pd.DataFrame(counts), t=[0, 0.5, 1, 1.5, 2, 2.5, 3, 4])
    assert sorted(values(model).values()) == pytest.approx([-3.2, -0.02], rel=0.1)
    assert "No law" not in model.summary()


@pytest.mark.parametrize("seed", range(3))
def test_a_short_noisy_cycle_gives_its_law(seed):
    t = np.linspace(0, 10, 18)
    model = Dynamics().fit(solved(predators, [3, 1], t, 0.05, seed), t=t)
    rates = [formula(np.array([[3.0, 4.0]]))[0] for formula in model.formulas_]
    assert rates == pytest.approx(predators(0, [3, 4]), rel=0.15)


def test_a_chaotic_flow_with_few_rows_to_a_turn_gives_its_law():
    def lorenz(t, y):
        return [10 * (y[1] - y[0]), y[0] * (90 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]

    t = np.linspace(0, 10, 150)
    model = Dynamics(random_state=0).fit(solved(lorenz, [2, 7, 12], t), t=t)
    rates = [formula(np.array([[3.0, 4.0, 50.0]]))[0] for formula in model.formulas_]
    assert rates == pytest.approx(lorenz(0, [3, 4, 50]), rel=0.01)


def test_a_state_without_a_law_is_named_beside_others_that_have_one(frame):
    noisy = frame.assign(z=np.random.default_rng(0).normal(size=len(T)))
    assert "No law was found for 'z':" in Dynamics().fit(noisy, t="t").summary()


def test_a_limit_that_is_over_at_once_still_gives_a_fitted_and_tested_system(frame):
    model = Dynamics(max_time=1e-6).fit(frame, t="t")
    assert model.test_score_ > 0.9
    assert all(0 < each.standard_error < np.inf for each in model.constants())


def test_a_test_on_a_settled_state_is_said_to_show_little(model):
    t = np.linspace(0, 12, 60)
    x = np.exp(-t) + np.random.default_rng(0).normal(0, 0.01, 60)
    assert "shows little" in Dynamics().fit(x, t=t).summary()
    assert "shows little" not in model.summary()


def test_times_and_groups_may_be_the_frames_own_columns(frame, model):
    runs = frame.assign(run=1)
    assert Dynamics(random_state=0).fit(runs, runs.t, groups=runs.run).formulas_ == model.formulas_
    assert Dynamics().fit(pd.Series(np.exp(-T), name="c"), t=T).states_ == ["c"]


def test_an_unknown_input_is_not_ignored(model):
    with pytest.raises(ValueError, match="no input 'u'"):
        model.simulate([1, 1], T, {"u": 2})


def test_thinning_keeps_states_that_are_measured_in_turn():
    t = np.linspace(0, 9, 6000)
    x, y = np.cos(t), np.sin(t)
    x[::2] = y[1::2] = np.nan
    states = observe(Frame({"x": x, "y": y}, len(t)), ("t", t), None).data.states
    assert (~np.isnan(states)).sum(axis=0).tolist() == [1500, 1500]


def test_a_solution_that_blows_up_ends_in_nan():
    t = np.linspace(0, 0.8, 30)
    path = Dynamics().fit(1 / (1 - t), t=t).simulate([1], [0, 0.5, 0.9, 1.1, 2])[:, 0]
    assert path == pytest.approx([1, 2, 10, np.nan, np.nan], rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda f: f.assign(t=T.round()), {}, "time 0 comes twice"),
        (lambda f: f[:5], {}, "too few points: 'x' has 5"),
        (lambda f: f.assign(z=2.0), {}, "'z' never changes"),
        (lambda f: f.assign(z="word"), {}, "'z' holds no numbers"),
        (lambda f: f, {"order": 3}, "order"),
        (lambda f: f, {"inputs": ["u"]}, "input 'u' is none of"),
        (lambda f: f, {"warm_start": True}, "takes no warm_start"),
        (lambda f: f, {"prior": Hints(guesses=["x"])}, "takes no prior but a template"),
        (lambda f: f, {"prior": Hints(template="a*x")}, "Start each equation"),
        (lambda f: f, {"prior": Hints(template="x' = x*f(y)")}, "added to the rest"),
        (lambda f: f, {"prior": Hints(template="x' = a*x*t")}, "uses the time 't'"),
    ],
)
def test_bad_input_names_its_cause(frame, change, arguments, message):
    with pytest.raises(ValueError, match=message):
        Dynamics(**arguments).fit(change(frame), t="t")


def test_the_command(frame, model, tmp_path, capsys):
    data, saved, page = (str(tmp_path / name) for name in ("data.csv", "model.json", "page.html"))
    frame.to_csv(data, index=False)
    assert main(["dynamics", data, "--along", "t", "--json", "--out", saved, "--report", page]) == 0
    formulas = json.loads(capsys.readouterr().out)["formulas"]
    assert [Formula.parse(formulas[name]).rounded() for name in ("x'", "y'")] == [
        f.rounded() for f in model.formulas_
    ]
    assert "The phase plane" in (tmp_path / "page.html").read_text("utf-8")
    assert main(["export", saved, "--to", "python"]) == 0
    assert "def rates(t, y" in capsys.readouterr().out


def test_the_verdict_names_a_state_that_goes_negative_where_its_data_do_not():
    t = np.arange(20.0)
    stock = pd.DataFrame({"x": 100 * np.exp(-t / 3)})
    straight = Dynamics(n_jobs=1, random_state=0, prior=Hints(template="-k*x - 5"))
    assert "goes below 0 for 'x'" in straight.fit(stock, t).summary()
    assert "below 0" not in straight.fit(stock - 50, t).summary()
    assert "below 0" not in Dynamics(n_jobs=1, random_state=0).fit(stock, t).summary()
