"""LaTeX is compiled for real, where there is a pdflatex."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from sapwood import Dynamics, Formula, Hints, Invariant, SymbolicRegressor, load
from sapwood.language.formula import Reading
from sapwood.language.operators import OPERATORS
from sapwood.language.parameters import Parameter

PREAMBLE = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{amsmath}\begin{document}"
NAMES = [*map(chr, range(1, 256)), "Δt", "λ_max", "µm", "°C", "a_b_c", r"\input{x}", "m²", ""]


def compile_latex(lines, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    body = "\n".join(rf"\begin{{gather*}}{line}\end{{gather*}}" for line in lines)
    (folder / "page.tex").write_text(PREAMBLE + body + r"\end{document}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert [line for line in done.stdout.splitlines() if line.startswith("!")] == []
    assert done.returncode == 0


def test_every_operator_and_reading_compiles(tmp_path):
    arguments = list(map(Formula.parse, ["x1^2", "-6e-34/theta_a", "pi"]))
    formulas = [Formula.apply(o, *arguments[: o.arity]) for o in OPERATORS.values()]
    readings = ['fill(days(d, "2020-01-01"), 3)', 'by(g, "a_1": 2, "b%": -1e-9)', "missing(x)^2"]
    compile_latex([f.to_latex() for f in (*formulas, *map(Formula.parse, readings))], tmp_path)


def test_any_western_name_or_label_compiles(tmp_path):
    formulas = [
        Formula.variable(name) ** Formula([Reading("k", "equals", f"{name}.")]) for name in NAMES
    ]
    compile_latex([formula.to_latex() for formula in formulas], tmp_path)


@pytest.mark.parametrize("noise", [0.3, 3e-3, 3e-7])
def test_a_constant_has_the_digits_that_its_error_allows(noise, tmp_path):
    random = np.random.default_rng(0)
    X = random.uniform(1, 3, (200, 1))
    Y = 2.718342 * X * [1, 100] + random.normal(0, noise, (200, 2))
    hints = Hints(template="k*x0")
    model = SymbolicRegressor(prior=hints, max_evaluations=2000, random_state=0).fit(X, Y)
    latex = model.export("latex")
    for target in ("y0", "y1"):
        [constant] = model.constants(target=target)
        decimals = re.search(r"\d\.(\d+)", model.export("latex", only=target))
        assert 10 <= constant.standard_error * 10 ** len(decimals[1]) < 100
        assert decimals[0][2:] in f"{constant.value:.{len(decimals[1])}f}"
    compile_latex([latex], tmp_path)


def test_zeros_that_are_significant_are_written():
    numbers = [Parameter(value, digits=3) for value in (2.0, -0.05, 1.5e-9, 1200.0, 1.2345)]
    written = ["2.00", "-0.0500", r"1.50 \times 10^{-9}", "1200", "1.2345"]
    assert [Formula([number]).to_latex() for number in numbers] == written


def test_constants_that_cancel_keep_the_digits_that_the_fit_needs():
    random = np.random.default_rng(0)
    years = random.uniform(2000, 2010, (100, 1))
    y = 0.731 * (years[:, 0] - 2004.3) ** 2 + random.normal(0, 0.1, 100)
    model = SymbolicRegressor(prior=Hints(template="a*x0^2 - b*x0 + c"), random_state=0)
    latex = model.fit(years, y).export("latex")
    printed = Formula.parse(latex.replace(r" \, ", "*").replace("x_{0}", "x0").replace("{2}", "2"))
    assert np.abs(printed(years) - model.predict(years)).max() < 0.02


def test_every_kind_of_saved_model_compiles_and_has_a_trainable_form(tmp_path):
    paths = sorted((Path(__file__).parents[1] / "released" / "models").glob("*.json"))
    models = [load(path) for path in paths if not path.name.startswith("operator_")]
    for model in models:
        if not isinstance(model, Dynamics | Invariant):  # They have no target to train on.
            compile(model.export("torch") + model.export("jax"), "exported", "exec")
    compile_latex([model.export("latex") for model in models], tmp_path)
