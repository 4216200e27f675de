import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.mathtext import MathTextParser

import sapwood
from sapwood import Formula, SymbolicRegressor
from sapwood.report.figures import axis_for
from sapwood.report.page import page
from sapwood.report.ticks import ticks_of
from sapwood.report.trees import formula_tree

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def points_of(ax):
    return np.asarray(ax.collections[-1].get_offsets())


def line_of(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


def texts_of(ax):
    return " ".join(text.get_text() for text in ax.texts)


def test_the_plots_show_the_models_own_numbers(models, table):
    model, (X, y) = models["regressor"], table
    front = model.plot().collections[-2].get_offsets().tolist()
    assert front == [[entry.size, entry.loss] for entry in model.front_]
    both = np.column_stack([y, model.predict(X)])
    np.testing.assert_allclose(np.sort(points_of(model.plot("observed")), 0), np.sort(both, 0))
    np.testing.assert_allclose(points_of(model.plot("residuals", X, y))[:, 1], both @ [1, -1])
    assert points_of(model.plot("history"))[-1, 0] == model.history_[-1].evaluations
    assert len(model.plot("tree").patches) == model.formula_.size


def test_the_fit_along_a_column_holds_the_others_typical(models, table):
    model, (X, _) = models["regressor"], table
    ax = model.plot("along", column=X.columns[0])
    ax.figure.draw_without_rendering()  # The name would be faulty mathematics.
    along, curve = line_of(ax, "formula").get_data()
    rows = X.iloc[[0] * len(along)].assign(**{X.columns[0]: along, "kind": X["kind"].mode()[0]})
    np.testing.assert_allclose(curve, model.predict(rows))
    assert len(model.plot("along", column="kind").get_xticklabels()) == 2


def test_a_curve_goes_beyond_the_rows_with_its_rivals_and_its_interval():
    rng = np.random.default_rng(0)
    x = np.linspace(0.2, 3, 12)[:, None]
    model = SymbolicRegressor(max_evaluations=50_000, random_state=0, n_jobs=1)
    ax = model.fit(x, 5 * x[:, 0] / (1.3 + x[:, 0]) + rng.normal(0, 0.1, 12)).plot("along")
    along, rival = line_of(ax, "rival 1").get_data()
    assert (along[0], along[-1]) == pytest.approx((0, 3.56))  # An amount keeps its sign.
    np.testing.assert_allclose(rival, model.rivals_[1].formula(along[:, None]))
    outline = ax.collections[0].get_paths()[0].vertices
    ends = np.unique(outline[outline[:, 0] == along[-1], 1])
    np.testing.assert_allclose(ends, model.predict_interval([[along[-1]]])[0])
    html = page(model._fitted)
    assert "<h3>Rivals</h3>" in html and f"rival 1 ({model.rivals_[1].weight:.0%})" in html


def test_points_have_their_error_bars_and_a_row_set_aside_is_marked_at_the_edge():
    rng = np.random.default_rng(0)
    X, sigma = rng.uniform(1, 3, (900, 2)), rng.uniform(0.1, 0.2, 900)
    y = 2 * X[:, 0] + rng.normal(0, sigma) + 1000 * (np.arange(900) % 300 == 7)
    model = SymbolicRegressor(max_evaluations=5000, random_state=0, n_jobs=1)
    model.fit(X, y, sigma=sigma)
    for kind, column in [("along", 0), ("residuals", 1)]:  # The formula does not read x1.
        ax = model.plot(kind, column=f"x{column}")
        at, height = points_of(ax).T
        assert sorted(at) == sorted(X[7::300, column])
        assert (height < ax.get_ylim()[1]).all() and ax.get_ylim()[1] < 10
        at, ends = (each.reshape(-1, 3) for each in line_of(ax, "error bars").get_data())
        bars = dict(zip(X[:, column], sigma, strict=True))
        np.testing.assert_allclose(ends[:, 1] - ends[:, 0], [2 * bars[a] for a in at[:, 0]])
    assert "Residuals against x1" in page(model._fitted)


def test_a_groups_constant_is_plotted_by_group_and_has_an_error(models, table):
    model, (X, y) = models["groups"], table
    ax = model.plot("along", X.iloc[:, :1], y, column="kind", groups=X["kind"])
    low, high = np.unique(line_of(ax, "formula").get_ydata())
    assert high - low == pytest.approx(2.9, abs=0.15)
    errors = {constant.value: constant.high - constant.low for constant in model.constants()}
    assert all(0 < errors[each["c1"]] < 0.5 for each in model.group_constants_.values())


def test_other_kinds_of_model_have_their_own_plots(models):
    assert points_of(models["classes"].plot("observed", target=2)).max() <= 1
    forecast = models["forecaster"].plot("forecast", steps=5).lines[-1].get_ydata()
    np.testing.assert_allclose(forecast[1:], models["forecaster"].forecast(5))


@pytest.mark.parametrize("algorithm", ["terms", "pipe", "boap"])
def test_what_an_algorithm_learned_can_be_plotted(algorithm):
    X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    model = SymbolicRegressor(algorithm=algorithm, max_evaluations=3000, random_state=0)
    ax = model.fit(X, np.exp(X[:, 0]) / (1 + X[:, 1])).distribution_.plot()
    assert "%" in texts_of(ax)
    assert texts_of(model.plot("distribution")) == texts_of(ax)


def test_a_plot_that_cannot_be_drawn_says_why(models, table, tmp_path):
    models["regressor"].save(tmp_path / "model.json")
    loaded = sapwood.load(tmp_path / "model.json")
    assert len(points_of(loaded.plot("observed", *table))) == 150
    for model, arguments, message in [
        (loaded, {"kind": "observed"}, "Give X and y"),
        (loaded, {"kind": "pie"}, "one of: front"),
        (loaded, {"kind": "forecast"}, "Only a Forecaster"),
        (loaded, {"X": table[0]}, "both X and y"),
        (models["regressor"], {"kind": "along", "column": "age"}, "does not read 'age'"),
        (models["classes"], {}, "Give a target"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.plot(**arguments)


def test_without_matplotlib_the_error_says_how_to_get_it():
    code = "import sys, sapwood; sys.modules['matplotlib'] = None; sapwood.Formula([1]).plot()"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.endswith('Install it: python -m pip install "matplotlib>=3.8.4"\n')


def test_a_notebook_shows_a_fitted_model_as_mathematics(models):
    assert "text/html" in SymbolicRegressor()._repr_mimebundle_()
    latex = models["classes"]._repr_mimebundle_()["text/latex"]
    lines = latex.removeprefix(r"$$\begin{aligned}").removesuffix(r"\end{aligned}$$").split(r" \\ ")
    assert len(lines) == 3
    for line in lines:
        MathTextParser("path").parse(f"${line.replace(' &= ', ' = ')}$")


FORMULAS = st.recursive(
    st.text(max_size=30).map(Formula.variable),
    lambda parts: (
        st.builds(Formula.apply, st.just("sin"), parts)
        | st.builds(Formula.apply, st.just("if"), parts, parts, parts)
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(FORMULAS)
def test_no_two_boxes_of_a_tree_overlap(formula):
    tree = formula_tree(formula)
    assert all(box.x >= 0 and box.x + box.width <= tree.width for box in tree.boxes)
    for a, b in combinations(tree.boxes, 2):
        assert a.y != b.y or a.x + a.width <= b.x or b.x + b.width <= a.x


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.floats()), st.booleans())
def test_any_axis_has_ticks_that_say_where_they_are(values, log):
    axis = axis_for("", values, log=log)
    ticks = ticks_of(axis)
    assert 1 <= len(ticks) == len({text for _, text in ticks}) <= 8
    for place, text in ticks:
        assert float(text) == pytest.approx(place, rel=1e-14, abs=0)


def test_error_bars_are_drawn_whole():
    x = np.linspace(1, 2, 200)[:, None]
    y = 3 * x[:, 0] + np.random.default_rng(0).normal(0, 0.5, 200)
    model = SymbolicRegressor(max_evaluations=5_000, random_state=0).fit(x, y, sigma=0.5)
    low, high = model.plot("along").get_ylim()
    assert low <= y.min() - 0.5 and high >= y.max() + 0.5
