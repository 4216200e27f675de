import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood import Constraints, Invariant
from sapwood.cli.main import main


def noisy(X, seed=0):
    return X * np.random.default_rng(seed).normal(1, 0.01, X.shape)


def ellipse():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 100)
    return pd.DataFrame(
        noisy(np.column_stack([3 * np.cos(angle), 1.3 * np.sin(angle)])), columns=["x", "v"]
    )


def test_an_implicit_law_is_found_saved_and_exported(tmp_path):
    model = Invariant(random_state=0).fit(ellipse())
    ends = np.array([[3, 0], [0, 1.3], [-3 * 0.6, 1.3 * 0.8]])
    assert model.formula_.size == 7
    assert model.formula_(ends) == pytest.approx(model.level_, rel=0.02)
    model.save(tmp_path / "model.json")
    loaded, module = sapwood.load(tmp_path / "model.json"), {}
    assert loaded.summary() == model.summary()
    exec(loaded.export("python"), module)
    assert module["formula"](ends) == pytest.approx(model.formula_(ends))


def test_the_limit_of_size_counts_the_formula_as_written():
    assert Invariant(random_state=0, max_size=7).fit(ellipse()).formula_.size == 7


def test_an_energy_is_constant_within_each_run():
    rng, tops = np.random.default_rng(0), np.repeat([1.0, 2.0, 2.8], 50)
    angle = tops * np.sin(rng.uniform(0, 7, 150))
    speed = rng.choice([-1, 1], 150) * np.sqrt(2 * 9.81 * (np.cos(angle) - np.cos(tops)))
    model = Invariant(random_state=0).fit(noisy(np.column_stack([angle, speed])), groups=tops)
    at = model.formula_(np.array([[0, 0], [np.pi, 0], [0, 2]]))
    assert (at[1] - at[0]) / (at[2] - at[0]) == pytest.approx(9.81, rel=0.02)
    assert list(model.level_) == ["1", "2", "2.8"]


def test_thousands_of_small_groups_keep_their_rows_together():
    rng = np.random.default_rng(0)
    radius, angle = np.repeat(rng.uniform(1, 3, 1000), 8), rng.uniform(0, 7, 8000)
    X = noisy(np.column_stack([radius * np.cos(angle), radius * np.sin(angle) / 2]))
    model = Invariant(random_state=0).fit(X, groups=[f"O'{k // 8}" for k in range(8000)])
    assert model.formula_(np.eye(2)) == pytest.approx([1, 4], rel=0.01)
    assert len(model.level_) == 1000 and " in O'0, " in model.summary()


def test_a_law_is_not_given_as_a_function_of_itself():
    rng = np.random.default_rng(3)
    x = rng.uniform(1, 3, 100)
    model = Invariant(random_state=0).fit(noisy(np.column_stack([x, 2.3 / x])))
    assert str(model.formula_) == "x0*x1"


def test_an_ellipse_off_the_origin_is_a_conic():
    formula = Invariant(random_state=0, max_evaluations=1).fit(ellipse().add([-1.1, 0.8])).formula_
    assert formula.to_sympy().is_polynomial() and formula.size <= 15


def test_a_wild_cell_is_set_aside():
    rows = ellipse()
    rows.loc[7, "v"] = -999
    model = Invariant(random_state=0).fit(rows)
    assert model.formula_.size == 7 and "Set aside 1 of 100 rows" in model.summary()


@pytest.mark.parametrize("draw", ["exponential", "correlated"])
def test_there_is_none_in_a_cloud(draw):
    rng = np.random.default_rng(0)
    X = (
        rng.normal(size=(80, 2)) @ [[1, 1], [0, 0.8]]
        if draw == "correlated"
        else getattr(rng, draw)(size=(80, 2))
    )
    model = Invariant(random_state=0, max_evaluations=1).fit(X)
    assert model.formula_ is None
    assert "No invariant" in model.summary()


def test_bad_input_names_its_cause():
    for X, message in [
        (ellipse()[:6], "too few points"),
        (ellipse().assign(z=1.0), "'z' never changes"),
        (ellipse()[["x"]], "two or more columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            Invariant().fit(X)
    with pytest.raises(ValueError, match="Forbid fewer"):
        Invariant(constraints=Constraints(forbidden="v")).fit(ellipse())


def test_the_command(tmp_path, capsys):
    ellipse().to_csv(tmp_path / "data.csv", index=False)
    assert (
        main(["invariant", str(tmp_path / "data.csv"), "--report", str(tmp_path / "page.html")])
        == 0
    )
    assert "invariant = x^2 + 5.3" in capsys.readouterr().out
    assert "The invariant on each row" in (tmp_path / "page.html").read_text("utf-8")


def test_a_tilted_ellipse_off_the_origin_has_all_five_terms():
    rows = ellipse().to_numpy() @ [[0.8, 0.6], [-0.6, 0.8]] + [1.1, -1.7]
    formula = Invariant(random_state=0, max_evaluations=1).fit(rows).formula_.to_sympy()
    assert formula.as_poly().total_degree() == 2 and len(formula.args) == 5
